//! Files that are mapped over ranges of guests' memories.
//!
//! Touching a page that its file no longer has raises `SIGBUS`, in the guest's code or in one of the
//! host's copies. The handler gives the range ordinary pages again, and the job is then stopped.
#![expect(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rustix::fs::FileType;
use rustix::io::Errno;
use rustix::mm::{self, MapFlags, MsyncFlags, ProtFlags};
use wasmpi_marshal::Memory;

use super::File;
use crate::job::Cause;
use crate::limits::Limit;
use crate::memory::{allow_view, make_private};
use crate::wasi::error::Result;

/// A multiple of every system's page.
const GRAIN: u64 = 64 << 10;

/// Nothing touches a guest's memory while this is locked, so the handler can lock it too.
static MAPPINGS: Mutex<Mappings> = Mutex::new(Mappings {
    by_start: BTreeMap::new(),
    lost: None,
});
static EARLIER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

struct Mappings {
    by_start: BTreeMap<usize, Mapping>,
    /// The first file that lacked a page.
    lost: Option<PathBuf>,
}

struct Mapping {
    len: usize,
    is_shared: bool,
    path: PathBuf,
}

fn mappings() -> MutexGuard<'static, Mappings> {
    MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Mappings {
    /// The last one that overlaps these addresses.
    fn within(&mut self, start: usize, len: usize) -> Option<(usize, &mut Mapping)> {
        let (&found, mapping) = self
            .by_start
            .range_mut(..start.saturating_add(len))
            .next_back()?;
        (found + mapping.len > start).then_some((found, mapping))
    }
}

impl Mapping {
    fn clear(&self, start: usize) {
        // SAFETY: `File::map` recorded whole open pages of a module's memory.
        unsafe { make_private(ptr::with_exposed_provenance_mut(start), self.len) }
    }
}

impl File {
    /// Maps it from `offset` on over `size` bytes of `memory`. A shared mapping counts as written.
    pub(crate) fn map(
        &self,
        offset: u64,
        memory: &Memory,
        address: u64,
        size: u64,
        is_shared: bool,
    ) -> Result<()> {
        if self.kind != FileType::RegularFile || !memory.is_writable_by_peers() {
            return Err(Errno::NODEV.into());
        }
        if !self.is_readable || is_shared && !self.is_writable {
            return Err(Errno::ACCESS.into());
        }
        if size == 0 || !(offset | address | size).is_multiple_of(GRAIN) {
            return Err(Errno::INVAL.into());
        }
        let len = size as usize;
        let start = memory.room(address, len)?.address();
        let sharing = if is_shared {
            MapFlags::SHARED
        } else {
            MapFlags::PRIVATE
        };
        let access = ProtFlags::READ | ProtFlags::WRITE;
        EARLIER_HANDLER.get_or_init(catch_lost_pages);
        let written = u64::from(is_shared) * size.min(self.status()?.size.saturating_sub(offset));
        self.files.change(self.grant, written, || {
            let mut mappings = mappings();
            if mappings.within(start.addr(), len).is_some() {
                return Err(Errno::INVAL);
            }
            allow_view().map_err(|_| Errno::NOMEM)?;
            let path = self.path.clone();
            let (key, mapping) = (
                start.expose_provenance(),
                Mapping {
                    len,
                    is_shared,
                    path,
                },
            );
            // SAFETY: these are whole open pages of a module's memory, which is reached only by raw
            // copies. They stay accessible, since the handler replaces those that the file loses.
            let mapped = unsafe {
                mm::mmap(
                    start.cast(),
                    len,
                    access,
                    sharing | MapFlags::FIXED,
                    &self.file,
                    offset,
                )
            };
            // A failure may leave the range unmapped.
            mapped.inspect_err(|_| mapping.clear(key))?;
            mappings.by_start.insert(key, mapping);
            self.was_mapped.store(true, Relaxed);
            Ok(())
        })
    }
}

pub(crate) fn sync(memory: &Memory, address: u64) -> Result<()> {
    let start = memory.room(address, 1)?.address();
    let len = mappings()
        .by_start
        .get(&start.addr())
        .ok_or(Errno::NOMEM)?
        .len;
    // SAFETY: it changes no memory.
    Ok(unsafe { mm::msync(start.cast(), len, MsyncFlags::SYNC) }?)
}

pub(crate) fn unmap(memory: &Memory, address: u64) -> Result<()> {
    let start = memory.room(address, 1)?.address().addr();
    let mut mappings = mappings();
    mappings
        .by_start
        .remove(&start)
        .ok_or(Errno::INVAL)?
        .clear(start);
    Ok(())
}

/// For a rank that has ended, and whose memory is about to be unmapped.
pub(crate) fn unmap_all(memory: &Memory) {
    let Ok(whole) = memory.room(0, 0) else { return };
    let start = whole.address().addr();
    let mut mappings = mappings();
    let own = (mappings.by_start).extract_if(start..start + memory.len(), |_, _| true);
    own.for_each(|(start, mapping)| mapping.clear(start));
}

/// Cuts off the stores of ranks that still run when the job is over.
pub(super) fn freeze() {
    let mappings = mappings();
    let shared = mappings
        .by_start
        .iter()
        .filter(|(_, mapping)| mapping.is_shared);
    shared.for_each(|(&start, mapping)| mapping.clear(start));
}

/// Fails once a page has been touched that its file did not have.
pub(crate) fn check() -> std::result::Result<(), Cause> {
    let Some(path) = mappings().lost.clone() else {
        return Ok(());
    };
    Err(Cause::Limit(Limit::File {
        attempt: format!(
            "touched a page of the mapped file {} that is past its end, or that its disk has no room for",
            path.display()
        ),
        help: "give the file its size with posix_fallocate before it is used through mmap".into(),
    }))
}

fn catch_lost_pages() -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and the pointers are to locals.
    unsafe {
        let [mut action, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = replace_lost_pages as extern "C" fn(_, _, _) as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &raw const action, &raw mut earlier);
        earlier
    }
}

extern "C" fn replace_lost_pages(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid record, which for this code has an address.
    let address =
        unsafe { ((*info).si_code == libc::BUS_ADRERR).then(|| (*info).si_addr().addr()) };
    if let Some(address) = address {
        let mut mappings = mappings();
        if let Some((start, mapping)) = mappings.within(address, 1) {
            mapping.clear(start);
            let path = std::mem::take(&mut mapping.path);
            mappings.lost.get_or_insert(path);
            return;
        }
    }
    if let Some(earlier) = EARLIER_HANDLER.get() {
        // SAFETY: it is what the system gave. The fault is not ours, and comes again for that handler.
        unsafe { libc::sigaction(signal, earlier, ptr::null_mut()) };
    }
}
