//! Sends, receives and probes of a rank that has observers.

use std::cell::Cell;

use wasmpi_marshal::Buffer;

use super::Send;
use super::queue::Pattern;
use crate::communicator::Communicator;
use crate::error::Result;
use crate::events::{Event, Message, Selection, Sent, View};
use crate::rank::Rank;
use crate::transport::{Attachment, Envelope};

impl Rank {
    #[cold]
    pub(super) fn post_observed_send(&mut self, send: &Send, request: u32) -> Result<()> {
        let communicator = View(&send.communicator);
        let Some(peer) = communicator.world_rank(send.to.rank) else {
            return Ok(());
        };
        let completion = Cell::new(send.completion);
        self.tell(Event::Sent(Sent {
            request,
            message: Message {
                context: send.context,
                peer,
                tag: send.to.tag,
                bytes: send.data.len(),
            },
            destination: send.to.rank,
            data: &send.data,
            completion: &completion,
            communicator,
        }));
        let send = Send {
            completion: completion.get(),
            ..send.clone()
        };
        self.transmit(&send, request)
            .inspect_err(|_| self.tell(Event::Unsent(request)))
    }

    /// Returns the pattern that the receive is to use.
    #[cold]
    pub(super) fn tell_posted(&mut self, pattern: Pattern, data: &Buffer, request: u32) -> Pattern {
        let Some(communicator) = self.request(request).purpose.communicator.clone() else {
            return pattern;
        };
        self.select(pattern, &communicator, |rank, selection| {
            rank.tell(Event::Posted {
                request,
                data,
                selection,
            })
        })
    }

    /// Returns the pattern that the probe is to use.
    #[cold]
    pub(super) fn tell_probing(&mut self, pattern: Pattern, communicator: u32) -> Result<Pattern> {
        let communicator = self.communicator(communicator)?.clone();
        Ok(self.select(pattern, &communicator, |rank, selection| {
            rank.tell(Event::Probing(selection))
        }))
    }

    fn select(
        &mut self,
        pattern: Pattern,
        communicator: &Communicator,
        tell: impl FnOnce(&mut Self, Selection<'_>),
    ) -> Pattern {
        let source = Cell::new(pattern.source);
        let selection = Selection {
            communicator: View(communicator),
            source: &source,
            tag: pattern.tag,
        };
        tell(self, selection);
        Pattern {
            source: source.get(),
            ..pattern
        }
    }

    #[cold]
    pub(super) fn tell_matched(
        &mut self,
        request: u32,
        envelope: &Envelope,
        attachment: Option<&Attachment>,
        immediate: &[u8],
    ) {
        let message = Message {
            context: envelope.context,
            peer: envelope.sender,
            tag: envelope.tag as i32,
            bytes: match attachment {
                Some(Attachment::Payload(payload)) => payload.len(),
                Some(Attachment::RequestToSend(rts)) => rts.len,
                _ => immediate.len(),
            },
        };
        self.tell(Event::Matched { request, message });
    }
}
