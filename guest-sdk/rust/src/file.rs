//! Parallel I/O: a file that the ranks of a communicator open together.

use std::{cell::Cell, fmt, marker::PhantomData, ops::BitOr, path::Path, rc::Rc};

use crate::{
    Communicator, Data, Datatype, Group, Result,
    error::{ensure, host},
    mode::{Blocking, Holds, Nonblocking},
    operation::plain,
    progress::{Progress, last_status},
    wit::{self, files, packing},
};

/// A file that several ranks read and write. Its folder must be granted with `--dir`, as `.` is for
/// the examples here.
///
/// A call that says "every rank calls it" is collective. Dropping a file never blocks.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let file = world.open_file("ranks.bin", Open::CREATE | Open::WRITE)?;
/// file.write_all(&(rank as u8), At::Offset(rank as u64))?;
/// file.close()?;
/// assert_eq!(std::fs::read("ranks.bin").unwrap(), [0, 1, 2, 3]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub struct File<M = Blocking>(pub(crate) Rc<Opened>, PhantomData<M>);

pub(crate) struct Opened {
    /// 0 once it is closed.
    pub(crate) handle: Cell<u32>,
    communicator: Communicator,
}

/// How to open a file: `READ`, `WRITE` or `READ_WRITE`, joined by `|` to any of the others.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let error = world.open_file("absent.bin", Open::READ).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::NoSuchFile);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Open(u32);

impl Open {
    /// Only for reading.
    pub const READ: Self = Self(16);
    /// Only for writing.
    pub const WRITE: Self = Self(256);
    /// For both.
    pub const READ_WRITE: Self = Self(32);
    /// Makes it if it is not there. What is there is kept.
    pub const CREATE: Self = Self(2);
    /// Makes it, and fails if it is there.
    pub const CREATE_NEW: Self = Self(2 | 8);
    /// Starts both pointers at its end.
    pub const APPEND: Self = Self(1);
    /// Removes it when it is closed.
    pub const DELETE_ON_CLOSE: Self = Self(4);
    /// Allows only the shared pointer, and cannot go with `READ_WRITE`.
    pub const SEQUENTIAL: Self = Self(64);
    /// Makes it, for reading and writing until it is closed and removed.
    pub const SCRATCH: Self = Self(32 | 2 | 8 | 4);
}

impl BitOr for Open {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// How a file stores numbers.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let file = world.open_file("portable.bin", Open::SCRATCH)?;
/// file.set_view(0, &Datatype::<u16>::item(), Format::External32)?;
/// file.write_all(&258_u16, At::Shared)?;
/// file.sync()?;
/// assert_eq!(std::fs::read("portable.bin").unwrap(), [1, 2].repeat(4));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// As this rank's memory holds them.
    #[default]
    Native,
    /// Little-endian, whatever this rank holds.
    Internal,
    /// MPI's portable format, which is big-endian.
    External32,
}

impl Communicator {
    /// Opens a file. Every rank calls it, with the same arguments.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.open_file("new.bin", Open::SCRATCH)?.size()?, 0);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn open_file(&self, path: impl AsRef<Path>, how: Open) -> Result<File> {
        let name = path.as_ref().as_os_str().as_encoded_bytes();
        let handle = Progress::of(|| files::open(self.handle(), name, how.0)).result()?;
        let (handle, communicator) = (Cell::new(handle), self.clone());
        Ok(File(
            Rc::new(Opened {
                handle,
                communicator,
            }),
            PhantomData,
        ))
    }
}

impl File {
    /// Removes a file. One rank calls it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// world.open_file("doomed.bin", Open::CREATE | Open::WRITE)?.close()?;
    /// if world.rank() == 0 {
    ///    File::delete("doomed.bin")?;
    ///    assert!(!std::fs::exists("doomed.bin").unwrap());
    /// }
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn delete(path: impl AsRef<Path>) -> Result<()> {
        crate::session::initialize()?;
        finish(|| files::delete(path.as_ref().as_os_str().as_encoded_bytes())).map(drop)
    }

