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
    /// Its data is the new item, then the expected one.
    CompareAndSwap,
}

impl Action {
    /// Whether the origin gets what the window held.
    #[inline]
    pub(super) fn fetches(self) -> bool {
        !matches!(self, Self::Put | Self::Accumulate(_))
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
    /// Carries out an access at `place` in `target`, whose memory the caller may write unless it is
    /// a get. `fetch` is given what the window holds before that changes.
    #[inline]
    pub(super) fn perform(
        &self,
        action: Action,
        data: Operand<'_>,
        target: &Segment,
        place: &Buffer,
        fetch: impl FnOnce(Buffer, Representation) -> Result<()>,
    ) -> Result<()> {
        let perform = || {
            if action.fetches() {
                let account = &self.communicator.process.endpoint.account;
                let cost = target.codec.outgoing_cost(place);
                let _charge = (cost > 0).then(|| account.charge(cost)).transpose()?;
                let (previous, representation) = target.codec.outgoing(place.clone())?;
                fetch(previous, representation)?;
            }
            self.store(action, data, target, place)
        };
        match action {
            Action::Put | Action::Get => perform(),
            _ => target.endpoint.door.atomically(perform),
        }
    }

    /// Stores `data` at `place` in `target`, whose memory the caller may write. A get stores nothing.
    #[inline]
    pub(super) fn store(
        &self,
        action: Action,
        data: Operand<'_>,
        target: &Segment,
        place: &Buffer,
    ) -> Result<()> {
        match action {
            Action::Get => Ok(()),
            Action::Put => {
                let delivery = target.codec.deliver(data.bytes, data.representation, place);
                self.account_for(data.bytes.len(), delivery)
            }
            Action::Accumulate(handle) | Action::FetchAccumulate(handle) => {
                let memory = target.codec.memory();
                let reduction = Reduction::new(operator(handle)?, place.datatype(), memory)?;
                self.as_held(data, target, place.count(), place, |data| {
                    reduction.fold(&[place.source(), data], place);
                })
            }
            Action::CompareAndSwap => self.as_held(data, target, 2, place, |data| {
                let [mut expected, mut held] = [[0; 16]; 2];
                data.slice(place.len(), place.len()).read(&mut expected);
                place.source().read(&mut held);
                if held == expected {
                    place.write(0, data);
                }
            }),
        }
    }

    /// Gives `apply` the data as `target` would hold it: up to `count` items like those of `place`.
    #[inline]
    fn as_held(
        &self,
        data: Operand<'_>,
        target: &Segment,
        count: u64,
        place: &Buffer,
        apply: impl FnOnce(Source<'_>),
    ) -> Result<()> {
        if !target.codec.is_heterogeneous() || data.bytes.is_empty() {
            self.communicator.count(1, data.bytes.len(), 0);
            apply(data.bytes);
            return Ok(());
        }
        let account = &self.communicator.process.endpoint.account;
        let _charge = account.charge((count * place.datatype().size()) as usize)?;
        let converted = Buffer::scratch(count, place.datatype());
        let delivery = target
            .codec
            .deliver(data.bytes, data.representation, &converted);
        let bytes = delivery.bytes;
        self.account_for(data.bytes.len(), delivery)?;
        apply(converted.source().slice(0, bytes));
        Ok(())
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
        self.perform(
            action,
            data,
            self.own_segment(),
            place,
            |previous, representation| {
                // The origin is charged for this copy until it has its answer.
                let copy = || Buffer::from_vec(previous.source().to_vec());
                answer = (
                    if action == Action::Get {
                        previous.clone()
                    } else {
                        copy()
                    },
                    representation,
                );
                Ok(())
            },
        )?;
        Ok(answer)
    }
}

/// What a target sends back for an access.
pub(super) type Answer = (Buffer, Representation);
