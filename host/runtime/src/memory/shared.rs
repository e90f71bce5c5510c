//! The pages of shared windows: one anonymous file, mapped over a range of each member's memory.

use std::any::Any;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rustix::mm::{self, MapFlags, ProtFlags};
use wasmpi_engine::SharedMemory;
use wasmpi_marshal::{Buffer, Memory};

pub(super) const ACCESS: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);
/// The kernel's mappings that guests must leave for the host's heap and threads.
const SPARE_MAPPINGS: u32 = 4096;

/// The size of all the files that exist.
static SHARED_BYTES: AtomicU64 = AtomicU64::new(0);
/// How many more views may be made before the kernel's mappings are counted again.
static ALLOWED_VIEWS: Mutex<u32> = Mutex::new(0);

/// A file's share of [`SHARED_BYTES`], for as long as it is open or mapped.
pub(super) struct Size(usize);

impl Size {
    pub(super) fn new(bytes: usize) -> Self {
        SHARED_BYTES.fetch_add(bytes as u64, Relaxed);
        Self(bytes)
    }

    pub(super) fn bytes(&self) -> usize {
        self.0
    }
}

impl Drop for Size {
    fn drop(&mut self) {
        SHARED_BYTES.fetch_sub(self.0 as u64, Relaxed);
    }
}

struct Pages(File, Arc<Size>);

/// Makes `len` bytes that guests can share.
pub(crate) fn share(len: usize) -> io::Result<Box<dyn SharedMemory>> {
    let file = wasmpi_platform::anonymous_file()?;
    file.set_len(len as u64)?;
    Ok(Box::new(Pages(file, Arc::new(Size::new(len)))))
}

/// By how much the process's resident size is too high: it has a shared page once for each rank
/// that has touched it.
pub(crate) fn counted_again() -> u64 {
    match SHARED_BYTES.load(Relaxed) {
        0 => 0,
        bytes => wasmpi_platform::resident_shared_bytes().saturating_sub(bytes),
    }
}

/// A view cuts a mapping in three, and the cuts may outlast it. Without mappings the host could not
/// allocate.
pub(crate) fn allow_view() -> io::Result<()> {
    let mut allowed = ALLOWED_VIEWS.lock();
    if *allowed == 0 {
        let unused = wasmpi_platform::unused_mappings().unwrap_or(u32::MAX);
        *allowed = unused.saturating_sub(SPARE_MAPPINGS) / 4;
    }
    let refusal =
        || io::Error::other("the job has used up its memory mappings; raise vm.max_map_count");
    *allowed = allowed.checked_sub(1).ok_or_else(refusal)?;
    Ok(())
}

impl SharedMemory for Pages {
    fn map(&self, room: &Buffer) -> io::Result<Box<dyn Any>> {
        let (Self(file, size), page) = (self, rustix::param::page_size());
        let is_a_modules = room.is_guest() && room.memory().is_writable_by_peers();
        let range = room.room(0).filter(|range| {
            is_a_modules
                && range.len() == size.0
                && (range.address().addr() | size.0).is_multiple_of(page)
        });
        let range = range
            .ok_or_else(|| io::Error::other("the room for it is not whole pages of a module"))?;
        allow_view()?;
        // First, since a failure may leave the range unmapped.
        let view = View {
            start: range.address(),
            size: size.clone(),
            _memory: room.memory().clone(),
        };
        // SAFETY: these are whole open pages of a module's memory, which the view keeps mapped, and which
        // any thread may write at any time. They stay accessible, since the file never shrinks.
        unsafe {
            mm::mmap(
                view.start.cast(),
                size.0,
                ACCESS,
                MapFlags::SHARED | MapFlags::FIXED,
                file,
                0,
            )
        }?;
        Ok(Box::new(view))
    }
}

/// A range of a module's memory, which gets private pages again when this is dropped.
struct View {
    start: *mut u8,
    size: Arc<Size>,
    _memory: Memory,
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: `map` has checked the range.
        unsafe { make_private(self.start, self.size.0) }
    }
}

/// Puts zeros of the guest's own in the place of whatever is mapped over a range.
///
/// # Safety
///
/// The range must be whole open pages of a module's memory.
pub(crate) unsafe fn make_private(start: *mut u8, len: usize) {
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE | MapFlags::FIXED;
    // SAFETY: any thread may write that memory at any time, and the kernel replaces the pages in one
    // step for every thread.
    if let Err(error) = unsafe { mm::mmap_anonymous(start.cast(), len, ACCESS, flags) } {
        // To go on would leave the range shared with others, or with no pages at all.
        let _ = writeln!(
            io::stderr(),
            "error: cannot unmap a shared window or file: {error}"
        );
        std::process::abort();
    }
    // SAFETY: advice on the size of pages leaves their contents alone.
    let _ = unsafe { mm::madvise(start.cast(), len, wasmpi_platform::SMALL_PAGES) };
}
