//! Counts what guests write under `--dir`, in front of Wasmtime's file system.

use std::os::fd::AsRawFd;

use bytes::Bytes;
use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::async_trait;
use wasmtime_wasi::filesystem::{Descriptor, Dir, File, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{
    DynOutputStream, FsResult, OutputStream, Pollable, StreamError, StreamResult,
};

use super::interface;
use crate::guest::Guest;
use crate::job::Job;
use crate::limits::Limit;

/// What a new name in a directory counts as.
const ENTRY_BYTES: u64 = 4096;
/// Without any, the watchdog could not read how much memory is in use.
const DESCRIPTORS_FOR_THE_HOST: usize = 32;

type Store<'a> = StoreContextMut<'a, Guest>;
type Handle = Resource<Descriptor>;

fn charge(job: &Job, bytes: u64) -> wasmtime::Result<()> {
    Ok(job.writes.draw(bytes).1?)
}

/// Charges for growing a file to `size` without writing: whoever copies it pays for the hole.
fn charge_hole(guest: &Guest, file: &Handle, size: u64) -> wasmtime::Result<()> {
    match guest.wasi.table.get(file)? {
        Descriptor::File(file) if size > 0 && guest.job.plan.limits.writes.is_some() => {
            charge(guest.job, size.saturating_sub(file.file.metadata()?.len()))
        }
        _ => Ok(()),
    }
}

/// Parts an error for the guest from a trap.
fn answer<T>(result: FsResult<T>) -> wasmtime::Result<(Result<T, ErrorCode>,)> {
    Ok((match result {
        Ok(value) => Ok(value),
        Err(error) => Err(error.downcast()?),
    },))
}

fn counted(
    guest: &mut Guest,
    stream: FsResult<Resource<DynOutputStream>>,
) -> FsResult<Resource<DynOutputStream>> {
    let inner = guest.wasi.table.delete(stream?)?;
    Ok(guest.wasi.table.push(Box::new(Counted {
        inner,
        job: guest.job,
    }) as DynOutputStream)?)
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
    let most_open = raise_descriptor_limit().saturating_sub(DESCRIPTORS_FOR_THE_HOST);
    let mut types = interface(linker, "filesystem/types")?;
    types.func_wrap(
        "[method]descriptor.write-via-stream",
        |mut store: Store<'_>, (file, offset): (Handle, u64)| {
            charge_hole(store.data(), &file, offset)?;
            let stream = store.data_mut().filesystem().write_via_stream(file, offset);
            answer(counted(store.data_mut(), stream))
        },
    )?;
    types.func_wrap(
        "[method]descriptor.append-via-stream",
        |mut store: Store<'_>, (file,): (Handle,)| {
            let stream = store.data_mut().filesystem().append_via_stream(file);
            answer(counted(store.data_mut(), stream))
        },
    )?;
    types.func_wrap_async(
        "[method]descriptor.write",
        |mut store: Store<'_>, (file, bytes, offset): (Handle, Vec<u8>, u64)| {
            Box::new(async move {
                charge_hole(store.data(), &file, offset)?;
                charge(store.data().job, bytes.len() as u64)?;
                answer(
                    store
                        .data_mut()
                        .filesystem()
                        .write(file, bytes, offset)
                        .await,
                )
            })
        },
    )?;
    types.func_wrap_async(
        "[method]descriptor.set-size",
        |mut store: Store<'_>, (file, size): (Handle, u64)| {
            Box::new(async move {
                charge_hole(store.data(), &file, size)?;
                answer(store.data_mut().filesystem().set_size(file, size).await)
            })
        },
    )?;
    type Open = (Handle, PathFlags, String, OpenFlags, DescriptorFlags);
    types.func_wrap_async(
        "[method]descriptor.open-at",
        move |mut store: Store<'_>, (directory, lookup, path, how, access): Open| {
            Box::new(async move {
                if how.contains(OpenFlags::CREATE) {
                    charge(store.data().job, ENTRY_BYTES)?;
                }
                let opened = store
                    .data_mut()
                    .filesystem()
                    .open_at(directory, lookup, path, how, access)
                    .await;
                let Ok(file) = &opened else {
                    return answer(opened);
                };
                // The lowest free number is always taken, so this keeps the highest ones for the host.
                let (Descriptor::File(File { file, .. }) | Descriptor::Dir(Dir { dir: file, .. })) =
                    store.data().wasi.table.get(file)?;
                if file.as_raw_fd() as usize >= most_open {
                    store.data_mut().wasi.table.delete(opened?)?;
                    return Err(
                        Limit::Fixed(most_open, "open files for the job (ulimit -n)").into(),
                    );
                }
                answer(opened)
            })
        },
    )?;
    types.func_wrap_async(
        "[method]descriptor.create-directory-at",
        |mut store: Store<'_>, (directory, path): (Handle, String)| {
            Box::new(async move {
                charge(store.data().job, ENTRY_BYTES)?;
                answer(
                    store
                        .data_mut()
                        .filesystem()
                        .create_directory_at(directory, path)
                        .await,
                )
            })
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

struct Counted {
    inner: DynOutputStream,
    job: &'static Job,
}

#[async_trait]
impl Pollable for Counted {
    async fn ready(&mut self) {
        self.inner.ready().await;
    }
}

#[async_trait]
impl OutputStream for Counted {
    /// Writes on the spot. Wasmtime would keep the bytes for another thread, which would escape the
    /// rank's memory limit and the seed's schedule.
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let written =
            wasmtime_wasi::runtime::poll_noop(std::pin::pin!(self.blocking_write_and_flush(bytes)));
        written.unwrap_or_else(|| Err(StreamError::trap("a file write did not finish")))
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        charge(self.job, bytes.len() as u64).map_err(StreamError::Trap)?;
        self.inner.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.inner.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.inner.check_write()
    }
}
