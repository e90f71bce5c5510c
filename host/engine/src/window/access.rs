//! The calls that access one member of a window: their checks, and the choice of a route.

use std::rc::Rc;

use wasmpi_marshal::{Buffer, Datatype, Operator, Reduction, Representation};

use super::Window;
use super::action::{Action, Item, Operand, operator};
use super::site::Reach;
use super::unfinished::Stage;
use crate::abi::PROC_NULL;
use crate::datatypes::Region;
use crate::error::{Result, count, error, require};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Progress, Status, Step};

/// Items in a target's window; `windows.wit` describes the fields.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Place {
    pub displacement: i64,
    pub count: i64,
    pub datatype: u32,
}

/// An access whose arguments have been checked, apart from its target.
pub(super) struct Access {
    pub(super) action: Action,
    pub(super) data: Buffer,
    pub(super) representation: Representation,
    /// Where what the window held goes.
    pub(super) result: Buffer,
    pub(super) reach: Reach,
    /// The request that tracks it.
    pub(super) request: Option<u32>,
}

impl Access {
    #[inline(always)]
    pub(super) fn operand(&self) -> Operand<'_> {
        Operand {
            bytes: self.data.source(),
            representation: self.representation,
        }
    }
}

impl Action {
    fn operation(self) -> Operation {
        match self {
            Self::Put => Operation::Put,
            Self::Get => Operation::Get,
            Self::Accumulate(_) => Operation::Accumulate,
            Self::FetchAccumulate(_) | Self::Fetch | Self::CompareAndSwap(_) => {
                Operation::GetAccumulate
            }
        }
    }
}

/// After so many accesses a rank serves its own mailbox, and lets others run at its next flush.
const ACCESSES_PER_TURN: u32 = 64;

