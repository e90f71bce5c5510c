//! Decides where a debugged rank stops, and keeps Wasmtime's breakpoints as gdb wants them.

use std::collections::BTreeSet;

use gdbstub::common::Signal;
use gdbstub::target::ext::breakpoints::WatchKind;
use wasmtime::{AsContextMut, DebugEvent, ModulePC, StoreContextMut, Trap};
use wasmtime_wasi::I32Exit;

use super::addresses::Addresses;
use super::remote::{Reason, Remote};
use super::snapshot::{Snapshot, offset_of, top_operand};
use crate::guest::{Guest, Stop};
use crate::load::Debuggable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Running,
    /// It has left its worker in an MPI call. The snapshot is of that call.
    Waiting,
    /// It has not come to its own end. The snapshot is of its last moment.
    Failed(Signal),
    Ended,
}

pub(super) struct Session {
    pub(super) remote: Remote,
    pub(super) phase: Phase,
    /// The offsets at which Wasmtime has a breakpoint.
    patched: BTreeSet<u32>,
    /// Whether its next instruction starts a handler, of which gdb wants to know.
    is_unwinding: bool,
    /// What it read or wrote, if it has trapped for a null pointer.
    null_address: Option<u64>,
}

impl Session {
    pub(super) fn new(remote: Remote) -> Self {
        Self {
            remote,
            phase: Phase::Running,
            patched: BTreeSet::new(),
            is_unwinding: false,
            null_address: None,
        }
    }

    /// gdb is first served at the first instruction, when there is a memory to read and to watch.
    pub(super) fn start(&mut self, store: StoreContextMut<'_, Guest>, code: &Debuggable) {
        self.remote.target.stepping = Some(0..0);
        self.patch(store, code);
    }

    pub(super) fn handle(
        &mut self,
        mut store: StoreContextMut<'_, Guest>,
        event: &DebugEvent<'_>,
        code: &Debuggable,
    ) {
        let signal = match *event {
            DebugEvent::Breakpoint => return self.pass(store, code),
            // The user has interrupted it, and it stops at its next instruction.
            DebugEvent::EpochYield => return self.patch(store, code),
            DebugEvent::Exception(_) => {
                let hook = Addresses::new(code.is_64_bit).exception_hook();
                self.is_unwinding = self.remote.target.breakpoints.contains(&hook);
                return self.patch(store, code);
            }
            DebugEvent::HostcallError(error) if error.is::<I32Exit>() => return,
            DebugEvent::HostcallError(error) => match error.downcast_ref() {
                Some(Stop::Interrupted) => Signal::SIGTERM,
                _ => Signal::SIGABRT,
            },
            DebugEvent::Trap(Trap::UnreachableCodeReached) => Signal::SIGABRT,
            DebugEvent::Trap(Trap::IntegerDivisionByZero | Trap::IntegerOverflow) => Signal::SIGFPE,
            DebugEvent::Trap(_) => Signal::SIGSEGV,
        };
        // A trap in the guest's allocator comes again from the import that called it.
        if !matches!(self.phase, Phase::Failed(_)) {
            let is_null = innermost_offset(&mut store).is_some_and(|at| code.is_null_trap(at));
            self.null_address = is_null.then(|| top_operand(&mut store) as u64);
            self.phase = Phase::Failed(signal);
            self.remote.target.snapshot = Snapshot::take(&mut store, code);
        }
    }

    /// The rank is at one of Wasmtime's breakpoints, which while it steps is every instruction.
    fn pass(&mut self, mut store: StoreContextMut<'_, Guest>, code: &Debuggable) {
        let Some(offset) = innermost_offset(&mut store) else {
            return;
        };
        let has_stopped = match code.instruction_at(offset) {
            Some(index) if code.instructions[index].offset == offset => {
                self.arrive(index, &mut store, code)
            }
            None if code.suspensions.iter().any(|&(call, _)| call == offset) => {
                self.phase = Phase::Waiting;
                self.remote.target.snapshot = Snapshot::take(&mut store, code);
                false
            }
            // It may have been stopped while it waited.
            None => std::mem::replace(&mut self.phase, Phase::Running) == Phase::Waiting,
            Some(_) => false,
        };
        if has_stopped {
            self.patch(store, code);
        }
    }

