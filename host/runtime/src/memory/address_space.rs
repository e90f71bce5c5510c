//! Shares out the process's addresses among a node's ranks before any of them starts.
//!
//! With 4 GiB for each memory, no access needs a check. Where `ulimit -v` or the processor allows
//! less, memories are smaller and the compiled code checks bounds.

use std::io;

use parking_lot::Mutex;

use super::reservation::Reservation;
use crate::limits::Size;
use crate::load::NULL_GUARD;

pub(crate) const HUGE_PAGE: usize = 2 << 20;
/// As deep as a native program's recursion usually may go. Only what is touched costs memory.
pub(super) const GUEST_STACK: usize = 8 << 20;
/// Checked code has larger frames, and must get as deep.
pub(super) const CHECKED_GUEST_STACK: usize = 3 * GUEST_STACK;
/// What the host's own calls get below a guest's.
pub(super) const HOST_STACK: usize = 1 << 20;
/// The largest page of any host, which stays closed below a stack and above a heap.
pub(super) const GUARD_PAGE: usize = 64 << 10;
/// Holds only the exceptions that are being thrown or caught. No memory has this capacity.
pub(super) const EXCEPTION_HEAP: usize = (16 << 20) - GUARD_PAGE;

pub(super) const FULL_CAPACITY: usize = 4 << 30;
/// An access with a constant offset below this needs no check of its own.
const FULL_GUARD: usize = 32 << 20;
/// A C program starts with its null guard and a stack of 8 MiB.
const LEAST_CAPACITY: usize = NULL_GUARD as usize + (16 << 20);
/// The kernel seldom has tens of terabytes in one piece.
const SLOTS_IN_A_RESERVATION: usize = 256;
/// Left for the host's threads and heap, with a quarter of what guests get on top, up to the most.
const LEAST_SPARE: usize = 256 << 20;
const MOST_SPARE: usize = 4 << 30;

/// Equal ranges side by side. Closed neighbours merge, so each takes two of the kernel's mappings.
pub(super) struct Slots {
    len: usize,
    unused: Mutex<Vec<Reservation>>,
}

impl Slots {
    fn reserve(count: usize, len: usize) -> io::Result<Self> {
        let firsts = (0..count).step_by(SLOTS_IN_A_RESERVATION);
        let reserve = |first| Reservation::new(SLOTS_IN_A_RESERVATION.min(count - first) * len);
        Ok(Self {
            len,
            unused: Mutex::new(firsts.map(reserve).collect::<io::Result<_>>()?),
        })
    }

    /// One that was set aside or, since spawned ranks have none, a new one.
    pub(super) fn take(&self) -> io::Result<Reservation> {
        let mut unused = self.unused.lock();
        let slot = unused
            .last_mut()
            .and_then(|rest| rest.split_off_front(self.len));
        unused.pop_if(|rest| rest.addresses().is_empty());
        drop(unused);
        slot.map_or_else(|| Reservation::new(self.len), Ok)
    }
}

/// A memory, a stack and an exception heap for each rank.
pub(super) struct AddressSpace {
    /// The size to which a memory can grow, and the closed addresses after that.
    pub(super) capacity: usize,
    pub(super) guard: usize,
    /// The usable bytes of a stack.
    pub(super) stack: usize,
    pub(super) memories: Slots,
    pub(super) stacks: Slots,
    pub(super) heaps: Slots,
}

impl AddressSpace {
    /// Reserves the largest memories that fit; of the checked ones, none above `memory_limit`.
    pub(super) fn reserve(
        ranks: usize,
        stack: usize,
        memory_limit: Option<u64>,
    ) -> Result<Self, String> {
        let wanted = memory_limit.map_or(FULL_CAPACITY, |limit| {
            limit.saturating_add(NULL_GUARD) as usize
        });
        let largest = wanted.clamp(LEAST_CAPACITY, FULL_CAPACITY);
        // Few sizes, because code is compiled and cached for each.
        let smaller = |&capacity: &usize| Some(capacity / 4 * 3).filter(|&c| c >= LEAST_CAPACITY);
        let checked = std::iter::successors(Some(largest), smaller)
            .chain([LEAST_CAPACITY])
            .map(|capacity| (capacity.next_multiple_of(HUGE_PAGE), GUARD_PAGE));
        let mut sizes = [(FULL_CAPACITY, FULL_GUARD)].into_iter().chain(checked);
        let space =
            sizes.find_map(|(capacity, guard)| Self::with(ranks, stack, capacity, guard).ok());
        space.ok_or_else(|| {
            let least = Size((ranks * (LEAST_CAPACITY + stack + EXCEPTION_HEAP) + LEAST_SPARE) as u64);
            format!("{ranks} ranks need over {least} of addresses, more than this process may reserve; raise `ulimit -v`")
        })
    }

    fn with(ranks: usize, stack: usize, capacity: usize, guard: usize) -> io::Result<Self> {
        // A memory starts somewhere in the first huge page of its slot, or just after it.
        let memory = HUGE_PAGE + capacity + guard;
        let _spare = Reservation::new((LEAST_SPARE + ranks * memory / 4).min(MOST_SPARE))?;
        Ok(Self {
            capacity,
            guard,
            stack,
            memories: Slots::reserve(ranks, memory)?,
            stacks: Slots::reserve(ranks, GUARD_PAGE + stack)?,
            heaps: Slots::reserve(ranks, EXCEPTION_HEAP + GUARD_PAGE)?,
        })
    }
}
