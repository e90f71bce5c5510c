//! The machine that gdb is shown. gdb has no WebAssembly, so a rank poses as an x86-64 process whose
//! code is never read. Its memory is at its own addresses, and what Wasm keeps outside that lies above.

/// The room of a local or a global, which fits a vector.
pub(super) const SLOT: u64 = 16;
/// The offsets in a frame, from the stack pointer: of the caller's stack pointer, of the return
/// address, and of the first local.
pub(super) const CALLER: u64 = 0;
pub(super) const RETURN_ADDRESS: u64 = 8;
pub(super) const LOCALS: u64 = 16;
/// Linkers put first the globals that DWARF can name.
pub(super) const MOST_GLOBALS: u32 = 16;

#[derive(Clone, Copy)]
pub(super) struct Addresses {
    /// Of the code section.
    pub(super) code: u64,
    /// Of the first global. The frames end here, the outermost last.
    pub(super) globals: u64,
}

impl Addresses {
    /// A 32-bit guest's DWARF has no room above its memory, so the last eighth of that is hidden.
    pub(super) fn new(is_64_bit: bool) -> Self {
        let (code, globals) = match is_64_bit {
            true => (0x1_0000_0000, 0x7fff_ffff_f000),
            false => (0xe000_0000, 0xffff_0000),
        };
        Self { code, globals }
    }

    /// Of the function that tells gdb of exceptions. The code section starts with a count.
    pub(super) fn exception_hook(self) -> u64 {
        self.code
    }
}
