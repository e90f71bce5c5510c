//! Workers that have nothing to do. One sleeps on the links and serves them; the rest just sleep.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::Network;

pub(crate) struct Sleepers {
    state: Mutex<State>,
    /// Ends the watcher's wait.
    bell: (PipeReader, PipeWriter),
}

#[derive(Default)]
struct State {
    /// The worker that sleeps on the links.
    watcher: Option<usize>,
    /// Whether it is in the system's wait, and so needs the bell.
    waiting: bool,
    parked: Vec<(usize, Thread)>,
    woken: Vec<usize>,
}

/// Removes `worker` from `list`. True if it was there.
fn take(list: &mut Vec<usize>, worker: usize) -> bool {
    let place = list.iter().position(|&listed| listed == worker);
    place.map(|place| list.swap_remove(place)).is_some()
}

impl Sleepers {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self {
            state: Mutex::default(),
            bell: io::pipe()?,
        })
    }

    pub(crate) fn have_watcher(&self) -> bool {
        self.state.lock().watcher.is_some()
    }
}

impl Network {
    /// Blocks `worker` until [`Network::wake`] names it, or has since its last sleep, or until the
    /// timeout. It may serve the links meanwhile.
    pub fn sleep(&self, worker: usize, timeout: Option<Duration>) {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        self.serve();
        let mut state = self.sleepers.state.lock();
        while !take(&mut state.woken, worker) {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                break;
            }
            if *state.watcher.get_or_insert(worker) == worker {
                self.watch(&mut state, left);
            } else {
                state.parked.push((worker, thread::current()));
                MutexGuard::unlocked(&mut state, || {
                    left.map_or_else(thread::park, thread::park_timeout)
                });
                state.parked.retain(|sleeper| sleeper.0 != worker);
            }
        }
        state.watcher.take_if(|watcher| *watcher == worker);
        if let (None, Some((_, successor))) = (state.watcher, state.parked.last()) {
            successor.unpark();
        }
        drop(state);
        self.progress.rouse();
    }

    fn watch(&self, state: &mut MutexGuard<'_, State>, timeout: Option<Duration>) {
        let bell = self.sleepers.bell.0.as_fd();
        state.waiting = true;
        MutexGuard::unlocked(state, || self.fabric.wait(Some(bell), timeout));
        if !std::mem::take(&mut state.waiting) {
            // It was rung under the lock, so it has something to read.
            let _ = rustix::io::read(bell, &mut [0]);
        }
        MutexGuard::unlocked(state, || self.serve());
    }

    /// Ends the current or next sleep of `worker`.
    pub fn wake(&self, worker: usize) {
        let mut state = self.sleepers.state.lock();
        if !state.woken.contains(&worker) {
            state.woken.push(worker);
        }
        if state.watcher == Some(worker) && std::mem::take(&mut state.waiting) {
            // The pipe is read after each ring, so it cannot be full.
            let _ = rustix::io::write(&self.sleepers.bell.1, &[0]);
        } else if let Some((_, thread)) = state.parked.iter().find(|sleeper| sleeper.0 == worker) {
            thread.unpark();
        }
    }
}