/// No data, for an access that sends none or fetches none.
const NOTHING: Option<Region> = None;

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
            Action::Put,
            [Some(data), NOTHING],
            target,
            place,
            window,
            tracked,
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
            Action::Get,
            [NOTHING, Some(data)],
            target,
            place,
            window,
            tracked,
        )
    }

    /// `windows.accumulate` or, with a buffer for what was there before, `windows.fetch-accumulate`
    #[inline]
    pub fn accumulate(
        &mut self,
        (data, previous): (Region, Option<Region>),
        target: i32,
        place: Place,
        handle: u32,
        window: u32,
        tracked: bool,
    ) -> Result<Step> {
        let operator = operator(handle)?;
        let datatype = self.committed(place.datatype)?;
        Reduction::new(operator, datatype, Representation::WASM32)?;
        if !matches!(operator, Operator::Replace | Operator::NoOp)
            && data.datatype != place.datatype
            && data.count > 0
        {
            require_same_unit(self.committed(data.datatype)?, datatype)?;
        }
        let action = match (previous, operator) {
            (Some(_), Operator::NoOp) => Action::Fetch,
            (Some(_), _) => Action::FetchAccumulate(handle),
            (None, Operator::NoOp) => {
                return Err(error!(OP, "MPI_NO_OP is only for calls that also fetch"));
            }
            (None, _) => Action::Accumulate(handle),
        };
        let data = (operator != Operator::NoOp).then_some(data);
        self.access(action, [data, previous], target, place, window, tracked)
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
        let item = self.committed(datatype)?;
        let takes = |operator| Reduction::new(operator, item, Representation::WASM32).is_ok();
        let is_logical = || takes(Operator::LogicalAnd) && !takes(Operator::Sum);
        require!(
            item.handle().is_some() && (takes(Operator::BitAnd) || is_logical()),
            TYPE,
            "only a predefined integer, logical or byte datatype can be compared, not {}",
            item.name()
        );
        let one = |address| Region {
            address,
            count: 1,
            datatype,
        };
        let mut item = Item::default();
        if target != PROC_NULL {
            let communicator = &self.windows.get(window)?.communicator;
            let (expected, _) = communicator.outgoing(self.buffer(one(expected))?)?;
            expected.source().read(&mut item);
        }
        let place = Place {
            displacement,
            count: 1,
            datatype,
        };
        let (action, buffers) = (Action::CompareAndSwap(item), [data, previous].map(one));
        self.access(action, buffers.map(Some), target, place, window, tracked)
    }

    #[inline(always)]
    fn access(
        &mut self,
        action: Action,
        buffers: [Option<Region>; 2],
        target: i32,
        place: Place,
        window: u32,
        tracked: bool,
    ) -> Result<Step> {
        let window = self.window(window)?;
        if target == PROC_NULL {
            return self.skip_access(&window, action, tracked);
        }
        let mut access = self.check_access(&window, action, buffers, place)?;
        let target = window.admit(target)?;
        if target == window.communicator.me {
            self.settle_windows();
        }
        if !tracked {
            window.issue(&access, target)?;
            return self.end_access(window, action, Some(target));
        }
        let purpose = window.purpose(action.operation(), Mode::Nonblocking, Some(target));
        let request = self.add_request(purpose)?;
        access.request = Some(request);
        let is_unfinished =
            (window.issue(&access, target)).inspect_err(|_| self.requests.discard(request))?;
        self.request(request).parts = is_unfinished.into();
        self.count_access(&window);
        Ok(Step::Return(Progress::pending(request)))
    }

    fn skip_access(&mut self, window: &Window, action: Action, tracked: bool) -> Result<Step> {
        if !tracked {
            return Ok(Step::Return(self.done(Status::EMPTY)));
        }
        let purpose = window.purpose(action.operation(), Mode::Nonblocking, None);
        Ok(Step::Return(Progress::pending(self.add_request(purpose)?)))
    }

    #[inline(always)]
    pub(super) fn check_access(
        &self,
        window: &Window,
        action: Action,
        [data, result]: [Option<Region>; 2],
        place: Place,
    ) -> Result<Access> {
        let (data, result) = (self.buffer_or_empty(data)?, self.buffer_or_empty(result)?);
        let codec = window.communicator.codec;
        let reach = Reach {
            displacement: place.displacement,
            count: count(place.count)?,
            datatype: self.committed(place.datatype)?.clone(),
        };
        // Between unlike ranks, the length of packed data is known only when it is delivered.
        let is_unmeasured = |buffer: &Buffer| {
            codec.is_heterogeneous()
                && (buffer.datatype().is_packed() || reach.datatype.is_packed())
        };
        require!(
            data.len() as u64 <= reach.bytes() || is_unmeasured(&data),
            TRUNCATE,
            "the origin's {} bytes do not fit the target's count and datatype, which hold {}",
            data.len(),
            reach.bytes()
        );
        require!(
            !action.fetches() || reach.bytes() <= result.len() as u64 || is_unmeasured(&result),
            TRUNCATE,
            "the target's {} bytes do not fit the origin's count and datatype, which hold {}",
            reach.bytes(),
            result.len()
        );
        let (data, representation) = window.communicator.outgoing(data)?;
        Ok(Access {
            action,
            data,
            representation,
            result,
            reach,
            request: None,
        })
    }

    #[inline(always)]
    fn buffer_or_empty(&self, region: Option<Region>) -> Result<Buffer> {
        match region {
            Some(region) => self.buffer(region),
            None => Ok(Buffer::empty()),
        }
    }

    #[inline]
    fn count_access(&mut self, window: &Window) {
        let accesses = window.accesses.get().wrapping_add(1);
        window.accesses.set(accesses);
        if accesses.is_multiple_of(ACCESSES_PER_TURN) {
            self.catch_up();
            self.process.congested.set(true);
        }
    }

    /// Ends an access that has no request, and says whether a flush would have nothing to do.
    #[inline(always)]
    pub(super) fn end_access(
        &mut self,
        window: Rc<Window>,
        action: Action,
        target: Option<u32>,
    ) -> Result<Step> {
        self.count_access(&window);
        if window.unfinished.borrow().is_full() {
            return self.throttle(window, action, target);
        }
        let is_flushed = target.is_some()
            && window.epochs.borrow().is_passive()
            && window.unfinished.borrow().is_clear()
            && !self.process.congested.get()
            && !self.is_observed()
            && !self.has_mail();
        Ok(Step::Return(self.done(Status {
            value: is_flushed.into(),
            ..Status::EMPTY
        })))
    }

    /// Sends an origin that is far ahead of its targets to wait for them, so that an epoch of any
    /// length takes bounded memory.
    #[cold]
    fn throttle(
        &mut self,
        window: Rc<Window>,
        action: Action,
        target: Option<u32>,
    ) -> Result<Step> {
        let purpose = window.purpose(action.operation(), Mode::Blocking, target);
        let request = self.add_request(purpose)?;
        self.follow(request, window, |window| {
            window.reach_stage(None, Stage::Answered)
        });
        Ok(Step::Return(Progress::upcall(request)))
    }
}

fn require_same_unit(origin: &Datatype, target: &Datatype) -> Result<()> {
    let unit = |datatype: &Datatype| datatype.unit().and_then(Datatype::handle);
    require!(
        unit(origin) == unit(target) || origin.size() == 0 || target.size() == 0,
        TYPE,
        "the origin's datatype is {} and the target's is {}, but both must be made of one predefined type",
        origin.name(),
        target.name()
    );
    Ok(())
}

impl Window {
    /// The member that is `target`, if the caller's epoch lets it be accessed.
    #[inline(always)]
    pub(super) fn admit(&self, target: i32) -> Result<u32> {
        let target = self.member(target)?;
        self.epochs.borrow_mut().admit(target)?;
        Ok(target)
    }

    /// Starts an access, and says whether its target has yet to answer it.
    #[inline(always)]
    pub(super) fn issue(&self, access: &Access, target: u32) -> Result<bool> {
        match self.segment(target) {
            _ if access.reach.bytes() == 0 => Ok(false),
            Some(segment) => self.issue_locally(access, segment),
            None => self.issue_remotely(access, target, &[]).map(|()| true),
        }
    }
}
