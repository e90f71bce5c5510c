//! Gathers the members' parts in each collective, and holds each member until all have joined.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wasmpi_engine::events::{Call, Collective, SiteId};
use wasmpi_engine::{Mode, Operation, Rank};
use wasmpi_marshal::PeerBuffer;

use super::budget::Share;
use super::clock::{Clock, SharedClock};
use super::log::Part;
use super::messages::UNTYPED_BYTES;
use super::observer::RankChecker;
use super::pending::{Owner, Use};
use super::stalls::{Held, Suspicion};
use super::terms::Terms;
use super::window_races::Exchange;
use super::{Checker, MOST_UNRECEIVED, Rule, agreement, at};
use crate::{Kind, Ranks, Site};

const ABSENT: Rule = Rule(
    Kind::CollectiveMismatch,
    "every member of a communicator must make each collective call",
);

/// One member's part in a collective.
pub(super) struct Member {
    pub(super) rank: u32,
    pub(super) site: SiteId,
    pub(super) terms: Terms,
    held: Held,
    _share: Share,
}

impl Member {
    pub(super) fn part(&self, communicator: &str) -> Part {
        Part::new(self.rank, self.site, self.terms.describe(communicator))
    }
}

struct Meeting {
    communicator: Arc<str>,
    /// The world ranks that are to come.
    expected: Arc<[u32]>,
    members: Vec<Member>,
    clock: Clock,
    accesses: SharedClock,
}

/// The collectives that some members on this node have not joined, by context and number.
#[derive(Default)]
pub(super) struct Meetings {
    open: FxHashMap<(u64, u32), Meeting>,
    /// The `expected` of the latest meeting and its context, for the next to share.
    latest: Option<(u64, Arc<[u32]>)>,
}

impl Meetings {
    /// Offers each held member to `suspicion`.
    pub(super) fn release(&mut self, suspicion: &mut Suspicion<'_>) {
        for Meeting {
            communicator,
            members,
            ..
        } in self.open.values_mut()
        {
            for member in members {
                if suspicion.wants(member.rank, &member.held) {
                    let part = member.part(communicator);
                    suspicion.take(&mut member.held, part, true);
                }
            }
        }
    }
}

impl RankChecker {
    pub(super) fn join(&mut self, mpi: &mut Rank, collective: &Collective<'_>) {
        let &Collective {
            request,
            operation,
            mode,
            communicator,
            ..
        } = collective;
        // The library's own, as a session closes.
        if operation == Operation::CloseSession {
            return;
        }
        self.count_traffic();
        self.synchronize_file(collective);
        let name = self.name(communicator);
        let (terms, buffers) = Terms::new(mpi, collective, &self.call);
        self.check_portable_root(collective, &name);
        self.check_operator(&terms, &buffers);
        for (data, _) in &buffers {
            self.check_variable(mpi, data);
            if communicator.is_heterogeneous() && data.datatype().signature().is_untyped() {
                let message =
                    "raw bytes go through a collective whose members differ in representation";
                self.note(UNTYPED_BYTES, message, &name);
            }
        }
        let key = (communicator.context(), collective.sequence);
        if mode == Mode::Persistent {
            self.templates.insert(request, buffers);
        } else {
            self.use_buffers(mpi, request, &buffers);
        }
        if !matches!(operation, Operation::FreeWindow | Operation::CloseFile) {
            self.collectives
                .insert(request, (mode != Mode::Persistent).then_some(key));
        }

        let checker = self.checker;
        let local_ranks = communicator.local_ranks();
        let bytes = 2 * size_of::<Member>() + size_of::<Meeting>() + terms.footprint;
        let is_first = !checker.meetings.lock().open.contains_key(&key);
        let Some(share) = checker.afford(bytes + usize::from(is_first) * 4 * local_ranks.len())
        else {
            return;
        };
        let may_wait = mode != Mode::Persistent
            && operation != Operation::Barrier
            && checker.stalls.is_strict(self.site);
        let clock = self.shared.clock.lock().clone();
        let mut guard = checker.meetings.lock();
        let Meetings { open, latest } = &mut *guard;
        let mut entry = match open.entry(key) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => {
                // Ranks that are alone in their communicators may share its context.
                latest.take_if(|(context, ranks)| *context != key.0 || ranks.len() == 1);
                let (_, expected) = latest.get_or_insert_with(|| (key.0, local_ranks.collect()));
                entry.insert_entry(Meeting {
                    communicator: name,
                    expected: expected.clone(),
                    members: Vec::new(),
                    clock: Clock::default(),
                    accesses: SharedClock::default(),
                })
            }
        };
        let meeting = entry.get_mut();
        let is_last = meeting.members.len() + 1 >= meeting.expected.len();
        let hold = (may_wait && !is_last).then(|| mpi.hold(request)).flatten();
        meeting.clock.join(&clock);
        self.exchange(
            request,
            mode,
            Exchange::new(collective, meeting.accesses.clone()),
        );
        meeting.members.push(Member {
            rank: self.rank,
            site: self.site,
            terms,
            held: Held::new(hold, mode == Mode::Blocking),
            _share: share,
        });
        if is_last {
            let mut meeting = entry.remove();
            drop(guard);
            let has_others = meeting.members.len() < communicator.members() as usize;
            if checker.adjourn(&mut meeting) && has_others && matches!(self.call, Call::Transfer(_))
            {
                checker.list_collective(key, &meeting.communicator, &meeting.members);
            }
        }
    }

    pub(super) fn start_collectives(&mut self, mpi: &Rank, requests: &[u32]) {
        for &request in requests {
            let buffers = self.templates.get(&request).cloned().unwrap_or_default();
            self.use_buffers(mpi, request, &buffers);
        }
    }

    fn use_buffers(&mut self, mpi: &Rank, request: u32, buffers: &[(PeerBuffer, Use)]) {
        for &(ref data, usage) in buffers {
            self.begin_use(mpi, Owner::Request(request), data, usage);
            self.use_in_windows(request, data, data.len(), usage, self.site);
        }
    }

    pub(super) fn cancel_collective(&mut self, request: u32, is_undone: bool) {
        if is_undone
            && let Some(&Some(key)) = self.collectives.get(&request)
            && let Entry::Occupied(mut entry) = self.checker.meetings.lock().open.entry(key)
        {
            entry
                .get_mut()
                .members
                .retain(|member| member.rank != self.rank);
            if entry.get().members.is_empty() {
                entry.remove();
            }
        }
    }
}

