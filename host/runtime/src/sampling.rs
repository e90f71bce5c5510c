//! Finds where ranks are while they compute. A timer of processor time interrupts whichever thread
//! is running, and the handler notes the return addresses on its guest's stack. Compiled code has
//! no check for this, so it costs nothing until it is started.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicUsize};

use crate::load::{BACKTRACE_FRAMES, Program};

const PERIOD_MICROSECONDS: libc::suseconds_t = 1000;
/// Enough for what many cores bring between two of the supervisor's ticks. Further ones are dropped.
const SLOTS: usize = 512;

const FREE: u8 = 0;
const FILLING: u8 = 1;
const FULL: u8 = 2;

struct Slot {
    state: AtomicU8,
    rank: AtomicU32,
    program: AtomicPtr<Program>,
    depth: AtomicUsize,
    offsets: [AtomicU32; BACKTRACE_FRAMES],
}

static SAMPLES: [Slot; SLOTS] = [const {
    Slot {
        state: AtomicU8::new(FREE),
        rank: AtomicU32::new(0),
        program: AtomicPtr::new(std::ptr::null_mut()),
        depth: AtomicUsize::new(0),
        offsets: [const { AtomicU32::new(0) }; BACKTRACE_FRAMES],
    }
}; SLOTS];
static NEXT_SLOT: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static RUNNING: Cell<Option<(u32, &'static Program)>> = const { Cell::new(None) };
}

/// Awaits the life of a rank, so that samples of its turns bear its number.
pub(crate) async fn attributed<T>(
    rank: u32,
    program: &'static Program,
    life: impl Future<Output = T>,
) -> T {
    let mut life = std::pin::pin!(life);
    std::future::poll_fn(|context| {
        RUNNING.set(Some((rank, program)));
        let poll = life.as_mut().poll(context);
        RUNNING.set(None);
        poll
    })
    .await
}

extern "C" fn take_sample(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: this is the handler, and that its third argument.
    let frame = unsafe { wasmpi_platform::interrupted_frame(context) };
    let Some(((rank, program), (mut address, mut frame))) = RUNNING.get().zip(frame) else {
        return;
    };
    let slot = &SAMPLES[NEXT_SLOT.fetch_add(1, Relaxed) % SLOTS];
    if (slot.state.compare_exchange(FREE, FILLING, Acquire, Relaxed)).is_err() {
        return;
    }
    let Range { start, end } = program.machine_code;
    let mut depth = 0;
    while depth < BACKTRACE_FRAMES && (start..end).contains(&address) {
        slot.offsets[depth].store((address - start) as u32, Relaxed);
        depth += 1;
        // SAFETY: in a guest's function the frame pointer is that function's, or on entry and exit
        // that of its caller, which Cranelift has compiled too. It is on this thread's stack.
        let [caller, returning] =
            unsafe { std::ptr::with_exposed_provenance::<[usize; 2]>(frame).read() };
        // One byte back is still the call.
        (frame, address) = (caller, returning.wrapping_sub(1));
    }
    slot.rank.store(rank, Relaxed);
    slot.program
        .store(std::ptr::from_ref(program).cast_mut(), Relaxed);
    slot.depth.store(depth, Relaxed);
    slot.state.store(FULL, Release);
}

/// Takes samples from now on.
pub(crate) fn start() {
    let period = libc::timeval {
        tv_sec: 0,
        tv_usec: PERIOD_MICROSECONDS,
    };
    let timer = libc::itimerval {
        it_interval: period,
        it_value: period,
    };
    // SAFETY: all zeros is a valid `sigaction`, and the pointers are to locals. The handler takes no
    // lock and allocates nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = take_sample as extern "C" fn(_, _, _) as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(libc::SIGPROF, &raw const action, std::ptr::null_mut());
        libc::setitimer(libc::ITIMER_PROF, &raw const timer, std::ptr::null_mut());
    }
}

/// Where a rank was at one moment.
pub(crate) struct Sample {
    pub(crate) rank: u32,
    pub(crate) program: &'static Program,
    /// In the program's machine code, the innermost first. There are none if it was in the host.
    pub(crate) offsets: Vec<u32>,
}

/// The samples since the last call.
pub(crate) fn drain() -> impl Iterator<Item = Sample> {
    let full = SAMPLES
        .iter()
        .filter(|slot| slot.state.load(Acquire) == FULL);
    full.map(|slot| {
        let offsets = slot.offsets[..slot.depth.load(Relaxed)].iter();
        let sample = Sample {
            rank: slot.rank.load(Relaxed),
            // SAFETY: the handler has stored a static reference in each full slot.
            program: unsafe { &*slot.program.load(Relaxed) },
            offsets: offsets.map(|offset| offset.load(Relaxed)).collect(),
        };
        slot.state.store(FREE, Release);
        sample
    })
}
