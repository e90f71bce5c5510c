//! Stands in front of each way in which Wasmtime's file system changes a directory, to count what
//! guests write and to stop them when the job is over.

use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::RwLock;
use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, Dir, File, WasiFilesystemCtx, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{
    DynOutputStream, FsResult, OutputStream, Pollable, StreamError, StreamResult,
};
use wasmtime_wasi::{FsPerms, WasiCtx, async_trait};

use super::interface;
use crate::guest::{Guest, Stop};
use crate::job::Cause;
use crate::limits::{Allowance, Limit};
use crate::plan::Plan;

/// What a new name in a directory counts as.
const ENTRY_BYTES: u64 = 4096;
/// Without any, the watchdog could not read how much memory is in use.
const DESCRIPTORS_FOR_THE_HOST: usize = 32;
/// A change takes longer only if it is stuck, as on a pipe.
const LONGEST_CHANGE: Duration = Duration::from_secs(1);

type Store<'a> = StoreContextMut<'a, Guest>;
type Handle = Resource<Descriptor>;

/// The directories of a job.
pub(crate) struct Files {
    /// Opened once for all ranks.
    pub(super) directories: WasiFilesystemCtx,
    pub(crate) written: Allowance,
    is_frozen: AtomicBool,
    /// Read-locked during each change.
    changes: RwLock<()>,
}

impl Files {
    pub(crate) fn open(plan: &Plan) -> Result<Self, Cause> {
        let mut builder = WasiCtx::builder();
        builder.allow_blocking_current_thread(true);
        for directory in &plan.directories {
            let permissions = if directory.writable {
                FsPerms::ReadWrite
            } else {
                FsPerms::ReadOnly
            };
            let refused = |error| {
                Cause::Launch(format!(
                    "cannot open the directory {}: {error}",
                    directory.host.display()
                ))
            };
            builder
                .preopened_dir(&directory.host, &directory.guest, permissions)
                .map_err(refused)?;
        }
        Ok(Self {
            directories: std::mem::take(builder.build().filesystem()),
            written: Allowance::new(plan.limits.writes, Limit::Writes),
            is_frozen: AtomicBool::new(false),
            changes: RwLock::new(()),
        })
    }

    /// Ends all changes, so that a rank that still runs cannot forge a report in its directory.
    pub(crate) fn freeze(&self) {
        self.is_frozen.store(true, Relaxed);
        drop(self.changes.try_write_for(LONGEST_CHANGE));
    }

    /// Makes a change that counts as `bytes`, on this thread and at once.
    fn change<T>(&self, bytes: u64, change: impl Future<Output = T>) -> wasmtime::Result<T> {
        let _changing = self.changes.read();
        if self.is_frozen.load(Relaxed) {
            return Err(Stop::Interrupted.into());
        }
        self.written.draw(bytes).1?;
        let outcome = wasmtime_wasi::runtime::poll_noop(std::pin::pin!(change));
        outcome.ok_or_else(|| wasmtime::format_err!("a change to a file did not finish"))
    }
}

/// By how much a file grows to reach `size` unwritten. Whoever copies the file pays for that hole.
fn hole(guest: &Guest, file: &Handle, size: u64) -> wasmtime::Result<u64> {
    Ok(match guest.wasi.table.get(file)? {
        Descriptor::File(file) if size > 0 => size.saturating_sub(file.file.metadata()?.len()),
        _ => 0,
    })
}

/// Parts an error for the guest from a trap.
fn answer<T>(result: FsResult<T>) -> wasmtime::Result<(Result<T, ErrorCode>,)> {
    Ok((match result {
        Ok(value) => Ok(value),
        Err(error) => Err(error.downcast()?),
    },))
}

