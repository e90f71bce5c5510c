//! What MPI-IO sees of the file layer: the same grants, limits and refusals as a guest's own calls.

use std::sync::Arc;

use rustix::fs::FileType;
use rustix::io::Errno;
use wasmpi_engine::{self as engine, Fault, Opening};
use wasmpi_marshal::{Room, Span};

use super::descriptor::Descriptor;
use super::error::{Error, Result};
use super::files::{GuestPath, LONGEST_PATH, OpenOptions};
use super::{Device, WORKING_FOLDER, Wasi, device};
use crate::job::Job;

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Failed(errno) => Self::Failed(errno.into()),
            Error::Trap(trap) => Self::Stop(Box::new(trap)),
        }
    }
}

struct Location {
    job: &'static Job,
    name: String,
    /// A bad name fails only when it is opened, so that the other members hear of it.
    path: std::result::Result<GuestPath, Errno>,
    mask: u32,
}

impl Wasi {
    /// The file that the guest would reach by `name` now.
    pub(crate) fn locate(&self, name: &[u8]) -> Arc<dyn engine::Location> {
        let path = self
            .path(WORKING_FOLDER, name)
            .map_err(|error| match error {
                Error::Failed(errno) => errno,
                Error::Trap(_) => Errno::INVAL,
            });
        let name = match &path {
            Ok(GuestPath { absolute, .. }) => {
                let relative = absolute.strip_prefix(self.job.files.working_folder()).ok();
                let relative = relative.filter(|rest| rest.iter().next().is_some());
                relative.unwrap_or(absolute).to_string_lossy()
            }
            Err(_) => String::from_utf8_lossy(&name[..name.len().min(LONGEST_PATH)]),
        };
        Arc::new(Location {
            job: self.job,
            name: name.into_owned(),
            path,
            mask: self.mask,
        })
    }
}

impl Location {
    fn path(&self) -> Result<&GuestPath> {
        self.path.as_ref().map_err(|&errno| errno.into())
    }

    fn descriptor(&self, opening: Opening) -> Result<Descriptor> {
        let path = self.path()?;
        let options = OpenOptions {
            read: opening.reads,
            write: opening.writes,
            create: opening.creates,
            exclusive: opening.is_exclusive,
            // Opening a pipe must not wait for its other end. It has no offsets, and is refused.
            nonblocking: true,
            mode: 0o666 & !self.mask,
            ..OpenOptions::default()
        };
        let file = match device(path) {
            Some(Device::Null) => return Ok(Descriptor::Null),
            Some(Device::Zero) => return Ok(Descriptor::Zero),
            Some(_) => return Err(Errno::SPIPE.into()),
            None => self.job.files.open(path, options)?,
        };
        match file.kind {
            FileType::Directory => Err(Errno::ISDIR.into()),
            FileType::Fifo | FileType::Socket => Err(Errno::SPIPE.into()),
            _ => Ok(Descriptor::File(Arc::new(file))),
        }
    }
}

impl engine::Location for Location {
    fn name(&self) -> &str {
        &self.name
    }

    fn open(&self, opening: Opening) -> std::result::Result<Arc<dyn engine::Storage>, Fault> {
        let (job, descriptor) = (self.job, self.descriptor(opening)?);
        Ok(Arc::new(Storage { job, descriptor }))
    }

    fn remove(&self) -> std::result::Result<(), Fault> {
        Ok(self.job.files.remove_file(self.path()?)?)
    }

    fn disk(&self) -> &'static dyn engine::Disk {
        &self.job.disk
    }
}

struct Storage {
    job: &'static Job,
    descriptor: Descriptor,
}

impl engine::Storage for Storage {
    fn read(&self, room: Room<'_>, offset: u64) -> std::result::Result<usize, Fault> {
        let len = room.len();
        Ok((self.job.disk).time(len, || self.descriptor.read(&mut [room], Some(offset)))?)
    }

    fn write(&self, bytes: Span<'_>, offset: u64) -> std::result::Result<usize, Fault> {
        Ok((self.job.disk).time(bytes.len(), || {
            self.descriptor.write(&[bytes], Some(offset))
        })?)
    }

    fn size(&self) -> std::result::Result<u64, Fault> {
        Ok(self.job.disk.time(0, || self.descriptor.status())?.size)
    }

    fn set_size(&self, size: u64) -> std::result::Result<(), Fault> {
        Ok(self.descriptor.file(Errno::INVAL)?.set_size(size)?)
    }

    fn allocate(&self, size: u64) -> std::result::Result<(), Fault> {
        Ok(self.descriptor.file(Errno::NODEV)?.allocate(0, size)?)
    }

    fn flush(&self) -> std::result::Result<(), Fault> {
        Ok(self.descriptor.flush()?)
    }

    fn sync(&self) -> std::result::Result<(), Fault> {
        match self.descriptor.kind() {
            FileType::CharacterDevice => Ok(()),
            _ => Ok(self.descriptor.sync(true)?),
        }
    }
}
