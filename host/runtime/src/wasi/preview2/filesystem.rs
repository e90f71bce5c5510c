//! The file system of preview 2, on our files.
//!
//! The bindings name Wasmtime's types for resources. Those are only numbers in the table, where our
//! own types are kept under them.

use rustix::fs::FileType;
use rustix::io::Errno;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
    DirectoryEntryStream, ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::streams::Stream;
use crate::wasi::Wasi;
use crate::wasi::descriptor::Descriptor;
use crate::wasi::error::{Error, Result, translate};
use crate::wasi::files::{GuestPath, Listing, NewTime, OpenOptions, Status};

const NANOSECONDS: u64 = 1_000_000_000;

type Handle = Resource<types::Descriptor>;
/// A directory, and the number of its next entry.
type Entries = (Listing, u64);

fn cast<T: 'static, U: 'static>(resource: &Resource<T>) -> Resource<U> {
    Resource::new_own(resource.rep())
}

impl Wasi {
    fn held(&mut self, handle: &Handle) -> Result<Descriptor> {
        Ok(self.table().get::<Descriptor>(&cast(handle))?.clone())
    }

    fn path_at(&mut self, base: &Handle, path: &str) -> Result<GuestPath> {
        let base = self.held(base)?;
        self.path_from(&base, path.as_bytes())
    }

    fn status_at(&mut self, base: &Handle, lookup: PathFlags, path: &str) -> Result<Status> {
        let path = self.path_at(base, path)?;
        self.status(&path, follows(lookup))
    }
}

impl preopens::Host for Wasi {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Handle, String)>> {
        Ok(vec![(
            cast(&self.table().push(Descriptor::Root)?),
            "/".into(),
        )])
    }
}

impl types::Host for Wasi {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self
            .table()
            .get(&error)?
            .downcast_ref()
            .map(|&errno| translate(errno).1))
    }
}

impl types::HostDescriptor for Wasi {
    fn read_via_stream(&mut self, file: Handle, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream = Stream::new(self.held(&file)?, Some(offset));
        Ok(self.table().push(Box::new(stream) as DynInputStream)?)
    }

    fn write_via_stream(
        &mut self,
        file: Handle,
        offset: u64,
    ) -> FsResult<Resource<DynOutputStream>> {
        let stream = Stream::new(self.held(&file)?, Some(offset));
        Ok(self.table().push(Box::new(stream) as DynOutputStream)?)
    }

    fn append_via_stream(&mut self, file: Handle) -> FsResult<Resource<DynOutputStream>> {
        let stream = Stream::appending(self.held(&file)?);
        Ok(self.table().push(Box::new(stream) as DynOutputStream)?)
    }

    async fn read(&mut self, file: Handle, len: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let bytes = Stream::new(self.held(&file)?, Some(offset)).read_some(len)?;
        let is_at_end = bytes.is_empty() && len > 0;
        Ok((bytes, is_at_end))
    }

    async fn write(&mut self, file: Handle, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        Stream::new(self.held(&file)?, Some(offset)).write_all(&bytes)?;
        Ok(bytes.len() as u64)
    }

    async fn advise(&mut self, file: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(self.held(&file)?.file(Errno::SPIPE).map(drop)?)
    }

    async fn sync(&mut self, file: Handle) -> FsResult<()> {
        Ok(self.held(&file)?.sync(false)?)
    }

    async fn sync_data(&mut self, file: Handle) -> FsResult<()> {
        Ok(self.held(&file)?.sync(true)?)
    }

    async fn get_flags(&mut self, file: Handle) -> FsResult<DescriptorFlags> {
        let file = self.held(&file)?;
        let flags = [
            (file.is_readable(), DescriptorFlags::READ),
            (file.is_writable(), DescriptorFlags::WRITE),
            (
                file.kind() == FileType::Directory,
                DescriptorFlags::MUTATE_DIRECTORY,
            ),
        ];
        let held = flags.into_iter().filter(|&(holds, _)| holds);
        Ok(held.fold(DescriptorFlags::empty(), |all, (_, flag)| all | flag))
    }

