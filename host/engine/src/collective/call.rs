//! One member's run of one collective: what it sends and receives with.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use wasmpi_marshal::{Buffer, Datatype, Delivery, Representation, Source};

use super::exchange::DIRECT_MEMBERS;
use super::{Combiner, MatchQueues};
use crate::account::Charge;
use crate::communicator::Communicator;
use crate::context::{Domain, derive};
use crate::error::{Class, Error, Result};
use crate::group::Group;
use crate::operation::{Mode, Operation};
use crate::process::Process;
use crate::request::Purpose;
use crate::transport::{
    Arrival, Attachment, Contents, Envelope, MESSAGE_OVERHEAD, PacketType, Payload, Piece,
    SHORT_BYTES, may_be_converted,
};

/// Past this, one host copy that many read is cheaper than a copy in each mailbox.
const COPIED_TO_MANY_BYTES: usize = 256;

/// What the members of a collective must agree on.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub(crate) operation: Operation,
    pub(crate) mode: Mode,
    /// The root's member.
    pub(crate) root: Option<u32>,
    /// Below 16: which predefined operator, or that it is the user's.
    pub(crate) operator: u8,
}

impl Header {
    #[inline]
    pub(crate) fn new(operation: Operation, mode: Mode) -> Self {
        Self {
            operation,
            mode,
            root: None,
            operator: 0,
        }
    }

    #[inline]
    pub(crate) fn blocking(operation: Operation) -> Self {
        Self::new(operation, Mode::Blocking)
    }

    #[inline]
    pub(crate) fn rooted(self, root: Option<u32>) -> Self {
        Self { root, ..self }
    }

    #[inline]
    pub(crate) fn combining(self, combiner: &Combiner) -> Self {
        let operator = combiner.code();
        Self { operator, ..self }
    }

    #[inline]
    pub(crate) fn purpose(self, communicator: &Rc<Communicator>) -> Purpose {
        let mut purpose = Purpose::new(self.operation, self.mode, Some(communicator.clone()));
        if let Some(root) = self.root.filter(|root| communicator.peers.contains(root)) {
            purpose.peer = (root - communicator.peers.start) as i32;
        }
        purpose
    }

    /// Six bits of operation, two of mode, four of operator, and the root's lowest four.
    #[inline]
    fn signature(self) -> u16 {
        self.operation as u16
            | (self.mode as u16) << 6
            | u16::from(self.operator) << 8
            | (self.root.unwrap_or(0) as u16) << 12
    }
}

const _: () = assert!(
    Operation::Send as usize <= 64,
    "a collective fits six bits of a signature"
);

/// The kinds of step within one phase of an algorithm. Their packets never mix.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    /// To a rank that works for others.
    Up,
    /// From that rank.
    Down,
    /// From the rank that has a block to the one that wants it.
    Direct,
    /// Between the leaders of nodes.
    Between,
    /// An answer from another node.
    Reply,
}

/// Data on its way out.
#[derive(Clone)]
pub(crate) struct Outgoing {
    pub(crate) data: Buffer,
    pub(crate) representation: Representation,
    /// Whether this call overwrites it before its receivers have necessarily read it.
    pub(crate) volatile: bool,
}

pub(crate) struct Call {
    pub(crate) communicator: Rc<Communicator>,
    pub(super) queues: Rc<MatchQueues>,
    context: u64,
    pub(crate) sequence: u64,
    pub(super) signature: u16,
    phase: Cell<u8>,
    /// Whether `MatchQueues` holds this call's request.
    pub(super) listening: Cell<bool>,
    /// What the status reports.
    pub(crate) bytes: Cell<u64>,
    /// A failure of this rank alone. The algorithm goes on, so that the others finish.
    error: Cell<Option<Error>>,
    charge: RefCell<Charge>,
}

impl Call {
    /// The communicator's next collective.
    #[inline(always)]
    pub(crate) fn next(on: Rc<Communicator>, queues: &Rc<MatchQueues>, header: Header) -> Self {
        let sequence = on.sequence.replace(on.sequence.get().wrapping_add(1));
        Self::new((on.context, sequence), header.signature(), on, queues)
    }

