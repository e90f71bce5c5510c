//! A queue from any number of threads to one rank.
//!
//! A slot is one cache line that holds its own flag, so a short message costs the reader one miss.
//! Writers share a lock that the reader takes only to park or when the ring has overflowed: in a
//! conversation between two ranks it never leaves the writer's core.
#![allow(unsafe_code)]

mod reader;

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;
use std::task::Waker;

use crossbeam_utils::CachePadded;
use wasmpi_marshal::OVERWRITTEN_BYTES;

pub(crate) use self::reader::{Immediate, Pinned, Reader};
use super::sync::{AtomicBool, AtomicU32, Ordering, SpinLock, UnsafeCell, prefetch_for_write};

/// The immediate data that fits in a slot beside a 32-byte item.
pub(crate) const INLINE_BYTES: usize = 24;
const LINE: usize = 64;
/// Past the slots that a waiting reader keeps fetching.
const SLOTS_AHEAD: u32 = 4;

#[repr(C, align(64))]
struct Slot<T> {
    /// One more than the position of the item that it holds.
    turn: AtomicU32,
    len: UnsafeCell<u32>,
    item: UnsafeCell<MaybeUninit<T>>,
    inline: UnsafeCell<[u8; INLINE_BYTES]>,
}

/// A place in the two rings. Both count up and wrap.
#[derive(Clone, Copy, Default)]
struct Position {
    slot: u32,
    byte: u32,
}

/// How far the reader has come.
struct Released {
    slot: AtomicU32,
    byte: AtomicU32,
    /// Those that overflowed count too.
    items: AtomicU32,
}

struct Writers<T> {
    next: Position,
    /// Where the reader was when a writer last looked.
    released: Position,
    /// Items that found the ring full. While there are any, newer ones follow them.
    overflow: VecDeque<T>,
    sleeper: Option<Waker>,
}

/// The side of the queue that writers use.
pub(crate) struct Mailbox<T> {
    slots: Box<[Slot<T>]>,
    /// A second ring, for immediate data that outgrows a slot. Made on first use.
    arena: OnceLock<Box<[AtomicU8]>>,
    arena_bytes: u32,
    overflowed: AtomicBool,
    has_reader: AtomicBool,
    writers: CachePadded<SpinLock<Writers<T>>>,
    released: CachePadded<Released>,
    /// While any immediate data is pinned, the reader releases no more of the arena.
    pins: CachePadded<AtomicU32>,
}

// SAFETY: a slot and its arena bytes belong to the writer that holds the lock until `turn` is
// stored, and from then to the one reader until it stores `released`.
unsafe impl<T: Send> Sync for Mailbox<T> {}

impl<T> Mailbox<T> {
    /// Both sizes are powers of two.
    pub(crate) fn new(slots: u32, arena_bytes: u32) -> Self {
        assert!(slots.is_power_of_two() && arena_bytes.is_power_of_two());
        let slot = |_| Slot {
            turn: AtomicU32::new(0),
            len: UnsafeCell::new(0),
            item: UnsafeCell::new(MaybeUninit::uninit()),
            inline: UnsafeCell::new([0; INLINE_BYTES]),
        };
        Self {
            slots: (0..slots).map(slot).collect(),
            arena: OnceLock::new(),
            arena_bytes,
            overflowed: AtomicBool::new(false),
            has_reader: AtomicBool::new(false),
            writers: CachePadded::new(SpinLock::new(Writers {
                next: Position::default(),
                released: Position::default(),
                overflow: VecDeque::new(),
                sleeper: None,
            })),
            released: CachePadded::new(Released {
                slot: AtomicU32::new(0),
                byte: AtomicU32::new(0),
                items: AtomicU32::new(0),
            }),
            pins: CachePadded::new(AtomicU32::new(0)),
        }
    }

    /// Queues an item that has no immediate data. Never fails.
    #[inline]
    pub(crate) fn push(&self, item: T) {
        self.write(|writers| {
            if let Some(item) = self.place(writers, item, 0, |_| ()) {
                writers.overflow.push_back(item);
                self.overflowed.store(true, Ordering::Release);
            }
            true
        });
    }

    /// Queues an item with `len` bytes that `fill` writes, if the rings have room.
    #[inline(always)]
    pub(crate) fn try_push(&self, item: T, len: usize, fill: impl FnOnce(&mut [u8])) -> bool {
        len <= self.arena_bytes as usize / 2
            && self.write(
                #[inline(always)]
                |writers| self.place(writers, item, len as u32, fill).is_none(),
            )
    }

    pub(crate) fn has_overflowed(&self) -> bool {
        self.overflowed.load(Ordering::Relaxed)
    }