    async fn get_type(&mut self, file: Handle) -> FsResult<DescriptorType> {
        Ok(descriptor_type(self.held(&file)?.kind()))
    }

    async fn set_size(&mut self, file: Handle, size: u64) -> FsResult<()> {
        Ok(self.held(&file)?.file(Errno::INVAL)?.set_size(size)?)
    }

    async fn set_times(
        &mut self,
        file: Handle,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        Ok(self
            .held(&file)?
            .file(Errno::PERM)?
            .set_times([accessed, modified].map(new_time))?)
    }

    async fn set_times_at(
        &mut self,
        base: Handle,
        lookup: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let (path, times) = (
            self.path_at(&base, &path)?,
            [accessed, modified].map(new_time),
        );
        Ok(self.job.files.set_times(&path, follows(lookup), times)?)
    }

    async fn stat(&mut self, file: Handle) -> FsResult<DescriptorStat> {
        Ok(self.held(&file)?.status()?.into())
    }

    async fn stat_at(
        &mut self,
        base: Handle,
        lookup: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        Ok(self.status_at(&base, lookup, &path)?.into())
    }

    async fn metadata_hash(&mut self, file: Handle) -> FsResult<MetadataHashValue> {
        Ok(self.held(&file)?.status()?.into())
    }

    async fn metadata_hash_at(
        &mut self,
        base: Handle,
        lookup: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        Ok(self.status_at(&base, lookup, &path)?.into())
    }

    async fn is_same_object(&mut self, first: Handle, second: Handle) -> wasmtime::Result<bool> {
        let [first, second] = [first, second].map(|file| {
            let status = self.held(&file).and_then(|file| file.status()).ok()?;
            Some((status.device, status.inode))
        });
        Ok(first.is_some() && first == second)
    }

    async fn open_at(
        &mut self,
        base: Handle,
        lookup: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let options = OpenOptions {
            read: flags.contains(DescriptorFlags::READ),
            write: flags.contains(DescriptorFlags::WRITE),
            create: how.contains(OpenFlags::CREATE),
            exclusive: how.contains(OpenFlags::EXCLUSIVE),
            truncate: how.contains(OpenFlags::TRUNCATE),
            directory: how.contains(OpenFlags::DIRECTORY),
            no_follow: !follows(lookup),
            sync: flags.intersects(
                DescriptorFlags::FILE_INTEGRITY_SYNC | DescriptorFlags::DATA_INTEGRITY_SYNC,
            ),
            mode: 0o666,
            ..OpenOptions::default()
        };
        let path = self.path_at(&base, &path)?;
        let descriptor = self.open(&path, options)?;
        Ok(cast(&self.table().push(descriptor)?))
    }

    async fn read_directory(
        &mut self,
        directory: Handle,
    ) -> FsResult<Resource<DirectoryEntryStream>> {
        let directory = match self.held(&directory)? {
            Descriptor::Root => self.open(
                &self.path_from(&Descriptor::Root, b".")?,
                OpenOptions::default(),
            )?,
            opened => opened,
        };
        let entries: Entries = (Listing::new(directory.file(Errno::NOTDIR)?)?, 0);
        Ok(cast(&self.table().push(entries)?))
    }

    async fn create_directory_at(&mut self, base: Handle, path: String) -> FsResult<()> {
        let path = self.path_at(&base, &path)?;
        Ok(self.make_directory(&path, 0o777, false)?)
    }

    async fn remove_directory_at(&mut self, base: Handle, path: String) -> FsResult<()> {
        Ok(self
            .job
            .files
            .remove_directory(&self.path_at(&base, &path)?)?)
    }

    async fn unlink_file_at(&mut self, base: Handle, path: String) -> FsResult<()> {
        Ok(self.job.files.remove_file(&self.path_at(&base, &path)?)?)
    }

