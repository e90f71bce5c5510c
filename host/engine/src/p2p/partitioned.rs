//! Partitioned messages. A rank has one thread, so the partitions travel together when the last
//! is ready.
//!
//! A send and a receive pair up in the order in which they were made. Each send has a context of
//! its own, which it announces to its receiver, so neither end keeps anything once they are freed.

use wasmpi_marshal::{Buffer, Source};

use super::queue::{Pattern, Queue};
use super::receive::Receive;
use super::{Completion, Peer, Send};
use crate::abi::PROC_NULL;
use crate::account::Charge;
use crate::context::{Domain, derive};
use crate::datatypes::Region;
use crate::error::{Result, count, error, require};
use crate::events::View;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::Template;
use crate::transport::{Arrival, Envelope, MESSAGE_OVERHEAD, Packet, PacketType, Payload};

/// A rank's partitioned receives that have not met their sends, and the reverse. In both, the
/// source of a pattern is a world rank.
#[derive(Default)]
pub(crate) struct Pairings {
    /// Each with its request and the context that it has meanwhile.
    receives: Queue<(u32, u64, Charge)>,
    sends: Queue<Arrival>,
    /// How many partitioned requests the rank has made.
    made: u32,
}

/// An announcement has the communicator's context, and the send's number in place of a source.
fn announced_context(announcement: &Envelope) -> u64 {
    let Envelope {
        context, source, ..
    } = *announcement;
    derive(Domain::Partitioned, [context, source.into()])
}

pub(crate) struct PartitionedSend {
    send: Send,
    ready: Vec<bool>,
    unready: usize,
    _charge: Charge,
}

impl Pairings {
    fn next_number(&mut self) -> u32 {
        self.made = self.made.wrapping_add(1);
        self.made
    }

    /// The context for a new receive: its send's, or one that no message has until that is known.
    fn pair(&mut self, pattern: Pattern, request: u32, charge: Charge) -> u64 {
        if let Some(place) = self.sends.find_message(pattern) {
            return announced_context(&self.sends.remove(place).envelope);
        }
        let unpaired = derive(
            Domain::Unpaired,
            [pattern.context, self.next_number().into()],
        );
        self.receives.push(pattern, (request, unpaired, charge));
        unpaired
    }
}

fn whole(partition: Region, partitions: i32) -> Result<Region> {
    require!(
        partitions >= 0,
        ARG,
        "the number of partitions, {partitions}, is negative"
    );
    let total = (count(partition.count)? as i64).checked_mul(partitions.into());
    Ok(Region {
        count: total.ok_or_else(|| {
            error!(
                COUNT,
                "{partitions} partitions of {} items are too many", partition.count
            )
        })?,
        ..partition
    })
}

impl Rank {
    /// `persistent.partitioned-send`
    pub fn partitioned_send(
        &mut self,
        partition: Region,
        partitions: i32,
        to: Peer,
        communicator: u32,
    ) -> Result<u32> {
        let communicator = self.communicator(communicator)?.clone();
        let mut send = self.check_send(
            whole(partition, partitions)?,
            to,
            &communicator,
            Completion::Standard,
        )?;
        let charge = self.process.endpoint.account.charge(partitions as usize)?;
        self.requests.reserve()?;
        if to.rank != PROC_NULL {
            send.context = self.announce(&send)?;
        }
        let request = self.add_request(to.purpose(
            Operation::PartitionedSend,
            Mode::Persistent,
            communicator,
        ))?;
        let send = PartitionedSend {
            send,
            ready: vec![false; partitions as usize],
            unready: 0,
            _charge: charge,
        };
        self.request(request).template = Some(Box::new(Template::PartitionedSend(send)));
        Ok(request)
    }

    /// `persistent.partitioned-receive`
    pub fn partitioned_receive(
        &mut self,
        partition: Region,
        partitions: i32,
        from: Peer,
        communicator: u32,
    ) -> Result<u32> {
        let communicator = self.communicator(communicator)?.clone();
        let mut receive: Receive = self.check_receive(
            whole(partition, partitions)?,
            from.check(&communicator, false)?,
            &communicator,
        )?;
        let charge = self.process.endpoint.account.charge(MESSAGE_OVERHEAD)?;
        let sender = View(&communicator).world_rank(from.rank);
        let request = self.add_request(from.purpose(
            Operation::PartitionedReceive,
            Mode::Persistent,
            communicator,
        ))?;
        if let Some(sender) = sender {
            let pattern = Pattern {
                source: sender as i32,
                ..receive.pattern
            };
            receive.pattern.context = self.pairings.pair(pattern, request, charge);
        }
        self.request(request).template = Some(Box::new(Template::PartitionedReceive(
            receive,
            partitions as u32,
        )));
        Ok(request)
    }

