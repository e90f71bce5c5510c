//! Long messages between nodes, as their ranks see them.

use std::sync::Arc;

use wasmpi_marshal::Cause;

use crate::rank::Rank;
use crate::remote::RequestToSend;
use crate::transport::{Attachment, Envelope, Packet, PacketType};

impl Rank {
    /// Starts to bring in the message that a receive has matched.
    #[inline(never)]
    pub(super) fn fetch_message(&mut self, handle: u32, envelope: &Envelope, rts: &RequestToSend) {
        let request = self.request(handle);
        let (Some(target), Some(communicator)) = (&request.target, &request.purpose.communicator)
        else {
            return;
        };
        if (communicator.codec).only_copies(envelope.representation, target.datatype()) {
            let target = target.clone();
            let reply = Envelope::control(PacketType::FETCHED, handle);
            return self.process.fetch_into(rts, target, reply);
        }
        // What may need converting is converted whole, from host memory.
        let reply = Envelope {
            kind: PacketType::FETCHED,
            tag: handle,
            ..*envelope
        };
        if let Err(error) = self.process.fetch(rts, reply) {
            let request = self.request(handle);
            (request.target, request.error) = (None, Some(error));
            self.finish_part(handle);
        }
    }

    #[inline(never)]
    pub(crate) fn accept_fetched(
        &mut self,
        Packet {
            envelope,
            attachment,
        }: Packet,
    ) {
        let handle = envelope.tag;
        let Some(Attachment::Landing(landing)) = attachment.as_deref() else {
            return self.fill_target(handle, &envelope, attachment.as_deref(), &[]);
        };
        let request = self.request(handle);
        let (Some(target), Some(communicator)) = (&request.target, &request.purpose.communicator)
        else {
            return;
        };
        landing.finish(target);
        let (Some(bytes), capacity) = (landing.message_len, target.len()) else {
            return;
        };
        communicator.count(1, bytes, 0);
        request.target = None;
        request.status.bytes = bytes.min(capacity) as u64;
        if bytes > capacity {
            request.error =
                Some(wasmpi_marshal::Error::from(Cause::Truncated { bytes, capacity }).into());
        }
        self.finish_part(handle);
    }

    /// If a send is to another node, asks that node to give it up.
    pub(super) fn withdraw(&mut self, handle: u32, payload: &Arc<Attachment>) {
        let node = self.process.node;
        let peer = self.request(handle).purpose.describe().peer;
        if let Some(peer) = peer.filter(|&peer| node.endpoint(peer).is_none()) {
            node.remote().withdraw(peer, payload);
        }
    }

    #[cold]
    pub(crate) fn accept_withdrawn(&mut self, handle: u32) {
        self.request(handle).status.cancelled = true;
        self.finish_part(handle);
    }
}
