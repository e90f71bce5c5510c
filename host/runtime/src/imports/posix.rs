//! The system calls that WASI lacks.

use std::os::unix::ffi::OsStrExt;

use cap_primitives::fs::AccessModes;
use rustix::io::Errno;

use super::wit::posix::{self, Access, Capacity, FileStatus, OpenFlags};
use super::{interface, same_cases};
use crate::guest::Guest;
use crate::wasi::{self, LockKind, OpenOptions, RangeLock, Status};

/// One line a function. `guest` is the caller, and the body gives a `wasi::Result`.
macro_rules! system_calls {
    ($($name:ident($guest:pat_param $(, $argument:ident: $type:ty)*) -> $output:ty = $body:expr;)*) => {
        interface! {
            posix {} {$(
                fn $name(mut caller $(, $argument: $type)*) -> wasmtime::Result<Result<$output, u32>> {
                    let call = |$guest: &mut Guest| -> wasi::Result<$output> { $body };
                    Ok(wasi::answer(call(caller.get()))?.map_err(u32::from))
                }
            )*}
        }
    };
}

system_calls! {
    change_folder(Guest { wasi, .. }, base: u32, path: Vec<u8>) -> () = wasi.set_working_folder(wasi.path(base, &path)?);
    open(Guest { wasi, .. }, base: u32, path: Vec<u8>, how: OpenFlags, mode: u32) -> u32 = {
        let descriptor = wasi.open(&wasi.path(base, &path)?, open_options(how, mode))?;
        wasi.descriptors.add(descriptor, 0)
    };
    make_folder(Guest { wasi, .. }, base: u32, path: Vec<u8>, mode: u32, temporary: bool) -> () = wasi.make_directory(&wasi.path(base, &path)?, mode, temporary);
    status(Guest { wasi, .. }, base: u32, path: Option<Vec<u8>>, follow: bool) -> FileStatus = match path {
        Some(path) => wasi.status(&wasi.path(base, &path)?, follow),
        None => wasi.descriptors.get(base)?.status(),
    }.map(Into::into);
    check_access(Guest { wasi, .. }, base: u32, path: Vec<u8>, ways: Access) -> () = wasi.check_access(&wasi.path(base, &path)?, ways.into());
    set_mode(Guest { wasi, job, .. }, base: u32, path: Option<Vec<u8>>, mode: u32) -> () = match path {
        Some(path) => job.files.set_mode(&wasi.path(base, &path)?, mode),
        None => wasi.file(base, Errno::PERM)?.set_mode(mode),
    };
    measure(Guest { wasi, job, .. }, base: u32, path: Option<Vec<u8>>) -> Capacity = match path {
        Some(path) => job.files.capacity(&wasi.path(base, &path)?),
        None => wasi.file(base, Errno::NOSYS)?.capacity(),
    }.map(Into::into);
    duplicate(Guest { wasi, .. }, file: u32, lowest: u32) -> u32 = wasi.descriptors.add(wasi.descriptors.get(file)?.clone(), lowest);
    duplicate_onto(Guest { wasi, .. }, file: u32, target: u32) -> () = wasi.descriptors.put(wasi.descriptors.get(file)?.clone(), target);
    lock_file(Guest { wasi, .. }, file: u32, kind: posix::LockKind) -> () = wasi.file(file, Errno::NOLCK)?.lock(kind.into());
    lock_range(Guest { wasi, .. }, file: u32, lock: posix::RangeLock) -> () = wasi.file(file, Errno::NOLCK)?.lock_range(lock.into());
    find_lock(Guest { wasi, .. }, file: u32, lock: posix::RangeLock) -> posix::RangeLock = wasi.file(file, Errno::NOLCK)?.find_lock(lock.into()).map(Into::into);
    map_file(Guest { wasi, mpi, .. }, file: u32, offset: u64, start: i64, size: u64, shared: bool) -> () = wasi.file(file, Errno::NODEV)?.map(offset, mpi.memory(), start as u64, size, shared);
    sync_mapping(Guest { mpi, .. }, start: i64) -> () = wasi::mappings::sync(mpi.memory(), start as u64);
    unmap(Guest { mpi, .. }, start: i64) -> () = wasi::mappings::unmap(mpi.memory(), start as u64);
}

interface! {
    posix {} {
        fn working_folder(mut caller) -> wasmtime::Result<Vec<u8>> {
            Ok(caller.get().wasi.working_folder().as_os_str().as_bytes().into())
        }

        fn set_mask(mut caller, mask: u32) -> wasmtime::Result<u32> {
            Ok(std::mem::replace(&mut caller.get().wasi.mask, mask & 0o777))
        }

        fn process_number(mut caller) -> wasmtime::Result<u32> {
            Ok(caller.get().rank)
        }

        fn processor_time(mut caller) -> wasmtime::Result<u64> {
            Ok(caller.get().wasi.processor_clock.read().as_nanos() as u64)
        }
    }
}

fn open_options(how: OpenFlags, mode: u32) -> OpenOptions {
    OpenOptions {
        read: how.contains(OpenFlags::READ),
        write: how.contains(OpenFlags::WRITE),
        append: how.contains(OpenFlags::APPEND),
        create: how.contains(OpenFlags::CREATE),
        exclusive: how.contains(OpenFlags::EXCLUSIVE),
        truncate: how.contains(OpenFlags::TRUNCATE),
        directory: how.contains(OpenFlags::DIRECTORY),
        no_follow: how.contains(OpenFlags::NO_FOLLOW),
        nonblocking: how.contains(OpenFlags::NONBLOCKING),
        sync: how.contains(OpenFlags::SYNC),
        temporary: how.contains(OpenFlags::TEMPORARY),
        mode,
    }
}

impl From<Access> for AccessModes {
    fn from(ways: Access) -> Self {
        Self {
            readable: ways.contains(Access::READ),
            writable: ways.contains(Access::WRITE),
            executable: ways.contains(Access::EXECUTE),
        }
    }
}

impl From<Status> for FileStatus {
    fn from(status: Status) -> Self {
        let [accessed, modified, changed] = status.times;
        Self {
            mode: status.mode(),
            device: status.device,
            inode: status.inode,
            links: status.links,
            size: status.size,
            block_size: status.block_size,
            blocks: status.blocks,
            accessed,
            modified,
            changed,
        }
    }
}

impl From<wasi::Capacity> for Capacity {
    fn from(
        wasi::Capacity {
            system,
            is_read_only,
        }: wasi::Capacity,
    ) -> Self {
        Self {
            block_size: system.f_frsize,
            blocks: system.f_blocks,
            free_blocks: system.f_bfree,
            available_blocks: system.f_bavail,
            files: system.f_files,
            free_files: system.f_ffree,
            longest_name: system.f_namemax,
            read_only: is_read_only,
        }
    }
}

same_cases!(posix::LockKind => LockKind: Shared, Exclusive, Unlocked);
same_cases!(LockKind => posix::LockKind: Shared, Exclusive, Unlocked);

impl From<posix::RangeLock> for RangeLock {
    fn from(posix::RangeLock { kind, start, size }: posix::RangeLock) -> Self {
        let kind = kind.into();
        Self { kind, start, size }
    }
}

impl From<RangeLock> for posix::RangeLock {
    fn from(RangeLock { kind, start, size }: RangeLock) -> Self {
        let kind = kind.into();
        Self { kind, start, size }
    }
}
