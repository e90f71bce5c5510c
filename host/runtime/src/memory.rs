//! The memories and stacks of guests. A linear memory is reserved once and never moved. It is
//! unmapped only if its rank was spawned, and then with the last buffer in it. So a pending transfer
//! cannot dangle when its rank grows, traps or exits.
#![allow(unsafe_code)]

mod address_space;
mod image;
mod reservation;
mod shared;
mod stack;
mod tenancy;

use std::cell::Cell;
use std::io;
use std::ptr::NonNull;
use std::sync::Arc;
use std::task::Poll;

use wasmpi_marshal::{LinearMemory, Memory, Shadow};
use wasmtime::{Config, MemoryCreator, MemoryType};

pub(crate) use self::address_space::HUGE_PAGE;
use self::address_space::{
    AddressSpace, CHECKED_GUEST_STACK, EXCEPTION_HEAP, FULL_CAPACITY, GUARD_PAGE, GUEST_STACK,
    HOST_STACK,
};
pub(crate) use self::image::Image;
pub use self::image::{IMAGE_SECTION, WASM_PAGE};
use self::reservation::Reservation;
pub(crate) use self::shared::{allow_view, counted_again, make_private, share};
pub(crate) use self::tenancy::Tenancy;
use crate::plan::Plan;

/// Compilers put a stack of up to 16 MiB and the small data first, and little of that is touched.
const SPARSE_START: usize = 18 << 20;
/// With more ranks than this, a touched byte must not cost 2 MiB.
const MOST_RANKS_WITH_HUGE_PAGES: u32 = 256;

/// Whose memory is being made.
#[derive(Clone, Copy)]
pub(crate) enum Owner {
    /// A core module, whose addresses below `null_guard` stay closed.
    Module {
        null_guard: usize,
    },
    Component,
}

thread_local! {
    static OWNER: Cell<Owner> = const { Cell::new(Owner::Component) };
    static TENANCY: Cell<Option<Arc<Tenancy>>> = const { Cell::new(None) };
    static CREATED: Cell<Option<Memory>> = const { Cell::new(None) };
}

/// Awaits an instantiation, and also gives the memory that it created. The component API hands
/// an import no memory, and a creator no store, so the thread is what connects the two.
pub(crate) async fn with_created_memory<T>(
    owner: Owner,
    tenancy: Option<Arc<Tenancy>>,
    instantiation: impl Future<Output = T>,
) -> (T, Option<Memory>) {
    let mut instantiation = std::pin::pin!(instantiation);
    let mut memory = None;
    std::future::poll_fn(|context| {
        OWNER.set(owner);
        TENANCY.set(tenancy.clone());
        let poll = instantiation.as_mut().poll(context);
        TENANCY.set(None);
        memory = CREATED.take().or(memory.take());
        Poll::Ready((std::task::ready!(poll), memory.take()))
    })
    .await
}

/// A shadow lies past its memory's end, which only code without bounds checks can reach.
pub(crate) fn has_shadows(plan: &Plan, memory_capacity: usize) -> bool {
    plan.check.is_some() && memory_capacity == FULL_CAPACITY
}

/// Makes the memories and stacks of a job.
pub(crate) struct Allocator {
    space: AddressSpace,
    huge_pages: bool,
    /// Whether modules get a [`Shadow`].
    has_shadows: bool,
}

impl Allocator {
    pub(crate) fn new(plan: &Plan) -> Result<Self, String> {
        let ranks = plan.local_ranks();
        let stack = HOST_STACK + (plan.check.as_ref()).map_or(GUEST_STACK, |_| CHECKED_GUEST_STACK);
        let space = AddressSpace::reserve(ranks as usize, stack, plan.limits.memory)?;
        Ok(Self {
            huge_pages: ranks <= MOST_RANKS_WITH_HUGE_PAGES,
            has_shadows: has_shadows(plan, space.capacity),
            space,
        })
    }

    /// The size to which a memory can grow.
    pub(crate) fn capacity(&self) -> usize {
        self.space.capacity
    }

    /// Has Wasmtime allocate from this, and compile for its sizes.
    pub(crate) fn configure(self, config: &mut Config) {
        let allocator = Arc::new(self);
        config
            .memory_reservation(allocator.space.capacity as u64)
            .memory_guard_size(allocator.space.guard as u64)
            .memory_may_move(false)
            .memory_init_cow(false)
            .gc_heap_reservation(EXCEPTION_HEAP as u64)
            .gc_heap_guard_size(GUARD_PAGE as u64)
            .gc_heap_may_move(false)
            .wasm_branch_hinting(true)
            .max_wasm_stack(allocator.space.stack - HOST_STACK)
            .async_stack_size(allocator.space.stack)
            .with_host_memory(allocator.clone())
            .with_host_stack(allocator);
    }

    fn exception_heap(&self) -> io::Result<Region> {
        let reservation = Arc::new(self.space.heaps.take()?);
        Ok(Region {
            base: reservation.addresses().start,
            reservation,
            size: 0,
            capacity: EXCEPTION_HEAP,
            huge_from: None,
            has_shadow: false,
            shared: None,
        })
    }

