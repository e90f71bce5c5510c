//! What a signal has interrupted.
#![allow(unsafe_code)]

use std::ffi::c_void;

/// Whether [`interrupted_frame`] ever has an answer on this machine.
pub const KNOWS_FRAMES: bool = cfg!(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
));

/// The program counter and the frame pointer, where a frame starts with its caller's frame pointer
/// and its return address.
///
/// # Safety
///
/// `context` is the third argument of the signal handler that is running.
pub unsafe fn interrupted_frame(context: *mut c_void) -> Option<(usize, usize)> {
    // SAFETY: the kernel passes the handler a `ucontext_t`.
    let context = unsafe { &*context.cast::<libc::ucontext_t>() };
    let registers = &context.uc_mcontext;
    cfg_select! {
        all(target_os = "linux", target_arch = "x86_64") => {
            let register = |number| registers.gregs[number as usize] as usize;
            Some((register(libc::REG_RIP), register(libc::REG_RBP)))
        }
        all(target_os = "linux", target_arch = "aarch64") => {
            Some((registers.pc as usize, registers.regs[29] as usize))
        }
        _ => {
            let _ = registers;
            None
        }
    }
}
