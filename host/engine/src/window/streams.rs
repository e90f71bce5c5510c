//! Long data from another node that needs no conversion goes from the link straight to its place:
//! a put into the window, and what an access fetched into the origin's buffer.

use wasmpi_marshal::{Buffer, Representation};

use super::Window;
use super::action::Operand;
use super::signals::Signal;
use crate::error::Result;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::remote::Offer;
use crate::request::Purpose;
use crate::transport::Envelope;

impl Rank {
    /// Starts to stream what is offered, unless it has to go through host memory.
    pub(super) fn try_stream(
        &mut self,
        window: &Window,
        signal: Signal,
        envelope: &Envelope,
        offer: &Offer,
    ) -> bool {
        let Envelope { source, tag, .. } = *envelope;
        if window.communicator.codec.is_heterogeneous() || self.requests.reserve().is_err() {
            return false;
        }
        let (operation, place) = match signal {
            Signal::Data => (Operation::Put, window.take_plain_put(source, tag)),
            Signal::Answer => (Operation::Get, window.result_of(tag)),
            _ => return false,
        };
        let Some(place) = place else {
            return false;
        };
        // The request is the host's own, and names the access by its peer and tag.
        let purpose = Purpose {
            tag: tag as i32,
            ..window.purpose(operation, Mode::Blocking, Some(source))
        };
        let handle = self.add_request(purpose).expect("reserved above");
        let request = self.request(handle);
        (request.active, request.abandoned) = (false, true);
        (request.parts, request.target) = (1, Some(place.clone()));
        self.fetching += 1;
        self.process.fetch_into(offer, place, handle);
        true
    }

    /// Ends the access whose data the request has streamed.
    pub(crate) fn finish_stream(&mut self, handle: u32) {
        let Ok(request) = self.requests.remove(handle) else {
            return;
        };
        let Purpose {
            operation,
            communicator,
            peer,
            tag,
            ..
        } = request.purpose;
        let Some(window) = communicator.and_then(|own| self.process.exposed.find(own.context))
        else {
            return;
        };
        let outcome: Result<_> = request.error.map_or(Ok(Representation::WASM32), Err);
        if operation == Operation::Put {
            window.answer(
                peer as u32,
                tag as u32,
                outcome.map(|held| (Buffer::empty(), held)),
            );
        } else {
            let bytes = [].as_slice().into();
            self.finish_access(
                &window,
                tag as u32,
                outcome.map(|representation| Operand {
                    bytes,
                    representation,
                }),
            );
        }
    }
}