    /// About how many items have been read. It wraps.
    pub(crate) fn items_read(&self) -> u32 {
        self.released.items.load(Ordering::Relaxed)
    }

    pub(crate) fn is_parked(&self) -> bool {
        self.writers.with(|writers| writers.sleeper.is_some())
    }

    #[inline(always)]
    fn write(&self, queue: impl FnOnce(&mut Writers<T>) -> bool) -> bool {
        let (queued, sleeper) = self.writers.with(
            #[inline(always)]
            |writers| {
                let queued = queue(writers);
                (queued, writers.sleeper.take_if(|_| queued))
            },
        );
        if let Some(sleeper) = sleeper {
            sleeper.wake();
        }
        queued
    }

    /// Puts an item in the ring, or hands it back.
    #[inline(always)]
    fn place(
        &self,
        writers: &mut Writers<T>,
        item: T,
        len: u32,
        fill: impl FnOnce(&mut [u8]),
    ) -> Option<T> {
        let (start, end) = self.advance(writers.next, len);
        let fits = |released: Position| {
            end.slot.wrapping_sub(released.slot) as usize <= self.slots.len()
                && end.byte.wrapping_sub(released.byte) <= self.arena_bytes
        };
        if !fits(writers.released) {
            let Released { slot, byte, .. } = &*self.released;
            writers.released = Position {
                slot: slot.load(Ordering::Acquire),
                byte: byte.load(Ordering::Acquire),
            };
        }
        if !fits(writers.released) || !writers.overflow.is_empty() {
            return Some(item);
        }
        let slot = self.slot(writers.next);
        // SAFETY: the reader has released this slot and these arena bytes, and we hold the lock.
        unsafe {
            if len as usize > INLINE_BYTES {
                fill(std::slice::from_raw_parts_mut(
                    self.arena_at(start),
                    len as usize,
                ));
            } else {
                slot.inline
                    .with_mut(|inline| fill(&mut (&mut *inline)[..len as usize]));
            }
            slot.len.with_mut(|place| *place = len);
            slot.item
                .with_mut(|place| place.write(MaybeUninit::new(item)));
        }
        slot.turn.store(end.slot, Ordering::Release);
        writers.next = end;
        self.prepare(writers, len);
        None
    }

    /// Takes the lines that a like message would use next out of the reader's cache, so that
    /// writing it does not wait for them.
    #[inline]
    fn prepare(&self, writers: &Writers<T>, len: u32) {
        let next = writers.next;
        let ahead = Position {
            slot: next.slot.wrapping_add(SLOTS_AHEAD),
            ..next
        };
        prefetch_for_write(std::ptr::from_ref(self.slot(ahead)).cast());
        self.for_lines(next, len, prefetch_for_write);
    }

    /// Visits the cache lines that `len` bytes of data would have, unless it is in its slot or
    /// long enough to overwrite them unseen.
    #[inline(always)]
    fn for_lines(&self, at: Position, len: u32, visit: impl Fn(*const u8)) {
        if (INLINE_BYTES + 1..OVERWRITTEN_BYTES).contains(&(len as usize)) {
            let start = self.arena_at(self.advance(at, len).0);
            (0..len as usize)
                .step_by(LINE)
                .for_each(|offset| visit(start.wrapping_add(offset)));
        }
    }

    /// Where `len` bytes of data start in the arena, and the position after their item.
    #[inline]
    fn advance(&self, from: Position, len: u32) -> (u32, Position) {
        let slot = from.slot.wrapping_add(1);
        if len as usize <= INLINE_BYTES {
            return (0, Position { slot, ..from });
        }
        let span = len.next_multiple_of(LINE as u32);
        let offset = from.byte & (self.arena_bytes - 1);
        // Data never wraps: it skips the end of the arena instead.
        let (start, skipped) = if offset + span > self.arena_bytes {
            (0, self.arena_bytes - offset)
        } else {
            (offset, 0)
        };
        (
            start,
            Position {
                slot,
                byte: from.byte.wrapping_add(skipped + span),
            },
        )
    }

    #[inline]
    fn slot(&self, position: Position) -> &Slot<T> {
        &self.slots[position.slot as usize & (self.slots.len() - 1)]
    }

    #[inline]
    fn arena_at(&self, offset: u32) -> *mut u8 {
        let make = || {
            (0..self.arena_bytes as usize + LINE)
                .map(|_| AtomicU8::new(0))
                .collect()
        };
        let base = self
            .arena
            .get_or_init(make)
            .as_ptr()
            .cast::<u8>()
            .cast_mut();
        base.wrapping_add(base.addr().wrapping_neg() % LINE + offset as usize)
    }
}
