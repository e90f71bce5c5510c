//! A file in memory. It moves fewer bytes than it is asked to, can fill up, and does what it is
//! handed on threads of its own.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use wasmpi_engine::{Disk, Effort, Fault, Location, Opening, Storage};
use wasmpi_marshal::{Room, Span};

pub struct FakeFile {
    pub bytes: Mutex<Vec<u8>>,
    /// The reads and writes that it has served.
    pub requests: AtomicUsize,
    /// The most bytes that one of them moves.
    pub longest_request: usize,
    /// The size at which the disk is full.
    pub capacity: usize,
    /// Whether it refuses what was written only when it is closed, as a network file system may.
    pub fails_late: bool,
    pub has_threads: bool,
}

impl Default for FakeFile {
    fn default() -> Self {
        Self {
            bytes: Mutex::default(),
            requests: AtomicUsize::new(0),
            longest_request: usize::MAX,
            capacity: 1 << 30,
            fails_late: false,
            has_threads: false,
        }
    }
}

/// What each rank reaches the file by.
#[derive(Clone, Copy)]
pub struct Handle(pub &'static FakeFile);

impl FakeFile {
    pub fn leak(self) -> Handle {
        Handle(Box::leak(Box::new(self)))
    }
}

impl Location for Handle {
    fn name(&self) -> &str {
        "fake"
    }

    fn open(&self, _: Opening) -> Result<Arc<dyn Storage>, Fault> {
        Ok(Arc::new(*self))
    }

    fn remove(&self) -> Result<(), Fault> {
        self.set_size(0)
    }

    fn disk(&self) -> &'static dyn Disk {
        self.0
    }
}

impl Disk for FakeFile {
    fn is_worth_a_thread(&self, _: Effort) -> bool {
        self.has_threads
    }

    fn spawn(&'static self, work: Box<dyn FnOnce() + Send>) {
        std::thread::spawn(work);
    }
}

impl Storage for Handle {
    fn read(&self, room: Room<'_>, offset: u64) -> Result<usize, Fault> {
        self.0.requests.fetch_add(1, Relaxed);
        let bytes = self.0.bytes.lock();
        let rest = bytes.get(offset as usize..).unwrap_or_default();
        Ok(room.first(self.0.longest_request).fill(rest))
    }

    fn write(&self, span: Span<'_>, offset: u64) -> Result<usize, Fault> {
        self.0.requests.fetch_add(1, Relaxed);
        let (start, len) = (offset as usize, span.len().min(self.0.longest_request));
        let end = self.0.capacity.min(start + len);
        if end <= start {
            return Err(ErrorKind::StorageFull.into());
        }
        self.allocate(end as u64)?;
        span.copy_to(&mut self.0.bytes.lock()[start..end]);
        // Lets another access come between the parts of this one.
        std::thread::yield_now();
        Ok(end - start)
    }

    fn size(&self) -> Result<u64, Fault> {
        Ok(self.0.bytes.lock().len() as u64)
    }

    fn set_size(&self, size: u64) -> Result<(), Fault> {
        self.0.bytes.lock().resize(size as usize, 0);
        Ok(())
    }

    fn allocate(&self, size: u64) -> Result<(), Fault> {
        let mut bytes = self.0.bytes.lock();
        let size = bytes.len().max(size as usize);
        bytes.resize(size, 0);
        Ok(())
    }

    fn flush(&self) -> Result<(), Fault> {
        match self.0.fails_late {
            true => Err(ErrorKind::QuotaExceeded.into()),
            false => Ok(()),
        }
    }

    fn sync(&self) -> Result<(), Fault> {
        Ok(())
    }
}
