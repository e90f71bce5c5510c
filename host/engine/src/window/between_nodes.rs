//! Accesses to another node. The target checks, applies and answers each, in its origin's order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wasmpi_marshal::{Buffer, Datatype, Representation};

use super::Window;
use super::access::Access;
use super::action::{Action, Answer, Operand};
use super::signals::Signal;
use super::site::{Exposure, Reach};
use super::unfinished::Stage;
use crate::error::{Error, Result, error};
use crate::transport::{Contents, Envelope};

/// Data up to this long is copied behind its description, which saves a packet.
const JOINED_BYTES: usize = 8 << 10;
/// Longer data counts as this much, since most of it waits where it lies.
const IN_TRANSIT_BYTES: usize = 1 << 20;

/// The start of an access's first packet. The datatype follows, and then any joined data.
#[derive(Serialize, Deserialize)]
struct Description {
    action: Action,
    representation: Representation,
    displacement: i64,
    count: u64,
    datatype_bytes: usize,
    /// Further targets of a put, on the same node.
    others: Vec<u32>,
}

/// Accesses of which a part is still on its way, and those behind them, by origin and ticket.
#[derive(Default)]
pub(super) struct Arriving(BTreeMap<(u32, u32), Parts>);

#[derive(Default)]
struct Parts {
    description: Option<Contents>,
    /// Empty when it is joined to the description.
    data: Option<Contents>,
    /// Why a part could not be had.
    error: Option<Error>,
}

impl Arriving {
    /// The origin's oldest access, if all of it is here.
    fn take_next(&mut self, origin: u32) -> Option<(u32, Result<(Contents, Contents)>)> {
        let (&key, parts) = self.0.range((origin, 0)..=(origin, u32::MAX)).next()?;
        parts.description.as_ref().and(parts.data.as_ref())?;
        let Parts {
            description,
            data,
            error,
        } = self.0.remove(&key)?;
        Some((key.1, error.map_or(Ok((description?, data?)), Err)))
    }
}

fn malformed() -> Error {
    error!(INTERN, "another node sent a malformed access")
}

/// The parts of an access's first packet.
fn decode(mut first: &[u8]) -> Result<(Description, Reach, &[u8])> {
    let description: Description = rmp_serde::from_read(&mut first).map_err(|_| malformed())?;
    let (datatype, joined) = first
        .split_at_checked(description.datatype_bytes)
        .ok_or_else(malformed)?;
    let reach = Reach {
        displacement: description.displacement,
        count: description.count,
        datatype: Datatype::from_wire(datatype)?,
    };
    if reach.bytes() == 0 {
        Err(malformed())
    } else {
        Ok((description, reach, joined))
    }
}

impl Window {
    /// Starts an access to `target` and, if it is a put, to `others` on the target's node.
    #[inline(never)]
    pub(super) fn issue_remotely(
        &self,
        access: &Access,
        target: u32,
        others: &[u32],
    ) -> Result<()> {
        let Access { data, reach, .. } = access;
        let datatype = reach.datatype.to_wire();
        let mut first = rmp_serde::to_vec(&Description {
            action: access.action,
            representation: access.representation,
            displacement: reach.displacement,
            count: reach.count,
            datatype_bytes: datatype.len(),
            others: others.to_vec(),
        })
        .expect("plain data serialises");
        first.extend(datatype);
        let is_joined = data.len() <= JOINED_BYTES;
        let in_transit = first.len() + IN_TRANSIT_BYTES.min(data.len() + access.result.len());
        let ticket = self.expect_answer(access, target, Stage::Issued, !is_joined, in_transit)?;
        let send = |signal, data| {
            self.send(
                target,
                self.envelope(signal, ticket, access.representation),
                data,
            )
        };
        if is_joined {
            data.source().append_to(&mut first);
            send(Signal::Whole, Buffer::from_vec(first));
        } else {
            send(Signal::Description, Buffer::from_vec(first));
            send(Signal::Data, data.clone());
        }
        Ok(())
    }

    /// As the target, takes a packet of an access. One that is only offered holds the access's place.
    pub(super) fn accept_part(
        &self,
        signal: Signal,
        envelope: Envelope,
        contents: Result<Option<Contents>>,
    ) {
        let (origin, mut arriving) = (envelope.source, self.arriving.borrow_mut());
        let parts = arriving.0.entry((origin, envelope.tag)).or_default();
        let contents = contents.unwrap_or_else(|error| {
            parts.error = Some(error);
            Some(Contents::new(None, &[]))
        });
        match signal {
            Signal::Data => parts.data = contents,
            Signal::Description => parts.description = contents,
            _ => (parts.description, parts.data) = (contents, Some(Contents::new(None, &[]))),
        }
        self.serve_arrived(&mut arriving, origin);
    }

    fn serve_arrived(&self, arriving: &mut Arriving, origin: u32) {
        while let Some((ticket, parts)) = arriving.take_next(origin) {
            let serve =
                |(first, data): (Contents, _)| self.serve_remote(&first.source().to_vec(), &data);
            self.answer(origin, ticket, parts.and_then(serve));
        }
    }

    /// If an access that lacks only its data is a put to this rank alone, into memory that cannot be
    /// detached, forgets it and gives its place. Puts keep no order.
    pub(super) fn take_plain_put(&self, origin: u32, ticket: u32) -> Option<Buffer> {
        let (mut arriving, own) = (self.arriving.borrow_mut(), self.own_segment());
        let first = arriving
            .0
            .get(&(origin, ticket))?
            .description
            .as_ref()?
            .source()
            .to_vec();
        let (description, reach, _) = decode(&first).ok()?;
        let is_plain = description.action == Action::Put
            && description.others.is_empty()
            && matches!(own.memory, Exposure::Fixed { .. });
        let place = own.locate(&reach).ok().filter(|_| is_plain)?;
        arriving.0.remove(&(origin, ticket));
        self.serve_arrived(&mut arriving, origin);
        Some(place)
    }

    fn serve_remote(&self, first: &[u8], data: &Contents) -> Result<Answer> {
        let (
            Description {
                action,
                representation,
                others,
                ..
            },
            reach,
            joined,
        ) = decode(first)?;
        let bytes = if joined.is_empty() {
            data.source()
        } else {
            joined.into()
        };
        let place = self.own_segment().locate(&reach)?;
        if !others.is_empty() {
            let locate = |&member| {
                let segment = self.segment(member).ok_or_else(malformed)?;
                segment.locate(&reach).map(|_| segment)
            };
            let segments = others.iter().map(locate).collect::<Result<Vec<_>>>()?;
            let shared = (data.parcel()).map_or_else(
                || Buffer::from_vec(bytes.to_vec()),
                |parcel| parcel.data.clone(),
            );
            for segment in segments {
                self.relay(&shared, representation, segment, &reach, others.len())?;
            }
        }
        self.serve(
            action,
            Operand {
                bytes,
                representation,
            },
            &place,
        )
    }
}
