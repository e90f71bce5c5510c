//! Where the packets of a rank's collectives wait for the algorithms that want them.

use std::future::poll_fn;
use std::task::{Poll, ready};

use rustc_hash::FxHashMap;

use super::call::{Call, Stage};
use crate::error::{Error, Result, error};
use crate::operation::{Mode, Operation};
use crate::process::Process;
use crate::transport::mailbox::Payload;
use crate::transport::{Arrival, Attachment, Contents, Envelope, Packet};

/// About the most that the first meeting holds at nobody's expense while its task waits there.
const UNCHARGED_BYTES: usize = 1 << 20;

/// A communicator's context, and the number of one of its collectives.
type Key = (u64, u32);

/// A rank is mostly in one collective at a time, whose meeting then needs no hashing.
#[derive(Default)]
pub(crate) struct Meetings {
    first: (Key, Meeting),
    others: FxHashMap<Key, Meeting>,
}

#[derive(Default)]
struct Meeting {
    arrivals: Vec<Arrival>,
    /// The request that waits here, or 0.
    request: u32,
    signature: u16,
    /// Its task cannot go on with fewer arrivals than this.
    wanted: usize,
    /// Whether it is one of the others, of which a guest can make any number.
    is_other: bool,
}

impl Meeting {
    #[inline]
    fn is_idle(&self) -> bool {
        self.request == 0 && self.arrivals.is_empty()
    }
}

impl Meetings {
    #[inline(always)]
    fn at(&mut self, key: Key) -> &mut Meeting {
        if self.first.0 != key {
            if !self.first.1.is_idle() || !self.others.is_empty() && self.others.contains_key(&key)
            {
                return self.other(key);
            }
            self.first.0 = key;
        }
        &mut self.first.1
    }

    #[inline(never)]
    fn other(&mut self, key: Key) -> &mut Meeting {
        self.others.entry(key).or_insert_with(|| Meeting {
            is_other: true,
            ..Meeting::default()
        })
    }

    /// Nobody waits at this meeting any more. Its arrivals stay for whoever comes next.
    #[inline(always)]
    fn leave(&mut self, key: Key) {
        let meeting = self.at(key);
        meeting.request = 0;
        if meeting.is_idle() && self.first.0 != key {
            self.others.remove(&key);
        }
    }

    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Arrival> + use<> {
        let Self { first, others } = std::mem::take(self);
        let meetings = others.into_values().chain([first.1]);
        meetings.flat_map(|meeting| meeting.arrivals)
    }
}

