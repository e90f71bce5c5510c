//! Operations that the program dropped while they were pending. Dropping must not wait, since that
//! could deadlock, so they are kept here until they are over, at the latest when the rank exits.

use std::cell::{Cell, RefCell};

use crate::{
    progress::{Progress, last_status},
    upcalls,
    wit::{self, requests::Manner},
};

struct Unobserved {
    request: u32,
    release: Box<dyn FnOnce(&wit::Status)>,
}

thread_local! {
    static PENDING: RefCell<Vec<Unobserved>> = const { RefCell::new(Vec::new()) };
    /// Twice what the last sweep left, which makes the cost of sweeps constant per operation.
    static NEXT_SWEEP: Cell<usize> = const { Cell::new(0) };
}

/// Calls `release` once `request` is over.
pub(crate) fn adopt(request: u32, release: impl FnOnce(&wit::Status) + 'static) {
    let release = Box::new(release);
    PENDING.with_borrow_mut(|pending| pending.push(Unobserved { request, release }));
    if PENDING.with_borrow(Vec::len) >= NEXT_SWEEP.get() && !upcalls::is_serving() {
        sweep();
    }
}

fn sweep() {
    // Taken out, because both testing and releasing may run code that drops more requests.
    for operation in PENDING.take() {
        if Progress::poll(operation.request, Manner::Test) {
            (operation.release)(&last_status());
        } else {
            PENDING.with_borrow_mut(|pending| pending.push(operation));
        }
    }
    NEXT_SWEEP.set(2 * PENDING.with_borrow(Vec::len));
}

/// Waits for them all.
pub(crate) fn finish() {
    while let Some(operation) = PENDING.with_borrow_mut(Vec::pop) {
        Progress::wait(operation.request);
        (operation.release)(&last_status());
    }
}
