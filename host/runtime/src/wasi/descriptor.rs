//! What a guest can hold open, and the table that numbers it.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rand::Rng;
use rand::rngs::StdRng;
use rustix::fs::FileType;
use rustix::io::Errno;
use wasmpi_marshal::{Room, Span};

use super::MOST_RESOURCES;
use super::error::Result;
use super::files::{File, Status};
use super::stdio::{Input, Output};

/// Clones share a position, as descriptors from `dup` do.
#[derive(Clone)]
pub(crate) enum Descriptor {
    Input(Input),
    Output(Output),
    Null,
    Zero,
    Random(Arc<Mutex<StdRng>>),
    /// The one preopened directory, through which WASI's C library passes every path.
    Root,
    File(Arc<File>),
}

impl Descriptor {
    /// The host's file, or else `otherwise`.
    pub(crate) fn file(&self, otherwise: Errno) -> Result<&File> {
        match self {
            Self::File(file) => Ok(file),
            _ => Err(otherwise.into()),
        }
    }

    pub(super) fn is_readable(&self) -> bool {
        match self {
            Self::Output(_) => false,
            Self::File(file) => file.is_readable,
            _ => true,
        }
    }

    pub(super) fn is_writable(&self) -> bool {
        match self {
            Self::Input(_) | Self::Root => false,
            Self::File(file) => file.is_writable,
            _ => true,
        }
    }

    pub(super) fn is_stream(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Output(_))
    }

    pub(super) fn kind(&self) -> FileType {
        match self {
            Self::Input(input) if !input.is_terminal() => FileType::Fifo,
            Self::Output(output) if !output.is_terminal() => FileType::Fifo,
            Self::Root => FileType::Directory,
            Self::File(file) => file.kind,
            _ => FileType::CharacterDevice,
        }
    }

    pub(crate) fn status(&self) -> Result<Status> {
        let (permissions, name) = match self {
            Self::File(file) => return file.status(),
            Self::Input(_) => (0o400, "input"),
            Self::Output(output) => (0o200, output.channel.name()),
            Self::Null => (0o666, "null"),
            Self::Zero => (0o666, "zero"),
            Self::Random(_) => (0o666, "random"),
            Self::Root => (0o555, "/"),
        };
        Ok(Status::invented(self.kind(), permissions, Path::new(name)))
    }

    /// Reads from `offset`, or else from the position. It may fall short.
    pub(super) fn read(&self, rooms: &mut [Room<'_>], offset: Option<u64>) -> Result<usize> {
        match self {
            Self::File(file) => file.read(rooms, offset),
            Self::Input(_) if offset.is_some() => Err(Errno::SPIPE.into()),
            Self::Input(input) => {
                let bytes = input.read(rooms.iter().map(Room::len).sum())?;
                Ok((rooms.iter_mut()).fold(0, |done, room| done + room.fill(&bytes[done..])))
            }
            Self::Output(_) => Err(Errno::BADF.into()),
            Self::Root => Err(Errno::ISDIR.into()),
            Self::Null => Ok(0),
            Self::Zero => Ok(fill(rooms, |_| {})),
            Self::Random(random) => Ok(fill(rooms, |bytes| random.lock().fill_bytes(bytes))),
        }
    }

    pub(super) fn write(&self, spans: &[Span<'_>], offset: Option<u64>) -> Result<usize> {
        match self {
            Self::File(file) => file.write(spans, offset),
            Self::Output(_) if offset.is_some() => Err(Errno::SPIPE.into()),
            Self::Output(output) => output.write(spans),
            Self::Input(_) | Self::Root => Err(Errno::BADF.into()),
            Self::Null | Self::Zero | Self::Random(_) => Ok(spans.iter().map(Span::len).sum()),
        }
    }

    /// Tells of the failures that closing it would bring to light.
    pub(super) fn flush(&self) -> Result<()> {
        match self {
            Self::File(file) => file.flush(),
            _ => Ok(()),
        }
    }

    pub(super) fn sync(&self, only_data: bool) -> Result<()> {
        self.file(Errno::INVAL)?.sync(only_data)
    }
}

/// Fills `rooms` with zeros that `change` has had its way with.
pub(super) fn fill(rooms: &mut [Room<'_>], mut change: impl FnMut(&mut [u8])) -> usize {
    let (mut chunk, mut done) = ([0; 4096], 0);
    for room in rooms {
        while !room.is_empty() {
            let len = room.len().min(chunk.len());
            change(&mut chunk[..len]);
            done += room.fill(&chunk[..len]);
        }
    }
    done
}

/// A rank's descriptors by number.
#[derive(Default)]
pub(crate) struct Descriptors(Vec<Option<Descriptor>>);

impl Descriptors {
    pub(super) fn new(first: [Descriptor; 4]) -> Self {
        Self(first.map(Some).into())
    }

    pub(crate) fn get(&self, number: u32) -> Result<&Descriptor> {
        let slot = self.0.get(number as usize);
        slot.and_then(Option::as_ref).ok_or(Errno::BADF.into())
    }

    /// Gives it the first free number from `lowest` on.
    pub(crate) fn add(&mut self, descriptor: Descriptor, lowest: u32) -> Result<u32> {
        if lowest as usize >= MOST_RESOURCES {
            return Err(Errno::INVAL.into());
        }
        let free = (lowest..MOST_RESOURCES as u32).find(|&number| self.get(number).is_err());
        let number = free.ok_or(wasmtime::component::ResourceTableError::Full)?;
        self.put(descriptor, number).map(|()| number)
    }

    /// Closes what had that number.
    pub(crate) fn put(&mut self, descriptor: Descriptor, number: u32) -> Result<()> {
        let number = number as usize;
        if number >= MOST_RESOURCES {
            return Err(Errno::BADF.into());
        }
        self.0.resize(self.0.len().max(number + 1), None);
        self.0[number] = Some(descriptor);
        Ok(())
    }

    pub(super) fn take(&mut self, number: u32) -> Result<Descriptor> {
        let slot = self.0.get_mut(number as usize);
        slot.and_then(Option::take).ok_or(Errno::BADF.into())
    }
}
