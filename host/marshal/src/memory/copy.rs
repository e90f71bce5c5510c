//! The innermost copy loops. Each reverses the bytes of every `W` on the way, so `u8` is a plain copy.
//!
//! Every function here is safe to call when its blocks are readable at `from` and writable at `to`.
//! They may overlap, and need no alignment.

use std::ptr;

use multiversion::multiversion;

/// From here up, data that is streamed to another core overwrites whole cache lines.
pub const OVERWRITTEN_BYTES: usize = 512;

/// Whether this processor's long string moves overwrite cache lines without fetching them.
#[inline]
pub fn has_fast_string_moves() -> bool {
    cfg_select! {
        target_arch = "x86_64" => { std::arch::is_x86_feature_detected!("ermsb") }
        _ => { false }
    }
}

pub(super) trait Word: Copy {
    fn swapped(self) -> Self;
}

macro_rules! words {
    ($($word:ty),*) => {$(
        impl Word for $word {
            #[inline(always)]
            fn swapped(self) -> Self {
                self.swap_bytes()
            }
        }
    )*};
}
words!(u8, u16, u32, u64, u128);

/// Copies the whole words in `len` bytes.
#[inline(always)]
pub(super) unsafe fn run<W: Word>(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise; each arm stays within `len` bytes.
    unsafe {
        if size_of::<W>() > 1 {
            let count = len / size_of::<W>();
            if len < 64 {
                words::<W>(from.cast(), to.cast(), count)
            } else {
                many_words::<W>(from.cast(), to.cast(), count)
            }
        } else if len <= 16 {
            if len >= 8 {
                both_ends::<u64>(from, to, len);
            } else if len >= 4 {
                both_ends::<u32>(from, to, len);
            } else if len >= 2 {
                both_ends::<u16>(from, to, len);
            } else if len == 1 {
                to.write(from.read());
            }
        } else if len <= 32 {
            both_ends::<[u8; 16]>(from, to, len);
        } else if len <= 64 {
            both_ends::<[u8; 32]>(from, to, len);
        } else {
            ptr::copy(from, to, len);
        }
    }
}

/// Copies `len` bytes to memory that another core has cached. A string move overwrites whole lines
/// without first fetching them, as ordinary stores must; `memcpy` uses one only for some lengths.
#[inline(always)]
pub(super) unsafe fn overwrite(from: *const u8, to: *mut u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    if len >= OVERWRITTEN_BYTES {
        // SAFETY: the caller's promise. The instruction copies `len` bytes upwards.
        return unsafe {
            std::arch::asm!(
                "rep movsb",
                inout("rsi") from => _,
                inout("rdi") to => _,
                inout("rcx") len => _,
                options(nostack, preserves_flags),
            )
        };
    }
    // SAFETY: the caller's promise.
    unsafe { run::<u8>(from, to, len) }
}

/// Copies from one to two times the size of `T`, without a loop or a call.
#[inline(always)]
unsafe fn both_ends<T: Copy>(from: *const u8, to: *mut u8, len: usize) {
    let last = len - size_of::<T>();
    // SAFETY: both ends are inside the `len` bytes.
    unsafe {
        let ends = (
            from.cast::<T>().read_unaligned(),
            from.add(last).cast::<T>().read_unaligned(),
        );
        to.cast::<T>().write_unaligned(ends.0);
        to.add(last).cast::<T>().write_unaligned(ends.1);
    }
}

#[inline(always)]
unsafe fn words<W: Word>(from: *const W, to: *mut W, count: usize) {
    for index in 0..count {
        // SAFETY: the word is one of the `count`.
        unsafe {
            to.add(index)
                .write_unaligned(from.add(index).read_unaligned().swapped())
        };
    }
}

#[multiversion(targets("x86_64+avx2"))]
unsafe fn many_words<W: Word>(from: *const W, to: *mut W, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { words(from, to, count) }
}

/// One side of a strided copy: the first block, and the distance to the next.
#[derive(Clone, Copy)]
pub(super) struct Blocks(pub *mut u8, pub isize);

/// Copies `count` blocks of `len` bytes.
pub(super) unsafe fn blocks<W: Word>(from: Blocks, to: Blocks, len: usize, count: usize) {
    // Each arm has a loop of its own, in which the tests of the length fold away.
    macro_rules! copy {
        ($len:expr) => {
            // SAFETY: the caller's promise, for each block.
            each_block(from, to, count, |from, to| unsafe {
                run::<W>(from, to, $len)
            })
        };
    }
    match len {
        1 => copy!(1),
        2 => copy!(2),
        4 => copy!(4),
        8 => copy!(8),
        16 => copy!(16),
        32 => copy!(32),
        9..16 => copy!(len),
        17..32 => copy!(len),
        _ => copy!(len),
    }
}

#[inline(always)]
fn each_block(mut from: Blocks, mut to: Blocks, count: usize, copy: impl Fn(*const u8, *mut u8)) {
    for _ in 0..count {
        copy(from.0, to.0);
        from.0 = from.0.wrapping_offset(from.1);
        to.0 = to.0.wrapping_offset(to.1);
    }
}
