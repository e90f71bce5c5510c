//! Decides where a debugged rank stops, and keeps Wasmtime's breakpoints as gdb wants them.

use std::collections::BTreeSet;

use gdbstub::common::Signal;
use gdbstub::target::ext::breakpoints::WatchKind;
use wasmtime::{AsContextMut, DebugEvent, ModulePC, StoreContextMut, Trap};
use wasmtime_wasi::I32Exit;

use super::addresses::Addresses;
use super::remote::{Reason, Remote};
use super::snapshot::Snapshot;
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
}

impl Session {
    pub(super) fn new(remote: Remote) -> Self {
        Self {
            remote,
            phase: Phase::Running,
            patched: BTreeSet::new(),
        }
    }

    pub(super) fn start(&mut self, mut store: StoreContextMut<'_, Guest>, code: &Debuggable) {
        self.remote.target.snapshot = Snapshot::take(&mut store, code);
        self.remote.stop(Reason::DoneStep);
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
            DebugEvent::Exception(_) => return,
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
            self.enter(Phase::Failed(signal), &mut store, code);
        }
    }

    fn enter(&mut self, phase: Phase, store: &mut StoreContextMut<'_, Guest>, code: &Debuggable) {
        self.phase = phase;
        self.remote.target.snapshot = Snapshot::take(store, code);
    }

    /// The rank is at one of Wasmtime's breakpoints, which while it steps is every instruction.
    fn pass(&mut self, mut store: StoreContextMut<'_, Guest>, code: &Debuggable) {
        let innermost = store.debug_exit_frames().next();
        let place =
            innermost.and_then(|frame| frame.wasm_function_index_and_pc(&mut store).ok()?);
        let Some(offset) = place.map(|(_, pc)| pc.raw()) else {
            return;
        };
        let has_stopped = match code.instruction_at(offset) {
            Some(index) if code.instructions[index].offset == offset => {
                self.arrive(index, &mut store, code)
            }
            None if code.suspensions.iter().any(|&(call, _)| call == offset) => {
                self.enter(Phase::Waiting, &mut store, code);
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

    /// Stops as often as gdb has a reason to, before the instruction at `index`. That stands for the
    /// labels and declarations in front of it, where gdb may have put breakpoints too.
    fn arrive(
        &mut self,
        index: usize,
        store: &mut StoreContextMut<'_, Guest>,
        code: &Debuggable,
    ) -> bool {
        let base = Addresses::new(code.is_64_bit).code;
        let (before, here) = (&code.instructions[..index], code.instructions[index]);
        if here.is_label {
            return false;
        }
        let previous = before.iter().rfind(|instruction| !instruction.is_label);
        let mut first = base + previous.map_or(0, |previous| u64::from(previous.address) + 1);
        let (last, mut has_stopped) = (base + u64::from(here.address), false);
        while let Some((pc, reason)) = self.reason_to_stop(first, last) {
            if !std::mem::replace(&mut has_stopped, true) {
                self.remote.target.snapshot = Snapshot::take(store, code);
            }
            self.remote.target.snapshot.pc = pc;
            self.remote.stop(reason);
            first = pc + 1;
        }
        has_stopped
    }

    /// Between the addresses `first` and `last`, where to stop and why.
    fn reason_to_stop(&mut self, first: u64, last: u64) -> Option<(u64, Reason)> {
        if first > last || self.remote.parting().is_some() {
            return None;
        }
        let target = &mut self.remote.target;
        let breakpoint = target.breakpoints.range(first..=last).next().copied();
        let has_stepped = (target.stepping.as_ref()).is_some_and(|range| !range.contains(&last));
        let reason = if let Some(addr) = target.changed() {
            let (tid, kind) = ((), WatchKind::Write);
            Reason::Watch { tid, kind, addr }
        } else if breakpoint.is_some() {
            Reason::SwBreak(())
        } else if self.remote.is_interrupted {
            Reason::Signal(Signal::SIGINT)
        } else if has_stepped {
            Reason::DoneStep
        } else {
            return None;
        };
        Some((breakpoint.unwrap_or(last), reason))
    }

    fn patch(&mut self, mut store: StoreContextMut<'_, Guest>, code: &Debuggable) {
        let (base, target) = (Addresses::new(code.is_64_bit).code, &self.remote.target);
        let offset_of = |address: &u64| {
            let address = address.checked_sub(base)?;
            let first = (code.instructions).partition_point(|one| u64::from(one.address) < address);
            let instruction = code.instructions[first..].iter().find(|one| !one.is_label);
            instruction.map(|instruction| instruction.offset)
        };
        let suspensions = (code.suspensions.iter()).flat_map(|&(call, next)| [call, next]);
        let wanted = target.breakpoints.iter().filter_map(offset_of);
        let is_attached = self.remote.parting().is_none();
        let wanted = BTreeSet::from_iter(wanted.chain(suspensions).filter(|_| is_attached));
        let steps = target.stepping.is_some() || target.is_watching() || self.remote.is_interrupted;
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

    pub(super) fn end(&mut self) {
        if !matches!(self.phase, Phase::Failed(_)) {
            self.phase = Phase::Ended;
        }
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