impl Checker {
    /// Compares the members that have come. Returns whether they agree.
    fn adjourn(&self, meeting: &mut Meeting) -> bool {
        meeting
            .members
            .sort_by_key(|member| member.terms.payload.member);
        if meeting.clock.footprint() > 0 {
            let members = meeting
                .members
                .iter()
                .filter_map(|member| self.shared(member.rank));
            members.for_each(|shared| shared.clock.lock().join(&meeting.clock));
        }
        let Some((rule, message)) = agreement::disagreement(&meeting.members) else {
            return true;
        };
        let parts = meeting
            .members
            .iter()
            .map(|member| member.part(&meeting.communicator));
        self.log.note(rule, message, parts);
        false
    }

    /// A deadlock has its own explanation of who is missing, but it shows only the calls that ranks
    /// are still in. Returns the collectives that some have left and others never joined, in words.
    pub(super) fn conclude_meetings(
        &self,
        is_deadlocked: bool,
        resolve: &dyn Fn(SiteId) -> Site,
    ) -> Vec<String> {
        let mut unjoined = Vec::new();
        let mut meetings = self.meetings.lock();
        let mut open: Vec<_> = meetings
            .open
            .iter_mut()
            .filter(|_| !self.budget.is_spent())
            .collect();
        // After the first on a communicator, the rest are out of step too.
        open.sort_by_key(|(key, _)| **key);
        open.dedup_by_key(|(key, _)| key.0);
        for (_, meeting) in open {
            let present: FxHashSet<u32> =
                meeting.members.iter().map(|member| member.rank).collect();
            let has_ended = |rank: &u32| {
                self.shared(*rank)
                    .is_some_and(|shared| shared.activity.has_ended_orderly())
            };
            let absent = meeting
                .expected
                .iter()
                .copied()
                .filter(|rank| !present.contains(rank));
            let mut absent: Vec<u32> = absent.collect();
            absent.sort_unstable();
            let has_left = |member: &&Member| {
                self.shared(member.rank)
                    .is_some_and(|shared| shared.activity.has_left(member.site))
            };
            let gone_on = meeting
                .members
                .iter()
                .filter(has_left)
                .min_by_key(|member| member.rank);
            if let Some(member) = gone_on.filter(|_| unjoined.len() < MOST_UNRECEIVED) {
                let site = resolve(member.site);
                unjoined.push(format!(
                    "rank {} called {} on {}{}, which {} must call too",
                    member.rank,
                    site.call.as_deref().unwrap_or("a collective"),
                    meeting.communicator,
                    at(&site),
                    Ranks(&absent)
                ));
            }
            absent.retain(has_ended);
            if self.adjourn(meeting) && !absent.is_empty() && !is_deadlocked {
                let parts = meeting
                    .members
                    .iter()
                    .map(|member| member.part(&meeting.communicator));
                let message = format_args!("{} ended without making this call", Ranks(&absent));
                self.log.note(ABSENT, message, parts);
            }
        }
        unjoined
    }
}
