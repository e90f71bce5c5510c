//! Turns the signals that end a job into a number that its supervisor reads.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

static RECEIVED: AtomicI32 = AtomicI32::new(0);
static HAS_DEBUGGER: AtomicBool = AtomicBool::new(false);

/// Those by which a user, a batch system or a limit ends a process.
#[rustfmt::skip]
const ENDING: [c_int; 8] = [
    libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGXCPU,
];

extern "C" fn note(signal: c_int) {
    RECEIVED.store(signal, Relaxed);
}

/// A write past `ulimit -f` then fails, and can be reported. Children do not inherit a handler.
extern "C" fn go_on(_: c_int) {}

/// From now on Ctrl-C does nothing here. It reaches the debugger too, which decides what it means.
pub fn leave_interrupts_to_debugger() {
    HAS_DEBUGGER.store(true, Relaxed);
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGINT, go_on as extern "C" fn(c_int) as usize) };
}

/// For when the debugger has gone.
pub(crate) fn take_back_interrupts() {
    if HAS_DEBUGGER.swap(false, Relaxed) {
        catch();
    }
}

/// Catches each signal once; a second one ends the process on the spot.
pub fn catch() {
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGXFSZ, go_on as extern "C" fn(c_int) as usize) };
    let is_ours = |&signal: &c_int| signal != libc::SIGINT || !HAS_DEBUGGER.load(Relaxed);
    for signal in ENDING.into_iter().filter(is_ours) {
        // SAFETY: all zeros is a valid `sigaction`, the pointers are to locals, and the handler only
        // stores to an atomic.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &raw mut action);
            // The job is meant to outlive a signal that its parent ignored, as `nohup` does.
            if matches!(signal, libc::SIGINT | libc::SIGTERM)
                || action.sa_sigaction != libc::SIG_IGN
            {
                action.sa_sigaction = note as extern "C" fn(c_int) as usize;
                action.sa_flags = libc::SA_RESETHAND | libc::SA_RESTART;
                libc::sigaction(signal, &raw const action, std::ptr::null_mut());
            }
        }
    }
}

/// The signal that has been caught, if any.
pub fn received() -> Option<i32> {
    Some(RECEIVED.load(Relaxed)).filter(|&signal| signal != 0)
}

/// If a signal ended the job, dies by it, so that a shell's loop stops as well.
pub fn pass_on_signal() {
    if let Some(signal) = received() {
        // SAFETY: it takes no pointer, and the handler has been reset.
        unsafe { libc::raise(signal) };
    }
}