    #[inline(always)]
    fn new(
        (context, sequence): (u64, u64),
        signature: u16,
        communicator: Rc<Communicator>,
        queues: &Rc<MatchQueues>,
    ) -> Self {
        Self {
            queues: queues.clone(),
            charge: RefCell::new(communicator.process.account.open()),
            communicator,
            context,
            sequence,
            signature,
            phase: Cell::new(0),
            listening: Cell::new(false),
            bytes: Cell::new(0),
            error: Cell::new(None),
        }
    }

    /// The context of the later runs of a persistent collective, of which this is the first.
    pub(crate) fn persistent_context(&self) -> u64 {
        derive(Domain::Persistent, [self.context, self.sequence])
    }

    /// The next run of a persistent collective.
    pub(crate) fn successor(&self, context: u64) -> Self {
        let key = (context, self.sequence.wrapping_add(1));
        Self::new(key, self.signature, self.communicator.clone(), &self.queues)
    }

    /// A part of this call that runs on a communicator made for it.
    pub(crate) fn nested(&self, on: Rc<Communicator>) -> Self {
        Self::new((on.context, 0), self.signature, on, &self.queues)
    }

    /// The context of something that it makes.
    pub(crate) fn derive_context(&self, which: u64) -> u64 {
        self.communicator.derive_context(self.sequence, which)
    }

    /// The failure that has been noted, if any.
    #[inline]
    pub(crate) fn take_error(&self) -> Option<Error> {
        self.error.take()
    }

    #[inline]
    pub(crate) fn process(&self) -> &Process {
        &self.communicator.process
    }

    /// What its packets are filed under. Far fewer calls than 2^32 are ever in flight.
    #[inline]
    pub(super) fn key(&self) -> (u64, u32) {
        (self.context, self.sequence as u32)
    }

    /// Records a failure, unless there already is one.
    #[cold]
    pub(crate) fn note(&self, error: Error) {
        self.error.set(self.error.take().or(Some(error)));
    }

    #[inline]
    pub(crate) fn check(&self, delivery: Delivery) {
        if let Some(error) = delivery.error {
            self.note(error.into());
        }
    }

    /// Charges host memory until the call ends.
    pub(crate) fn hold(&self, bytes: usize) -> Result<()> {
        self.charge.borrow_mut().grow(bytes)
    }

    /// Host memory for `count` items.
    pub(crate) fn scratch(&self, count: u64, datatype: &Datatype) -> Result<Buffer> {
        self.hold(usize::try_from(count.saturating_mul(datatype.size())).unwrap_or(usize::MAX))?;
        Ok(Buffer::scratch(count, datatype))
    }

    /// A copy of `data` in host memory.
    pub(crate) fn copy(&self, data: &Buffer) -> Result<Buffer> {
        let copy = self.scratch(data.count(), data.datatype())?;
        copy.write(0, data.source());
        Ok(copy)
    }

    /// Moves on to an algorithm that reuses the stages of the one before. Every member does.
    #[inline]
    pub(crate) fn next_phase(&self) {
        self.phase.set(self.phase.get() + 1);
    }

    #[inline]
    pub(super) fn kind(&self, stage: Stage) -> PacketType {
        PacketType(PacketType::COLLECTIVE.0 + self.phase.get() * 8 + stage as u8)
    }

    #[inline]
    pub(crate) fn envelope(&self, stage: Stage, representation: Representation) -> Envelope {
        Envelope {
            context: self.context,
            signature: self.signature,
            representation,
            ..(self.communicator).envelope(self.kind(stage), self.sequence as u32)
        }
    }

    /// The user's data, in the representation in which it leaves this rank. If a value does not fit
    /// that, it is the cause instead, so that those who wait for the data fail too.
    #[inline(always)]
    pub(crate) fn typed(&self, data: Buffer, volatile: bool) -> Result<Outgoing> {
        match self.communicator.outgoing(data) {
            Ok((data, representation)) => Ok(Outgoing {
                data,
                representation,
                volatile,
            }),
            Err(error) => self.send_cause_instead(error),
        }
    }

