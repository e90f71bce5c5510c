//! The packets that the members of a window exchange.

use wasmpi_marshal::{Buffer, Representation};

use super::Window;
use super::action::{Answer, Operand};
use crate::error::{Class, Error, Result};
use crate::rank::Rank;
use crate::transport::{Attachment, Contents, Envelope, Lane, Packet, Parcel};

/// What a packet says. It is the envelope's signature.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signal {
    /// An access from this node, as an attachment.
    Queued,
    /// The same, in the packet itself.
    Enclosed,
    /// An access from another node, with its data. The tag is its ticket, as in the next four.
    Whole,
    /// The same, without the data.
    Description,
    Data,
    /// The access is over, and this is what it fetched.
    Answer,
    /// The access failed, with this class and cause.
    Failure,
    Post,
    Complete,
    /// The tag says which lock.
    Lock,
    Unlock,
    Grant,
}

impl Signal {
    const ALL: [Self; 12] = [
        Self::Queued,
        Self::Enclosed,
        Self::Whole,
        Self::Description,
        Self::Data,
        Self::Answer,
        Self::Failure,
        Self::Post,
        Self::Complete,
        Self::Lock,
        Self::Unlock,
        Self::Grant,
    ];
}

impl Window {
    #[inline]
    pub(super) fn envelope(
        &self,
        signal: Signal,
        tag: u32,
        representation: Representation,
    ) -> Envelope {
        let communicator = &self.communicator;
        Envelope {
            context: communicator.context,
            source: communicator.me,
            tag,
            sender: communicator.process.world_rank,
            signature: signal as u16,
            lane: Lane::WINDOW,
            representation,
        }
    }

    /// Sends `data`, which stays as it is until the member has acted on it.
    pub(super) fn send(&self, member: u32, envelope: Envelope, data: Buffer) {
        let (process, to) = (
            &self.communicator.process,
            self.communicator.world_rank(member),
        );
        if !process.try_send_copy(to, envelope, data.source()) {
            process.send_attached(to, envelope, Parcel::wrap(data, None, None));
        }
    }

    pub(super) fn signal(&self, member: u32, signal: Signal, tag: u32) {
        self.send(
            member,
            self.envelope(signal, tag, Representation::WASM32),
            Buffer::empty(),
        );
    }

    pub(super) fn answer(&self, origin: u32, ticket: u32, answer: Result<Answer>) {
        let (signal, (data, representation)) = match answer {
            Ok(answer) => (Signal::Answer, answer),
            Err(error) => {
                let bytes = [&[error.class().0 as u8], error.to_string().as_bytes()].concat();
                (
                    Signal::Failure,
                    (Buffer::from_vec(bytes), Representation::WASM32),
                )
            }
        };
        self.send(origin, self.envelope(signal, ticket, representation), data);
    }
}

fn decode_failure(bytes: &[u8]) -> Error {
    let (&class, cause) = bytes
        .split_first()
        .unwrap_or((&(Class::INTERN.0 as u8), &[]));
    let cause = String::from_utf8_lossy(cause);
    Error::new(
        Class(class.into()),
        format_args!("an earlier access failed: {cause}"),
    )
}

impl Rank {
    /// Acts on a packet in the window lane.
    #[inline(never)]
    pub(crate) fn accept_signal(&mut self, packet: Packet, payload: &[u8]) {
        let (
            process,
            Packet {
                envelope,
                attachment,
            },
        ) = (&self.process, packet);
        let Envelope {
            source,
            tag,
            representation,
            ..
        } = envelope;
        let window = (process.exposed.find(envelope.context))
            .filter(|window| source < window.communicator.members());
        let Some(&signal) = Signal::ALL.get(usize::from(envelope.signature)) else {
            return;
        };
        if matches!(signal, Signal::Queued | Signal::Enclosed) {
            let queued = match attachment.as_deref() {
                Some(Attachment::Access(queued)) => Some(queued),
                _ => None,
            };
            return match window {
                _ if process.node.endpoint(envelope.sender).is_none() => {}
                Some(window) => window.serve_queued(&envelope, queued, payload),
                None => process.endpoint.door.count_applied(),
            };
        }
        let Some(window) = window else {
            return;
        };
        if let Some(Attachment::Offer(offer)) = attachment.as_deref()
            && self.try_stream(&window, signal, &envelope, offer)
        {
            return;
        }
        let bytes = match attachment.as_deref() {
            // It comes again, in the same envelope, with its data.
            Some(Attachment::Offer(offer)) if offer.len > 0 => {
                self.process.fetch(offer, envelope).map(|()| None)
            }
            Some(Attachment::Parcel(parcel)) => Ok(Some(parcel.data.source())),
            _ => Ok(Some(payload.into())),
        };
        let answer = match (signal, bytes) {
            (Signal::Whole | Signal::Description | Signal::Data, bytes) => {
                let contents =
                    bytes.map(|here| here.map(|_| Contents::new(attachment.clone(), payload)));
                return window.accept_part(signal, envelope, contents);
            }
            (_, Ok(None)) | (Signal::Queued | Signal::Enclosed, _) => return,
            (Signal::Lock | Signal::Unlock, _) => return window.serve_lock(signal, source, tag),
            (Signal::Answer | Signal::Failure, Err(error)) => Err(error),
            (Signal::Answer, Ok(Some(bytes))) => Ok(Operand {
                bytes,
                representation,
            }),
            (Signal::Failure, Ok(Some(bytes))) => Err(decode_failure(&bytes.to_vec())),
            (Signal::Post | Signal::Complete | Signal::Grant, _) => {
                match signal {
                    Signal::Post => drop(window.epochs.borrow_mut().posted.insert(source)),
                    Signal::Complete => drop(window.epochs.borrow_mut().completed.insert(source)),
                    _ => window.granted.set(true),
                }
                return self.wake(&window);
            }
        };
        self.finish_access(&window, tag, answer);
    }

    pub(super) fn finish_access(
        &mut self,
        window: &Window,
        ticket: u32,
        answer: Result<Operand<'_>>,
    ) {
        if let Some((request, error)) = window.accept_answer(ticket, answer) {
            self.request(request).error = error;
            self.finish_part(request);
        }
        self.wake(window);
    }
}
