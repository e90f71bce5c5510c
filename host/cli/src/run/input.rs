//! Standard input, of which every job of an exploration or a sweep gets the same. It may never end,
//! so it is read only as far as some job has taken it.

use std::{
    io::{self, PipeReader, PipeWriter, Read, Write},
    sync::{Condvar, Mutex, MutexGuard},
    thread,
};

#[derive(Default)]
pub(crate) struct Input {
    state: Mutex<Recorded>,
    changed: Condvar,
}

#[derive(Default)]
struct Recorded {
    bytes: Vec<u8>,
    is_wanted: bool,
    has_ended: bool,
    /// Counts jobs, so that the feeder of an earlier one stops.
    generation: u32,
}

impl Input {
    pub(crate) fn record() -> io::Result<&'static Self> {
        let input: &Self = Box::leak(Box::default());
        thread::Builder::new().spawn(move || {
            let mut chunk = [0; 1 << 16];
            loop {
                drop(input.when(|state| state.is_wanted));
                let len = io::stdin().read(&mut chunk).unwrap_or(0);
                let mut state = input.when(|_| true);
                state.bytes.extend(&chunk[..len]);
                (state.is_wanted, state.has_ended) = (false, len == 0);
                input.changed.notify_all();
            }
        })?;
        Ok(input)
    }

    fn when(&self, is_ready: impl Fn(&Recorded) -> bool) -> MutexGuard<'_, Recorded> {
        let state = self.state.lock().expect("no holder panics");
        (self.changed.wait_while(state, |state| !is_ready(state))).expect("no holder panics")
    }

    /// The input of a new job, which is fed from the start.
    pub(crate) fn replay(&'static self) -> io::Result<PipeReader> {
        let (reader, pipe) = io::pipe()?;
        let mut state = self.when(|_| true);
        state.generation += 1;
        self.changed.notify_all();
        let generation = state.generation;
        thread::Builder::new().spawn(move || self.feed(pipe, generation))?;
        Ok(reader)
    }

    fn feed(&self, mut pipe: PipeWriter, generation: u32) {
        let mut fed = 0;
        loop {
            let mut state = self.when(|_| true);
            state.is_wanted |= fed == state.bytes.len() && !state.has_ended;
            self.changed.notify_all();
            drop(state);
            let has_news = |state: &Recorded| {
                fed < state.bytes.len() || state.has_ended || state.generation != generation
            };
            let chunk = self.when(has_news).bytes[fed..].to_vec();
            fed += chunk.len();
            if chunk.is_empty() || pipe.write_all(&chunk).is_err() {
                return;
            }
        }
    }
}
