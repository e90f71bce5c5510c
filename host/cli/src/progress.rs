//! Spinners and bars for slow steps, drawn only on a terminal.

use std::{
    io::{self, IsTerminal},
    sync::{
        LazyLock,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner shows nothing.
const QUIET_PERIOD: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Gives a line each to what is shown at the same time.
static LINES: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Counts `steps` on standard error from the first one that ends, and is erased when dropped.
pub(crate) fn bar(message: &str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg:40} {bar:20} {pos}/{len} ({elapsed})");
    let bar = ProgressBar::new(steps as u64)
        .with_style(style.expect("the template is valid"))
        .with_message(message.to_owned())
        .with_finish(ProgressFinish::AndClear);
    LINES.add(bar)
}

/// Shows a message on standard error once it has lived for a while, and erases it when dropped.
pub(crate) struct Spinner(Option<(Sender<()>, JoinHandle<()>)>);

impl Spinner {
    pub(crate) fn new(message: String) -> Self {
        if !io::stderr().is_terminal() {
            return Self(None);
        }
        let (working, ended) = mpsc::channel();
        let drawer = thread::Builder::new().spawn(move || {
            let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})");
            let spinner = ProgressBar::new_spinner()
                .with_style(style.expect("the template is valid"))
                .with_message(message);
            let spinner = LINES.add(spinner);
            let mut wait = QUIET_PERIOD;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                spinner.tick();
                wait = TICK;
            }
            if wait == TICK {
                spinner.finish_and_clear();
            }
        });
        Self(drawer.ok().map(|drawer| (working, drawer)))
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        if let Some((working, drawer)) = self.0.take() {
            drop(working);
            let _ = drawer.join();
        }
    }
}

/// Does `work`, and shows `message` if it is slow.
pub(crate) fn while_showing<T>(message: &str, work: impl FnOnce() -> T) -> T {
    let _spinner = Spinner::new(message.to_owned());
    work()
}
