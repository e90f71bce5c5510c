//! Serves the host's upcalls. Any wait may bring one for any operation, so the closures that
//! answer them are kept in one table, for as long as their operations last.

use std::{
    alloc::{self, Layout},
    cell::{Cell, RefCell},
    mem,
    rc::Rc,
};

use slab::Slab;

use crate::{
    Error, ErrorKind, job,
    wit::{self, upcalls::Upcall},
};

const FIRST_OPERATOR: u32 = 4096;
/// The alignment that the host asks for, and the room before its memory in which we note the size.
const ALIGNMENT: usize = 16;

type Handler<'a> = Rc<dyn Fn(Upcall) -> i64 + 'a>;

thread_local! {
    static HANDLERS: RefCell<Slab<Handler<'static>>> = const { RefCell::new(Slab::new()) };
    static SERVING: Cell<bool> = const { Cell::new(false) };
}

/// A handler's place in the table, until this is dropped.
pub struct Hook(u32);

impl Hook {
    /// # Safety
    /// The hook must be dropped before anything that `handler` borrows.
    pub(crate) unsafe fn new<'a>(handler: impl Fn(Upcall) -> i64 + 'a) -> Self {
        // SAFETY: only the lifetime changes, and the caller vouches for it.
        let handler = unsafe { mem::transmute::<Handler<'a>, Handler<'static>>(Rc::new(handler)) };
        Self(HANDLERS.with_borrow_mut(|handlers| handlers.insert(handler)) as u32)
    }

    pub(crate) fn token(&self) -> u32 {
        self.0 + 1
    }

    pub(crate) fn operator(&self, commutative: bool) -> u32 {
        FIRST_OPERATOR + 2 * self.0 + u32::from(commutative)
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        // Dropped outside the borrow, because it may own other hooks.
        let _handler = HANDLERS.with_borrow_mut(|handlers| handlers.remove(self.0 as usize));
    }
}

/// Whether a closure is running for the host, and so must not wait or test.
pub(crate) fn is_serving() -> bool {
    SERVING.get()
}

/// Answers every upcall that is due.
#[cold]
pub(crate) fn serve() {
    if SERVING.replace(true) {
        let cause = "a closure that MPI calls must not wait for or test an operation";
        job::give_up(Error::new(ErrorKind::Other, cause));
    }
    let guard = job::FailOnPanic("a closure panicked while MPI was calling it");
    while let Some(upcall) = wit::upcalls::next() {
        if let Err(class) = wit::upcalls::answer(answer(upcall)) {
            job::give_up(Error::from_host(class));
        }
    }
    mem::forget(guard);
    SERVING.set(false);
}

fn answer(upcall: Upcall) -> i64 {
    let key = match upcall {
        Upcall::Allocate(wanted) if wanted.token == 0 => return allocate(wanted.size).unwrap_or(0),
        Upcall::Release(address) => {
            // SAFETY: the host releases what `allocate` gave it, once.
            unsafe { release(address) };
            return 0;
        }
        Upcall::Allocate(wanted) => wanted.token - 1,
        Upcall::Deliver(block) => block.token - 1,
        Upcall::Apply(operands) => (operands.operator - FIRST_OPERATOR) / 2,
    };
    let handler = HANDLERS.with_borrow(|handlers| handlers[key as usize].clone());
    handler(upcall)
}

fn allocate(size: u64) -> Option<i64> {
    let size = usize::try_from(size).ok()?.checked_add(ALIGNMENT)?;
    let layout = Layout::from_size_align(size, ALIGNMENT).ok()?;
    // SAFETY: the layout is not empty, and starts with aligned room for a `Layout`.
    unsafe {
        let start = std::ptr::NonNull::new(alloc::alloc(layout))?;
        start.cast().write(layout);
        Some(wit::address(start.add(ALIGNMENT).as_ptr()))
    }
}

/// # Safety
/// `address` must be from [`allocate`], and not be used again.
unsafe fn release(address: i64) {
    // SAFETY: `allocate` stored the layout just before the address.
    unsafe {
        let start = wit::pointer::<u8>(address).sub(ALIGNMENT);
        alloc::dealloc(start, start.cast::<Layout>().read());
    }
}
