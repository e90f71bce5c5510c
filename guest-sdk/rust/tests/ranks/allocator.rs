//! An allocator that counts, gives no more alignment than it is asked for, and overwrites what is
//! freed, so that a buffer which is released too early shows as wrong data.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

#[global_allocator]
static ALLOCATOR: Strict = Strict;

struct Strict;

thread_local! {
    pub(crate) static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    pub(crate) static LIVE_BYTES: Cell<usize> = const { Cell::new(0) };
}

const GUARD: [u8; 16] = [0xa5; 16];

/// One alignment's worth of room before the block, and the guard after it.
fn enlarged(layout: Layout) -> Layout {
    let size = layout.align() + layout.size() + GUARD.len();
    Layout::from_size_align(size, 2 * layout.align()).unwrap()
}

// SAFETY: each block lies inside a larger one from `System`, at a multiple of its alignment.
unsafe impl GlobalAlloc for Strict {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size());
        // SAFETY: as above.
        unsafe {
            let block = System.alloc(enlarged(layout)).add(layout.align());
            block.add(layout.size()).cast::<[u8; 16]>().write(GUARD);
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size());
        // SAFETY: as above.
        unsafe {
            let guard = block.add(layout.size()).cast::<[u8; 16]>().read();
            assert_eq!(guard, GUARD, "something wrote past the end of a block");
            block.write_bytes(0xdd, layout.size());
            System.dealloc(block.sub(layout.align()), enlarged(layout));
        }
    }
}
