//! Records the calls and messages of one node's ranks, in bounded memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wasmpi_engine::Rank;
use wasmpi_engine::events::{Access, Call, Event, Message, Observer, SiteId, Targets};

use super::lane::{Lane, Transfer};
use super::{ClusterRecording, ranks_in_cell};
use crate::Site;

/// The calls, sends and receives that a job keeps. Each takes 24 bytes.
const MOST_EVENTS: u64 = 4_000_000;
/// The lines that one loop may poll from, and still show as one call.
const MOST_POLLING_SITES: usize = 32;
/// Spawned ranks have lanes if their numbers are no further than this past the first world.
const MOST_SPAWNED_LANES: u32 = 4096;
const ONE_SIDED: i32 = -1;

/// What one node's ranks did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    pub(super) node: String,
    pub(super) cores: u32,
    /// When its clock started, for the node itself.
    #[serde(skip)]
    pub(super) origin: Option<Instant>,
    pub(super) sites: FxHashMap<u32, Site>,
    pub(super) lanes: Vec<Lane>,
    /// For a simulated job, which has no other recording.
    #[serde(skip)]
    pub cluster: Option<ClusterRecording>,
}

impl Recording {
    /// The ranks of its lanes.
    pub fn ranks(&self) -> impl Iterator<Item = u32> {
        self.lanes.iter().map(|lane| lane.rank)
    }
}

#[derive(Default)]
struct Track {
    lane: Lane,
    is_running: bool,
    is_in_call: bool,
    was_fruitless: bool,
    /// The sites of the calls that have found nothing, one straight after another, up to now.
    polling: Vec<u32>,
}

/// Records on the real clock, also under a seed: reading the virtual one would move it.
pub struct Recorder {
    /// The nanoseconds of a simulated job, which take the real clock's place.
    simulated: Option<&'static AtomicU64>,
    origin: OnceLock<Instant>,
    /// When the job failed. What it takes to wind it up is no part of its run.
    stopped: AtomicU64,
    /// How many more events may be kept.
    room: AtomicI64,
    ranks: Range<u32>,
    ranks_in_cell: u32,
    /// Locked, because a job can end while its ranks still run.
    tracks: Vec<Mutex<Track>>,
    spawned: Mutex<BTreeMap<u32, &'static Mutex<Track>>>,
    /// No rank from this one on has a lane.
    end: u32,
}

impl Recorder {
    /// About the most memory that it takes, apart from a few KiB for each rank.
    pub const MOST_BYTES: u64 = 32 * MOST_EVENTS;

    /// For the node that has `ranks`, which gets their share of the job's limit.
    pub fn new(ranks: Range<u32>, world_size: u32, simulated: Option<&'static AtomicU64>) -> Self {
        Self {
            simulated,
            origin: OnceLock::new(),
            stopped: AtomicU64::new(u64::MAX),
            room: AtomicI64::new((MOST_EVENTS * ranks.len() as u64 / u64::from(world_size)) as i64),
            ranks_in_cell: ranks_in_cell(world_size),
            tracks: ranks.clone().map(|_| Mutex::default()).collect(),
            spawned: Mutex::default(),
            end: world_size + MOST_SPAWNED_LANES,
            ranks,
        }
    }

    /// Begins the lane of a rank that is about to run, if it has one.
    pub fn observer(&'static self, rank: u32) -> Option<impl Observer + use<>> {
        (rank < self.end).then(|| self.pen(rank))
    }

    fn pen(&'static self, rank: u32) -> Pen {
        let track = (self.tracks.get((rank - self.ranks.start) as usize)).unwrap_or_else(|| {
            self.spawned
                .lock()
                .entry(rank)
                .or_insert_with(|| Box::leak(Box::default()))
        });
        let start = self.now();
        *track.lock() = Track {
            lane: Lane {
                start,
                ..Lane::default()
            },
            is_running: true,
            ..Track::default()
        };
        Pen {
            recorder: self,
            track,
        }
    }

    /// Counts the time up to now for a rank's last call, which stands for polls that were skipped.
    pub fn prolong_last_call(&self, rank: u32) {
        let first = self.tracks.get((rank - self.ranks.start) as usize);
        if let Some(track) = first.or_else(|| self.spawned.lock().get(&rank).copied()) {
            track.lock().lane.end_call(self.now());
        }
    }

    /// Stops its clock.
    pub fn stop(&self) {
        self.stopped.fetch_min(self.now(), Relaxed);
    }

    /// Takes what has been recorded on the node of this name, whose ranks shared `cores`.
    pub fn finish(&self, node: &str, cores: u32, resolve: impl Fn(SiteId) -> Site) -> Recording {
        let now = self.now();
        let take = |(rank, track): (u32, &Mutex<Track>)| {
            let mut track = std::mem::take(&mut *track.lock());
            track.end(now);
            Lane { rank, ..track.lane }
        };
        let spawned = self.spawned.lock().clone();
        let spawned = spawned.iter().map(|(&rank, &track)| (rank, track));
        let tracks = self.ranks.clone().zip(&self.tracks).chain(spawned);
        let lanes: Vec<_> = tracks.map(take).collect();
        let mut sites = FxHashMap::default();
        for &site in lanes.iter().flat_map(|lane| lane.time.keys()) {
            sites.entry(site).or_insert_with(|| resolve(SiteId(site)));
        }
        Recording {
            node: node.to_owned(),
            cores,
            origin: self.origin.get().copied(),
            sites,
            lanes,
            cluster: None,
        }
    }

