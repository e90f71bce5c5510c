//! Putting a message that has been matched into its receive's buffer.

use std::rc::Rc;

use wasmpi_marshal::{Buffer, Delivery};

use super::Pattern;
use crate::communicator::Communicator;
use crate::operation::{Mode, Operation};
use crate::request::{Purpose, Requests, Status};
use crate::transport::remote::RequestToSend;
use crate::transport::{Arrival, Attachment, Envelope, Packet, PacketType};

/// A receive whose arguments have been checked.
#[derive(Clone)]
pub(crate) struct Receive {
    pub(crate) pattern: Pattern,
    pub(crate) data: Buffer,
}

/// The receive of a blocking call. It needs a request only to fetch from another node.
pub(crate) struct BlockingReceive {
    pub(crate) receive: Receive,
    pub(crate) communicator: Rc<Communicator>,
}

impl BlockingReceive {
    pub(crate) fn purpose(&self) -> Purpose {
        let from = self.receive.pattern.peer();
        from.purpose(
            Operation::Receive,
            Mode::Blocking,
            self.communicator.clone(),
        )
    }
}

/// A message, in its mailbox or out of it.
#[derive(Clone, Copy)]
pub(crate) struct Incoming<'a> {
    pub(crate) envelope: &'a Envelope,
    pub(crate) attachment: Option<&'a Attachment>,
    immediate: &'a [u8],
}

impl<'a> Incoming<'a> {
    #[inline(always)]
    pub(crate) fn new(packet: &'a Packet, immediate: &'a [u8]) -> Self {
        Self {
            envelope: &packet.envelope,
            attachment: packet.attachment.as_deref(),
            immediate,
        }
    }

    #[inline]
    pub(crate) fn kept(arrival: &'a Arrival) -> Self {
        Self {
            envelope: &arrival.envelope,
            attachment: arrival.contents.attachment(),
            immediate: arrival.contents.immediate(),
        }
    }

    pub(crate) fn len(self) -> usize {
        (self.attachment).map_or(self.immediate.len(), Attachment::len)
    }

    /// If its data is still on another node, what stands for it.
    #[inline(always)]
    pub(crate) fn request_to_send(self) -> Option<&'a RequestToSend> {
        self.attachment?.request_to_send()
    }

    /// The status of a receive that has got so many bytes of it.
    #[inline(always)]
    pub(crate) fn status(self, bytes: usize) -> Status {
        Status {
            bytes: bytes as u64,
            source: self.envelope.source as i32,
            tag: self.envelope.tag as i32,
            ..Status::EMPTY
        }
    }

    /// For data that is on this node.
    #[inline(always)]
    pub(crate) fn copy_to(self, target: &Buffer, communicator: &Communicator) -> Delivery {
        let representation = self.envelope.representation;
        match self.attachment {
            Some(Attachment::Payload(payload)) if self.immediate.is_empty() => {
                communicator.unload(payload.data(), payload.sender(), representation, target)
            }
            _ => communicator.deliver(self.immediate.into(), representation, target),
        }
    }
}

/// Gives a message to the request that has matched it, or starts to fetch it from another node.
#[inline]
pub(crate) fn deliver(requests: &mut Requests, handle: u32, message: Incoming<'_>) {
    requests.at(handle).status = message.status(0);
    match message.request_to_send() {
        Some(rts) => fetch(requests, handle, message.envelope, rts),
        None => fill(requests, handle, |to, on| Some(message.copy_to(to, on))),
    }
}

/// Ends the receive of a request, if `copy` has brought the last of its message.
#[inline(always)]
fn fill(
    requests: &mut Requests,
    handle: u32,
    copy: impl FnOnce(&Buffer, &Communicator) -> Option<Delivery>,
) {
    if let Some(request) = requests.handles.find_mut(handle)
        && let (Some(target), Some(communicator)) = (&request.target, &request.purpose.communicator)
        && let Some(delivery) = copy(target, communicator)
    {
        (request.target, request.status.bytes) = (None, delivery.bytes as u64);
        if let Some(error) = delivery.error {
            request.error = Some(error.into());
        }
        requests.finish_part(handle);
    }
}

#[inline(never)]
fn fetch(requests: &mut Requests, handle: u32, envelope: &Envelope, rts: &RequestToSend) {
    let request = requests.at(handle);
    let (Some(target), Some(communicator)) = (&request.target, &request.purpose.communicator)
    else {
        return;
    };
    let (port, mut reply) = (&communicator.process.port, *envelope);
    (reply.kind, reply.tag) = (PacketType::FETCHED, handle);
    reply.sender = communicator.process.world_rank;
    if (communicator.codec).only_copies(envelope.representation, target.datatype()) {
        return port.fetch_into(rts, target.clone(), reply);
    }
    // What may need converting is converted whole, from host memory.
    if let Err(error) = port.fetch(rts, reply) {
        (request.target, request.error) = (None, Some(error));
        requests.finish_part(handle);
    }
}

/// Takes what has been fetched for the receive in the packet's tag.
#[inline(never)]
pub(crate) fn accept_fetched(requests: &mut Requests, packet: Packet) {
    fill(requests, packet.envelope.tag, |target, communicator| {
        let Some(Attachment::Landing(landing)) = packet.attachment.as_deref() else {
            return Some(Incoming::new(&packet, &[]).copy_to(target, communicator));
        };
        landing.finish(target);
        communicator.count(1, landing.message_len?, 0);
        Some(Delivery::of(landing.message_len?, target.len()))
    });
}
