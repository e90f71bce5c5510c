//! The packets that the members of a window exchange.

use serde::{Deserialize, Serialize};
use wasmpi_marshal::{Buffer, Datatype, Representation};

use super::Window;
use super::action::{Action, Answer, Operand};
use super::segment::Reach;
use super::target::no_answer;
use crate::error::{Class, Error, Result, error};
use crate::transport::remote::{Landing, RequestToSend};
use crate::transport::{Attachment, Contents, Envelope, Packet, PacketType};

/// What a packet says. It is the envelope's signature.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signal {
    /// A [`Description`] with its data. The tag is the access's ticket, as in the next four.
    Access,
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
    const ALL: [Self; 10] = [
        Self::Access,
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

/// The one encoding of an access. Any joined data follows it.
#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    pub(super) action: Action,
    /// That of its data.
    pub(super) representation: Representation,
    pub(super) displacement: i64,
    pub(super) count: u64,
    pub(super) datatype: Datatype,
    /// Further targets of a put, on the same node.
    pub(super) others: Vec<u32>,
}

impl Description {
    /// Also gives the joined data.
    pub(super) fn decode(mut bytes: &[u8]) -> Result<(Self, &[u8])> {
        let access = rmp_serde::from_read(&mut bytes).ok();
        let access = access.filter(|access: &Self| access.reach().bytes() > 0);
        Ok((access.ok_or_else(malformed)?, bytes))
    }

    pub(super) fn reach(&self) -> Reach<'_> {
        Reach {
            displacement: self.displacement,
            count: self.count,
            datatype: &self.datatype,
        }
    }
}

pub(super) fn malformed() -> Error {
    error!(INTERN, "another node sent a malformed access")
}

fn decode_failure(bytes: &[u8]) -> Error {
    let Some((&class @ 1.., cause)) = bytes.split_first() else {
        return malformed();
    };
    let cause = String::from_utf8_lossy(cause);
    Error::new(
        Class(class.into()),
        format_args!("an earlier access failed: {cause}"),
    )
}

impl Window {
    /// Sends `data`, which stays as it is until the member has acted on it.
    pub(super) fn send(
        &self,
        member: u32,
        signal: Signal,
        tag: u32,
        (data, representation): Answer,
    ) {
        let mut envelope = self.communicator.envelope(PacketType::WINDOW, tag);
        (envelope.signature, envelope.representation) = (signal as u16, representation);
        self.communicator.send(member, envelope, data);
    }

    pub(super) fn signal(&self, member: u32, signal: Signal, tag: u32) {
        self.send(member, signal, tag, no_answer());
    }

    pub(super) fn answer(&self, (origin, ticket): (u32, u32), answer: Result<Answer>) {
        match answer {
            Ok(answer) => self.send(origin, Signal::Answer, ticket, answer),
            Err(error) => {
                let bytes = [&[error.class().0 as u8], error.to_string().as_bytes()].concat();
                let failure = (Buffer::from_vec(bytes).into(), Representation::OPAQUE);
                self.send(origin, Signal::Failure, ticket, failure);
            }
        }
    }

    /// Acts on one of its packets. If that ends a tracked access, gives its request and its error.
    pub(crate) fn accept(&self, packet: Packet, immediate: &[u8]) -> Option<(u32, Option<Error>)> {
        let (envelope, attachment) = (packet.envelope, packet.attachment);
        let Envelope { source, tag, .. } = envelope;
        let signal = *Signal::ALL.get(usize::from(envelope.signature))?;
        self.member(source as i32).ok()?;
        let contents = match attachment.as_deref() {
            Some(Attachment::Landing(landing)) => {
                return self.accept_landing(signal, &envelope, landing);
            }
            Some(Attachment::RequestToSend(rts)) if rts.len > 0 => {
                if self.try_stream(signal, envelope, rts) {
                    return None;
                }
                // It comes again, in the same envelope, with its data.
                self.process().port.fetch(rts, envelope).map(|()| None)
            }
            _ => Ok(Some(Contents::new(attachment, immediate))),
        };
        match (signal, contents) {
            (Signal::Access | Signal::Description | Signal::Data, contents) => {
                self.accept_part(signal, &envelope, contents);
            }
            (_, Ok(None)) => {}
            (Signal::Answer, Ok(Some(contents))) => {
                let fetched = Operand(contents.source(), envelope.representation);
                return self.accept_answer(tag, Ok(fetched));
            }
            (Signal::Failure, Ok(Some(contents))) => {
                return self.accept_answer(tag, Err(decode_failure(&contents.source().to_vec())));
            }
            (Signal::Answer | Signal::Failure, Err(error)) => {
                return self.accept_answer(tag, Err(error));
            }
            (Signal::Lock | Signal::Unlock, _) => {
                self.manage_lock(signal, source, self.communicator.me, tag)
            }
            (Signal::Post, _) => drop(self.epochs.borrow_mut().posted.insert(source)),
            (Signal::Complete, _) => drop(self.epochs.borrow_mut().completed.insert(source)),
            (Signal::Grant, _) => self.epochs.borrow_mut().is_granted = true,
        }
        None
    }

    /// Has long data that needs no conversion brought from another node straight to its place: a
    /// put into the window, or what an access fetched into the origin's buffer.
    fn try_stream(&self, signal: Signal, envelope: Envelope, rts: &RequestToSend) -> bool {
        let place = match signal {
            _ if self.communicator.codec.is_heterogeneous() => None,
            Signal::Data => self.open_stream((envelope.source, envelope.tag)),
            Signal::Answer => self.result_of(envelope.tag),
            _ => None,
        };
        place
            .map(|place| self.process().port.fetch_into(rts, place, envelope))
            .is_some()
    }

    fn accept_landing(
        &self,
        signal: Signal,
        envelope: &Envelope,
        landing: &Landing,
    ) -> Option<(u32, Option<Error>)> {
        let key = (envelope.source, envelope.tag);
        let streams = &mut self.arriving.borrow_mut().streams;
        landing.finish(&match signal {
            Signal::Data => streams.get(&key)?.clone(),
            _ => self.result_of(envelope.tag)?,
        });
        self.communicator.count(1, landing.message_len?, 0);
        if signal == Signal::Data {
            streams.remove(&key);
            self.answer(key, Ok(no_answer()));
            return None;
        }
        let nothing = Operand([].as_slice().into(), envelope.representation);
        self.accept_answer(envelope.tag, Ok(nothing))
    }
}
