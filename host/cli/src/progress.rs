//! A spinner for slow steps, drawn only on a terminal.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};

/// Work that ends sooner shows nothing.
const QUIET_PERIOD: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Does `work`, and shows `message` on standard error if it is slow.
pub(crate) fn while_showing<T>(message: &str, work: impl FnOnce() -> T) -> T {
    let (_working, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        // Moved in, so that the channel closes when the work ends or panics.
        let _working = _working;
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})");
            let spinner = ProgressBar::new_spinner()
                .with_style(style.expect("the template is valid"))
                .with_message(message.to_owned());
            let mut wait = QUIET_PERIOD;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                spinner.tick();
                wait = TICK;
            }
            if wait == TICK {
                spinner.finish_and_clear();
            }
        });
        work()
    })
}
