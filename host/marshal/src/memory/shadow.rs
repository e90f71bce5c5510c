//! The shadow of a checked guest's memory: one byte for each *granule* of eight.
//!
//! It lies in the top eighth of the guest's addresses, where its code can test it inline. The values
//! are AddressSanitizer's, so that clang's code can write them, with flags for watching added:
//!
//! | Bits | Meaning |
//! |---|---|
//! | 7 | *Poison*: no byte may be used. The other bits then say why |
//! | 5, 6 | Stores to the first or the second four bytes are watched |
//! | 3, 4 | Likewise loads |
//! | 0 to 2 | If not 0, only so many of the first bytes may be used |
//!
//! A guest can write any of it, so it decides only what is reported.

use std::ops::Range;

use super::{LinearMemory, Memory};

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Which accesses to some bytes the host is to hear of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Watch {
    /// Reading.
    Loads = 0b001_1000,
    /// Writing.
    Stores = 0b110_0000,
    /// Both.
    All = 0b111_1000,
}

impl Watch {
    /// The flags that are about the first four bytes of a granule.
    pub const FIRST_HALF: u8 = 0b010_1000;
    /// Those about the other four.
    pub const SECOND_HALF: u8 = Self::FIRST_HALF << 1;
}

/// The shadow of one memory. Only that memory's own rank uses it.
#[derive(Clone, Copy)]
pub struct Shadow<'a>(&'a LinearMemory);

impl Memory {
    /// Its shadow, if it has one.
    pub fn shadow(&self) -> Option<Shadow<'_>> {
        self.linear().filter(|memory| memory.has_shadow).map(Shadow)
    }
}

impl Shadow<'_> {
    /// The guest's address of the shadow of address 0, and so the most memory that it can have.
    pub const START: u64 = 7 << 29;
    /// The bytes that one byte of shadow stands for.
    pub const GRANULE: i64 = 8;
    /// Set if no byte of a granule may be used.
    pub const POISON: u8 = 0x80;
    /// Hold the number of bytes that may be used, if that is 1 to 7.
    pub const USABLE: u8 = 7;

    /// The byte for the granule that has `address`, or 0 outside the memory.
    pub fn at(self, address: i64) -> u8 {
        let granules = self.granules(&(address..address.saturating_add(1)));
        match granules.is_empty() {
            true => 0,
            // SAFETY: the granule is in the memory, whose shadow is readable.
            false => unsafe { self.pointer(granules.start).read() },
        }
    }

    /// The first of these bytes that may not be used.
    pub fn first_invalid(self, bytes: Range<i64>) -> Option<i64> {
        let Range { mut start, end } = self.granules(&bytes);
        while start < end {
            // SAFETY: these granules are in the memory, whose shadow is readable.
            let word = || unsafe { self.pointer(start).cast::<u64>().read_unaligned() };
            if end - start >= 8 && word() & (ONES * u64::from(!(Watch::All as u8))) == 0 {
                start += 8;
                continue;
            }
            let address = start as i64 * Self::GRANULE;
            let usable = match self.at(address) {
                Self::POISON.. => Some(0),
                value => Some(value & Self::USABLE).filter(|&usable| usable > 0),
            };
            if let Some(usable) = usable {
                let invalid = bytes.start.max(address + i64::from(usable));
                return (invalid < bytes.end).then_some(invalid);
            }
            start += 1;
        }
        None
    }

    /// Starts or ends the watch on each four bytes that have any of `bytes`.
    pub fn set_watch(self, bytes: Range<i64>, watch: Watch, is_on: bool) {
        let granules = self.granules(&bytes);
        let changed = |old: u64, flags: u64| if is_on { old | flags } else { old & !flags };
        let mut granule = granules.start;
        while granule < granules.end {
            let (address, pointer) = (granule as i64 * Self::GRANULE, self.pointer(granule));
            if granule > granules.start && granules.end - granule > 8 {
                // SAFETY: these granules are in the memory, whose shadow is readable and writable.
                let old = unsafe { pointer.cast::<u64>().read_unaligned() };
                if old & (ONES * u64::from(Self::POISON)) == 0 {
                    let new = changed(old, ONES * watch as u64);
                    // SAFETY: as above.
                    unsafe { pointer.cast::<u64>().write_unaligned(new) };
                    granule += 8;
                    continue;
                }
            }
            let middle = address + Self::GRANULE / 2;
            let halves = (u8::from(bytes.start < middle) * Watch::FIRST_HALF)
                | (u8::from(bytes.end > middle) * Watch::SECOND_HALF);
            let old = self.at(address);
            if old < Self::POISON {
                // SAFETY: as above.
                unsafe { pointer.write(changed(old.into(), (halves & watch as u8).into()) as u8) };
            }
            granule += 1;
        }
    }

    /// Those of the memory that have any of `bytes`.
    fn granules(self, bytes: &Range<i64>) -> Range<usize> {
        let within = |address: i64| address.clamp(0, self.0.len() as i64) as usize;
        let (start, end) = (within(bytes.start), within(bytes.end));
        match start < end {
            true => start / Self::GRANULE as usize..end.div_ceil(Self::GRANULE as usize),
            false => 0..0,
        }
    }

    fn pointer(self, granule: usize) -> *mut u8 {
        (self.0.base.as_ptr()).wrapping_add(Self::START as usize + granule)
    }
}
