//! The few calls that wasmpi makes in the site's MPI library, through the MPI 5 standard ABI.

#![allow(unsafe_code, reason = "calls into a C library")]

use std::ffi::{c_char, c_int, c_void};
use std::io;
use std::path::PathBuf;
use std::ptr::null_mut;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use parking_lot::Mutex;

/// The standard's name for the library, and the one that MPICH 5.0.0 gave it.
const USUAL_NAMES: [&str; 2] = ["libmpi_abi.so.1", "libmpi_abi.so.0"];

/// The ABI's handles are pointers, and its predefined ones small integers.
type Handle = usize;

const COMM_WORLD: Handle = 0x101;
const ERRORS_RETURN: Handle = 0x143;
const REQUEST_NULL: Handle = 0x180;
const BYTE: Handle = 0x247;
const THREAD_SERIALIZED: c_int = 2048;
const ABI_VERSION: c_int = 1;
const ANY_SOURCE: c_int = -1;
const TAG: c_int = 0;
const MAX_ERROR_STRING: usize = 512;

/// The source, the tag, the error and five private fields.
type Status = [c_int; 8];

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case)]
        struct Functions {
            $($name: unsafe extern "C" fn($($parameter),*) -> c_int,)*
        }

        impl Functions {
            fn find(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the standard's signatures, and the library is never unloaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }

            /// Functions that do nothing.
            #[cfg(test)]
            fn idle() -> Self {
                Self { $($name: { extern "C" fn idle($(_: $parameter),*) -> c_int { 0 } idle },)* }
            }
        }
    };
}

functions! {
    MPI_Abi_get_version(*mut c_int, *mut c_int);
    MPI_Init_thread(*mut c_int, *mut c_void, c_int, *mut c_int);
    MPI_Finalize();
    MPI_Abort(Handle, c_int);
    MPI_Comm_set_errhandler(Handle, Handle);
    MPI_Comm_rank(Handle, *mut c_int);
    MPI_Comm_size(Handle, *mut c_int);
    MPI_Error_string(c_int, *mut c_char, *mut c_int);
    MPI_Allgather(*const u8, c_int, Handle, *mut u8, c_int, Handle, Handle);
    MPI_Isend(*const u8, c_int, Handle, c_int, c_int, Handle, *mut Handle);
    MPI_Irecv(*mut u8, c_int, Handle, c_int, c_int, Handle, *mut Handle);
    MPI_Iprobe(c_int, c_int, Handle, *mut c_int, *mut Status);
    MPI_Get_count(*const Status, Handle, *mut c_int);
    MPI_Test(*mut Handle, *mut c_int, *mut Status);
}

/// The initialized library. Calls take `&mut self`, since it serves one thread at a time.
pub(super) struct Mpi {
    functions: Functions,
    finalized: bool,
    pub(super) rank: u32,
    pub(super) size: u32,
}

/// A send or receive that has not completed.
pub(super) struct Request(Handle);

impl Request {
    /// Returns only when the library is done with the buffer, which a test that fails does not show.
    pub(super) fn wait(mut self, mpi: &Mutex<Mpi>) -> io::Result<()> {
        let mut outcome = Ok(());
        loop {
            let mut mpi = mpi.lock();
            outcome = outcome.and(mpi.is_complete(&mut self).map(drop));
            if self.0 == REQUEST_NULL || mpi.finalized {
                return outcome;
            }
            drop(mpi);
            std::thread::yield_now();
        }
    }
}

/// Calls a function of `$mpi` and checks its result. The caller answers for the arguments.
macro_rules! call {
    ($mpi:ident.$name:ident($($argument:expr),*)) => {
        if $mpi.finalized {
            Err(io::Error::other("MPI is finalized"))
        } else {
            let code = ($mpi.functions.$name)($($argument),*);
            $mpi.check(stringify!($name), code)
        }
    };
}