    #[cold]
    fn send_cause_instead(&self, error: Error) -> Result<Outgoing> {
        let cause = self.cause_for_others(&error).ok_or_else(|| error.clone())?;
        self.note(error);
        Ok(cause)
    }

    /// What this rank has combined for others, or the cause if a value in it did not fit.
    #[inline]
    pub(super) fn result(&self, data: Buffer) -> Outgoing {
        let is_heterogeneous = self.communicator.codec.is_heterogeneous();
        let cause = is_heterogeneous.then(|| self.noted_cause()).flatten();
        cause.unwrap_or_else(|| self.raw(data))
    }

    #[inline(never)]
    fn noted_cause(&self) -> Option<Outgoing> {
        let error = self.error.take()?;
        let cause = self.cause_for_others(&error);
        self.error.set(Some(error));
        cause
    }

    /// For a value that did not fit. It names the first rank that failed, however far it is passed on.
    fn cause_for_others(&self, error: &Error) -> Option<Outgoing> {
        const PLACE: &str = "at world rank ";
        let mut cause = (error.class() == Class::VALUE_TOO_LARGE).then(|| error.to_string())?;
        if !cause.starts_with(PLACE) {
            cause = format!("{PLACE}{}, {cause}", self.process().world_rank);
        }
        Some(Outgoing {
            data: Buffer::from_vec(cause.into_bytes()),
            representation: Representation::FAILURE,
            volatile: false,
        })
    }

    /// Charges for the conversion of a block that the caller keeps while it waits.
    #[inline(always)]
    pub(super) fn hold_converted(&self, own: &Outgoing) -> Result<()> {
        if may_be_converted(&own.data, self.communicator.codec) {
            self.hold(own.data.len())?;
        }
        Ok(())
    }

    /// Control data or an operand, exactly as this rank holds it.
    #[inline]
    pub(crate) fn raw(&self, data: Buffer) -> Outgoing {
        Outgoing {
            data,
            representation: self.communicator.codec.memory(),
            volatile: false,
        }
    }

    /// What this rank would have received had it sent `outgoing` to itself.
    #[inline(always)]
    pub(crate) fn own(&self, outgoing: Outgoing) -> Arrival {
        let envelope = self.envelope(Stage::Direct, outgoing.representation);
        Arrival::free(envelope, Contents::Own(outgoing.data.into()))
    }

    /// Puts the caller's own block in its place among those that came, which are in order of source.
    #[inline(always)]
    pub(super) fn add_own(&self, arrivals: &mut Vec<Arrival>, own: Outgoing) {
        let me = self.communicator.me;
        let place = arrivals.partition_point(|arrival| arrival.envelope.source < me);
        arrivals.insert(place, self.own(own));
    }

    #[inline(always)]
    pub(crate) fn send(&self, member: u32, stage: Stage, outgoing: &Outgoing) -> Result<()> {
        if self.try_send_copy(
            member,
            stage,
            outgoing.representation,
            outgoing.data.source(),
        ) {
            return Ok(());
        }
        // A clone, so that the caller's can stay in registers.
        self.send_by_rendezvous(member, stage, outgoing.clone())
    }

    #[inline(always)]
    fn try_send_copy(
        &self,
        member: u32,
        stage: Stage,
        representation: Representation,
        data: Source<'_>,
    ) -> bool {
        let (process, to) = (self.process(), self.communicator.world_rank(member));
        // Among many, one rank would make all the second copies while the others wait.
        let is_among_many = data.len() > SHORT_BYTES
            && self.communicator.node_map.local.len() > DIRECT_MEMBERS
            && process.node.endpoint(to).is_some();
        !is_among_many
            && (process.port).try_send_copy(to, self.envelope(stage, representation), data)
    }

