//! Copies between any two layouts.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::copy::{self, Blocks, Word};
use crate::layout::{Layout, Runs, Strip, Visitor};

/// Below this many bytes a step, matching up two unlike layouts costs more than a second copy in
/// the first-level cache.
const FINE_GRAIN: u64 = 256;

const STAGE_BYTES: usize = 4096;
/// Each string move to another core waits once for that core, so its stage is longer.
const GATHERED_BYTES: usize = 16 << 10;
const PAGE: usize = 4096;

/// `len` packed bytes that stay readable for `'a`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place<'a> {
    /// What the layout's offsets count from or, without a layout, the first byte.
    pub origin: *mut u8,
    pub layout: Option<&'a Layout>,
    /// The packed position in the layout of the first byte.
    pub start: usize,
    pub len: usize,
}

impl<'a> Place<'a> {
    #[inline]
    pub(super) fn flat(origin: *mut u8, len: usize) -> Self {
        Self {
            origin,
            layout: None,
            start: 0,
            len,
        }
    }

    #[inline]
    pub(super) fn slice(self, offset: usize, len: usize) -> Self {
        let offset = offset.min(self.len);
        let len = len.min(self.len - offset);
        match self.layout {
            None => Self::flat(self.origin.wrapping_add(offset), len),
            Some(_) => Self {
                start: self.start + offset,
                len,
                ..self
            },
        }
    }

    fn walk(&self, layout: &Layout, visitor: &mut impl Visitor) {
        layout.walk(self.start as u64..(self.start + self.len) as u64, visitor);
    }

    #[inline(always)]
    fn at(&self, offset: i64) -> *mut u8 {
        self.origin.wrapping_offset(offset as isize)
    }

    /// The bytes of one strip of a walk of this place.
    fn strip(&self, strip: Strip, layout: &'a Layout) -> Self {
        Self {
            origin: self.origin,
            layout: Some(layout),
            start: 0,
            len: (strip.count * strip.len) as usize,
        }
    }
}

/// Copies as many bytes as both places have, reversing the bytes of each `W`.
///
/// # Safety
///
/// `to` must be writable. The same holds for the other functions here.
#[inline(always)]
pub(super) unsafe fn transfer<W: Word>(from: Place<'_>, to: Place<'_>) {
    let len = from.len.min(to.len);
    // SAFETY: both places have `len` bytes.
    unsafe {
        if from.layout.is_none() && to.layout.is_none() {
            copy::run::<W>(from.origin, to.origin, len);
        } else {
            transfer_strided::<W>(Place { len, ..from }, Place { len, ..to });
        }
    }
}

/// As [`transfer`], for a place that another core will read.
#[inline(always)]
pub(super) unsafe fn stream(from: Place<'_>, to: Place<'_>) {
    let len = from.len.min(to.len);
    // SAFETY: both places have `len` bytes.
    unsafe {
        match (from.layout, to.layout) {
            (_, None) if len >= GATHERED_BYTES / 8 && !can_overwrite_from(from, to.origin) => {
                gather_and_overwrite(Place { len, ..from }, to.origin)
            }
            (None, None) => copy::overwrite(from.origin, to.origin, len),
            _ => transfer_strided::<u8>(Place { len, ..from }, Place { len, ..to }),
        }
    }
}

/// AMD's processors make ordinary stores, at a third of the speed, of a string move whose target is
/// just ahead of its source within a page.
#[inline(always)]
fn can_overwrite_from(from: Place<'_>, to: *mut u8) -> bool {
    let ahead = to.addr().wrapping_sub(from.origin.addr()) % PAGE;
    from.layout.is_none() && !(1..=64).contains(&ahead)
}

#[inline(never)]
unsafe fn gather_and_overwrite(from: Place<'_>, to: *mut u8) {
    let mut room = MaybeUninit::<[u8; GATHERED_BYTES + PAGE]>::uninit();
    let room = room.as_mut_ptr().cast::<u8>();
    let stage = room.wrapping_add(to.addr().wrapping_sub(room.addr()) % PAGE);
    for offset in (0..from.len).step_by(GATHERED_BYTES) {
        let from = from.slice(offset, GATHERED_BYTES);
        // SAFETY: the stage starts within a page of its room. The transfer fills the part of it that
        // is read, and `to` has room for that.
        unsafe {
            transfer::<u8>(from, Place::flat(stage, from.len));
            copy::overwrite(stage, to.add(offset), from.len);
        }
    }
}

