//! The checks of an access, and the choice between doing it and sending it.

use std::collections::BTreeMap;
use std::rc::Rc;

use wasmpi_marshal::{Buffer, Datatype, Operator, PeerBuffer, Reduction, Representation};

use super::Window;
use super::action::{Action, Item, Operand, operator};
use super::segment::{Reach, Segment};
use super::target::Relay;
use crate::error::{Result, require};
use crate::group::Group;
use crate::process::Process;
use crate::transport::{Copier, SHORT_BYTES, Transfer};

/// Items in a target's window; `windows.wit` describes the fields.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Place {
    pub displacement: i64,
    pub count: i64,
    pub datatype: u32,
}

/// An access whose arguments have been checked, apart from its target.
pub(crate) struct Access<'a> {
    pub(crate) action: Action,
    /// As it leaves the origin.
    pub(crate) data: PeerBuffer,
    pub(super) representation: Representation,
    /// Where what the window held goes.
    pub(crate) result: Buffer,
    pub(crate) reach: Reach<'a>,
}

impl<'a> Access<'a> {
    /// A put of nothing, which is then filled in where it lies.
    #[inline(always)]
    pub(crate) fn to(reach: Reach<'a>) -> Self {
        Self {
            action: Action::Put,
            data: Buffer::empty().into(),
            representation: Representation::WASM32,
            result: Buffer::empty(),
            reach,
        }
    }
}

/// Who hears how an access that was sent has ended.
#[derive(Clone)]
pub(crate) enum Reply {
    /// The call that completes it.
    Epoch,
    Request(u32),
    /// The origin on another node for which it was passed on.
    Relay(Rc<Relay>),
}

impl Action {
    /// An accumulate of `data`, which is none under `MPI_NO_OP`, into `reach`.
    #[inline(always)]
    pub(crate) fn accumulate(
        handle: u32,
        data: &PeerBuffer,
        fetches: bool,
        reach: Reach<'_>,
    ) -> Result<Self> {
        let (operator, origin, target) = (operator(handle)?, data.datatype(), reach.datatype);
        require!(
            fetches || operator != Operator::NoOp,
            OP,
            "MPI_NO_OP is only for calls that also fetch"
        );
        let unit = |datatype: &Datatype| datatype.unit().and_then(Datatype::handle);
        require!(
            origin.handle().is_some() && origin.handle() == target.handle()
                || operator == Operator::Replace
                || data.is_empty()
                || target.size() == 0
                || unit(origin) == unit(target),
            TYPE,
            "the origin's datatype is {} and the target's is {}, but both must be made of one predefined type",
            origin.name(),
            target.name()
        );
        Ok(Self::Accumulate {
            operator: handle,
            fetches,
        })
    }
}

impl Window {
    /// The action that stores an item if the target's equals `expected`.
    pub(crate) fn compare_with(&self, expected: Buffer) -> Result<Action> {
        let (datatype, memory) = (expected.datatype(), self.communicator.codec.memory());
        let takes = |operator| Reduction::new(operator, datatype, memory).is_ok();
        let is_logical = || takes(Operator::LogicalAnd) && !takes(Operator::Sum);
        require!(
            datatype.handle().is_some() && (takes(Operator::BitAnd) || is_logical()),
            TYPE,
            "only a predefined integer, logical or byte datatype can be compared, not {}",
            datatype.name()
        );
        let mut item = Item::default();
        let (expected, _) = self.communicator.outgoing(expected)?;
        expected.source().read(&mut item);
        Ok(Action::CompareAndSwap(item))
    }

    /// Checks the lengths of an access, and brings its data into the representation in which it leaves.
    #[inline(always)]
    pub(crate) fn check(&self, access: &mut Access<'_>) -> Result<()> {
        let Access {
            action,
            data,
            result,
            reach,
            ..
        } = &*access;
        // Between unlike ranks, the length of packed data is known only when it is delivered.
        let is_unmeasured = |buffer: &PeerBuffer| {
            self.communicator.codec.is_heterogeneous()
                && (buffer.datatype().is_packed() || reach.datatype.is_packed())
        };
        require!(
            data.len() as u64 <= reach.bytes() || is_unmeasured(data),
            TRUNCATE,
            "the origin's {} bytes do not fit the target's count and datatype, which hold {}",
            data.len(),
            reach.bytes()
        );
        require!(
            !action.fetches() || reach.bytes() <= result.len() as u64 || is_unmeasured(result),
            TRUNCATE,
            "the target's {} bytes do not fit the origin's count and datatype, which hold {}",
            reach.bytes(),
            result.len()
        );
        access.representation = self.communicator.codec.memory();
        if self.communicator.codec.is_heterogeneous() {
            let own = access.data.writable_by(self.process().port.memory());
            let (data, representation) = self
                .communicator
                .outgoing(own.expect("the data is the origin's").clone())?;
            (access.data, access.representation) = (data.into(), representation);
        }
        Ok(())
    }

