//! The job as one rank sees it. These calls need no session.
//!
//! ```
//! # use wasmpi_sdk::*;
//! assert_eq!(job::identity().size, 4);
//! ```

use crate::{Error, ErrorKind, wit};

/// Where a rank runs.
///
/// ```
/// # use wasmpi_sdk::*;
/// let job::Identity { size, processor, .. } = job::identity();
/// assert!(size == 4 && !processor.is_empty());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity {
    /// Its rank in the world.
    pub rank: usize,
    /// The size of the world.
    pub size: usize,
    /// Which program of the command line it runs, from 0.
    pub application: usize,
    /// The name of its node.
    pub processor: String,
}

/// Where this rank runs.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// assert_eq!(job::identity().rank, rank);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub fn identity() -> Identity {
    let identity = wit::job::identify();
    Identity {
        rank: identity.rank as usize,
        size: identity.size as usize,
        application: identity.application as usize,
        processor: identity.processor,
    }
}

/// How many ranks the job can usefully run at once: `MPI_UNIVERSE_SIZE`.
///
/// ```
/// # use wasmpi_sdk::*;
/// assert!(job::universe_size() > job::identity().size);
/// ```
pub fn universe_size() -> usize {
    wit::processes::universe_size() as usize
}

/// Seconds since the job started on this node: `MPI_Wtime`.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let start = job::now();
/// world.barrier()?;
/// assert!(job::now() >= start);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[inline]
pub fn now() -> f64 {
    wit::job::now()
}

/// Under `wasmpi simulate`, adds work that takes a core of speed 1 so long: `MPIX_Charge_time`.
/// Tells whether the job is simulated, and so may skip that work.
///
/// ```
/// # use wasmpi_sdk::*;
/// let (start, work) = (job::now(), std::time::Duration::from_millis(2));
/// if !job::charge_time(work) {
///    std::thread::sleep(work);
/// }
/// assert!(job::now() - start > 0.001);
/// ```
pub fn charge_time(work: std::time::Duration) -> bool {
    wit::job::charge_time(work.as_secs_f64())
}

/// Ends every rank, with `code` as the job's exit status.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// if world.size() % 2 != 0 {
///    job::abort(2);
/// }
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub fn abort(code: i32) -> ! {
    wit::job::abort(code);
    unreachable!("the host has ended the job")
}

/// Ends every rank, and has wasmpi report `error` as it does a fatal error in C.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// world.barrier().unwrap_or_else(|error| job::fail(error));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub fn fail(error: Error) -> ! {
    let cause = format!("{} (at {})", error.message(), error.location());
    end(error.kind(), &cause)
}

/// As [`fail`], for an error whose location is in this crate. The report finds the program's line.
#[cold]
pub(crate) fn give_up(error: Error) -> ! {
    end(error.kind(), error.message())
}

fn end(kind: ErrorKind, cause: &str) -> ! {
    wit::job::fail(kind.class(), "an MPI call", cause);
    unreachable!("the host has ended the job")
}

/// Ends the job with this cause when dropped. It guards, and is then forgotten after, code in which
/// unwinding would free buffers that the host still uses, and leave other ranks waiting.
pub(crate) struct FailOnPanic(pub(crate) &'static str);

impl Drop for FailOnPanic {
    fn drop(&mut self) {
        end(ErrorKind::Other, self.0);
    }
}