/// The places have the same length.
#[inline(never)]
unsafe fn transfer_strided<W: Word>(from: Place<'_>, to: Place<'_>) {
    match (from.layout, to.layout) {
        (Some(layout), None) => from.walk(layout, &mut Mover::<W, true>::new(from, to)),
        (None, Some(layout)) => to.walk(layout, &mut Mover::<W, false>::new(to, from)),
        (Some(source), Some(target)) if source.grain().min(target.grain()) >= FINE_GRAIN => {
            from.walk(source, &mut |outer: Strip| {
                let layout = outer.layout();
                let from = from.strip(outer, &layout);
                let to = to.slice(outer.position as usize, from.len);
                to.walk(target, &mut |inner: Strip| {
                    let from =
                        from.slice(inner.position as usize, (inner.count * inner.len) as usize);
                    // SAFETY: both strips are parts of the places, and have the same length.
                    unsafe {
                        between_strips::<W>(from, outer, to.strip(inner, &inner.layout()), inner)
                    };
                });
            });
        }
        // SAFETY: the caller's promise.
        _ => unsafe { staged::<W>(from, to) },
    }
}

/// `from` is part of the strip `source`, and `to` is all of `target`.
unsafe fn between_strips<W: Word>(from: Place<'_>, source: Strip, to: Place<'_>, target: Strip) {
    let (len, block) = (source.len as usize, target.len as usize);
    // SAFETY: each arm copies between parts of the two places.
    unsafe {
        if len == block && from.start.is_multiple_of(len) {
            let first = from.at(source.offset + (from.start / len) as i64 * source.stride);
            let to = Blocks(to.at(target.offset), target.stride as isize);
            copy::blocks::<W>(
                Blocks(first, source.stride as isize),
                to,
                len,
                target.count as usize,
            );
        } else if target.count == 1 || block >= len.max(FINE_GRAIN as usize) {
            for (index, offset) in target.offsets().enumerate() {
                transfer::<W>(
                    from.slice(index * block, block),
                    Place::flat(to.at(offset), block),
                );
            }
        } else if source.len >= FINE_GRAIN {
            let mut done = 0;
            while done < from.len {
                let (index, within) = ((from.start + done) / len, (from.start + done) % len);
                let run = from.at(source.offset + index as i64 * source.stride + within as i64);
                transfer::<W>(Place::flat(run, len - within), to.slice(done, len - within));
                done += len - within;
            }
        } else {
            staged::<W>(from, to);
        }
    }
}

#[inline(never)]
unsafe fn staged<W: Word>(from: Place<'_>, to: Place<'_>) {
    let mut stage = MaybeUninit::<[u8; STAGE_BYTES]>::uninit();
    for offset in (0..from.len).step_by(STAGE_BYTES) {
        let from = from.slice(offset, STAGE_BYTES);
        let stage = Place::flat(stage.as_mut_ptr().cast(), from.len);
        // SAFETY: the first transfer fills the part of the stage that the second reads.
        unsafe {
            transfer::<u8>(from, stage);
            transfer::<W>(stage, to.slice(offset, from.len));
        }
    }
}

/// Moves the strips of a walk to consecutive bytes when `GATHER`, and otherwise from them.
struct Mover<W, const GATHER: bool> {
    strided: *mut u8,
    flat: *mut u8,
    word: PhantomData<W>,
}

impl<W, const GATHER: bool> Mover<W, GATHER> {
    fn new(strided: Place<'_>, flat: Place<'_>) -> Self {
        Self {
            strided: strided.origin,
            flat: flat.origin,
            word: PhantomData,
        }
    }
}

impl<W: Word, const GATHER: bool> Visitor for Mover<W, GATHER> {
    const ORDERED: bool = false;

    fn strip(&mut self, strip: Strip) {
        let strided = Blocks(
            self.strided.wrapping_offset(strip.offset as isize),
            strip.stride as isize,
        );
        let flat = Blocks(
            self.flat.wrapping_add(strip.position as usize),
            strip.step as isize,
        );
        let (from, to) = if GATHER {
            (strided, flat)
        } else {
            (flat, strided)
        };
        // SAFETY: a mover only visits its strided place, and the flat one has the same length.
        unsafe { copy::blocks::<W>(from, to, strip.len as usize, strip.count as usize) }
    }

    fn runs(&mut self, runs: Runs<'_>) {
        // A copy keeps the two pointers in registers, which a store through either could not change.
        let mut mover = Self { ..*self };
        match runs.common_len {
            Some(4) => runs.for_each(|offset, position, _| mover.run(offset, position, 4)),
            Some(8) => runs.for_each(|offset, position, _| mover.run(offset, position, 8)),
            Some(16) => runs.for_each(|offset, position, _| mover.run(offset, position, 16)),
            _ => runs.for_each(|offset, position, len| mover.run(offset, position, len)),
        }
    }

    #[inline(always)]
    fn run(&mut self, offset: i64, position: u64, len: u64) {
        let strided = self.strided.wrapping_offset(offset as isize);
        let flat = self.flat.wrapping_add(position as usize);
        let (from, to) = if GATHER {
            (strided, flat)
        } else {
            (flat, strided)
        };
        // SAFETY: as in `strip`.
        unsafe { copy::run::<W>(from, to, len as usize) }
    }
}
