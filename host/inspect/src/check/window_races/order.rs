//! What a rank hears through messages and collectives.
//!
//! It hears when the program completes the request, however early the data came, so that a race
//! does not depend on timing.

use std::sync::Arc;

use wasmpi_engine::events::{Collective, SiteId, Synchronization};
use wasmpi_engine::{Mode, Operation, Rank};
use wasmpi_marshal::PeerBuffer;

use super::record::Completion;
use crate::check::clock::{Clock, SharedClock};
use crate::check::observer::RankChecker;
use crate::check::pending::Use;

/// What the completion of a request means.
#[derive(Default)]
pub(super) struct Awaited {
    pub(super) heard: Option<SharedClock>,
    /// The one-sided access that is then over.
    pub(super) access: Option<Arc<Completion>>,
    /// The buffers in windows that have then been written, each with its bytes and its call.
    pub(super) written: Vec<(PeerBuffer, usize, SiteId)>,
    /// The synchronization that has then succeeded, with its window.
    pub(super) step: Option<(SiteId, u32, Synchronization)>,
}

/// One member's part in what a collective passes on.
#[derive(Clone)]
pub(in crate::check) struct Exchange {
    clock: SharedClock,
    tells: bool,
    hears: bool,
}

impl Exchange {
    /// Only where data flows must one member wait for another.
    pub(in crate::check) fn new(collective: &Collective<'_>, clock: SharedClock) -> Self {
        use Operation::*;
        let is_root = collective.root == Some(collective.communicator.me());
        let (tells, hears) = match collective.operation {
            Broadcast | Scatter | DynamicBroadcast | DynamicScatter => (is_root, true),
            Gather | Reduce | DynamicGather => (true, is_root),
            _ => (true, true),
        };
        Self {
            clock,
            tells,
            hears,
        }
    }
}

impl RankChecker {
    fn awaited(&mut self, request: u32) -> &mut Awaited {
        self.accessor.awaited.entry(request).or_default()
    }

    /// For a collective that the rank joins, or describes if it is persistent.
    pub(in crate::check) fn exchange(&mut self, request: u32, mode: Mode, exchange: Exchange) {
        if mode == Mode::Persistent {
            self.accessor.persistent.insert(request, exchange);
            return;
        }
        if exchange.tells {
            exchange.clock.release(&self.accessor.clock);
        }
        if exchange.hears {
            self.awaited(request).heard = Some(exchange.clock);
        }
    }

    pub(super) fn start_exchanges(&mut self, requests: &[u32]) {
        for &request in requests {
            if let Some(exchange) = self.accessor.persistent.get(&request).cloned() {
                self.exchange(request, Mode::Nonblocking, exchange);
            }
        }
    }

    /// Where the receiver of a synchronous send leaves what it knows.
    pub(in crate::check) fn expect_reply(&mut self, request: u32) -> SharedClock {
        self.awaited(request).heard.get_or_insert_default().clone()
    }

    /// For a receive that has matched a message whose sender knew so much.
    pub(in crate::check) fn hear_sender(&mut self, mpi: &Rank, request: u32, known: &Clock) {
        // A partition may be used before its request is completed.
        if mpi.mode_of(request) != Some(Mode::Nonblocking) {
            self.accessor.clock.join(known);
        } else if known.footprint() > 0 {
            self.expect_reply(request).release(known);
        }
    }

    /// For a buffer of a request, of which MPI uses `len` bytes.
    pub(in crate::check) fn use_in_windows(
        &mut self,
        request: u32,
        data: &PeerBuffer,
        len: usize,
        usage: Use,
        site: SiteId,
    ) {
        if usage == Use::Read {
            self.touch_buffer(data, len, false, site);
        } else if self.is_in_window(data) {
            self.awaited(request)
                .written
                .push((data.clone(), len, site));
        }
    }

    /// For a synchronization that has paused, and goes on under this request.
    pub(super) fn acquire_after(&mut self, request: u32, window: u32, step: Synchronization) {
        // Without one, the guest makes the call again.
        if request != 0 {
            self.awaited(request).step = Some((self.site, window, step));
        }
    }

    pub(super) fn forget_request(&mut self, request: u32) {
        self.accessor.awaited.remove(&request);
        self.accessor.persistent.remove(&request);
    }

    /// For a request that the program has completed.
    pub(super) fn hear_from(&mut self, mpi: &Rank, request: u32) {
        let Some(awaited) = self.accessor.awaited.remove(&request) else {
            return;
        };
        (awaited.heard).inspect(|heard| heard.acquire(&mut self.accessor.clock));
        (awaited.access).inspect(|access| access.complete(self.accessor.now()));
        for (data, len, site) in awaited.written {
            self.touch_buffer(&data, len, true, site);
        }
        if let Some((site, window, step)) = awaited.step {
            self.acquire(mpi, site, window, step);
        }
    }
}
