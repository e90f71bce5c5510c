//! Where the packets of a rank's collectives wait for the algorithms that want them.

use std::collections::hash_map::Entry;
use std::future::poll_fn;
use std::task::Poll;

use rustc_hash::FxHashMap;

use super::call::{Call, Stage};
use crate::error::{Error, Result, error};
use crate::operation::{Mode, Operation};
use crate::process::Process;
use crate::transport::{Arrival, Attachment, Contents, Envelope, Packet};

/// By context and number of the collective.
#[derive(Default)]
pub(crate) struct Meetings(FxHashMap<(u64, u32), Meeting>);

#[derive(Default)]
struct Meeting {
    arrivals: Vec<Arrival>,
    /// The request that waits here, or 0.
    request: u32,
    signature: u16,
    /// Its task cannot go on with fewer arrivals than this.
    wanted: usize,
}

impl Meetings {
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Arrival> {
        self.0.drain().flat_map(|(_, meeting)| meeting.arrivals)
    }
}

impl Process {
    /// Files a collective's packet, and returns the request to poll, if one can go on.
    #[inline]
    pub(crate) fn accept_piece(&self, packet: Packet, payload: &[u8]) -> Option<u32> {
        let envelope = packet.envelope;
        let mut meetings = self.meetings.borrow_mut();
        let meeting = meetings
            .0
            .entry((envelope.context, envelope.tag))
            .or_default();
        if meeting.request == 0 {
            meeting.arrivals.push(self.keep(packet, payload));
            return None;
        }
        meeting.arrivals.push(Arrival {
            envelope,
            contents: Contents::new(packet.attachment, payload),
            _charge: None,
        });
        (meeting.arrivals.len() >= meeting.wanted || envelope.signature != meeting.signature)
            .then_some(meeting.request)
    }
}

/// The call and mode in a signature.
fn call_of(signature: u16) -> (Option<Operation>, Mode) {
    let mode = [Mode::Blocking, Mode::Nonblocking]
        .get(usize::from(signature >> 6 & 3))
        .copied();
    (
        Operation::ALL
            .get(usize::from(signature & 63))
            .map(|entry| entry.0),
        mode.unwrap_or(Mode::Persistent),
    )
}

impl Call {
    /// Waits for `count` packets of a stage, and returns them in order of source.
    #[inline]
    pub(crate) async fn collect(&self, stage: Stage, count: usize) -> Result<Vec<Arrival>> {
        self.receive(stage, None, count).await
    }

    /// Waits for the next packet of a stage from one member.
    pub(crate) async fn receive_from(&self, stage: Stage, member: u32) -> Result<Arrival> {
        Ok(self.receive(stage, Some(member), 1).await?.swap_remove(0))
    }

    #[inline]
    async fn receive(
        &self,
        stage: Stage,
        source: Option<u32>,
        count: usize,
    ) -> Result<Vec<Arrival>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let mut arrivals = poll_fn(|_| self.take(stage, source, count)).await?;
        if self.communicator.roster.spans_nodes() && self.fetch_offers(&arrivals)? > 0 {
            let is_offer = |arrival: &&mut Arrival| {
                matches!(arrival.contents.attachment(), Some(Attachment::Offer(_)))
            };
            let offers = arrivals.iter_mut().filter(is_offer).count();
            let fetched = poll_fn(|_| self.take(Stage::Reply, None, offers)).await?;
            arrivals
                .iter_mut()
                .filter(is_offer)
                .zip(fetched)
                .for_each(|(offer, fetched)| *offer = fetched);
        }
        Ok(arrivals)
    }

    /// Asks other nodes for the long data among `arrivals`, and returns how many there are.
    #[inline(never)]
    fn fetch_offers(&self, arrivals: &[Arrival]) -> Result<usize> {
        let mut offers = 0;
        for Arrival {
            envelope, contents, ..
        } in arrivals
        {
            if let Some(Attachment::Offer(offer)) = contents.attachment() {
                self.process().fetch(
                    offer,
                    Envelope {
                        lane: self.lane(Stage::Reply),
                        ..*envelope
                    },
                )?;
                offers += 1;
            }
        }
        Ok(offers)
    }

    fn take(&self, stage: Stage, source: Option<u32>, count: usize) -> Poll<Result<Vec<Arrival>>> {
        let (process, lane) = (self.process(), self.lane(stage));
        let mut meetings = process.meetings.borrow_mut();
        let mut entry = match meetings.0.entry((self.context, self.sequence)) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => entry.insert_entry(Meeting::default()),
        };
        let meeting = entry.get_mut();
        let is_wanted = |envelope: &Envelope| {
            envelope.lane == lane
                && envelope.signature == self.signature
                && source.is_none_or(|source| envelope.source == source)
        };
        let mut found = 0;
        for Arrival { envelope, .. } in &meeting.arrivals {
            if envelope.signature != self.signature && !self.overlooks(envelope)
                || envelope.source >= self.communicator.members()
            {
                let error = self.mismatch(envelope);
                entry.remove();
                return Poll::Ready(Err(error));
            }
            found += usize::from(is_wanted(envelope));
        }
        self.listening.set(found < count);
        if found < count {
            meeting.wanted = meeting.arrivals.len() + count - found;
            meeting.arrivals.reserve(count - found + 1);
            (meeting.request, meeting.signature) = (process.running.get(), self.signature);
            return Poll::Pending;
        }
        let mut taken = if meeting.arrivals.len() == count {
            entry.remove().arrivals
        } else {
            meeting.request = 0;
            meeting
                .arrivals
                .extract_if(.., |arrival| is_wanted(&arrival.envelope))
                .take(count)
                .collect()
        };
        if count > 1 && !taken.is_sorted_by_key(|arrival| arrival.envelope.source) {
            taken.sort_by_cached_key(|arrival| arrival.envelope.source);
        }
        Poll::Ready(Ok(taken))
    }

    /// A nonblocking barrier may yet be cancelled, and then another collective takes its number.
    fn overlooks(&self, other: &Envelope) -> bool {
        call_of(self.signature) == (Some(Operation::Barrier), Mode::Nonblocking)
            && call_of(other.signature).0 != Some(Operation::Barrier)
    }

    #[cold]
    fn mismatch(&self, other: &Envelope) -> Error {
        let name = |signature| {
            let (operation, mode) = call_of(signature);
            operation.map_or_else(
                || "an unknown collective".to_owned(),
                |operation| operation.name(mode),
            )
        };
        let (mine, theirs, communicator) = (
            name(self.signature),
            name(other.signature),
            self.communicator.name(),
        );
        let difference = match other.signature ^ self.signature {
            bits if bits & 0xff != 0 => format!("called {theirs}"),
            bits if bits & 0xf00 != 0 => "gave another operator".to_owned(),
            _ => "gave another root".to_owned(),
        };
        error!(
            NOT_SAME,
            "this rank called {mine} on {communicator}, but world rank {} {difference}",
            other.sender
        )
    }
}

impl Drop for Call {
    /// A call that is dropped while it waits leaves its arrivals for whatever takes its number.
    #[inline]
    fn drop(&mut self) {
        if self.listening.get()
            && let Entry::Occupied(mut entry) = self
                .process()
                .meetings
                .borrow_mut()
                .0
                .entry((self.context, self.sequence))
        {
            entry.get_mut().request = 0;
            if entry.get().arrivals.is_empty() {
                entry.remove();
            }
        }
    }
}
