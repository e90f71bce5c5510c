//! Partitioned messages. A rank has one thread, so the partitions travel together when the last
//! is ready.
//!
//! A send and a receive pair up in the order in which they were made. Each send has a context of
//! its own, which it announces to its receiver, so neither end keeps anything once they are freed.

use wasmpi_marshal::Buffer;

use super::Send;
use super::queue::{Pattern, Queue};
use crate::account::Charge;
use crate::context::{Domain, derive};
use crate::error::{Result, require};
use crate::transport::{Arrival, Envelope, Packet, PacketType, Port};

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
    let (context, source) = (announcement.context, announcement.source);
    derive(Domain::Partitioned, [context, source.into()])
}

pub(crate) struct PartitionedSend {
    pub(crate) send: Send,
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
    pub(crate) fn pair(&mut self, pattern: Pattern, request: u32, charge: Charge) -> u64 {
        if let Some(place) = self.sends.find_message(pattern) {
            return announced_context(&self.sends.remove(place).envelope);
        }
        let number = self.next_number().into();
        let unpaired = derive(Domain::Unpaired, [pattern.context, number]);
        self.receives.push(pattern, (request, unpaired, charge));
        unpaired
    }

    /// Tells the receiver of a new partitioned send, and returns the context of its messages.
    pub(crate) fn announce(&mut self, send: &Send) -> Result<u64> {
        let (to, mut envelope) = send.address(send.communicator.codec.memory());
        (envelope.source, envelope.kind) = (self.next_number(), PacketType::PAIRING);
        let (port, nothing) = (&send.communicator.process.port, Buffer::empty());
        if !port.try_send_copy(to, envelope, nothing.source()) {
            port.send_attached(to, envelope, port.snapshot(&nothing)?);
        }
        Ok(announced_context(&envelope))
    }

    /// Takes an announcement. If a receive waits for it, gives its request, the context that it has
    /// had, and the send's.
    pub(crate) fn accept(&mut self, packet: Packet, port: &Port) -> Option<(u32, u64, u64)> {
        let mut pattern = Pattern::of(&packet.envelope);
        pattern.source = packet.envelope.sender as i32;
        let Some(place) = self.receives.find_receive(pattern) else {
            self.sends.push(pattern, port.keep(packet, &[]));
            return None;
        };
        let (request, unpaired, _) = self.receives.remove(place);
        Some((request, unpaired, announced_context(&packet.envelope)))
    }
}

impl PartitionedSend {
    pub(crate) fn new(send: Send, partitions: usize) -> Result<Self> {
        Ok(Self {
            _charge: send.communicator.process.account.charge(partitions)?,
            send,
            ready: vec![false; partitions],
            unready: 0,
        })
    }

    /// Begins a round, and says whether the message can go at once.
    pub(crate) fn restart(&mut self) -> bool {
        self.ready.fill(false);
        self.unready = self.ready.len();
        self.unready == 0
    }

    /// Marks partitions as ready, and says whether they were the last.
    pub(crate) fn mark_ready(&mut self, first: i32, last: i32) -> Result<bool> {
        let count = self.ready.len();
        let marked = (self.ready).get_mut(first as u32 as usize..=last as u32 as usize);
        let marked = marked.unwrap_or_default();
        require!(
            !marked.is_empty(),
            ARG,
            "partitions {first} to {last} are not among the {count} of this request"
        );
        require!(
            !marked.contains(&true),
            ARG,
            "one of partitions {first} to {last} is already marked ready"
        );
        marked.fill(true);
        self.unready -= marked.len();
        Ok(self.unready == 0)
    }
}