    fn guest_memory(&self, minimum: usize) -> io::Result<Region> {
        let reservation = Arc::new(self.space.memories.take()?);
        // Half-way into a huge page, the top of a guest's stack and the data above it share a page
        // table. At least a page stays inaccessible in front.
        let start = reservation.addresses().start;
        let base = (start + HUGE_PAGE / 2 + 1).next_multiple_of(HUGE_PAGE) - HUGE_PAGE / 2;
        let pointer =
            NonNull::new(reservation.pointer(&(base..base))).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: it is empty, and the reservation is kept for as long as it exists.
        let empty = unsafe { LinearMemory::new(pointer, 0) };
        let (shared, closed) = match OWNER.get() {
            Owner::Module { null_guard } => {
                // SAFETY: the host reaches a module's memory only through `Memory`'s raw copies.
                let shared = unsafe { empty.writable_by_peers() };
                (shared.with_null_guard(null_guard), null_guard)
            }
            Owner::Component => (empty, 0),
        };
        let has_shadow = self.has_shadows
            && matches!(OWNER.get(), Owner::Module { .. })
            && minimum as u64 <= Shadow::START;
        let shared = match has_shadow {
            // SAFETY: `grow_to` opens the shadow before it sets a length.
            true => unsafe { shared.with_shadow() },
            false => shared,
        };
        let shared = match TENANCY.take() {
            Some(tenancy) => {
                Memory::counted_guest(shared, Arc::new((reservation.clone(), tenancy)))
            }
            None => Memory::guest(&Box::leak(Box::new((shared, reservation.clone()))).0),
        };
        CREATED.set(Some(shared.clone()));
        let huge_from =
            (base + minimum.min(closed + SPARSE_START)).next_multiple_of(HUGE_PAGE) - base;
        Ok(Region {
            reservation,
            base,
            size: closed,
            capacity: self.space.capacity,
            huge_from: self.huge_pages.then_some(huge_from),
            has_shadow,
            shared: Some(shared),
        })
    }
}

// SAFETY: a memory is zeroed, page-aligned and ours alone, and everything from its size to the end of
// the capacity and guard that `configure` set is reserved and inaccessible. A null guard is too, which
// only compiled code can touch: `load::rewrite` keeps Wasmtime's own copies away from it. A shadow
// is open, though past the size, so a stray access to it does not trap; but it is the guest's alone.
unsafe impl MemoryCreator for Allocator {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        _: Option<usize>,
        capacity: Option<usize>,
        _: usize,
    ) -> Result<Box<dyn wasmtime::LinearMemory>, String> {
        let region = match capacity {
            Some(EXCEPTION_HEAP) => self.exception_heap(),
            _ => self.guest_memory(minimum),
        };
        let mut region = region.map_err(|error| format!("cannot reserve its memory: {error}"))?;
        wasmtime::LinearMemory::grow_to(&mut region, minimum)
            .map_err(|error| format!("cannot map its memory: {error}"))?;
        Ok(Box::new(region))
    }
}

/// A guest's memory, or the heap in which Wasmtime keeps its exceptions.
struct Region {
    reservation: Arc<Reservation>,
    base: usize,
    size: usize,
    capacity: usize,
    /// The offset from which to ask for huge pages, until that is done.
    huge_from: Option<usize>,
    has_shadow: bool,
    /// How the engine sees a guest's memory.
    shared: Option<Memory>,
}

impl Region {
    /// Opens the shadow of `size` bytes, and the shadow of that, which the guest tests as it writes
    /// the first. The rest stays closed, so that most wild pointers still trap.
    fn open_shadow(&self, size: usize) -> io::Result<()> {
        let of = |address: usize| Shadow::START as usize + address / Shadow::GRANULE as usize;
        for shadow in [of(0)..of(size), of(of(0))..of(of(size))] {
            // The test of a last byte reads a few more.
            let end = (shadow.end + 1).next_multiple_of(GUARD_PAGE);
            (self.reservation).open(self.base + shadow.start..self.base + end)?;
        }
        Ok(())
    }
}

// SAFETY: the first `size` bytes are open, but for a null guard, and `base` never changes.
unsafe impl wasmtime::LinearMemory for Region {
    fn byte_size(&self) -> usize {
        self.size
    }

    fn byte_capacity(&self) -> usize {
        self.capacity
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        let most = match self.has_shadow {
            true => Shadow::START as usize,
            false => self.capacity,
        };
        wasmtime::ensure!(
            (self.size..=most).contains(&size),
            "a memory of {size} bytes"
        );
        if let Some(offset) = self.huge_from.take_if(|offset| size >= *offset + HUGE_PAGE) {
            self.reservation.advise(
                self.base + offset..self.base + most,
                wasmpi_platform::HUGE_PAGES,
            );
        }
        if size > self.size {
            self.reservation
                .open(self.base + self.size..self.base + size)?;
        }
        if self.has_shadow {
            self.open_shadow(size)?;
        }
        self.size = size;
        if let Some(shared) = self.shared.as_ref().and_then(Memory::linear) {
            // SAFETY: these bytes are now open, and stay so.
            unsafe { shared.set_len(size) };
        }
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.reservation.pointer(&(self.base..self.base))
    }
}
