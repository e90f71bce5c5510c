//! This node's tie to the launcher that started it.
//!
//! A launcher waits for all of its processes, so one that is frozen would hold the allocation until
//! its time is up. Only the launcher can end that process, and it has to be asked.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

/// An abort kills every node, and they need this long to say what they know.
const LAST_REPORTS: Duration = Duration::from_secs(1);

/// What a launcher can be told.
pub(crate) trait Tie: Send {
    /// This node is about to exit of its own accord.
    fn release(&mut self) {}

    /// Every process of the job is to be ended.
    fn abort(&mut self, status: u8);
}

/// Start-up ties it to the launcher, if there is one. Clones are the same line.
#[derive(Clone, Default)]
pub struct Lifeline(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    tie: Option<Box<dyn Tie>>,
    has_stray: bool,
}

impl Lifeline {
    pub(crate) fn tie(&self, tie: impl Tie + 'static) {
        self.0.lock().tie = Some(Box::new(tie));
    }

    /// Some process of the job is out of reach, and may never end by itself.
    pub(crate) fn note_stray(&self) {
        self.0.lock().has_stray = true;
    }

    /// Takes leave of the launcher. The last thing to do before exiting with `status`.
    pub fn leave(&self, status: u8) {
        let State { tie, has_stray } = std::mem::take(&mut *self.0.lock());
        match tie {
            Some(mut tie) if has_stray => {
                std::thread::sleep(LAST_REPORTS);
                tie.abort(status);
            }
            Some(mut tie) => tie.release(),
            None => {}
        }
    }
}

impl fmt::Debug for Lifeline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Lifeline")
    }
}