    /// The member that is `target`, if the caller's epoch lets it be accessed.
    #[inline(always)]
    pub(crate) fn admit(&self, target: i32) -> Result<u32> {
        let target = self.member(target)?;
        self.epochs.borrow_mut().admit(target)?;
        Ok(target)
    }

    /// A member's segment, if the caller may write it.
    #[inline(always)]
    fn direct_segment(&self, member: u32) -> Option<&Segment> {
        let segment = self.segment(member)?;
        (segment.is_direct || member == self.communicator.me).then_some(segment)
    }

    /// Does an access or sends it, and says whether it was sent.
    #[inline(always)]
    pub(crate) fn issue(&self, access: &Access<'_>, target: u32, reply: &Reply) -> Result<bool> {
        let (action, data, reach) = (access.action, &access.data, access.reach);
        if reach.bytes() == 0 {
            return Ok(false);
        }
        let Some(segment) = self.direct_segment(target) else {
            return self.send_access(access, target, &[], reply).map(|()| true);
        };
        segment.at(
            reach,
            self.process().port.memory(),
            #[inline(always)]
            |place| {
                if self.communicator.codec.is_heterogeneous() {
                    return self.convert(access, segment, place).map(|()| false);
                }
                if place.len() <= SHORT_BYTES
                    || !self.copy_from_owner(access, target, segment, place)?
                {
                    segment.apply(action, data.source(), place, &access.result)?;
                }
                let fetched = place.len() * usize::from(action.fetches());
                self.communicator.count(1, data.len() + fetched, 0);
                Ok(false)
            },
        )
    }

    /// Does a long access as a message's sender would, on a node where the rank that has the data
    /// is the better one to copy it. False if it has done nothing.
    #[inline(never)]
    fn copy_from_owner(
        &self,
        access: &Access<'_>,
        target: u32,
        segment: &Segment,
        place: &Buffer,
    ) -> Result<bool> {
        let (communicator, Process { port, node, .. }) = (&self.communicator, self.process());
        if target == communicator.me || node.copier.get() != Copier::Sender {
            return Ok(false);
        }
        match access.action {
            Action::Put => place.stream(0, access.data.source()),
            Action::Accumulate {
                operator,
                fetches: false,
            } => segment.stream_accumulate(operator, access.data.source(), place)?,
            // A target that is not in MPI never comes, and then the origin copies.
            Action::Get if port.is_worth_cooperating(place.len()) => {
                let codec = communicator.codec;
                let transfer = Transfer::whole(place, codec.memory(), codec, &access.result);
                let owner = node.endpoint(communicator.world_rank(target));
                port.copy_long(transfer, owner);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Does an access between unlike ranks as if it had been sent and answered.
    #[inline(never)]
    fn convert(&self, access: &Access<'_>, target: &Segment, place: &Buffer) -> Result<()> {
        let data = Operand(access.data.source(), access.representation);
        let (fetched, representation) = self.serve(access.action, data, target, place)?;
        self.take_fetched(Operand(fetched.source(), representation), &access.result)
    }

    /// Fails unless `reach` is inside each of the `targets` that the caller accesses itself.
    pub(super) fn locate_all(
        &self,
        targets: impl Iterator<Item = u32>,
        reach: Reach<'_>,
    ) -> Result<()> {
        let own = self.process().port.memory();
        (targets.filter(|_| reach.bytes() > 0))
            .filter_map(|target| self.direct_segment(target))
            .try_for_each(|segment| segment.at(reach, own, |_| Ok(())))
    }

    fn admit_all(&self, targets: &Group, reach: Reach<'_>) -> Result<()> {
        let mut epochs = self.epochs.borrow_mut();
        targets.iter().try_for_each(|target| epochs.admit(target))?;
        self.locate_all(targets.iter(), reach)
    }

    /// One put to each of `targets`, which crosses to each other node once.
    pub(crate) fn put_all(&self, access: &Access<'_>, targets: &Group) -> Result<()> {
        self.admit_all(targets, access.reach)?;
        let is_here = |&target: &u32| self.position(target).is_some();
        let mut by_node = BTreeMap::<u32, Vec<u32>>::new();
        for target in targets.iter().filter(|target| !is_here(target)) {
            let node = self.communicator.node_map.node_of(target);
            by_node.entry(node).or_default().push(target);
        }
        for targets in by_node.values().filter(|_| access.reach.bytes() > 0) {
            self.send_access(access, targets[0], &targets[1..], &Reply::Epoch)?;
        }
        (targets.iter().filter(is_here))
            .try_for_each(|target| self.issue(access, target, &Reply::Epoch).map(drop))
    }

    /// One get from each of `targets`, into consecutive `blocks`. `access` has the first.
    pub(crate) fn get_all(
        &self,
        mut access: Access<'_>,
        blocks: &Buffer,
        targets: &Group,
    ) -> Result<()> {
        self.admit_all(targets, access.reach)?;
        let each = access.result.count();
        for (block, target) in (0..).zip(targets.iter()) {
            access.result = blocks.items(block * each, each);
            self.issue(&access, target, &Reply::Epoch)?;
        }
        Ok(())
    }
}