/// Native ranks would each have the soft limit to themselves.
fn raise_descriptor_limit() -> usize {
    let limit = getrlimit(Nofile);
    let raised = setrlimit(
        Nofile,
        Rlimit {
            current: limit.maximum,
            ..limit
        },
    )
    .map_or(limit.current, |()| limit.maximum);
    raised.map_or(usize::MAX, |limit| limit as usize)
}

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut types = interface(linker, "filesystem/types")?;
    /// Wraps a method that changes a directory and counts as so many bytes.
    macro_rules! changes {
        ($name:literal, $method:ident($($argument:ident: $type:ty),*), $bytes:expr) => {
            types.func_wrap(concat!("[method]descriptor.", $name), move |mut store: Store<'_>, ($($argument,)*): ($($type,)*)| {
                let guest = store.data_mut();
                let (files, bytes) = (&guest.job.files, $bytes(&*guest)?);
                answer(files.change(bytes, guest.filesystem().$method($($argument),*))?)
            })?
        };
    }
    let nothing = |_: &Guest| wasmtime::Result::<u64>::Ok(0);
    let entry = |_: &Guest| wasmtime::Result::<u64>::Ok(ENTRY_BYTES);
    changes!("write", write(file: Handle, bytes: Vec<u8>, offset: u64), |guest| {
        hole(guest, &file, offset).map(|hole| hole.saturating_add(bytes.len() as u64))
    });
    changes!("set-size", set_size(file: Handle, size: u64), |guest| hole(guest, &file, size));
    changes!("create-directory-at", create_directory_at(directory: Handle, path: String), entry);
    changes!("remove-directory-at", remove_directory_at(directory: Handle, path: String), nothing);
    changes!("unlink-file-at", unlink_file_at(directory: Handle, path: String), nothing);
    changes!("rename-at", rename_at(from: Handle, old: String, to: Handle, new: String), nothing);

    let most_open = raise_descriptor_limit().saturating_sub(DESCRIPTORS_FOR_THE_HOST);
    types.func_wrap(
        "[method]descriptor.open-at",
        move |mut store: Store<'_>, arguments| open(store.data_mut(), arguments, most_open),
    )?;
    types.func_wrap(
        "[method]descriptor.write-via-stream",
        |mut store: Store<'_>, (file, offset): (Handle, u64)| {
            let hole = hole(store.data(), &file, offset)?;
            let stream = store.data_mut().filesystem().write_via_stream(file, offset);
            answer(Counted::wrap(store.data_mut(), stream, hole))
        },
    )?;
    types.func_wrap(
        "[method]descriptor.append-via-stream",
        |mut store: Store<'_>, (file,): (Handle,)| {
            let stream = store.data_mut().filesystem().append_via_stream(file);
            answer(Counted::wrap(store.data_mut(), stream, 0))
        },
    )?;

    // A symbolic link cannot lead the guest out, but it could lead out whoever reads the directory
    // next. A hard link would multiply a file's size for them.
    let refused = || Ok((Err::<(), _>(ErrorCode::NotPermitted),));
    types.func_wrap(
        "[method]descriptor.symlink-at",
        move |_, _: (Handle, String, String)| refused(),
    )?;
    types.func_wrap(
        "[method]descriptor.link-at",
        move |_, _: (Handle, PathFlags, String, Handle, String)| refused(),
    )
}

fn open(
    guest: &mut Guest,
    (directory, lookup, path, how, access): (Handle, PathFlags, String, OpenFlags, DescriptorFlags),
    most_open: usize,
) -> wasmtime::Result<(Result<Handle, ErrorCode>,)> {
    let files = &guest.job.files;
    let bytes = if how.contains(OpenFlags::CREATE) {
        ENTRY_BYTES
    } else {
        0
    };
    let opened = files.change(
        bytes,
        guest
            .filesystem()
            .open_at(directory, lookup, path, how, access),
    )?;
    let Ok(handle) = &opened else {
        return answer(opened);
    };
    // The lowest free number is always taken, so this keeps the highest ones for the host.
    let (Descriptor::File(File { file, .. }) | Descriptor::Dir(Dir { dir: file, .. })) =
        guest.wasi.table.get(handle)?;
    if file.as_raw_fd() as usize >= most_open {
        guest.wasi.table.delete(opened?)?;
        return Err(Limit::Fixed(most_open, "open files for the job (ulimit -n)".into()).into());
    }
    answer(opened)
}

struct Counted {
    inner: DynOutputStream,
    files: &'static Files,
    /// What the first write skips.
    hole: u64,
}

impl Counted {
    fn wrap(
        guest: &mut Guest,
        stream: FsResult<Resource<DynOutputStream>>,
        hole: u64,
    ) -> FsResult<Resource<DynOutputStream>> {
        let counted = Self {
            inner: guest.wasi.table.delete(stream?)?,
            files: &guest.job.files,
            hole,
        };
        Ok(guest
            .wasi
            .table
            .push(Box::new(counted) as DynOutputStream)?)
    }
}

#[async_trait]
impl Pollable for Counted {
    async fn ready(&mut self) {}
}

#[async_trait]
impl OutputStream for Counted {
    /// Wasmtime's own `write` would keep the bytes for another thread, out of reach of the rank's
    /// memory limit and the seed's schedule.
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let counted = std::mem::take(&mut self.hole).saturating_add(bytes.len() as u64);
        self.files
            .change(counted, self.inner.blocking_write_and_flush(bytes))
            .map_err(StreamError::Trap)?
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.write(bytes)
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.inner.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.inner.check_write()
    }
}