    fn now(&self) -> u64 {
        let now = match self.simulated {
            Some(now) => now.load(Relaxed),
            None => self.origin.get_or_init(Instant::now).elapsed().as_nanos() as u64,
        };
        now.min(self.stopped.load(Relaxed))
    }

    /// Whether `lane` may keep another event.
    fn admits(&self, lane: &mut Lane) -> bool {
        if lane.cut.is_none() && self.room.fetch_sub(1, Relaxed) <= 0 {
            lane.cut = Some(lane.calls.len());
        }
        lane.cut.is_none()
    }
}

impl Track {
    fn leave(&mut self, now: u64) {
        if std::mem::take(&mut self.is_in_call) {
            self.lane.end_call(now);
        }
    }

    fn end(&mut self, now: u64) {
        self.leave(now);
        if std::mem::take(&mut self.is_running) {
            self.lane.end = now;
        }
    }

    /// What happens between calls counts for the next one.
    fn transfer(&self, message: Message) -> Transfer {
        Transfer {
            bytes: message.bytes as u64,
            peer: message.peer,
            context: (message.context ^ message.context >> 32) as u32,
            tag: message.tag,
            call: (self.lane.calls.len() - usize::from(self.is_in_call)) as u32,
        }
    }
}

struct Pen {
    recorder: &'static Recorder,
    track: &'static Mutex<Track>,
}

impl Pen {
    fn enter(&self, track: &mut Track, site: u32, now: u64) {
        track.leave(now);
        let polls_on = track.was_fruitless && track.lane.has_just_left(now);
        if polls_on && track.polling.contains(&site) {
            track.lane.prolong_call(site);
        } else {
            if !polls_on || track.polling.len() == MOST_POLLING_SITES {
                track.polling.clear();
            }
            track.polling.push(site);
            self.recorder.admits(&mut track.lane);
            track.lane.begin_call(site, now);
        }
        track.is_in_call = true;
    }

    fn send(&self, track: &mut Track, message: Message) {
        if message.peer >= self.recorder.end {
            return;
        }
        let column = message.peer / self.recorder.ranks_in_cell;
        let transfer = track.transfer(message);
        track
            .lane
            .traffic
            .entry(column)
            .or_default()
            .add(1, transfer.bytes);
        if self.recorder.admits(&mut track.lane) {
            track.lane.sends.push(transfer);
        }
    }
}

impl Observer for Pen {
    fn observe(&mut self, rank: &mut Rank, event: &Event<'_>) {
        let track = &mut *self.track.lock();
        match event {
            _ if !track.is_running => {}
            Event::Enter { site, call } if !call.is_local() => {
                self.enter(track, site.0, self.recorder.now());
                if let Call::Access(access) = call
                    && let Some(message) = as_message(rank, access)
                {
                    self.send(track, message);
                }
            }
            Event::Leave(outcome) if track.is_in_call => {
                track.leave(self.recorder.now());
                track.was_fruitless = outcome.is_fruitless;
            }
            Event::Sent(sent) => self.send(track, sent.message),
            Event::Matched { message, .. } if self.recorder.admits(&mut track.lane) => {
                let transfer = track.transfer(*message);
                track.lane.receives.push(transfer);
            }
            Event::Exit { .. } => track.end(self.recorder.now()),
            _ => {}
        }
    }
}

fn as_message(rank: &Rank, access: &Access) -> Option<Message> {
    let Targets::One(target) = access.targets else {
        return None;
    };
    Some(Message {
        context: 0,
        peer: rank.window_view(access.window)?.world_rank(target)?,
        tag: ONE_SIDED,
        bytes: rank.resolve(access.incoming.or(access.outgoing)?)?.len(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_that_polls_from_two_lines_is_waiting_and_not_computing() {
        let recorder = Box::leak(Box::new(Recorder::new(0..1, 1, None)));
        let pen = recorder.pen(0);
        let track = &mut *pen.track.lock();
        for poll in 0..1000 {
            pen.enter(track, poll as u32 % 2, 1000 * poll);
            track.leave(1000 * poll + 10);
            track.was_fruitless = true;
        }
        pen.enter(track, 0, 2_000_000);
        let calls = track
            .lane
            .calls
            .iter()
            .map(|call| (call.start, call.end, call.repeats));
        assert_eq!(
            Vec::from_iter(calls),
            [(0, 10, 1), (1000, 999_010, 999), (2_000_000, 2_000_000, 1)]
        );
        assert_eq!([0, 1].map(|site| track.lane.time[&site].count), [500, 500]);
    }

    #[test]
    fn past_the_limit_only_the_last_calls_and_the_totals_grow() {
        // A node with one of 4,000 ranks has room for 1,000 events.
        let recorder = Box::leak(Box::new(Recorder::new(0..1, 4000, None)));
        let pen = recorder.pen(0);
        for call in 0..100_000 {
            let track = &mut *pen.track.lock();
            pen.enter(track, u32::from(call == 99_999), call);
            pen.send(
                track,
                Message {
                    context: 0,
                    peer: 3999,
                    tag: 0,
                    bytes: 8,
                },
            );
        }
        let recording = recorder.finish("node", 1, |_| Site::default());
        let lane = &recording.lanes[0];
        assert_eq!((lane.cut, lane.sends.len()), (Some(500), 500));
        assert!((532..=564).contains(&lane.calls.len()) && lane.gap().is_some());
        assert_eq!(lane.calls.last().unwrap().site, 1);
        assert_eq!(
            (lane.time[&0].count, lane.traffic[&249].amount),
            (99_999, 800_000)
        );
    }
}