impl Mpi {
    /// Loads the library and joins its `MPI_COMM_WORLD`. Also gives the name that it was found by.
    pub(super) fn initialize(path: Option<PathBuf>) -> Result<(Self, PathBuf), String> {
        let open = |path: PathBuf| {
            // SAFETY: the user asked for this library to be run. Its plug-ins need its symbols.
            let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_GLOBAL) };
            library.map(|library| (library, path))
        };
        let [usual, older] = USUAL_NAMES.map(PathBuf::from);
        let opened = match path {
            Some(path) => open(path),
            None => open(usual).or_else(|error| open(older).map_err(|_| error)),
        };
        let (library, path) = opened.map_err(|error| format!("cannot be loaded: {error}"))?;
        let functions = Functions::find(Box::leak(Box::new(library)));
        let functions = functions
            .map_err(|error| format!("is not one with the MPI 5 standard ABI: {error}"))?;
        let mut mpi = Self {
            functions,
            finalized: false,
            rank: 0,
            size: 0,
        };
        mpi.join()
            .map_err(|error| format!("{} {error}", path.display()))?;
        Ok((mpi, path))
    }

    fn join(&mut self) -> io::Result<()> {
        let [mut major, mut minor, mut provided, mut rank, mut size] = [0; 5];
        // SAFETY: each pointer is to a local integer or may be null. Handles are passed only
        // once the library has said that it has the standard ABI.
        unsafe {
            call!(self.MPI_Abi_get_version(&mut major, &mut minor))?;
            if major != ABI_VERSION {
                return Err(io::Error::other(format!(
                    "does not have version {ABI_VERSION} of the standard ABI, but {major}"
                )));
            }
            call!(self.MPI_Init_thread(null_mut(), null_mut(), THREAD_SERIALIZED, &mut provided))?;
            call!(self.MPI_Comm_set_errhandler(COMM_WORLD, ERRORS_RETURN))?;
            call!(self.MPI_Comm_rank(COMM_WORLD, &mut rank))?;
            call!(self.MPI_Comm_size(COMM_WORLD, &mut size))?;
        }
        if provided < THREAD_SERIALIZED {
            return Err(io::Error::other("does not offer MPI_THREAD_SERIALIZED"));
        }
        (self.rank, self.size) = (rank.cast_unsigned(), size.cast_unsigned());
        Ok(())
    }

    fn check(&self, function: &str, code: c_int) -> io::Result<()> {
        if code == 0 {
            return Ok(());
        }
        let (mut text, mut length) = ([0u8; MAX_ERROR_STRING], 0);
        // SAFETY: the buffer has the length that the ABI asks for.
        unsafe { (self.functions.MPI_Error_string)(code, text.as_mut_ptr().cast(), &mut length) };
        let text = String::from_utf8_lossy(text.get(..length as usize).unwrap_or_default());
        Err(io::Error::other(format!("failed in {function}: {text}")))
    }

    /// Every node's `value`.
    pub(super) fn all(&mut self, value: u32) -> io::Result<Vec<u32>> {
        let (own, mut all) = (value.to_le_bytes(), vec![[0u8; 4]; self.size as usize]);
        // SAFETY: `all` has four bytes for each rank.
        unsafe {
            call!(self.MPI_Allgather(
                own.as_ptr(),
                4,
                BYTE,
                all.as_mut_ptr().cast(),
                4,
                BYTE,
                COMM_WORLD
            ))?
        };
        Ok(all.into_iter().map(u32::from_le_bytes).collect())
    }

    /// # Safety
    /// The bytes must stay readable until the request completes, and number less than 2 GiB.
    pub(super) unsafe fn start_send(
        &mut self,
        address: *const u8,
        length: usize,
        to: u32,
    ) -> io::Result<Request> {
        let mut request = 0;
        // SAFETY: the caller answers for the buffer.
        unsafe {
            call!(self.MPI_Isend(
                address,
                length as c_int,
                BYTE,
                to as c_int,
                TAG,
                COMM_WORLD,
                &mut request
            ))?
        };
        Ok(Request(request))
    }

    /// # Safety
    /// The bytes must stay writable until the request completes, and number less than 2 GiB.
    pub(super) unsafe fn start_receive(
        &mut self,
        address: *mut u8,
        length: usize,
        from: u32,
    ) -> io::Result<Request> {
        let mut request = 0;
        // SAFETY: the caller answers for the buffer.
        unsafe {
            call!(self.MPI_Irecv(
                address,
                length as c_int,
                BYTE,
                from as c_int,
                TAG,
                COMM_WORLD,
                &mut request
            ))?
        };
        Ok(Request(request))
    }

    /// The source and length of the next message from one node, or from any.
    pub(super) fn probe(&mut self, from: Option<u32>) -> io::Result<Option<(u32, usize)>> {
        let (mut found, mut status, mut length) = (0, Status::default(), 0);
        let source = from.map_or(ANY_SOURCE, u32::cast_signed);
        // SAFETY: each pointer is to a local of the right type.
        unsafe {
            call!(self.MPI_Iprobe(source, TAG, COMM_WORLD, &mut found, &mut status))?;
            if found == 0 {
                return Ok(None);
            }
            call!(self.MPI_Get_count(&status, BYTE, &mut length))?;
        }
        Ok(Some((
            status[0].cast_unsigned(),
            length.cast_unsigned() as usize,
        )))
    }

    pub(super) fn is_complete(&mut self, request: &mut Request) -> io::Result<bool> {
        let mut done = 0;
        // SAFETY: the library made the handle, and makes it null when it is done with it.
        unsafe { call!(self.MPI_Test(&mut request.0, &mut done, null_mut()))? };
        Ok(done != 0)
    }

    /// Has the launcher end every process.
    pub(super) fn abort(&mut self, status: u8) {
        // SAFETY: it takes no pointer. The job is over, so a failure changes nothing.
        let _ = unsafe { call!(self.MPI_Abort(COMM_WORLD, status.into())) };
    }

    /// For the thread that initialized the library. Later calls fail.
    pub(super) fn finalize(&mut self) {
        // SAFETY: it takes no argument. The job is over, so a failure changes nothing.
        let _ = unsafe { call!(self.MPI_Finalize()) };
        self.finalized = true;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use super::*;

    #[test]
    fn a_wait_outlasts_a_failed_test_that_leaves_the_request_posted() {
        static TESTS: AtomicU32 = AtomicU32::new(0);
        unsafe extern "C" fn test(request: *mut Handle, done: *mut c_int, _: *mut Status) -> c_int {
            let count = TESTS.fetch_add(1, Relaxed) + 1;
            if count == 3 {
                // SAFETY: `is_complete` passes pointers to a handle and an integer.
                unsafe { (*request, *done) = (REQUEST_NULL, 1) };
            }
            c_int::from(count == 1)
        }
        let mpi = Mutex::new(Mpi {
            functions: Functions {
                MPI_Test: test,
                ..Functions::idle()
            },
            finalized: false,
            rank: 0,
            size: 2,
        });
        let error = Request(0x1000).wait(&mpi).unwrap_err();
        assert!(error.to_string().starts_with("failed in MPI_Test"));
        assert_eq!(TESTS.load(Relaxed), 3);
    }
}
