//! WASI preview 1, for core modules.
//!
//! Other threads may write a guest's memory during any call. So each path and list is copied out
//! before it is looked at, and data goes between that memory and a file only by address.

mod descriptors;
mod paths;
mod poll;
mod process;

use rustix::fs::FileType;
use rustix::io::Errno;
use wasmpi_marshal::Memory;
use wasmtime::{Caller, Linker};
use wasmtime_wasi::I32Exit;

use super::error::{Result, answer};
use super::files::{NewTime, Status};
use super::{Wasi, clocks};
use crate::guest::Guest;

const MODULE: &str = "wasi_snapshot_preview1";

/// One call of a guest. Its methods are WASI's functions.
struct Call<'a> {
    wasi: &'a mut Wasi,
    memory: &'a Memory,
}

impl<'a> Call<'a> {
    fn of(guest: &'a mut Guest) -> Self {
        Self {
            wasi: &mut guest.wasi,
            memory: guest.mpi.memory(),
        }
    }

    fn store(&self, address: u32, bytes: &[u8]) -> Result<()> {
        Ok(self.memory.write(address.into(), bytes)?)
    }

    fn store_size(&self, address: u32, size: usize) -> Result<()> {
        self.store(address, &(size as u32).to_le_bytes())
    }

    /// Stores a record whose fields each start a word of their own.
    fn store_words<const N: usize>(&self, address: u32, words: [u64; N]) -> Result<()> {
        self.store(address, words.map(u64::to_le_bytes).as_flattened())
    }

    fn store_status(&self, address: u32, status: &Status) -> Result<()> {
        let &Status {
            device,
            inode,
            links,
            size,
            times: [accessed, modified, changed],
            ..
        } = status;
        let kind = file_type(status.kind);
        self.store_words(
            address,
            [
                device, inode, kind, links, size, accessed, modified, changed,
            ],
        )
    }

    /// A copy of a list of at most `most` records, each of `N` bytes.
    fn load_list<const N: usize>(
        &self,
        address: u32,
        count: u32,
        most: u32,
    ) -> Result<Vec<[u8; N]>> {
        if count > most {
            return Err(Errno::INVAL.into());
        }
        let mut list = vec![[0; N]; count as usize];
        self.memory.read(address.into(), list.as_flattened_mut())?;
        Ok(list)
    }

    /// A guest has no sockets.
    fn no_socket(&self, number: u32) -> Result<()> {
        self.wasi.descriptors.get(number)?;
        Err(Errno::NOTSOCK.into())
    }
}

fn file_type(kind: FileType) -> u64 {
    match kind {
        FileType::BlockDevice => 1,
        FileType::CharacterDevice => 2,
        FileType::Directory => 3,
        FileType::RegularFile => 4,
        FileType::Socket => 6,
        FileType::Symlink => 7,
        FileType::Fifo | FileType::Unknown => 0,
    }
}

/// Two bits of `flags` say what to do with each time.
fn new_times(accessed: u64, modified: u64, flags: u32) -> Result<[NewTime; 2]> {
    let time = |time, flags: u32| match flags & 3 {
        0 => Ok(NewTime::Unchanged),
        1 => Ok(NewTime::At(time)),
        2 => Ok(NewTime::Now),
        _ => Err(Errno::INVAL),
    };
    Ok([time(accessed, flags)?, time(modified, flags >> 2)?])
}

fn errno(result: Result<()>) -> wasmtime::Result<u32> {
    Ok(answer(result)?.err().map_or(0, u32::from))
}

/// Links each function to the method of its name, or to the one after `=`.
macro_rules! link {
    ($linker:ident: $($name:ident($($argument:ident: $type:ty),*) $(= $method:ident($($passed:expr),*))?;)*) => {$(
        $linker.func_wrap(MODULE, stringify!($name), |mut caller: Caller<'_, Guest>, $($argument: $type),*| {
            errno(link!(@call caller, $($method($($passed),*))? $name($($argument),*)))
        })?;
    )*};
    (@call $caller:ident, $method:ident($($passed:expr),*) $($rest:tt)*) => {
        Call::of($caller.data_mut()).$method($($passed),*)
    };
}

