//! What a guest sees of the system: files, standard streams, clocks and random bytes.
//!
//! `preview1` serves core modules and `preview2` components. Both only convert and delegate, so
//! each policy is written once.

mod clocks;
mod console;
mod descriptor;
mod error;
mod files;
mod lines;
mod preview1;
mod preview2;
mod stdio;
mod storage;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_primitives::fs::AccessModes;
use parking_lot::Mutex;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rustix::fs::FileType;
use rustix::io::Errno;

pub(crate) use self::clocks::ProcessorClock;
use self::console::Channel;
pub(crate) use self::console::Console;
use self::descriptor::{Descriptor, Descriptors};
use self::error::Error;
pub(crate) use self::error::{Result, answer};
use self::files::File;
pub(crate) use self::files::GuestPath;
pub(crate) use self::files::{Capacity, Files, LockKind, OpenOptions, RangeLock, Status, mappings};
pub(crate) use self::preview1::add_to_module_linker;
pub(crate) use self::preview2::add_to_linker;
use self::stdio::{Input, Output};
use crate::job::Job;

/// As many as a process on Linux usually may have.
pub(crate) const MOST_RESOURCES: usize = 1024;
const MOST_RANDOM_BYTES: u64 = 16 << 20;
/// The number that stands for the working folder, as `AT_FDCWD` does in WASI's C library.
const WORKING_FOLDER: u32 = -2_i32 as u32;

/// What a process would have of its own. Most ranks use little of it, so the rest is made on demand.
pub(crate) struct Wasi {
    job: &'static Job,
    rank: u32,
    arguments: Arc<[String]>,
    pub(crate) descriptors: Descriptors,
    /// Unless it is still the job's.
    working_folder: Option<PathBuf>,
    /// The `umask`. The user's applies as well.
    pub(crate) mask: u32,
    pub(crate) processor_clock: Arc<ProcessorClock>,
    random: Option<Box<StdRng>>,
    preview2: Option<Box<preview2::Context>>,
}

impl Wasi {
    pub(crate) fn new(
        job: &'static Job,
        rank: u32,
        arguments: Arc<[String]>,
        working_folder: Option<PathBuf>,
    ) -> Self {
        let output = |channel| Descriptor::Output(Output { job, rank, channel });
        let input = match rank {
            0 => Descriptor::Input(Input(job)),
            _ => Descriptor::Null,
        };
        let (output, error) = (output(Channel::Output), output(Channel::Error));
        Self {
            job,
            rank,
            arguments,
            descriptors: Descriptors::new([input, output, error, Descriptor::Root]),
            working_folder,
            mask: job.files.mask,
            processor_clock: Arc::new(ProcessorClock::of_guest(job.plan)),
            random: None,
            preview2: None,
        }
    }

    /// Closes the files of a rank that has ended, which releases their locks.
    pub(crate) fn close(&mut self) {
        (self.descriptors, self.preview2) = Default::default();
    }

    fn random(&mut self) -> &mut StdRng {
        self.random.get_or_insert_with(|| {
            Box::new(match self.job.plan.seed {
                Some(seed) => {
                    let mut key = blake3::Hasher::new();
                    key.update(&seed.to_le_bytes())
                        .update(&self.rank.to_le_bytes());
                    StdRng::from_seed(key.finalize().into())
                }
                None => StdRng::from_rng(&mut rand::rng()),
            })
        })
    }

    pub(crate) fn working_folder(&self) -> &Path {
        (self.working_folder.as_deref()).unwrap_or(self.job.files.working_folder())
    }

    /// Its working folder, unless that is still the job's.
    pub(crate) fn own_folder(&self) -> Option<OsString> {
        self.working_folder.clone().map(Into::into)
    }

    pub(crate) fn set_working_folder(&mut self, path: GuestPath) -> Result<()> {
        if self.status(&path, true)?.kind != FileType::Directory {
            return Err(Errno::NOTDIR.into());
        }
        self.working_folder = Some(path.absolute);
        Ok(())
    }

