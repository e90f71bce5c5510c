//! The side of a mailbox that its one rank reads.

use std::collections::VecDeque;
use std::task::Waker;

use super::{INLINE_BYTES, Mailbox, Position, Released};
use crate::transport::sync::{AtomicU32, Ordering, prefetch};

const RELEASES_PER_LAP: u32 = 16;

/// The bytes that came with an item.
#[derive(Clone, Copy)]
pub(crate) struct Immediate<'a> {
    pub(crate) bytes: &'a [u8],
    pins: &'static AtomicU32,
}

/// Data that stays in the arena until this is dropped. Writers cannot get past it meanwhile.
pub(crate) struct Pinned {
    bytes: *const [u8],
    pins: &'static AtomicU32,
}

// SAFETY: it only reads bytes that nobody writes, and counts atomically.
unsafe impl Send for Pinned {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pinned {}

impl Immediate<'_> {
    /// None if it is in its slot.
    #[inline]
    pub(crate) fn pin(self) -> Option<Pinned> {
        (self.bytes.len() > INLINE_BYTES).then(|| {
            self.pins.fetch_add(1, Ordering::Relaxed);
            Pinned {
                bytes: self.bytes,
                pins: self.pins,
            }
        })
    }
}

impl Pinned {
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the arena lasts for ever, and the pin keeps these bytes from being released.
        unsafe { &*self.bytes }
    }
}

impl Drop for Pinned {
    #[inline]
    fn drop(&mut self) {
        self.pins.fetch_sub(1, Ordering::Release);
    }
}

/// The side of the queue that its rank uses.
pub(crate) struct Reader<T: 'static> {
    mailbox: &'static Mailbox<T>,
    next: Position,
    /// What writers have been told.
    released: Position,
    /// Overflow that has been taken over. It is older than anything in the ring.
    spilled: VecDeque<T>,
    last_len: u32,
    items: u32,
}

impl<T> Mailbox<T> {
    /// The other side of the queue. There is only one.
    pub(crate) fn reader(&'static self) -> Reader<T> {
        assert!(
            !self.has_reader.swap(true, Ordering::AcqRel),
            "a mailbox has one reader"
        );
        Reader {
            mailbox: self,
            next: Position::default(),
            released: Position::default(),
            spilled: VecDeque::new(),
            last_len: 0,
            items: 0,
        }
    }
}

impl<T> Reader<T> {
    #[inline]
    fn ring_has_item(&self) -> bool {
        self.mailbox.slot(self.next).turn.load(Ordering::Acquire) == self.next.slot.wrapping_add(1)
    }

    #[inline]
    pub(crate) fn has_item(&self) -> bool {
        // Fetches data like the last item's together with its flag, instead of after it.
        self.mailbox.for_lines(self.next, self.last_len, prefetch);
        self.ring_has_item()
            || !self.spilled.is_empty()
            || self.mailbox.overflowed.load(Ordering::Acquire)
    }

    /// The oldest item, unless that has overflowed.
    #[inline]
    pub(crate) fn peek(&self) -> Option<&T> {
        let item = &self.mailbox.slot(self.next).item;
        // SAFETY: as in `pop`, which alone releases the slot, and cannot run during the borrow.
        (self.spilled.is_empty() && self.ring_has_item())
            .then(|| unsafe { item.with(|item| (*item).assume_init_ref()) })
    }

    /// Gives the oldest item and its immediate data to `handle`; false if there is none.
    #[inline]
    pub(crate) fn pop(&mut self, handle: impl FnOnce(T, Immediate<'_>)) -> bool {
        let mailbox = self.mailbox;
        if self.spilled.is_empty() && !self.ring_has_item() && !self.take_overflow() {
            return false;
        }
        let is_spilled = !self.spilled.is_empty();
        let (item, immediate) = match self.spilled.pop_front() {
            Some(item) => (item, &[][..]),
            None => {
                let slot = mailbox.slot(self.next);
                // SAFETY: `turn` showed that a writer filled this slot and its arena bytes. None
                // touches them until we release them below, and `next` moves past the item, so
                // that it is read once.
                unsafe {
                    let len = slot.len.with(|len| *len);
                    self.last_len = len;
                    let start;
                    (start, self.next) = mailbox.advance(self.next, len);
                    let immediate = if len as usize > INLINE_BYTES {
                        mailbox.arena_at(start).cast_const()
                    } else {
                        slot.inline.with(|inline| inline.cast())
                    };
                    (
                        slot.item.with(|item| item.read().assume_init()),
                        std::slice::from_raw_parts(immediate, len as usize),
                    )
                }
            }
        };
        let pins = &*mailbox.pins;
        handle(
            item,
            Immediate {
                bytes: immediate,
                pins,
            },
        );
        self.items = self.items.wrapping_add(1);
        if is_spilled || self.is_release_due() {
            self.release();
        }
        true
    }

    /// A writer that is a whole ring ahead fetches each release, and so takes the line from us.
    #[inline(always)]
    fn is_release_due(&self) -> bool {
        let (mailbox, next, released) = (self.mailbox, self.next, self.released);
        next.slot.wrapping_sub(released.slot) >= mailbox.slots.len() as u32 / RELEASES_PER_LAP
            || next.byte.wrapping_sub(released.byte) >= mailbox.arena_bytes / RELEASES_PER_LAP
    }

    #[inline]
    fn release(&mut self) {
        let Released { slot, byte, items } = &*self.mailbox.released;
        if self.mailbox.pins.load(Ordering::Acquire) == 0 {
            self.released.byte = self.next.byte;
            byte.store(self.next.byte, Ordering::Release);
        }
        self.released.slot = self.next.slot;
        slot.store(self.next.slot, Ordering::Release);
        items.store(self.items, Ordering::Relaxed);
    }

    /// After the ring looked empty: whether there is an item now, spilled or in the ring.
    #[inline]
    fn take_overflow(&mut self) -> bool {
        self.mailbox.overflowed.load(Ordering::Acquire)
            && self.mailbox.writers.with(|writers| {
                // Writers may have filled the ring since we looked, and that comes first.
                if writers.next.slot == self.next.slot {
                    std::mem::swap(&mut writers.overflow, &mut self.spilled);
                    self.mailbox.overflowed.store(false, Ordering::Release);
                }
                true
            })
    }

    /// Leaves `waker` for the next writer to call; false, leaving nothing, if there is an item.
    pub(crate) fn park(&mut self, waker: &Waker) -> bool {
        self.mailbox.writers.with(|writers| {
            let empty = writers.next.slot == self.next.slot
                && writers.overflow.is_empty()
                && self.spilled.is_empty();
            writers.sleeper = empty.then(|| waker.clone());
            empty
        })
    }
}
