//! A task's future, which one worker at a time may poll, and its waker, which counts no references.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::task::{Context, RawWaker, RawWakerVTable, Waker};

use crossbeam_utils::atomic::AtomicCell;

use super::TaskFuture;
use super::worker::Worker;

const NOBODY: usize = usize::MAX;

/// Where a task's wakes go. It is apart from [`Task`] so that wakers read lines that nobody writes.
pub(crate) struct Address {
    pub(crate) task: usize,
    pub(crate) worker: AtomicCell<&'static Worker>,
}

impl Address {
    #[inline]
    pub(crate) fn wake(&self) {
        self.worker.load().wake_or_keep(self.task);
    }
}

static WAKER: RawWakerVTable =
    RawWakerVTable::new(|address| RawWaker::new(address, &WAKER), wake, wake, |_| {});

unsafe fn wake(address: *const ()) {
    // SAFETY: `Task::new` makes every such waker, from a `&'static Address`.
    unsafe { &*address.cast::<Address>() }.wake();
}

enum Stage {
    Unborn,
    Alive(TaskFuture),
    Finished,
}

#[repr(align(64))]
pub(crate) struct Task {
    /// The worker that is polling it: the lock on `stage`.
    runner: AtomicUsize,
    stage: UnsafeCell<Stage>,
    waker: Waker,
    pub(crate) home: &'static Worker,
    /// How many turns `home` had taken when this task last migrated from it.
    pub(crate) migrated_at: AtomicU64,
}

// SAFETY: `stage` is `Send`, and is reached only by the thread that set `runner`.
unsafe impl Sync for Task {}

impl Task {
    pub(crate) fn new(address: &'static Address) -> Self {
        Self {
            runner: AtomicUsize::new(NOBODY),
            stage: UnsafeCell::new(Stage::Unborn),
            // SAFETY: the address lives for ever and is `Sync`, and `WAKER` only reads it.
            waker: unsafe { Waker::new(std::ptr::from_ref(address).cast(), &WAKER) },
            home: address.worker.load(),
            migrated_at: AtomicU64::new(0),
        }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.runner.load(Ordering::Relaxed) != NOBODY
    }

    /// Gives the task a turn on `worker`, or names the worker on which it is having one.
    #[inline]
    pub(crate) fn poll(
        &self,
        worker: usize,
        begin: impl FnOnce() -> TaskFuture,
    ) -> Result<(), usize> {
        self.runner
            .compare_exchange(NOBODY, worker, Ordering::Acquire, Ordering::Relaxed)?;
        // SAFETY: the exchange above took the lock, which is held until the store below.
        let stage = unsafe { &mut *self.stage.get() };
        if let Stage::Unborn = stage {
            *stage = Stage::Alive(begin());
        }
        if let Stage::Alive(future) = stage
            && future
                .as_mut()
                .poll(&mut Context::from_waker(&self.waker))
                .is_ready()
        {
            *stage = Stage::Finished;
        }
        self.runner.store(NOBODY, Ordering::Release);
        Ok(())
    }
}