    /// `given`, from the directory that is open as `base`, or from the working folder.
    pub(crate) fn path(&self, base: u32, given: &[u8]) -> Result<GuestPath> {
        if base == WORKING_FOLDER || given.starts_with(b"/") {
            return GuestPath::new(self.working_folder(), given);
        }
        self.path_from(self.descriptors.get(base)?, given)
    }

    fn path_from(&self, base: &Descriptor, given: &[u8]) -> Result<GuestPath> {
        match base {
            Descriptor::Root if given.starts_with(b"dev/") => {
                let absolute = GuestPath::new(Path::new("/"), given)?;
                match device(&absolute) {
                    Some(_) => Ok(absolute),
                    None => self.job.files.guess_path(given),
                }
            }
            Descriptor::Root => self.job.files.guess_path(given),
            Descriptor::File(file) if file.kind == FileType::Directory => {
                GuestPath::new(&file.path, given)
            }
            _ => Err(Errno::NOTDIR.into()),
        }
    }

    pub(crate) fn open(&mut self, path: &GuestPath, options: OpenOptions) -> Result<Descriptor> {
        match device(path) {
            Some(_) if options.create && options.exclusive => Err(Errno::EXIST.into()),
            Some(_) if options.directory => Err(Errno::NOTDIR.into()),
            Some(device) => self.open_device(device),
            None => {
                let mode = options.mode & !self.mask;
                let file = self.job.files.open(path, OpenOptions { mode, ..options })?;
                Ok(Descriptor::File(Arc::new(file)))
            }
        }
    }

    fn open_device(&mut self, device: Device) -> Result<Descriptor> {
        Ok(match device {
            Device::Null => Descriptor::Null,
            Device::Zero => Descriptor::Zero,
            Device::Random => {
                Descriptor::Random(Arc::new(Mutex::new(StdRng::from_rng(self.random()))))
            }
            Device::Stream(number) => self.descriptors.get(number)?.clone(),
            Device::Terminal => return Err(Errno::NXIO.into()),
        })
    }

    pub(crate) fn status(&mut self, path: &GuestPath, follows: bool) -> Result<Status> {
        match device(path) {
            Some(device) => self.open_device(device)?.status(),
            None => self.job.files.status(path, follows),
        }
    }

    pub(crate) fn check_access(&self, path: &GuestPath, modes: AccessModes) -> Result<()> {
        match device(path) {
            Some(_) if modes.executable => Err(Errno::ACCESS.into()),
            Some(_) => Ok(()),
            None => self.job.files.check_access(path, modes),
        }
    }

    fn read_link(&self, path: &GuestPath) -> Result<Vec<u8>> {
        match device(path) {
            Some(_) => Err(Errno::INVAL.into()),
            None => self.job.files.read_link(path),
        }
    }

    pub(crate) fn make_directory(
        &self,
        path: &GuestPath,
        mode: u32,
        is_temporary: bool,
    ) -> Result<()> {
        self.job
            .files
            .make_directory(path, mode & !self.mask, is_temporary)
    }

    /// The host's file that is open as `number`. Anything else that is open fails with `otherwise`.
    pub(crate) fn file(&self, number: u32, otherwise: Errno) -> Result<&File> {
        self.descriptors.get(number)?.file(otherwise)
    }
}

/// The files that every rank has.
#[derive(Clone, Copy)]
enum Device {
    Null,
    Zero,
    Random,
    Stream(u32),
    /// A rank has none, as a batch job has none.
    Terminal,
}

fn device(path: &GuestPath) -> Option<Device> {
    Some(match path.absolute.to_str()?.strip_prefix("/dev/")? {
        "null" => Device::Null,
        "zero" => Device::Zero,
        "random" | "urandom" => Device::Random,
        "stdin" | "fd/0" => Device::Stream(0),
        "stdout" | "fd/1" => Device::Stream(1),
        "stderr" | "fd/2" => Device::Stream(2),
        "tty" => Device::Terminal,
        _ => return None,
    })
}
