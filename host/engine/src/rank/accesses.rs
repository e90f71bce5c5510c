//! The calls of `windows` that read and write a window.

use wasmpi_marshal::{Buffer, Operator};

use super::Rank;
use crate::abi::PROC_NULL;
use crate::datatypes::Region;
use crate::error::{Result, count};
use crate::operation::{Mode, Operation};
use crate::request::{Progress, Status, Step};
use crate::window::{Access, Action, Place, Reach, Reply, Window};

/// Checks the arguments of an access, apart from its target.
trait Check: for<'a> FnOnce(&Rank, &Window, Reach<'a>) -> Result<Access<'a>> {}

impl<F: for<'a> FnOnce(&Rank, &Window, Reach<'a>) -> Result<Access<'a>>> Check for F {}

impl Rank {
    /// `windows.put`
    #[inline]
    pub fn put(
        &mut self,
        data: Region,
        target: i32,
        place: Place,
        window: u32,
        tracked: bool,
    ) -> Result<Step> {
        self.access(
            Operation::Put,
            (target, place, window),
            tracked,
            #[inline(always)]
            |rank, window, reach| {
                window.check(Action::Put, rank.buffer(data)?, Buffer::empty(), reach)
            },
        )
    }

    /// `windows.get`
    #[inline]
    pub fn get(
        &mut self,
        data: Region,
        target: i32,
        place: Place,
        window: u32,
        tracked: bool,
    ) -> Result<Step> {
        self.access(
            Operation::Get,
            (target, place, window),
            tracked,
            #[inline(always)]
            |rank, window, reach| {
                window.check(Action::Get, Buffer::empty(), rank.buffer(data)?, reach)
            },
        )
    }

    /// `windows.accumulate` or, with a buffer for what was there before, `windows.fetch-accumulate`
    #[inline]
    pub fn accumulate(
        &mut self,
        (data, previous): (Region, Option<Region>),
        target: i32,
        place: Place,
        operator: u32,
        window: u32,
        tracked: bool,
    ) -> Result<Step> {
        let operation = previous.map_or(Operation::Accumulate, |_| Operation::GetAccumulate);
        let data = (operator != Operator::NoOp.handle()).then_some(data);
        self.access(
            operation,
            (target, place, window),
            tracked,
            #[inline(always)]
            |rank, window, reach| {
                let (data, result) = (rank.buffer_or_empty(data)?, rank.buffer_or_empty(previous)?);
                let action = Action::accumulate(operator, &data, previous.is_some(), reach)?;
                window.check(action, data, result, reach)
            },
        )
    }

    /// `windows.compare-and-swap`
    pub fn compare_and_swap(
        &mut self,
        [data, expected, previous]: [i64; 3],
        datatype: u32,
        target: i32,
        displacement: i64,
        window: u32,
        tracked: bool,
    ) -> Result<Step> {
        let place = Place {
            displacement,
            count: 1,
            datatype,
        };
        self.access(
            Operation::GetAccumulate,
            (target, place, window),
            tracked,
            |rank, window, reach| {
                let item = |address| rank.process.buffer(address, 1, reach.datatype);
                window.check(
                    window.compare_with(item(expected)?)?,
                    item(data)?,
                    item(previous)?,
                    reach,
                )
            },
        )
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
        let targets = window.members(self.group(targets)?.0)?;
        let access = window.check(
            Action::Put,
            self.buffer(data)?,
            Buffer::empty(),
            self.reach(place)?,
        )?;
        window.put_all(&access, &targets)?;
        drop(access);
        self.end_access(handle, Operation::Put, None)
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
        let targets = window.members(self.group(targets)?.0)?;
        let (each, count) = (
            count(first.count)?,
            first.count.saturating_mul(targets.len().into()),
        );
        let blocks = self.buffer(Region { count, ..first })?;
        if targets.len() > 0 {
            let access = window.check(
                Action::Get,
                Buffer::empty(),
                blocks.items(0, each),
                self.reach(place)?,
            )?;
            window.get_all(access, &blocks, &targets)?;
        }
        self.end_access(handle, Operation::Get, None)
    }

    #[inline(always)]
    fn buffer_or_empty(&self, region: Option<Region>) -> Result<Buffer> {
        match region {
            Some(region) => self.buffer(region),
            None => Ok(Buffer::empty()),
        }
    }

    #[inline(always)]
    fn reach(&self, place: Place) -> Result<Reach<'_>> {
        Ok(Reach {
            displacement: place.displacement,
            count: count(place.count)?,
            datatype: self.committed(place.datatype)?,
        })
    }

    #[inline(always)]
    fn access(
        &mut self,
        operation: Operation,
        (target, place, handle): (i32, Place, u32),
        tracked: bool,
        check: impl Check,
    ) -> Result<Step> {
        let request = match tracked {
            true => Some(self.add_window_request(handle, operation, Mode::Nonblocking, target)?),
            false => None,
        };
        let issued = self.issue((target, place, handle), request, check);
        let Some(request) = request else {
            issued?;
            return self.end_access(
                handle,
                operation,
                Some(target).filter(|&rank| rank != PROC_NULL),
            );
        };
        let is_sent = issued.inspect_err(|_| self.requests.discard(request))?;
        self.request(request).parts = is_sent.into();
        Ok(Step::Return(Progress::pending(request)))
    }

    #[inline(always)]
    fn issue(
        &self,
        (target, place, window): (i32, Place, u32),
        request: Option<u32>,
        check: impl Check,
    ) -> Result<bool> {
        let window = self.windows.get(window)?;
        if target == PROC_NULL {
            return Ok(false);
        }
        let access = check(self, window, self.reach(place)?)?;
        window.issue(
            &access,
            window.admit(target)?,
            &request.map_or(Reply::Epoch, Reply::Request),
        )
    }

    /// Ends an access that has no request, and says whether it stands for a flush of its one target.
    #[inline(always)]
    fn end_access(
        &mut self,
        handle: u32,
        operation: Operation,
        target: Option<i32>,
    ) -> Result<Step> {
        let window = self.windows.handles.get(handle)?;
        let is_turn_over = window.count_access();
        let may_skip = target.is_some() && !is_turn_over && !self.is_observed() && !self.has_mail();
        let value = window.flush_early(may_skip).into();
        if value == 0 && (is_turn_over || window.is_far_ahead()) {
            return self.pause_accesses(handle, operation, target.unwrap_or(PROC_NULL));
        }
        Ok(Step::Return(self.done(Status {
            value,
            ..Status::EMPTY
        })))
    }

    /// Serves the mailbox, and sends an origin that is still far ahead to wait for its targets.
    #[cold]
    fn pause_accesses(&mut self, handle: u32, operation: Operation, target: i32) -> Result<Step> {
        self.serve_waiting();
        self.process.congested.set(true);
        let window = self.windows.get(handle)?.clone();
        if !window.is_far_ahead() {
            return Ok(Step::Return(self.done(Status::EMPTY)));
        }
        let request = self.add_window_request(handle, operation, Mode::Blocking, target)?;
        self.follow(request, window, Window::catch_up);
        Ok(Step::Return(Progress::upcall(request)))
    }
}
