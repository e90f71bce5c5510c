//! The calls of `windows` that read and write a window.

use wasmpi_marshal::Operator;

use super::Rank;
use super::tasks::Finished;
use crate::abi::PROC_NULL;
use crate::datatypes::Region;
use crate::error::{Result, count};
use crate::operation::{Mode, Operation};
use crate::request::{Progress, Status, Step};
use crate::window::{Access, Action, Place, Reach, Reply, Window};

/// Whom an access is to; `windows.wit` describes the fields.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct WindowTarget {
    pub rank: i32,
    pub place: Place,
    pub window: u32,
    pub tracked: bool,
}

/// The origin's side of an access.
#[derive(Clone, Copy)]
enum Origin {
    Put(Region),
    Get(Region),
    Accumulate(Region, Option<Region>, u32),
    CompareAndSwap([i64; 3]),
}

impl Rank {
    /// `windows.put`
    #[inline]
    pub fn put(&mut self, data: Region, target: WindowTarget) -> Result<Step> {
        self.access(Operation::Put, Origin::Put(data), target)
    }

    /// `windows.get`
    #[inline]
    pub fn get(&mut self, data: Region, target: WindowTarget) -> Result<Step> {
        self.access(Operation::Get, Origin::Get(data), target)
    }

    /// `windows.accumulate` or, with a buffer for what was there before, `windows.fetch-accumulate`
    #[inline]
    pub fn accumulate(
        &mut self,
        data: Region,
        previous: Option<Region>,
        operator: u32,
        target: WindowTarget,
    ) -> Result<Step> {
        let operation = previous.map_or(Operation::Accumulate, |_| Operation::GetAccumulate);
        let origin = Origin::Accumulate(data, previous, operator);
        self.access(operation, origin, target)
    }

    /// `windows.compare-and-swap`, with the addresses of its data, expected and previous items.
    pub fn compare_and_swap(&mut self, items: [i64; 3], target: WindowTarget) -> Result<Step> {
        let origin = Origin::CompareAndSwap(items);
        self.access(Operation::GetAccumulate, origin, target)
    }

    /// `windows.put-all`
    pub fn put_all(
        &mut self,
        data: Region,
        targets: u32,
        place: Place,
        handle: u32,
    ) -> Result<Step> {
        let window = self.windows.get(handle)?;
        let targets = self.members_of(window, targets)?;
        let mut access = Access::to(self.reach(place)?);
        self.check(&mut access, Origin::Put(data), window)?;
        window.put_all(&access, &targets)?;
        self.end_access(handle, Operation::Put, PROC_NULL)
    }

    /// `windows.get-all`
    pub fn get_all(
        &mut self,
        first: Region,
        targets: u32,
        place: Place,
        handle: u32,
    ) -> Result<Step> {
        let window = self.windows.get(handle)?;
        let targets = self.members_of(window, targets)?;
        let count = first.count.saturating_mul(targets.len().into());
        let blocks = self.buffer(Region { count, ..first })?;
        if targets.len() > 0 {
            let mut access = Access::to(self.reach(place)?);
            self.check(&mut access, Origin::Get(first), window)?;
            window.get_all(access, &blocks, &targets)?;
        }
        self.end_access(handle, Operation::Get, PROC_NULL)
    }

    #[inline(always)]
    fn reach(&self, place: Place) -> Result<Reach<'_>> {
        Ok(Reach {
            displacement: place.displacement,
            count: count(place.count)?,
            datatype: self.datatypes.committed(place.datatype)?,
        })
    }

    /// Checks the origin's side of an access, and fills that in.
    #[inline(always)]
    fn check(&self, access: &mut Access<'_>, origin: Origin, window: &Window) -> Result<()> {
        match origin {
            Origin::Put(data) => access.data = self.buffer(data)?.into(),
            Origin::Get(data) => {
                access.action = Action::Get;
                access.result = self.buffer(data)?;
            }
            Origin::Accumulate(data, previous, operator) => {
                if operator != Operator::NoOp.handle() {
                    access.data = self.buffer(data)?.into();
                }
                access.action =
                    Action::accumulate(operator, &access.data, previous.is_some(), access.reach)?;
                if let Some(previous) = previous {
                    access.result = self.buffer(previous)?;
                }
            }
            Origin::CompareAndSwap([data, expected, previous]) => {
                let datatype = access.reach.datatype;
                let item = |address| self.process.buffer(address, 1, datatype);
                access.action = window.compare_with(item(expected)?)?;
                (access.data, access.result) = (item(data)?.into(), item(previous)?);
            }
        }
        window.check(access)
    }

    #[inline(always)]
    fn access(&mut self, operation: Operation, origin: Origin, to: WindowTarget) -> Result<Step> {
        let request = match to.tracked {
            true => {
                let window = self.windows.get(to.window)?;
                Some((self.requests).add(window.purpose(operation, Mode::Nonblocking, to.rank))?)
            }
            false => None,
        };
        let issued = self.issue(origin, to, &request.map_or(Reply::Epoch, Reply::Request));
        let Some(request) = request else {
            issued?;
            return self.end_access(to.window, operation, to.rank);
        };
        let is_sent = issued.inspect_err(|_| self.requests.handles.discard(request))?;
        self.requests.at(request).parts = is_sent.into();
        Ok(Step::Return(Progress::pending(request)))
    }

    #[inline(always)]
    fn issue(&self, origin: Origin, to: WindowTarget, reply: &Reply) -> Result<bool> {
        let window = self.windows.get(to.window)?;
        if to.rank == PROC_NULL {
            return Ok(false);
        }
        let mut access = Access::to(self.reach(to.place)?);
        self.check(&mut access, origin, window)?;
        window.issue(&access, window.admit(to.rank)?, reply)
    }

    /// Ends an access that has no request, and says whether it stands for a flush of its `target`.
    #[inline(always)]
    fn end_access(&mut self, handle: u32, operation: Operation, target: i32) -> Result<Step> {
        let window = self.windows.handles.get(handle)?;
        let is_turn_over = window.count_access();
        let may_skip =
            target != PROC_NULL && !is_turn_over && !self.is_observed() && !self.has_mail();
        let value = window.flush_early(may_skip).into();
        if value == 0 && (is_turn_over || window.is_far_ahead()) {
            return self.pause_accesses(handle, operation, target);
        }
        Ok(self.finished(Status::with_value(value)))
    }

    /// Serves the mailbox, and sends an origin that is still far ahead to wait for its targets.
    #[cold]
    fn pause_accesses(&mut self, handle: u32, operation: Operation, target: i32) -> Result<Step> {
        self.serve_waiting();
        self.process.port.congested.set(true);
        let window = self.windows.get(handle)?.clone();
        if !window.is_far_ahead() {
            return Ok(self.finished(Status::EMPTY));
        }
        let request = (self.requests).add(window.purpose(operation, Mode::Blocking, target))?;
        self.spawn(request, || async move {
            window.catch_up().await;
            Finished::new(Ok(()), 0)
        });
        Ok(Step::Return(Progress::upcall(request)))
    }
}
