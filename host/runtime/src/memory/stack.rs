//! The stacks on which guests' compiled code runs.

use std::ops::Range;

use wasmtime::{StackCreator, StackMemory};

use super::Allocator;
use super::address_space::GUARD_PAGE;
use super::reservation::Reservation;

// SAFETY: a stack is zeroed, page-aligned and ours alone, above an inaccessible page.
unsafe impl StackCreator for Allocator {
    /// Wasmtime's own stacks would each take a huge page where those are always on.
    fn new_stack(&self, size: usize, _: bool) -> wasmtime::Result<Box<dyn StackMemory>> {
        wasmtime::ensure!(size <= self.space.stack, "it needs a stack of {size} bytes");
        let reservation = self.space.stacks.take()?;
        let usable = reservation.addresses().start + GUARD_PAGE..reservation.addresses().end;
        reservation.open(usable.clone())?;
        Ok(Box::new(Stack {
            reservation,
            usable,
        }))
    }
}

/// A store reuses its one stack.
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
        bottom.with_addr(self.reservation.addresses().start)..bottom
    }
}
