//! What an access does to a window, whichever rank carries it out.

use serde::{Deserialize, Serialize};
use wasmpi_marshal::{
    Buffer, Datatype, Delivery, Operator, PeerBuffer, Reduction, Representation, Source,
};

use super::Window;
use super::segment::Segment;
use super::stripes::STRIPE_BYTES;
use crate::account::Charge;
use crate::error::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Action {
    Put,
    Get,
    Accumulate {
        /// By handle.
        operator: u32,
        fetches: bool,
    },
    /// Starts with the expected item, in the representation of the data.
    CompareAndSwap(Item),
}

/// Room for the longest integer.
pub(crate) type Item = [u8; 16];

impl Action {
    /// Whether the origin gets what the window held.
    #[inline(always)]
    pub(super) fn fetches(self) -> bool {
        !matches!(self, Self::Put | Self::Accumulate { fetches: false, .. })
    }
}

#[inline(always)]
pub(super) fn operator(handle: u32) -> Result<Operator> {
    Operator::predefined(handle).ok_or_else(|| {
        error!(
            OP,
            "one-sided calls take only predefined operators, and {handle:#x} is not one"
        )
    })
}

/// Data as it left the rank that sent it.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a>(pub(super) Source<'a>, pub(super) Representation);

/// What an access fetched, as it leaves its target.
pub(super) type Answer = (PeerBuffer, Representation);

impl Segment {
    /// Carries out an access at `place`. `data` and `previous` hold items as `place` does.
    #[inline(always)]
    pub(super) fn apply(
        &self,
        action: Action,
        data: Source<'_>,
        place: &Buffer,
        previous: &Buffer,
    ) -> Result<()> {
        match action {
            Action::Put => place.write(0, data),
            Action::Get => previous.write(0, place.source()),
            Action::Accumulate {
                operator: handle,
                fetches,
            } => {
                let operator = operator(handle)?;
                let reduction = Reduction::new(operator, place.datatype(), self.codec.memory())?;
                self.atomically(
                    place,
                    #[inline(always)]
                    |offset, held| {
                        if fetches {
                            previous.write(offset, held);
                        }
                        reduction.fold_at(&[held, data.slice(offset, held.len())], place, offset);
                    },
                );
            }
            Action::CompareAndSwap(expected) => self.atomically(place, |offset, held| {
                let mut item = Item::default();
                held.read(&mut item);
                if item == expected {
                    place.write(offset, data);
                }
                previous.write(offset, item[..].into());
            }),
        }
        Ok(())
    }

    /// An accumulate that overwrites the target's cache lines, where stores would first claim each.
    pub(super) fn stream_accumulate(
        &self,
        handle: u32,
        data: Source<'_>,
        place: &Buffer,
    ) -> Result<()> {
        let reduction = Reduction::new(operator(handle)?, place.datatype(), self.codec.memory())?;
        let combined = Buffer::from_vec(vec![0; STRIPE_BYTES]);
        self.atomically(place, |offset, held| {
            let data = data.slice(offset, held.len());
            reduction.fold(&[held, data], &combined);
            place.stream(offset, combined.source().slice(0, data.len()));
        });
        Ok(())
    }

    /// Gives `update` each piece of `place`, with its offset, while nobody else accumulates there.
    /// A piece has whole elements, and is short, so that nobody waits long.
    #[inline(always)]
    fn atomically(&self, place: &Buffer, update: impl Fn(usize, Source<'_>)) {
        let ((lowest, end), all) = (place.span(), place.source());
        let (span, mut piece) = (lowest as usize..end as usize, all.len());
        if piece > STRIPE_BYTES {
            let element = place.datatype().unit().map_or(1, Datatype::size) as usize;
            piece = STRIPE_BYTES - STRIPE_BYTES % element;
        }
        let mut offset = 0;
        while offset < all.len() {
            let held = all.slice(offset, piece);
            let addresses = match place.is_contiguous() {
                true => span.start + offset..span.start + offset + held.len(),
                false => span.clone(),
            };
            self.stripes.hold(
                addresses,
                #[inline(always)]
                || update(offset, held),
            );
            offset += piece;
        }
    }
}

impl Window {
    /// As [`Segment::apply`], for data in any representation.
    pub(super) fn serve(
        &self,
        mut action: Action,
        Operand(data, representation): Operand<'_>,
        target: &Segment,
        place: &Buffer,
    ) -> Result<Answer> {
        let codec = target.codec;
        let fetched = match action {
            Action::Get => place.clone(),
            Action::Put => {
                let delivery = codec.deliver(data, representation, place);
                self.account_for(data.len(), delivery)?;
                Buffer::empty()
            }
            Action::Accumulate { .. } | Action::CompareAndSwap(_) => {
                if let Action::CompareAndSwap(expected) = &mut action {
                    let (sent, item) = (std::mem::take(expected), self.scratch(place)?.0);
                    let sent = Source::from(&sent[..]).slice(0, data.len());
                    self.account_for(0, codec.deliver(sent, representation, &item))?;
                    item.source().read(expected);
                }
                // Its origin is charged for this copy until it has its answer.
                let previous = match action.fetches() {
                    true => self.scratch(place)?.0,
                    false => Buffer::empty(),
                };
                let is_converted = codec.is_heterogeneous() && !data.is_empty();
                let room = is_converted.then(|| self.scratch(place)).transpose()?;
                let (mut held, mut delivery) = (data, Delivery::default());
                if let Some((converted, _)) = &room {
                    delivery = codec.deliver(data, representation, converted);
                    held = converted.source().slice(0, delivery.bytes);
                }
                self.account_for(data.len(), delivery)?;
                target.apply(action, held, place, &previous)?;
                previous
            }
        };
        let _charge = self.charge(codec.outgoing_cost(&fetched))?;
        let (fetched, representation) = codec.outgoing(fetched)?;
        Ok((fetched.into(), representation))
    }

    /// Host memory for the items of `place`.
    fn scratch(&self, place: &Buffer) -> Result<(Buffer, Charge)> {
        let charge = self.charge(place.len())?;
        Ok((Buffer::scratch(place.count(), place.datatype()), charge))
    }

    pub(super) fn charge(&self, bytes: usize) -> Result<Charge> {
        self.process().account.charge(bytes)
    }

    /// Delivers what an access has fetched into the caller's buffer.
    pub(super) fn take_fetched(
        &self,
        Operand(fetched, representation): Operand<'_>,
        result: &Buffer,
    ) -> Result<()> {
        if result.is_empty() || fetched.is_empty() {
            return Ok(());
        }
        let delivery = (self.communicator).deliver(fetched, representation, result);
        delivery.error.map_or(Ok(()), |error| Err(error.into()))
    }

    /// Counts the bytes that came to a window, and fails if their delivery did.
    fn account_for(&self, bytes: usize, delivery: Delivery) -> Result<()> {
        self.communicator
            .count((bytes > 0).into(), bytes, delivery.converted);
        delivery.error.map_or(Ok(()), |error| Err(error.into()))
    }
}