pub(crate) fn add_to_module_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link! { linker:
        args_get(pointers: u32, buffer: u32);
        args_sizes_get(count: u32, size: u32);
        environ_get(pointers: u32, buffer: u32);
        environ_sizes_get(count: u32, size: u32);
        clock_res_get(clock: u32, result: u32);
        random_get(buffer: u32, len: u32);
        proc_raise(_signal: u32) = unsupported();
        fd_advise(number: u32, _offset: u64, _len: u64, advice: u32) = fd_advise(number, advice);
        fd_allocate(number: u32, offset: u64, len: u64);
        fd_close(number: u32);
        fd_datasync(number: u32) = fd_sync(number, true);
        fd_sync(number: u32) = fd_sync(number, false);
        fd_fdstat_get(number: u32, result: u32);
        fd_fdstat_set_flags(number: u32, flags: u32);
        fd_fdstat_set_rights(_number: u32, _base: u64, _inheriting: u64) = unsupported();
        fd_filestat_get(number: u32, result: u32);
        fd_filestat_set_size(number: u32, size: u64);
        fd_filestat_set_times(number: u32, accessed: u64, modified: u64, flags: u32);
        fd_read(number: u32, list: u32, count: u32, result: u32) = fd_read(number, list, count, None, result);
        fd_pread(number: u32, list: u32, count: u32, offset: u64, result: u32) = fd_read(number, list, count, Some(offset), result);
        fd_write(number: u32, list: u32, count: u32, result: u32) = fd_write(number, list, count, None, result);
        fd_pwrite(number: u32, list: u32, count: u32, offset: u64, result: u32) = fd_write(number, list, count, Some(offset), result);
        fd_prestat_get(number: u32, result: u32);
        fd_prestat_dir_name(number: u32, buffer: u32, len: u32);
        fd_readdir(number: u32, buffer: u32, len: u32, cookie: u64, result: u32);
        fd_renumber(from: u32, to: u32);
        fd_seek(number: u32, offset: i64, whence: u32, result: u32);
        fd_tell(number: u32, result: u32) = fd_seek(number, 0, descriptors::FROM_POSITION, result);
        path_create_directory(base: u32, path: u32, len: u32) = path_create_directory([base, path, len]);
        path_remove_directory(base: u32, path: u32, len: u32) = path_remove_directory([base, path, len]);
        path_unlink_file(base: u32, path: u32, len: u32) = path_unlink_file([base, path, len]);
        path_filestat_get(base: u32, lookup: u32, path: u32, len: u32, result: u32) = path_filestat_get([base, path, len], lookup, result);
        path_filestat_set_times(base: u32, lookup: u32, path: u32, len: u32, accessed: u64, modified: u64, flags: u32)
            = path_filestat_set_times([base, path, len], lookup, accessed, modified, flags);
        path_open(base: u32, lookup: u32, path: u32, len: u32, how: u32, rights: u64, _inherited: u64, flags: u32, result: u32)
            = path_open([base, path, len], lookup, how, rights, flags, result);
        path_readlink(base: u32, path: u32, len: u32, buffer: u32, room: u32, result: u32) = path_readlink([base, path, len], buffer, room, result);
        path_rename(from: u32, old: u32, old_len: u32, to: u32, new: u32, new_len: u32) = path_rename([from, old, old_len], [to, new, new_len]);
        path_link(from: u32, _lookup: u32, old: u32, old_len: u32, to: u32, new: u32, new_len: u32) = path_link([from, old, old_len], [to, new, new_len]);
        path_symlink(target: u32, target_len: u32, base: u32, path: u32, len: u32) = path_symlink(target, target_len, [base, path, len]);
        sock_accept(number: u32, _flags: u32, _result: u32) = no_socket(number);
        sock_recv(number: u32, _list: u32, _count: u32, _flags: u32, _len: u32, _result: u32) = no_socket(number);
        sock_send(number: u32, _list: u32, _count: u32, _flags: u32, _result: u32) = no_socket(number);
        sock_shutdown(number: u32, _how: u32) = no_socket(number);
    }
    linker.func_wrap(MODULE, "proc_exit", |status: i32| -> wasmtime::Result<()> {
        // The system keeps only these bits of a status.
        Err(I32Exit(status & 0xff).into())
    })?;
    linker.func_wrap_async(
        MODULE,
        "clock_time_get",
        |mut caller, (clock, _precision, result): (u32, u64, u32)| {
            Box::new(async move {
                clocks::watch(caller.data_mut()).await?;
                errno(Call::of(caller.data_mut()).clock_time_get(clock, result))
            })
        },
    )?;
    linker.func_wrap_async(
        MODULE,
        "poll_oneoff",
        |mut caller, (list, events, count, result)| {
            Box::new(async move {
                errno(poll::poll_oneoff(caller.data_mut(), list, events, count, result).await)
            })
        },
    )?;
    linker.func_wrap_async(MODULE, "sched_yield", |mut caller, ()| {
        Box::new(async move {
            errno(
                clocks::give_way(caller.data_mut())
                    .await
                    .map_err(Into::into),
            )
        })
    })?;
    Ok(())
}