    /// Tells the receiver of a new partitioned send, and returns the context of its messages.
    fn announce(&mut self, send: &Send) -> Result<u64> {
        let (to, envelope) = send.address(send.communicator.codec.memory());
        let envelope = Envelope {
            source: self.pairings.next_number(),
            kind: PacketType::PAIRING,
            ..envelope
        };
        if !self
            .process
            .try_send_copy(to, envelope, Source::from(&[][..]))
        {
            let (nothing, charge) = self.process.snapshot(Buffer::empty())?;
            (self.process).send_attached(to, envelope, Payload::wrap(nothing, None, Some(charge)));
        }
        Ok(announced_context(&envelope))
    }

    #[inline(never)]
    pub(crate) fn accept_pairing(&mut self, packet: Packet) {
        let (envelope, pairings) = (packet.envelope, &mut self.pairings);
        let pattern = Pattern {
            context: envelope.context,
            source: envelope.sender as i32,
            tag: envelope.tag as i32,
        };
        let Some(place) = pairings.receives.find_receive(pattern) else {
            pairings.sends.push(pattern, self.process.keep(packet, &[]));
            return;
        };
        let (handle, unpaired, _) = pairings.receives.remove(place);
        let request = self.requests.find_mut(handle);
        // The receive may have been freed, and its handle given to another.
        if let Some(Template::PartitionedReceive(Receive { pattern, .. }, _)) =
            request.and_then(|request| request.template.as_deref_mut())
            && pattern.context == unpaired
        {
            pattern.context = announced_context(&envelope);
            let pattern = *pattern;
            // None of its messages can have come before this.
            if self.unpost(handle) {
                self.request(handle).ticket = self.posted.push(pattern, handle);
            }
        }
    }

    pub(crate) fn start_partitioned(
        &mut self,
        partitioned: &mut PartitionedSend,
        handle: u32,
    ) -> Result<()> {
        partitioned.ready.fill(false);
        partitioned.unready = partitioned.ready.len();
        if partitioned.unready == 0 {
            return self.post_send(&partitioned.send, handle);
        }
        self.request(handle).parts += 1;
        Ok(())
    }

    /// `persistent.mark-ready`
    pub fn mark_ready(&mut self, handle: u32, first: i32, last: i32) -> Result<()> {
        let request = self.requests.get_mut(handle)?;
        let Some(Template::PartitionedSend(partitioned)) =
            request.template.as_deref_mut().filter(|_| request.active)
        else {
            return Err(error!(
                REQUEST,
                "request {handle:#x} is not an active partitioned send"
            ));
        };
        let partitions = partitioned.ready.len();
        let marked = partitioned
            .ready
            .get_mut(first as u32 as usize..=last as u32 as usize)
            .filter(|marked| !marked.is_empty());
        let marked = marked.ok_or_else(|| {
            error!(
                ARG,
                "partitions {first} to {last} are not among the {partitions} of this request"
            )
        })?;
        require!(
            !marked.contains(&true),
            ARG,
            "one of partitions {first} to {last} is already marked ready"
        );
        marked.fill(true);
        partitioned.unready -= marked.len();
        if partitioned.unready > 0 {
            return Ok(());
        }
        let send = partitioned.send.clone();
        let sent = self.post_send(&send, handle);
        self.finish_part(handle);
        sent
    }

    /// `persistent.has-arrived`
    pub fn has_arrived(&self, handle: u32, partition: i32) -> Result<bool> {
        let request = self.requests.get(handle)?;
        let Some(&Template::PartitionedReceive(_, partitions)) = request.template.as_deref() else {
            return Err(error!(
                REQUEST,
                "request {handle:#x} is not a partitioned receive"
            ));
        };
        require!(
            (partition as u32) < partitions,
            ARG,
            "partition {partition} is not among the {partitions} of this request"
        );
        Ok(request.is_done())
    }
}