    /// This file, with reads and writes that return a [`Request`](crate::Request).
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("checkpoint.bin", Open::SCRATCH)?;
    /// let saving = file.nonblocking().write(vec![0.5; 100], At::Shared)?;
    /// assert_eq!(saving.wait()?.0.len(), 100);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn nonblocking(&self) -> File<Nonblocking> {
        File(self.0.clone(), PhantomData)
    }

    /// From now on this rank sees only the items of `tile`, laid again and again from the byte
    /// `displacement`, and offsets count those. Both pointers go to 0. Every rank calls it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let file = world.open_file("matrix.bin", Open::SCRATCH)?;
    /// let column = Datatype::<u8>::item().subarray(&[(2, 0..2), (4, rank..rank + 1)])?;
    /// file.set_view(0, &column, Format::Native)?;
    /// file.write_all(&[rank as u8; 2], At::Own)?;
    /// file.sync()?;
    /// assert_eq!(std::fs::read("matrix.bin").unwrap(), [0, 1, 2, 3, 0, 1, 2, 3]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn set_view<T: Data>(
        &self,
        displacement: u64,
        tile: &Datatype<T>,
        format: Format,
    ) -> Result<()> {
        let representation = match format {
            Format::Native => files::Representation::Native,
            Format::Internal => files::Representation::Internal,
            Format::External32 => files::Representation::External32,
        };
        if format == Format::External32 {
            let stored = host(packing::packed_size(
                1,
                T::handle(),
                packing::Format::External32,
            ))?;
            ensure!(
                stored == size_of::<T>() as i64,
                Datatype,
                "this item has {} bytes in memory and {stored} in external32, so make the view of `Byte`s",
                size_of::<T>()
            );
        }
        let (start, item) = (Some(signed(displacement)), T::handle());
        finish(|| files::set_view(self.handle(), start, item, tile.handle(), representation))
            .map(drop)
    }

    /// Its size in bytes.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("size.bin", Open::SCRATCH)?;
    /// file.write_all(&1.0, At::Shared)?;
    /// file.sync()?;
    /// assert_eq!(file.size()?, 32);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn size(&self) -> Result<u64> {
        finish(|| files::size(self.handle()))
    }

    /// Cuts or extends it. Every rank calls it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("resized.bin", Open::SCRATCH)?;
    /// file.set_size(100)?;
    /// assert_eq!(file.size()?, 100);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn set_size(&self, bytes: u64) -> Result<()> {
        finish(|| files::set_size(self.handle(), signed(bytes))).map(drop)
    }

    /// Sets aside room on the disk for its first so many bytes. Every rank calls it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("roomy.bin", Open::SCRATCH)?;
    /// file.preallocate(100)?;
    /// file.preallocate(10)?;
    /// assert_eq!(file.size()?, 100);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn preallocate(&self, bytes: u64) -> Result<()> {
        finish(|| files::preallocate(self.handle(), signed(bytes))).map(drop)
    }

    /// Waits until all that any rank has written is on the disk. Every rank calls it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("synced.bin", Open::SCRATCH)?;
    /// file.write(&1_u8, At::Shared)?;
    /// file.sync()?;
    /// assert_eq!(file.read(&mut [0_u8; 9], At::Own)?, 4);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn sync(&self) -> Result<()> {
        finish(|| files::sync(self.handle())).map(drop)
    }

    /// Sets whether reads and writes that overlap take effect one after another. Every rank calls it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("atomic.bin", Open::SCRATCH)?;
    /// file.set_atomic(true)?;
    /// let mut items = [world.rank(); 2];
    /// file.write(&items, At::Offset(0))?;
    /// file.read(&mut items, At::Offset(0))?;
    /// assert_eq!(items[0], items[1]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn set_atomic(&self, is_atomic: bool) -> Result<()> {
        finish(|| files::set_atomic(self.handle(), is_atomic)).map(drop)
    }

    /// The ranks that opened it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.open_file("group.bin", Open::SCRATCH)?.group()?.size(), 4);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn group(&self) -> Result<Group> {
        Group::adopt(files::members(self.handle()), self.0.communicator.session())
    }

    /// Waits until every rank has finished its reads and writes, and has closed or dropped the file.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// world.open_file("brief.bin", Open::SCRATCH)?.close()?;
    /// assert!(!std::fs::exists("brief.bin").unwrap());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn close(self) -> Result<()> {
        let handle = self.0.handle.take();
        finish(|| files::close(handle, wit::Mode::Blocking)).map(drop)
    }
}

impl<M> File<M> {
    pub(crate) fn handle(&self) -> u32 {
        self.0.handle.get()
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        let handle = self.handle.take();
        if handle != 0 {
            let close = |_: &mut (), mode| plain(|| files::close(handle, mode));
            drop(<Nonblocking as Holds<()>>::run(
                &self.communicator.0,
                (),
                close,
            ));
        }
    }
}

impl<M> fmt::Debug for File<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "File({} ranks)", self.0.communicator.size())
    }
}

/// Makes a blocking call, and gives the size or offset in its status.
#[track_caller]
pub(crate) fn finish(call: impl FnMut() -> u64) -> Result<u64> {
    Progress::of(call).result().map(|_| last_status().bytes)
}

/// The host refuses a number that has saturated, as too large.
pub(crate) fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
