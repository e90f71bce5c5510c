//! Spreads the steps of a build over the cores, which builds that run at once share.

use std::{
    num::NonZero,
    sync::{
        Condvar, LazyLock, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use anyhow::Result;

use crate::progress;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
static BUSY_CORES: Mutex<usize> = Mutex::new(0);
static CORE_FREED: Condvar = Condvar::new();

/// Does `work` for every item, in order and a core each, and shows how far it has got.
pub(super) fn for_each<T: Sync>(
    title: &str,
    items: &[T],
    work: impl Fn(&T) -> Result<()> + Sync,
) -> Result<()> {
    let bar = progress::bar(title, items.len());
    let next = AtomicUsize::new(0);
    let worker = || {
        let _core = Core::take();
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            // A failure leaves no item for the other workers.
            work(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed))?;
            bar.inc(1);
        }
        Ok(())
    };
    at_once((0..items.len().min(*CORES)).map(|_| &worker)).map(drop)
}

/// Runs each task on a thread of its own.
pub(super) fn at_once<R: Send>(
    tasks: impl IntoIterator<Item = impl FnOnce() -> Result<R> + Send>,
) -> Result<Vec<R>> {
    thread::scope(|scope| {
        let spawn = |task| thread::Builder::new().spawn_scoped(scope, task);
        let threads: Vec<_> = tasks.into_iter().map(spawn).collect::<Result<_, _>>()?;
        let join = |thread: thread::ScopedJoinHandle<'_, _>| thread.join();
        (threads.into_iter())
            .map(|thread| join(thread).expect("a build step panicked"))
            .collect()
    })
}

struct Core;

impl Core {
    fn take() -> Self {
        let busy = BUSY_CORES.lock().expect("counting does not panic");
        let busy = CORE_FREED.wait_while(busy, |busy| *busy == *CORES);
        *busy.expect("counting does not panic") += 1;
        Self
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        *BUSY_CORES.lock().expect("counting does not panic") -= 1;
        CORE_FREED.notify_one();
    }
}
