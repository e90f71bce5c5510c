//! The memories and stacks of guests. A linear memory is reserved once and never moved or unmapped,
//! so a pending transfer cannot dangle when its rank grows, traps or exits.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::task::Poll;

use rustix::mm::{self, Advice, MapFlags, MprotectFlags, ProtFlags};
use wasmpi_marshal::LinearMemory;
use wasmtime::{MemoryCreator, MemoryType, StackCreator, StackMemory};

const HUGE_PAGE: usize = 2 << 20;
/// Compilers put a stack of up to 16 MiB and the small data first, and little of that is touched.
const SPARSE_START: usize = 18 << 20;
/// With more ranks than this, a touched byte must not cost 2 MiB.
const MOST_RANKS_WITH_HUGE_PAGES: u32 = 256;

thread_local! {
    static CREATED: Cell<Option<&'static LinearMemory>> = const { Cell::new(None) };
}

/// Awaits an instantiation, and also gives the memory that it created. The component API hands
/// an import no memory, and a creator no store, so the thread is what connects the two.
pub(crate) async fn with_created_memory<T>(
    instantiation: impl Future<Output = T>,
) -> (T, Option<&'static LinearMemory>) {
    let mut instantiation = std::pin::pin!(instantiation);
    let mut memory = None;
    std::future::poll_fn(|context| {
        let poll = instantiation.as_mut().poll(context);
        memory = CREATED.take().or(memory);
        Poll::Ready((std::task::ready!(poll), memory))
    })
    .await
}

/// Address space that belongs to its owner for good. Only opened parts can be touched.
struct Reservation {
    start: usize,
    len: usize,
}

impl Reservation {
    fn new(len: usize) -> std::io::Result<Self> {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the kernel chooses an unused address.
        let start = unsafe { mm::mmap_anonymous(ptr::null_mut(), len, ProtFlags::empty(), flags) }?;
        let reservation = Self {
            start: start.expose_provenance(),
            len,
        };
        reservation.advise(
            reservation.start..reservation.start + len,
            wasmpi_platform::SMALL_PAGES,
        );
        Ok(reservation)
    }

    fn pointer(&self, addresses: &Range<usize>) -> *mut u8 {
        assert!(self.start <= addresses.start && addresses.end <= self.start + self.len);
        ptr::with_exposed_provenance_mut(addresses.start)
    }

    fn open(&self, addresses: Range<usize>) -> std::io::Result<()> {
        let access = MprotectFlags::READ | MprotectFlags::WRITE;
        // SAFETY: `pointer` checks that the range is ours, and more access breaks nothing.
        Ok(unsafe { mm::mprotect(self.pointer(&addresses).cast(), addresses.len(), access) }?)
    }

    fn advise(&self, addresses: Range<usize>, page_size: Advice) {
        // SAFETY: as in `open`; advice on the size of pages leaves their contents alone. A kernel
        // without huge pages refuses it, which is as good.
        let _ = unsafe { mm::madvise(self.pointer(&addresses).cast(), addresses.len(), page_size) };
    }
}

/// Makes the memories and stacks of a job.
pub(crate) struct Allocator {
    huge_pages: bool,
}

impl Allocator {
    pub(crate) fn new(ranks: u32) -> Self {
        Self {
            huge_pages: ranks <= MOST_RANKS_WITH_HUGE_PAGES,
        }
    }
}

// SAFETY: a memory is zeroed, page-aligned and ours alone, and everything from its size to the end of
// the capacity and guard that Wasmtime asks for is reserved and inaccessible.
unsafe impl MemoryCreator for Allocator {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        _: Option<usize>,
        capacity: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn wasmtime::LinearMemory>, String> {
        let capacity = capacity.ok_or("a memory needs a reservation")?;
        let refused = |error| {
            format!("cannot reserve 4 GiB of addresses for its memory (see ulimit -v): {error}")
        };
        let reservation = Reservation::new(HUGE_PAGE + capacity + guard).map_err(refused)?;
        // Half-way into a huge page, the top of a guest's stack and the data above it share a page
        // table. At least a page stays inaccessible in front.
        let base =
            (reservation.start + HUGE_PAGE / 2 + 1).next_multiple_of(HUGE_PAGE) - HUGE_PAGE / 2;
        let pointer =
            NonNull::new(reservation.pointer(&(base..base))).ok_or("a memory at address 0")?;
        // SAFETY: it is empty, and the reservation is never unmapped.
        let shared = Box::leak(Box::new(unsafe { LinearMemory::new(pointer, 0) }));
        let huge_from = self
            .huge_pages
            .then(|| (base + minimum.min(SPARSE_START)).next_multiple_of(HUGE_PAGE) - base);
        let mut memory = GuestMemory {
            reservation,
            base,
            size: 0,
            capacity,
            huge_from,
            shared,
        };
        wasmtime::LinearMemory::grow_to(&mut memory, minimum)
            .map_err(|error| format!("cannot map its memory: {error}"))?;
        CREATED.set(Some(shared));
        Ok(Box::new(memory))
    }
}

struct GuestMemory {
    reservation: Reservation,
    base: usize,
    size: usize,
    capacity: usize,
    /// The offset from which to ask for huge pages, until that is done.
    huge_from: Option<usize>,
    shared: &'static LinearMemory,
}

// SAFETY: the first `size` bytes are open, and `base` never changes.
unsafe impl wasmtime::LinearMemory for GuestMemory {
    fn byte_size(&self) -> usize {
        self.size
    }

    fn byte_capacity(&self) -> usize {
        self.capacity
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        wasmtime::ensure!(
            (self.size..=self.capacity).contains(&size),
            "a memory of {size} bytes"
        );
        if let Some(offset) = self.huge_from.take_if(|offset| size >= *offset + HUGE_PAGE) {
            self.reservation.advise(
                self.base + offset..self.base + self.capacity,
                wasmpi_platform::HUGE_PAGES,
            );
        }
        self.reservation
            .open(self.base + self.size..self.base + size)?;
        self.size = size;
        // SAFETY: these bytes are now open, and stay so.
        unsafe { self.shared.set_len(size) };
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.reservation.pointer(&(self.base..self.base))
    }
}

// SAFETY: a stack is zeroed, page-aligned and ours alone, above an inaccessible page.
unsafe impl StackCreator for Allocator {
    /// Wasmtime's own stacks would each take a huge page where those are always on.
    fn new_stack(&self, size: usize, _: bool) -> wasmtime::Result<Box<dyn StackMemory>> {
        let page = rustix::param::page_size();
        let reservation = Reservation::new(page + size.next_multiple_of(page))?;
        let usable = reservation.start + page..reservation.start + reservation.len;
        reservation.open(usable.clone())?;
        Ok(Box::new(Stack {
            reservation,
            usable,
        }))
    }
}

/// A store reuses its one stack, which is never unmapped.
struct Stack {
    reservation: Reservation,
    usable: Range<usize>,
}

// SAFETY: as for the creator.
unsafe impl StackMemory for Stack {
    fn top(&self) -> *mut u8 {
        self.reservation
            .pointer(&self.usable)
            .wrapping_add(self.usable.len())
    }

    fn range(&self) -> Range<usize> {
        self.usable.clone()
    }

    fn guard_range(&self) -> Range<*mut u8> {
        let bottom = self.reservation.pointer(&self.usable);
        bottom.with_addr(self.reservation.start)..bottom
    }
}
