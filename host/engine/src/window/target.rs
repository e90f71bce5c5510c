//! The accesses that a rank has been sent. It checks, applies and answers each, in its origin's order.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use wasmpi_marshal::{Buffer, PeerBuffer, Representation};

use super::Window;
use super::access::{Access, Reply};
use super::action::{Action, Answer, Operand};
use super::packets::{Description, Signal, malformed};
use super::segment::Exposure;
use crate::error::{Error, Result};
use crate::transport::{Contents, Envelope};

/// An origin, and its ticket for an access.
type Key = (u32, u32);

#[derive(Default)]
pub(super) struct Arriving {
    /// Accesses of which a part is still on its way, and those behind them.
    queue: BTreeMap<Key, Parts>,
    /// Where the data of puts is going, straight from another node.
    pub(super) streams: FxHashMap<Key, Buffer>,
}

#[derive(Default)]
struct Parts {
    description: Option<Contents>,
    /// Empty when it is joined to the description.
    data: Option<Contents>,
    /// Why a part could not be had.
    error: Option<Error>,
}

/// A put for several members of this node, which is answered when it is over at all of them.
pub(crate) struct Relay {
    key: Key,
    error: Cell<Option<Error>>,
}

impl Arriving {
    /// The origin's oldest access, if all of it is here.
    fn take_next(&mut self, origin: u32) -> Option<(Key, Result<[Contents; 2]>)> {
        let (&key, parts) = self.queue.range((origin, 0)..=(origin, u32::MAX)).next()?;
        parts.description.as_ref().and(parts.data.as_ref())?;
        let Parts {
            description,
            data,
            error,
        } = self.queue.remove(&key)?;
        Some((key, error.map_or(Ok([description?, data?]), Err)))
    }
}

impl Window {
    /// Takes a packet of an access. One whose contents are still to come holds the access's place.
    pub(super) fn accept_part(
        &self,
        signal: Signal,
        envelope: &Envelope,
        contents: Result<Option<Contents>>,
    ) {
        let (origin, mut arriving) = (envelope.source, self.arriving.borrow_mut());
        let parts = arriving.queue.entry((origin, envelope.tag)).or_default();
        let nothing = || Some(Contents::new(None, &[]));
        let contents = contents.unwrap_or_else(|error| {
            parts.error = Some(error);
            nothing()
        });
        match signal {
            Signal::Data => parts.data = contents,
            Signal::Description => parts.description = contents,
            _ => (parts.description, parts.data) = (contents, nothing()),
        }
        self.serve_arrived(&mut arriving, origin);
    }

    fn serve_arrived(&self, arriving: &mut Arriving, origin: u32) {
        while let Some((key, parts)) = arriving.take_next(origin) {
            let served = parts
                .and_then(|[first, data]| self.serve_access(key, &first.source().to_vec(), &data));
            served
                .transpose()
                .into_iter()
                .for_each(|answer| self.answer(key, answer));
        }
    }

    /// If an access that lacks only its data is a put to this rank alone, into memory that cannot be
    /// detached, gives its place, to which the data can go at once. Puts keep no order.
    pub(super) fn open_stream(&self, key: Key) -> Option<Buffer> {
        let (mut arriving, own) = (self.arriving.borrow_mut(), self.own_segment());
        let first = arriving
            .queue
            .get(&key)?
            .description
            .as_ref()?
            .source()
            .to_vec();
        let (put, _) = Description::decode(&first).ok()?;
        let is_plain = put.action == Action::Put
            && put.others.is_empty()
            && matches!(own.memory, Exposure::Fixed { .. });
        let memory = self.process().port.memory();
        let place = own.at(put.reach(), memory, |place| Ok(place.clone()));
        let place = place.ok().filter(|_| is_plain)?;
        arriving.queue.remove(&key);
        arriving.streams.insert(key, place.clone());
        self.serve_arrived(&mut arriving, key.0);
        Some(place)
    }

    /// Gives the answer to an access, unless that comes later.
    fn serve_access(&self, key: Key, first: &[u8], data: &Contents) -> Result<Option<Answer>> {
        let ((access, joined), own) = (Description::decode(first)?, self.own_segment());
        let bytes = match joined {
            [] => data.source(),
            joined => joined.into(),
        };
        own.at(access.reach(), self.process().port.memory(), |place| {
            if !access.others.is_empty() {
                let data = (data.buffer()).map_or_else(
                    || Buffer::from_vec(bytes.to_vec()).into(),
                    |(data, _)| data.clone(),
                );
                return self.relay(key, &access, data).map(|()| None);
            }
            let operand = Operand(bytes, access.representation);
            self.serve(access.action, operand, own, place).map(Some)
        })
    }

    /// Puts `data` to this rank and to the others, as their origin.
    fn relay(&self, key: Key, put: &Description, data: PeerBuffer) -> Result<()> {
        let others = || put.others.iter().copied();
        if others().any(|member| self.position(member).is_none()) {
            return Err(malformed());
        }
        self.locate_all(others(), put.reach())?;
        let access = Access {
            action: Action::Put,
            data,
            representation: put.representation,
            result: Buffer::empty(),
            reach: put.reach(),
        };
        let relay = Rc::new(Relay {
            key,
            error: Cell::new(None),
        });
        let outcome = (others().chain([self.communicator.me])).try_for_each(|target| {
            self.issue(&access, target, &Reply::Relay(relay.clone()))
                .map(drop)
        });
        self.finish_relay(relay, outcome);
        Ok(())
    }

    /// Notes how one part of a relayed put has ended, and answers after the last.
    pub(super) fn finish_relay(&self, relay: Rc<Relay>, outcome: Result<()>) {
        relay.error.set(relay.error.take().or(outcome.err()));
        if let Some(Relay { key, error }) = Rc::into_inner(relay) {
            self.answer(key, error.into_inner().map_or(Ok(no_answer()), Err));
        }
    }
}

/// What a target sends back for an access that fetches nothing.
pub(super) fn no_answer() -> Answer {
    (Buffer::empty().into(), Representation::OPAQUE)
}
