//! One rank's checker, which hands each event to the checks that want it.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use rustc_hash::FxHashMap;
use wasmpi_engine::Rank;
use wasmpi_engine::events::{Call, Event, Observer, Outcome, SiteId, View};
use wasmpi_marshal::PeerBuffer;

use super::accesses::Exposure;
use super::log::Part;
use super::messages::{Outbound, Receive};
use super::pending::{Owner, Pending, Use};
use super::polling::{Comparison, Verdict};
use super::races::Wildcards;
use super::variables::Description;
use super::window_races::Accessor;
use super::{Checker, Memory, Rule, Shared};

pub(super) struct RankChecker {
    pub(super) checker: &'static Checker,
    pub(super) shared: &'static Shared,
    pub(super) rank: u32,
    pub(super) memory: Memory,

    /// The call that the rank is in, or last left.
    pub(super) site: SiteId,
    pub(super) call: Call,
    /// What the compiler knew about that call's buffers.
    pub(super) descriptions: Vec<Description>,
    /// When a test last found nothing, unless the rank has slept since.
    pub(super) polled_at: Option<Instant>,
    pub(super) comparison: Option<Comparison>,

    /// Where each handle was made.
    pub(super) origins: FxHashMap<u32, SiteId>,
    pub(super) sends: FxHashMap<u32, Outbound>,
    pub(super) receives: FxHashMap<u32, Receive>,
    /// The context and number of each collective request, or none for a persistent one.
    pub(super) collectives: FxHashMap<u32, Option<(u64, u32)>>,
    /// The buffers of each persistent collective.
    pub(super) templates: FxHashMap<u32, Vec<(PeerBuffer, Use)>>,
    pub(super) windows: FxHashMap<u32, Exposure>,
    /// The bytes in use of each attached buffer, by its address.
    pub(super) attached: FxHashMap<i64, Arc<AtomicUsize>>,
    /// When each file was last synchronized, by its context.
    pub(super) file_epochs: FxHashMap<u64, u32>,
    /// What the current call writes to a file.
    pub(super) written_to_file: Option<PeerBuffer>,
    pub(super) wildcards: Wildcards,
    pub(super) pending: Pending,
    pub(super) accessor: Accessor,
    last_name: Option<(u64, Arc<str>)>,
}

impl RankChecker {
    pub(super) fn new(checker: &'static Checker, rank: u32, memory: Memory) -> Self {
        Self {
            checker,
            shared: checker.shared(rank).expect("a rank runs on its own node"),
            rank,
            memory,
            site: SiteId::default(),
            call: Call::Other,
            descriptions: Vec::new(),
            polled_at: None,
            origins: FxHashMap::default(),
            sends: FxHashMap::default(),
            receives: FxHashMap::default(),
            collectives: FxHashMap::default(),
            templates: FxHashMap::default(),
            windows: FxHashMap::default(),
            attached: FxHashMap::default(),
            comparison: None,
            file_epochs: FxHashMap::default(),
            written_to_file: None,
            wildcards: Wildcards::default(),
            pending: Pending::default(),
            accessor: Accessor::default(),
            last_name: None,
        }
    }

    /// Notes a mistake in the current call.
    pub(super) fn note(&self, rule: Rule, message: impl Display, detail: impl Display) {
        self.checker.log.note(rule, message, [self.part(detail)]);
    }

    pub(super) fn part(&self, detail: impl Display) -> Part {
        Part::new(self.rank, self.site, detail)
    }

    /// A communicator's name, shared by the records of a run of calls on it.
    pub(super) fn name(&mut self, communicator: View<'_>) -> Arc<str> {
        let context = communicator.context();
        self.last_name.take_if(|(known, _)| *known != context);
        let name = || (context, communicator.name().into());
        self.last_name.get_or_insert_with(name).1.clone()
    }