    #[inline(never)]
    fn send_by_rendezvous(&self, member: u32, stage: Stage, outgoing: Outgoing) -> Result<()> {
        let (port, to) = (&self.process().port, self.communicator.world_rank(member));
        let envelope = self.envelope(stage, outgoing.representation);
        port.send_attached(to, envelope, self.rendezvous(&outgoing)?);
        Ok(())
    }

    /// Sends to each of `members` but the caller.
    #[inline(always)]
    pub(crate) fn send_to_all(
        &self,
        members: &Group,
        stage: Stage,
        outgoing: &Outgoing,
    ) -> Result<()> {
        if members.len() > 2 && outgoing.data.len() > COPIED_TO_MANY_BYTES {
            return self.share_with_all(members, stage, outgoing.clone());
        }
        for member in self.others(members) {
            self.send(member, stage, outgoing)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn others(&self, members: &Group) -> impl Iterator<Item = u32> {
        members.iter().filter(|&it| it != self.communicator.me)
    }

    #[inline(never)]
    fn share_with_all(&self, members: &Group, stage: Stage, outgoing: Outgoing) -> Result<()> {
        let payload = self.payload_for_many(&outgoing)?;
        let envelope = self.envelope(stage, outgoing.representation);
        for member in self.others(members) {
            let to = self.communicator.world_rank(member);
            self.process()
                .port
                .send_attached(to, envelope, payload.clone());
        }
        Ok(())
    }

    pub(super) fn piece_for_many(&self, stage: Stage, outgoing: &Outgoing) -> Result<Piece> {
        let envelope = self.envelope(stage, outgoing.representation);
        if self.is_copied_to_many(outgoing.data.len()) {
            return Ok(Piece::copied(envelope, outgoing.data.source()));
        }
        Ok(Piece::attached(envelope, self.payload_for_many(outgoing)?))
    }

    pub(super) fn is_copied_to_many(&self, bytes: usize) -> bool {
        bytes <= COPIED_TO_MANY_BYTES && self.may_run_ahead()
    }

    fn payload_for_many(&self, outgoing: &Outgoing) -> Result<Arc<Attachment>> {
        let (account, len) = (self.process().account, outgoing.data.len());
        if len > SHORT_BYTES || !self.may_run_ahead() {
            return self.rendezvous(outgoing);
        }
        let copy = Buffer::from_vec(outgoing.data.source().to_vec());
        let charge = account.record(len + MESSAGE_OVERHEAD);
        Ok(Payload::wrap(copy, None, Some(charge)))
    }

    fn may_run_ahead(&self) -> bool {
        self.process().account.may_run_ahead(|| false)
    }

    /// For a rank that is far ahead: something that defers the end of its call until it is dropped.
    pub(super) fn defer_if_ahead(&self) -> Result<Option<Arc<Attachment>>> {
        let defer = || self.rendezvous(&self.raw(Buffer::empty()));
        (!self.may_run_ahead()).then(defer).transpose()
    }

    #[inline(never)]
    pub(super) fn rendezvous(&self, outgoing: &Outgoing) -> Result<Arc<Attachment>> {
        let (process, codec) = (self.process(), self.communicator.codec);
        let (data, lease) = (outgoing.data.clone(), || process.lease());
        (process.port).deferrable(data, outgoing.volatile, codec, lease)
    }

    /// Puts what has arrived into one of the caller's buffers.
    #[inline]
    pub(crate) fn deliver(&self, arrival: &Arrival, to: &Buffer) {
        let representation = arrival.envelope.representation;
        match arrival.contents.buffer() {
            Some((from, sender)) if self.process().port.is_worth_cooperating(from.len()) => {
                self.check(self.communicator.unload(from, sender, representation, to))
            }
            _ => self.place(arrival.contents.source(), representation, to),
        }
    }

    /// The same for bytes that nobody can help with.
    #[inline(always)]
    pub(crate) fn place(&self, data: Source<'_>, representation: Representation, to: &Buffer) {
        self.check(self.communicator.deliver(data, representation, to));
    }
}
