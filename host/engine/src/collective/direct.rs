//! Runs a collective as one round: a member sends, and then uses each packet where it arrives.
//!
//! That is enough when the members are alike, on one node, and no sender would help with a copy. It
//! needs no async function, whose state costs more than a short message does. The packets are those
//! of the general algorithm, so each member chooses for itself.

use std::future::poll_fn;
use std::ops::Range;
use std::task::{Poll, ready};

use wasmpi_marshal::{Buffer, Source};

use super::call::{Call, Stage};
use super::combiner::wrong_length;
use crate::communicator::Communicator;
use crate::error::Result;
use crate::transport::{Packet, Piece};

/// A collective, with the caller's checked arguments.
pub(crate) trait Collective: 'static {
    /// The general algorithm.
    async fn run(&self, call: &Call) -> Result<()>;

    /// Whether one round will do instead.
    fn is_direct(&self, on: &Communicator) -> bool;

    /// Starts that round.
    fn send(&self, call: &Call) -> Result<Missing>;

    /// Uses one of the packets.
    fn read(&self, call: &Call, packet: &Packet, data: Source<'_>);
}

/// The packets that a round still waits for.
#[derive(Clone, Copy)]
pub(crate) struct Missing {
    packets: u32,
    stage: Stage,
    /// Whether one from each other member must be read in the order of the members.
    is_ordered: bool,
    /// At how many vertices of the tree the packet must be left for others.
    served: u8,
}

impl Missing {
    pub(crate) const NONE: Self = Self::any(Stage::Direct, 0);

    #[inline(always)]
    pub(super) const fn any(stage: Stage, packets: u32) -> Self {
        Self {
            packets,
            stage,
            is_ordered: false,
            served: 0,
        }
    }

    #[inline(always)]
    pub(super) fn in_order(self) -> Self {
        Self {
            is_ordered: true,
            ..self
        }
    }

    #[inline(always)]
    fn next_source(self, on: &Communicator) -> Option<u32> {
        self.is_ordered.then(|| {
            let read = on.members() - 1 - self.packets;
            read + u32::from(read >= on.me)
        })
    }
}

impl Call {
    /// Reads what has come of the packets that a round is `missing`.
    #[inline(always)]
    pub(crate) fn poll_round(
        &self,
        of: &impl Collective,
        missing: &mut Missing,
    ) -> Poll<Result<()>> {
        while missing.packets > 0 {
            let (source, served) = (missing.next_source(&self.communicator), missing.served);
            ready!(self.read_next(missing.stage, source, &|packet, data| {
                if served > 0 {
                    self.pass_on(served.into(), &Piece::of(packet, data));
                }
                of.read(self, packet, data)
            }))?;
            missing.packets -= 1;
        }
        Poll::Ready(Ok(()))
    }

    /// Asks the tree for what one member publishes, and reads that if it is there already.
    #[inline(always)]
    pub(super) fn subscribe_for(&self, collective: &impl Collective) -> Result<Missing> {
        let (found, served) = self.look_in_tree()?;
        let Some(piece) = found else {
            return Ok(Missing {
                served: served as u8,
                ..Missing::any(Stage::Down, 1)
            });
        };
        self.pass_on(served, &piece);
        collective.read(self, &piece.packet, piece.source());
        Ok(Missing::NONE)
    }

    /// Runs a collective in whichever way suits it.
    #[inline(always)]
    pub(crate) async fn perform(&self, collective: &impl Collective) -> Result<()> {
        if !collective.is_direct(&self.communicator) {
            return collective.run(self).await;
        }
        let mut missing = collective.send(self)?;
        poll_fn(move |_| self.poll_round(collective, &mut missing)).await
    }

    /// Sends each of `members` but the caller its block.
    #[inline(always)]
    pub(super) fn send_each(
        &self,
        members: Range<u32>,
        stage: Stage,
        volatile: bool,
        block: impl Fn(u32) -> Buffer,
    ) -> Result<()> {
        for member in members {
            if member != self.communicator.me {
                let mut outgoing = self.raw(block(member));
                outgoing.volatile = volatile;
                self.send(member, stage, &outgoing)?;
            }
        }
        Ok(())
    }

    /// The caller's own block, from one of its buffers to another.
    #[inline(always)]
    pub(super) fn place_own(&self, from: &Buffer, to: &Buffer) {
        self.place(from.source(), self.communicator.codec.memory(), to);
    }

    /// Whether another member's operand is as long as the caller's `own`. Notes the error if not.
    #[inline(always)]
    pub(super) fn is_operand(&self, packet: &Packet, data: Source<'_>, own: &Buffer) -> bool {
        if data.len() != own.len() {
            self.note(wrong_length(&packet.envelope, data.len(), own.len() as u64));
            return false;
        }
        self.communicator.count(1, data.len(), 0);
        true
    }
}
