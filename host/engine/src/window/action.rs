//! What an access does to a window, whichever rank carries it out.

use serde::{Deserialize, Serialize};
use wasmpi_marshal::{Buffer, Delivery, Operator, Reduction, Representation, Source};

use super::Window;
use super::site::Segment;
use crate::error::{Result, error};

/// Operators are by handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Action {
    Put,
    Get,
    Accumulate(u32),
    FetchAccumulate(u32),
    /// A get that no accumulate interrupts.
    Fetch,
    /// Starts with the expected item, in the representation of the data.
    CompareAndSwap(Item),
}

/// Room for the longest integer.
pub(super) type Item = [u8; 16];

impl Action {
    /// Whether the origin gets what the window held.
    #[inline]
    pub(super) fn fetches(self) -> bool {
        !matches!(self, Self::Put | Self::Accumulate(_))
    }

    /// Whether it may change the window.
    #[inline]
    pub(super) fn stores(self) -> bool {
        !matches!(self, Self::Get | Self::Fetch)
    }
}

#[inline]
pub(super) fn operator(handle: u32) -> Result<Operator> {
    Operator::predefined(handle).ok_or_else(|| {
        error!(
            OP,
            "one-sided calls take only predefined operators, and {handle:#x} is not one"
        )
    })
}

/// The origin's data, as it left the origin.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub(super) bytes: Source<'a>,
    pub(super) representation: Representation,
}

impl Window {
    /// Carries out an access at `place` in `target`, whose memory the caller may write if the access
    /// stores. `fetch` is given what the window holds before that changes.
    #[inline(always)]
    pub(super) fn perform(
        &self,
        action: Action,
        data: Operand<'_>,
        target: &Segment,
        place: &Buffer,
        fetch: impl FnOnce(Buffer, Representation) -> Result<()>,
    ) -> Result<()> {
        match action {
            Action::Put | Action::Get => self.fetch_and_store(action, data, target, place, fetch),
            _ => (target.endpoint.door)
                .atomically(|| self.fetch_and_store(action, data, target, place, fetch)),
        }
    }

    #[inline(always)]
    fn fetch_and_store(
        &self,
        action: Action,
        data: Operand<'_>,
        target: &Segment,
        place: &Buffer,
        fetch: impl FnOnce(Buffer, Representation) -> Result<()>,
    ) -> Result<()> {
        if action.fetches() {
            let account = &self.communicator.process.endpoint.account;
            let cost = target.codec.outgoing_cost(place);
            let _charge = (cost > 0).then(|| account.charge(cost)).transpose()?;
            let (previous, representation) = target.codec.outgoing(place.clone())?;
            fetch(previous, representation)?;
        }
        self.store(action, data, target, place)
    }

    /// Stores `data` at `place` in `target`, whose memory the caller may write.
    #[inline(always)]
    pub(super) fn store(
        &self,
        action: Action,
        data: Operand<'_>,
        target: &Segment,
        place: &Buffer,
    ) -> Result<()> {
        let delivery = match action {
            Action::Get | Action::Fetch => return Ok(()),
            Action::Put => target.codec.deliver(data.bytes, data.representation, place),
            Action::Accumulate(handle) | Action::FetchAccumulate(handle) => {
                let memory = target.codec.memory();
                let reduction = Reduction::new(operator(handle)?, place.datatype(), memory)?;
                self.as_held(data, target, place, |data| {
                    reduction.fold(&[place.source(), data], place);
                })?
            }
            Action::CompareAndSwap(expected) => {
                let bytes = Source::from(expected.as_slice()).slice(0, data.bytes.len());
                let [mut expected, mut held] = [Item::default(); 2];
                self.as_held(Operand { bytes, ..data }, target, place, |item| {
                    item.read(&mut expected);
                })?;
                place.source().read(&mut held);
                self.as_held(data, target, place, |item| {
                    if held == expected {
                        place.write(0, item);
                    }
                })?
            }
        };
        self.account_for(data.bytes.len(), delivery)
    }

    /// Gives `apply` the data as `target` would hold it at `place`.
    #[inline]
    fn as_held(
        &self,
        data: Operand<'_>,
        target: &Segment,
        place: &Buffer,
        apply: impl FnOnce(Source<'_>),
    ) -> Result<Delivery> {
        if !target.codec.is_heterogeneous() {
            apply(data.bytes);
            return Ok(Delivery::default());
        }
        let account = &self.communicator.process.endpoint.account;
        let _charge = account.charge(place.len())?;
        let converted = Buffer::scratch(place.count(), place.datatype());
        let delivery = target
            .codec
            .deliver(data.bytes, data.representation, &converted);
        if let Some(error) = delivery.error {
            return Err(error.into());
        }
        apply(converted.source().slice(0, delivery.bytes));
        Ok(delivery)
    }

    #[inline]
    pub(super) fn account_for(&self, bytes: usize, delivery: Delivery) -> Result<()> {
        self.communicator.count(1, bytes, delivery.converted);
        delivery.error.map_or(Ok(()), |error| Err(error.into()))
    }

    /// As the target, applies an access that came in a packet, and gives what its origin gets.
    pub(super) fn serve(
        &self,
        action: Action,
        data: Operand<'_>,
        place: &Buffer,
    ) -> Result<Answer> {
        let mut answer = (Buffer::empty(), data.representation);
        let keep = |previous: Buffer, representation| {
            // The origin is charged for a copy until it has its answer.
            let previous = match action {
                Action::Get => previous,
                _ => Buffer::from_vec(previous.source().to_vec()),
            };
            answer = (previous, representation);
            Ok(())
        };
        self.perform(action, data, self.own_segment(), place, keep)?;
        Ok(answer)
    }
}

/// What a target sends back for an access.
pub(super) type Answer = (Buffer, Representation);
