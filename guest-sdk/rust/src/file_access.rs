//! Reading and writing a file, and its pointers.

use std::io::SeekFrom;

use crate::{
    Buffer, BufferMut, Data, File, Result,
    error::host,
    file::{finish, signed},
    mode::Holds,
    operation::plain,
    progress::Progress,
    wit::{self, files},
};

/// Where in its view a rank reads or writes. A pointer moves past what is accessed there.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let file = world.open_file("at.bin", Open::SCRATCH)?;
/// file.write_all(&(world.rank() as u8), At::Shared)?;
/// file.sync()?;
/// let mut bytes = [9_u8; 2];
/// file.read(&mut bytes[0], At::Own)?;
/// file.read(&mut bytes[1], At::Offset(3))?;
/// assert_eq!(bytes, [0, 3]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    /// After so many items of the view, which are bytes until one is set.
    Offset(u64),
    /// At this rank's own pointer.
    Own,
    /// At the pointer that all ranks share. In a collective call their data follows in rank order.
    Shared,
}

impl At {
    fn position(self) -> files::Position {
        match self {
            Self::Offset(offset) => files::Position::At(signed(offset)),
            Self::Own => files::Position::Individual,
            Self::Shared => files::Position::Shared,
        }
    }
}

impl<M> File<M> {
    /// Fills `into`, and gives how many items there were: fewer only at the end of the file.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("read.bin", Open::SCRATCH)?;
    /// file.set_size(16)?;
    /// let mut items = [1.0; 3];
    /// assert_eq!(file.read(&mut items, At::Own)?, 2);
    /// assert_eq!(items, [0.0, 0.0, 1.0]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn read<B: BufferMut>(&self, into: B, at: At) -> M::Outcome<usize>
    where
        M: Holds<B>,
    {
        self.start_read(into, at, false)
    }

    /// As [`read`](Self::read), merged with the other ranks' reads. Every rank calls it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("read_all.bin", Open::SCRATCH)?;
    /// file.set_size(5)?;
    /// assert_eq!(file.read_all(&mut [0_u8; 2], At::Shared)?, [2, 2, 1, 0][world.rank()]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn read_all<B: BufferMut>(&self, into: B, at: At) -> M::Outcome<usize>
    where
        M: Holds<B>,
    {
        self.start_read(into, at, true)
    }

    /// Writes all of `data`, or fails.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let log = world.open_file("write.log", Open::SCRATCH)?;
    /// log.write(b"done\n", At::Shared)?;
    /// log.sync()?;
    /// assert_eq!(std::fs::read_to_string("write.log").unwrap(), "done\n".repeat(4));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn write<B: Buffer>(&self, data: B, at: At) -> M::Outcome<()>
    where
        M: Holds<B>,
    {
        self.start_write(data, at, false)
    }

    /// As [`write`](Self::write), merged with the other ranks' writes. Every rank calls it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let log = world.open_file("write_all.log", Open::SCRATCH)?;
    /// log.write_all(world.rank().to_string().as_bytes(), At::Shared)?;
    /// log.sync()?;
    /// assert_eq!(std::fs::read_to_string("write_all.log").unwrap(), "0123");
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn write_all<B: Buffer>(&self, data: B, at: At) -> M::Outcome<()>
    where
        M: Holds<B>,
    {
        self.start_write(data, at, true)
    }

    #[track_caller]
    fn start_read<B: BufferMut>(&self, into: B, at: At, is_collective: bool) -> M::Outcome<usize>
    where
        M: Holds<B>,
    {
        let size = B::Item::SIZE as u64;
        M::run(&self.0, into, |into, mode| {
            let into = into.region_mut()?;
            let read = || files::read(self.handle(), at.position(), into, is_collective, mode);
            let count = move |status: &wit::Status| Ok((status.bytes / size) as usize);
            Ok((Progress::of(read), count))
        })
    }

    #[track_caller]
    fn start_write<B: Buffer>(&self, data: B, at: At, is_collective: bool) -> M::Outcome<()>
    where
        M: Holds<B>,
    {
        M::run(&self.0, data, |data, mode| {
            let data = data.region()?;
            plain(|| files::write(self.handle(), at.position(), data, is_collective, mode))
        })
    }
}

impl File {
    /// Moves this rank's own pointer by items of its view, and gives its offset.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("seek.bin", Open::SCRATCH)?;
    /// file.set_size(10)?;
    /// assert_eq!(file.seek(std::io::SeekFrom::End(-3))?, 7);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn seek(&self, to: SeekFrom) -> Result<u64> {
        let (offset, whence) = split(to);
        finish(|| files::seek(self.handle(), offset, whence))
    }

    /// Moves the shared pointer. Every rank calls it, with the same argument.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("seek_shared.bin", Open::SCRATCH)?;
    /// file.seek_shared(std::io::SeekFrom::Start(5))?;
    /// assert_eq!(file.shared_position()?, 5);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn seek_shared(&self, to: SeekFrom) -> Result<()> {
        let (offset, whence) = split(to);
        finish(|| files::seek_shared(self.handle(), offset, whence)).map(drop)
    }

    /// The offset of the shared pointer.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("shared.bin", Open::SCRATCH)?;
    /// file.write_all(&1_u16, At::Shared)?;
    /// assert_eq!(file.shared_position()?, 8);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn shared_position(&self) -> Result<u64> {
        finish(|| files::shared_position(self.handle()))
    }

    /// The byte of the file at which the view's item at `offset` starts.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("offset.bin", Open::SCRATCH)?;
    /// file.set_view(100, &Datatype::<f64>::item(), Format::Native)?;
    /// assert_eq!(file.byte_offset(2)?, 116);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn byte_offset(&self, offset: u64) -> Result<u64> {
        Ok(host(files::byte_offset(self.handle(), signed(offset)))? as u64)
    }
}

fn split(to: SeekFrom) -> (i64, files::Whence) {
    match to {
        SeekFrom::Start(offset) => (signed(offset), files::Whence::Start),
        SeekFrom::Current(offset) => (offset, files::Whence::Current),
        SeekFrom::End(offset) => (offset, files::Whence::End),
    }
}