    /// Stops as often as gdb has a reason to, before the instruction at `index`. The labels in front
    /// of that are passed with it: a line may start with one, and gdb must see it start.
    fn arrive(
        &mut self,
        index: usize,
        store: &mut StoreContextMut<'_, Guest>,
        code: &Debuggable,
    ) -> bool {
        if code.instructions[index].is_label {
            return false;
        }
        let (addresses, mut has_stopped) = (Addresses::new(code.is_64_bit), false);
        let before = code.instructions[..index].iter();
        let labels = before.rev().take_while(|one| one.is_label).count();
        for passed in &code.instructions[index - labels..=index] {
            let pc = addresses.code + u64::from(passed.address);
            if std::mem::take(&mut self.is_unwinding) {
                let hook = addresses.exception_hook();
                self.stop_at(hook, pc.into(), Reason::SwBreak(()), store, code);
                has_stopped = true;
            }
            if let Some(reason) = self.reason_to_stop(pc) {
                self.stop_at(pc, top_operand(store), reason, store, code);
                has_stopped = true;
            }
        }
        has_stopped
    }

    fn stop_at(
        &mut self,
        pc: u64,
        result: u128,
        reason: Reason,
        store: &mut StoreContextMut<'_, Guest>,
        code: &Debuggable,
    ) {
        let snapshot = &mut self.remote.target.snapshot;
        *snapshot = Snapshot::take(store, code);
        (snapshot.pc, snapshot.result) = (pc, result);
        self.remote.stop(reason);
    }

    fn reason_to_stop(&mut self, pc: u64) -> Option<Reason> {
        if self.remote.parting().is_some() {
            return None;
        }
        let target = &mut self.remote.target;
        let has_stepped = (target.stepping.as_ref()).is_some_and(|range| !range.contains(&pc));
        if let Some(addr) = target.changed() {
            let (tid, kind) = ((), WatchKind::Write);
            Some(Reason::Watch { tid, kind, addr })
        } else if target.breakpoints.contains(&pc) {
            Some(Reason::SwBreak(()))
        } else if self.remote.is_interrupted {
            Some(Reason::Signal(Signal::SIGINT))
        } else {
            has_stepped.then_some(Reason::DoneStep)
        }
    }

    fn patch(&mut self, mut store: StoreContextMut<'_, Guest>, code: &Debuggable) {
        let (base, target) = (Addresses::new(code.is_64_bit).code, &self.remote.target);
        let offset_for = |address: &u64| {
            let address = address.checked_sub(base)?;
            let first = (code.instructions).partition_point(|one| u64::from(one.address) < address);
            let instruction = code.instructions[first..].iter().find(|one| !one.is_label);
            instruction.map(|instruction| instruction.offset)
        };
        let suspensions = (code.suspensions.iter()).flat_map(|&(call, next)| [call, next]);
        let wanted = target.breakpoints.iter().filter_map(offset_for);
        let is_attached = self.remote.parting().is_none();
        let wanted = BTreeSet::from_iter(wanted.chain(suspensions).filter(|_| is_attached));
        let steps = target.stepping.is_some() || target.is_watching();
        let steps = steps || self.remote.is_interrupted || self.is_unwinding;
        let Some(mut edit) = store.as_context_mut().edit_breakpoints() else {
            return;
        };
        let module = &code.module;
        let patched = (wanted.difference(&self.patched))
            .try_for_each(|&offset| edit.add_breakpoint(module, ModulePC::new(offset)))
            .and_then(|()| {
                (self.patched.difference(&wanted))
                    .try_for_each(|&offset| edit.remove_breakpoint(module, ModulePC::new(offset)))
            })
            .and_then(|()| edit.single_step(steps && is_attached));
        drop(edit);
        if let Err(error) = patched {
            let job = store.data().job;
            job.fail(crate::Cause::Launch(format!(
                "cannot set a breakpoint: {error}"
            )));
        }
        self.patched = wanted;
    }

    pub(super) fn stop_if_interrupted_in_wait(&mut self) {
        if self.phase == Phase::Waiting && self.remote.is_interrupted {
            self.remote.stop(Reason::Signal(Signal::SIGINT));
        }
    }

    /// Gives the address, if a null pointer has ended the rank.
    pub(super) fn end(&mut self) -> Option<u64> {
        if !matches!(self.phase, Phase::Failed(_)) {
            self.phase = Phase::Ended;
        }
        self.null_address
    }

    pub(super) fn conclude(&mut self, status: u8) {
        // A job that could not start has not spoken to gdb.
        if self.remote.target.snapshot.memory.is_none() {
            return;
        }
        match self.phase {
            Phase::Failed(signal) => self.remote.stop(Reason::Signal(signal)),
            Phase::Waiting => self.remote.stop(Reason::Signal(Signal::SIGTERM)),
            Phase::Running | Phase::Ended => {}
        }
        self.remote.stop(Reason::Exited(status));
    }
}

fn innermost_offset(store: &mut StoreContextMut<'_, Guest>) -> Option<u32> {
    let innermost = store.debug_exit_frames().next()?;
    offset_of(&innermost, store)
}