    async fn rename_at(
        &mut self,
        from: Handle,
        old: String,
        to: Handle,
        new: String,
    ) -> FsResult<()> {
        Ok(self
            .job
            .files
            .rename(&self.path_at(&from, &old)?, &self.path_at(&to, &new)?)?)
    }

    async fn link_at(
        &mut self,
        from: Handle,
        _: PathFlags,
        old: String,
        to: Handle,
        new: String,
    ) -> FsResult<()> {
        Ok(self
            .job
            .files
            .link(&self.path_at(&from, &old)?, &self.path_at(&to, &new)?)?)
    }

    async fn symlink_at(&mut self, base: Handle, target: String, path: String) -> FsResult<()> {
        Ok(self
            .job
            .files
            .symlink(target.as_bytes(), &self.path_at(&base, &path)?)?)
    }

    async fn readlink_at(&mut self, base: Handle, path: String) -> FsResult<String> {
        let path = self.path_at(&base, &path)?;
        text(self.read_link(&path)?)
    }

    fn drop(&mut self, file: Handle) -> wasmtime::Result<()> {
        Ok(self.table().delete::<Descriptor>(cast(&file)).map(drop)?)
    }
}

impl types::HostDirectoryEntryStream for Wasi {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let (listing, next) = self.table().get_mut::<Entries>(&cast(&stream))?;
        while let Some(entry) = listing.entry(*next)? {
            *next += 1;
            if ![c".", c".."].contains(&entry.file_name()) {
                return Ok(Some(DirectoryEntry {
                    type_: descriptor_type(entry.file_type()),
                    name: text(entry.file_name().to_bytes().into())?,
                }));
            }
        }
        Ok(None)
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        Ok(self.table().delete::<Entries>(cast(&stream)).map(drop)?)
    }
}

fn follows(lookup: PathFlags) -> bool {
    lookup.contains(PathFlags::SYMLINK_FOLLOW)
}

fn text(bytes: Vec<u8>) -> FsResult<String> {
    String::from_utf8(bytes).map_err(|_| ErrorCode::IllegalByteSequence.into())
}

fn new_time(time: NewTimestamp) -> NewTime {
    match time {
        NewTimestamp::NoChange => NewTime::Unchanged,
        NewTimestamp::Now => NewTime::Now,
        NewTimestamp::Timestamp(Datetime {
            seconds,
            nanoseconds,
        }) => NewTime::At(
            seconds
                .saturating_mul(NANOSECONDS)
                .saturating_add(nanoseconds.into()),
        ),
    }
}

fn descriptor_type(kind: FileType) -> DescriptorType {
    match kind {
        FileType::RegularFile => DescriptorType::RegularFile,
        FileType::Directory => DescriptorType::Directory,
        FileType::Symlink => DescriptorType::SymbolicLink,
        FileType::Fifo => DescriptorType::Fifo,
        FileType::CharacterDevice => DescriptorType::CharacterDevice,
        FileType::BlockDevice => DescriptorType::BlockDevice,
        // The adapter for preview 1 traps at a socket.
        FileType::Socket | FileType::Unknown => DescriptorType::Unknown,
    }
}

impl From<Status> for DescriptorStat {
    fn from(status: Status) -> Self {
        let [
            data_access_timestamp,
            data_modification_timestamp,
            status_change_timestamp,
        ] = status.times.map(|time| {
            Some(Datetime {
                seconds: time / NANOSECONDS,
                nanoseconds: (time % NANOSECONDS) as u32,
            })
        });
        Self {
            type_: descriptor_type(status.kind),
            link_count: status.links,
            size: status.size,
            data_access_timestamp,
            data_modification_timestamp,
            status_change_timestamp,
        }
    }
}

impl From<Status> for MetadataHashValue {
    fn from(status: Status) -> Self {
        Self {
            lower: status.inode,
            upper: status.device,
        }
    }
}

impl From<Error> for FsError {
    fn from(error: Error) -> Self {
        match error {
            Error::Failed(errno) => translate(errno).1.into(),
            Error::Trap(trap) => Self::trap(trap),
        }
    }
}