impl Process {
    /// Files a collective's packet, and returns the request to poll, if one can go on.
    #[inline]
    pub(crate) fn accept_piece(&self, packet: Packet, payload: Payload<'_>) -> Option<u32> {
        let envelope = packet.envelope;
        let mut meetings = self.meetings.borrow_mut();
        let meeting = meetings.at((envelope.context, envelope.tag));
        if meeting.request == 0 {
            meeting.arrivals.push(self.keep(packet, payload.bytes));
            return None;
        }
        let is_last = meeting.arrivals.len() + 1 >= meeting.wanted;
        let is_free =
            !meeting.is_other && meeting.arrivals.len() * payload.bytes.len() < UNCHARGED_BYTES;
        let uncharged = |contents| Arrival {
            envelope,
            contents,
            _charge: None,
        };
        // The last to come is used at once, so it can stay where it is.
        let arrival = match is_last.then(|| payload.pin()).flatten() {
            Some(pinned) => uncharged(Contents::Pinned(pinned)),
            None if is_free => uncharged(Contents::new(packet.attachment, payload.bytes)),
            None => self.keep(packet, payload.bytes),
        };
        meeting.arrivals.push(arrival);
        (is_last || envelope.signature != meeting.signature).then_some(meeting.request)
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
    #[inline(always)]
    pub(crate) fn collect(
        &self,
        stage: Stage,
        count: usize,
    ) -> impl Future<Output = Result<Vec<Arrival>>> {
        self.receive(stage, None, count)
    }

    /// Waits for the next packet of a stage from one member.
    pub(crate) async fn receive_from(&self, stage: Stage, member: u32) -> Result<Arrival> {
        Ok(self.receive(stage, Some(member), 1).await?.swap_remove(0))
    }

    #[inline(always)]
    fn receive(
        &self,
        stage: Stage,
        source: Option<u32>,
        count: usize,
    ) -> impl Future<Output = Result<Vec<Arrival>>> {
        let mut with_offers = None;
        poll_fn(move |_| {
            if count == 0 {
                Poll::Ready(Ok(Vec::new()))
            } else if self.communicator.roster.spans_nodes() {
                self.take_and_fetch(stage, source, count, &mut with_offers)
            } else {
                self.take(stage, source, count)
            }
        })
    }

    /// As [`Self::take`], and then waits for the long data that other nodes have only offered.
    #[inline(never)]
    fn take_and_fetch(
        &self,
        stage: Stage,
        source: Option<u32>,
        count: usize,
        with_offers: &mut Option<(Vec<Arrival>, usize)>,
    ) -> Poll<Result<Vec<Arrival>>> {
        let (arrivals, offers) = match with_offers {
            Some(taken) => taken,
            None => {
                let arrivals = ready!(self.take(stage, source, count))?;
                let offers = self.fetch_offers(&arrivals)?;
                with_offers.insert((arrivals, offers))
            }
        };
        if *offers > 0 {
            let mut fetched = ready!(self.take(Stage::Reply, None, *offers))?;
            let is_offer = |arrival: &&mut Arrival| {
                matches!(arrival.contents.attachment(), Some(Attachment::Offer(_)))
            };
            if fetched.iter_mut().any(|arrival| is_offer(&arrival)) {
                return Poll::Ready(Err(error!(
                    INTERN,
                    "another node sent an offer instead of data"
                )));
            }
            (arrivals.iter_mut().filter(is_offer).zip(fetched))
                .for_each(|(offer, fetched)| *offer = fetched);
        }
        Poll::Ready(Ok(std::mem::take(arrivals)))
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
        let key = self.key();
        let meeting = meetings.at(key);
        let is_wanted = |envelope: &Envelope| {
            envelope.lane == lane
                && envelope.signature == self.signature
                && source.is_none_or(|source| envelope.source == source)
        };
        let mut found = 0;
        for Arrival { envelope, .. } in &meeting.arrivals {
            if envelope.signature != self.signature && !self.overlooks(envelope)
                || !self.is_from_member(envelope)
            {
                let error = self.mismatch(envelope.signature, envelope.sender);
                meeting.arrivals.clear();
                meetings.leave(key);
                return Poll::Ready(Err(error));
            }
            found += usize::from(is_wanted(envelope));
        }
        self.listening.set(found < count);
        if found < count {
            meeting.wanted = meeting.arrivals.len() + count - found;
            if meeting.arrivals.capacity() == 0 && !meeting.is_other {
                // The caller may add a block of its own.
                meeting.arrivals = Vec::with_capacity(count + 1);
            }
            (meeting.request, meeting.signature) = (process.running.get(), self.signature);
            return Poll::Pending;
        }
        let mut taken = if meeting.arrivals.len() == count {
            std::mem::take(&mut meeting.arrivals)
        } else {
            meeting
                .arrivals
                .extract_if(.., |arrival| is_wanted(&arrival.envelope))
                .take(count)
                .collect()
        };
        meetings.leave(key);
        if count > 1 && !taken.is_sorted_by_key(|arrival| arrival.envelope.source) {
            taken.sort_by_cached_key(|arrival| arrival.envelope.source);
        }
        Poll::Ready(Ok(taken))
    }

    /// Another node could say anything, and the algorithms trust what comes from their own.
    fn is_from_member(&self, envelope: &Envelope) -> bool {
        envelope.source < self.communicator.members()
            && self.communicator.world_rank(envelope.source) == envelope.sender
    }

    /// A nonblocking barrier may yet be cancelled, and then another collective takes its number.
    fn overlooks(&self, other: &Envelope) -> bool {
        call_of(self.signature) == (Some(Operation::Barrier), Mode::Nonblocking)
            && call_of(other.signature).0 != Some(Operation::Barrier)
    }

    #[cold]
    pub(super) fn mismatch(&self, other: u16, world_rank: u32) -> Error {
        let name = |signature| {
            let (operation, mode) = call_of(signature);
            operation.map_or_else(
                || "an unknown collective".to_owned(),
                |operation| operation.name(mode),
            )
        };
        let (mine, theirs, communicator) =
            (name(self.signature), name(other), self.communicator.name());
        let difference = match other ^ self.signature {
            bits if bits & 0xff != 0 => format!("called {theirs}"),
            bits if bits & 0xf00 != 0 => "gave another operator".to_owned(),
            _ => "gave another root".to_owned(),
        };
        error!(
            NOT_SAME,
            "this rank called {mine} on {communicator}, but world rank {world_rank} {difference}"
        )
    }
}

impl Drop for Call {
    /// A call that is dropped while it waits leaves its arrivals for whatever takes its number.
    #[inline]
    fn drop(&mut self) {
        if self.listening.get() {
            let mut meetings = self.process().meetings.borrow_mut();
            meetings.leave(self.key());
        }
    }
}