    fn enter(&mut self, mpi: &Rank, site: SiteId, call: &Call) {
        if let Call::Describe {
            address,
            size,
            marker,
        } = *call
        {
            self.call = call.clone();
            return self.describe(address, size, marker);
        }
        (self.site, self.call) = (site, call.clone());
        self.count_entry();
        self.end_gap(mpi);
        match *call {
            Call::Pack(region) | Call::ReceiveTaken(region, _) => {
                (mpi.resolve(region).iter()).for_each(|data| self.check_variable(mpi, data))
            }
            Call::Cancel(request) => self.check_portable(mpi, request, "cancelling"),
            Call::Abandon(request) => self.check_portable(mpi, request, "freeing"),
            Call::Close => self.check_holdings(mpi),
            Call::Expose(address, size) => self.check_exposed(mpi, address, size),
            Call::FreeWindow(window) => self.release_window(mpi, window),
            Call::Synchronize => self.share_window_clock(),
            Call::Epoch(window, step) => {
                self.share_window_clock();
                if let Some(target) = step.completes() {
                    self.complete_accesses(mpi, window, target);
                }
            }
            Call::Failed {
                class,
                ref call,
                ref cause,
            } => self.note_error(class, call, cause),
            _ => {}
        }
    }

    fn leave(&mut self, mpi: &Rank, outcome: Outcome) {
        match std::mem::take(&mut self.call) {
            Call::Describe { .. } => return,
            _ if outcome.has_failed || outcome.is_fruitless => {}
            Call::Probe(communicator, takes) if !outcome.is_paused => {
                self.probed(mpi, communicator, takes)
            }
            Call::FlushBuffer(start) => drop(self.attached.remove(&start)),
            Call::Start(requests) => self.start_collectives(mpi, &requests),
            Call::Cancel(request) => {
                self.cancel_send(request, mpi.is_cancelled(request));
                self.cancel_collective(request, mpi.is_cancelled(request));
            }
            Call::Abandon(request) => {
                self.pending.forget(Owner::Request(request));
                self.templates.remove(&request);
                self.collectives.remove(&request);
                self.sends.remove(&request);
            }
            Call::Expose(address, _) => self.expose(mpi, outcome.value, address),
            Call::Access(access) => self.access(mpi, access, outcome),
            Call::Synchronize | Call::Epoch(..) => self.share_window_clock(),
            _ => {}
        }
        self.watch_written(mpi, outcome.value);
        if !outcome.has_failed && !outcome.is_paused {
            self.remember_origin(outcome.value);
        }
        self.begin_gap(mpi, outcome.is_paused);
        self.descriptions.clear();
        if outcome.is_fruitless {
            self.compare_polls(mpi);
        }
        self.count_exit(outcome.is_fruitless);
    }

    fn completed(&mut self, mpi: &Rank, request: u32) {
        self.finish_uses(mpi, Owner::Request(request));
        self.sends.remove(&request);
        self.forget_receive(request);
        if !self.templates.contains_key(&request) {
            self.collectives.remove(&request);
        }
    }
}

impl Observer for RankChecker {
    fn observe(&mut self, mpi: &mut Rank, event: &Event<'_>) {
        self.observe_memory(mpi, event);
        self.observe_windows(mpi, event);
        match *event {
            Event::Memory(_) => {}
            Event::Enter { site, call } => self.enter(mpi, site, call),
            Event::Leave(outcome) => self.leave(mpi, outcome),
            Event::Sent(ref sent) => self.sent(mpi, sent),
            Event::Unsent(request) => {
                self.cancel_send(request, true);
                self.pending.forget(Owner::Request(request));
            }
            Event::Posted {
                request,
                data,
                selection,
            } => self.posted(mpi, request, data, selection),
            Event::Probing(selection) => self.probing(selection),
            Event::Matched { request, message } => self.matched(mpi, request, message),
            Event::Completed(request) => self.completed(mpi, request),
            Event::Collective(ref collective) => self.join(mpi, collective),
            Event::File(ref used) => self.use_file(mpi, used),
            Event::Made(handle) => self.remember_origin(handle),
            Event::Served => self.end_gap(mpi),
            Event::Sleeping => {
                self.polled_at = None;
                self.answer_poll_watch(Verdict::Repeats);
            }
            Event::Exit { is_orderly } => self.exit(mpi, is_orderly),
        }
    }
}
