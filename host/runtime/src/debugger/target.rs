//! Answers gdb's questions from a snapshot, and notes what it asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::ops::Range;

use gdbstub::common::Signal;
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::singlethread::{
    SingleThreadBase, SingleThreadRangeStepping, SingleThreadRangeSteppingOps, SingleThreadResume,
    SingleThreadResumeOps, SingleThreadSingleStep, SingleThreadSingleStepOps,
};
use gdbstub::target::ext::breakpoints::{
    Breakpoints, BreakpointsOps, HwWatchpoint, HwWatchpointOps, SwBreakpoint, SwBreakpointOps,
    WatchKind,
};
use gdbstub::target::{self, TargetError, TargetResult};
use gdbstub_arch::x86::X86_64_SSE;
use gdbstub_arch::x86::reg::X86_64CoreRegs;

use super::snapshot::Snapshot;

/// Places in gdb's list of registers.
const RAX: usize = 0;
const RSP: usize = 7;

#[derive(Default)]
pub(super) struct Target {
    pub(super) snapshot: Snapshot,
    pub(super) breakpoints: BTreeSet<u64>,
    /// What each watched range of memory held when it was last looked at, by its address and length.
    watched: BTreeMap<(u64, u64), Vec<u8>>,
    /// If the rank is to step, the addresses at which it need not stop yet.
    pub(super) stepping: Option<Range<u64>>,
}

impl Target {
    pub(super) fn is_watching(&self) -> bool {
        !self.watched.is_empty()
    }

    /// The address of a watched range that has changed since the last call.
    pub(super) fn changed(&mut self) -> Option<u64> {
        let memory = self.snapshot.memory.as_ref()?;
        self.watched.iter_mut().find_map(|(&(address, _), old)| {
            let new = memory.to_vec(address, old.len()).ok()?;
            (std::mem::replace(old, new) != *old).then_some(address)
        })
    }
}

impl target::Target for Target {
    type Arch = X86_64_SSE;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, Self::Arch, Infallible> {
        BaseOps::SingleThread(self)
    }

    fn support_breakpoints(&mut self) -> Option<BreakpointsOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadBase for Target {
    fn read_registers(&mut self, registers: &mut X86_64CoreRegs) -> TargetResult<(), Self> {
        registers.rip = self.snapshot.pc;
        registers.regs[RSP] = self.snapshot.stack_pointer;
        registers.regs[RAX] = self.snapshot.result as u64;
        registers.xmm[0] = self.snapshot.result;
        Ok(())
    }

    fn write_registers(&mut self, _: &X86_64CoreRegs) -> TargetResult<(), Self> {
        Err(TargetError::NonFatal)
    }

    fn read_addrs(&mut self, address: u64, into: &mut [u8]) -> TargetResult<usize, Self> {
        match self.snapshot.read(address, into) {
            0 => Err(TargetError::NonFatal),
            len => Ok(len),
        }
    }

    fn write_addrs(&mut self, address: u64, bytes: &[u8]) -> TargetResult<(), Self> {
        (self.snapshot.write(address, bytes).then_some(())).ok_or(TargetError::NonFatal)
    }

    fn support_resume(&mut self) -> Option<SingleThreadResumeOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadResume for Target {
    fn resume(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.stepping = None;
        Ok(())
    }

    fn support_single_step(&mut self) -> Option<SingleThreadSingleStepOps<'_, Self>> {
        Some(self)
    }

    fn support_range_step(&mut self) -> Option<SingleThreadRangeSteppingOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadSingleStep for Target {
    fn step(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.resume_range_step(0, 0)
    }
}

impl SingleThreadRangeStepping for Target {
    fn resume_range_step(&mut self, start: u64, end: u64) -> Result<(), Infallible> {
        self.stepping = Some(start..end);
        Ok(())
    }
}

impl Breakpoints for Target {
    fn support_sw_breakpoint(&mut self) -> Option<SwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_watchpoint(&mut self) -> Option<HwWatchpointOps<'_, Self>> {
        Some(self)
    }
}

impl SwBreakpoint for Target {
    fn add_sw_breakpoint(&mut self, address: u64, _: usize) -> TargetResult<bool, Self> {
        self.breakpoints.insert(address);
        Ok(true)
    }

    fn remove_sw_breakpoint(&mut self, address: u64, _: usize) -> TargetResult<bool, Self> {
        Ok(self.breakpoints.remove(&address))
    }
}

impl HwWatchpoint for Target {
    /// Only a write shows, and only in the rank's memory.
    fn add_hw_watchpoint(
        &mut self,
        address: u64,
        len: u64,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        let memory = (self.snapshot.memory.as_ref()).filter(|_| kind == WatchKind::Write);
        let held = memory.and_then(|memory| memory.to_vec(address, len as usize).ok());
        let added = held.map(|held| self.watched.insert((address, len), held));
        Ok(added.is_some())
    }

    fn remove_hw_watchpoint(
        &mut self,
        address: u64,
        len: u64,
        _: WatchKind,
    ) -> TargetResult<bool, Self> {
        Ok(self.watched.remove(&(address, len)).is_some())
    }
}
