//! macOS, which has no say over huge pages or cores and no network namespaces. `linux.rs` documents
//! each item.

#![allow(missing_docs)]

use std::{
    io,
    mem::MaybeUninit,
    os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
    ptr, thread,
    time::Duration,
};

use rustix::{
    event::kqueue::{Event, EventFilter, EventFlags, kevent, kqueue},
    mm::Advice,
};

use crate::{MemoryPool, Times};

pub const HUGE_PAGES: Advice = Advice::Normal;
pub const SMALL_PAGES: Advice = Advice::Normal;

pub fn most_mappings() -> Option<u32> {
    None
}

pub fn unused_mappings() -> Option<u32> {
    None
}

pub fn anonymous_file() -> io::Result<std::fs::File> {
    tempfile::tempfile()
}

pub fn resident_shared_bytes() -> u64 {
    0
}

pub fn send_unpaced(_socket: impl AsFd) {}

pub fn allowed_cores() -> io::Result<Vec<usize>> {
    Ok((0..thread::available_parallelism()?.get()).collect())
}

pub fn threads_per_core() -> usize {
    1
}

pub fn control_group_memory() -> Vec<MemoryPool> {
    Vec::new()
}

pub fn confine_to(_cores: &[usize]) {}

pub fn host_identity() -> io::Result<String> {
    let system = rustix::system::uname();
    Ok(system.nodename().to_string_lossy().into_owned())
}

pub fn network_identity() -> io::Result<String> {
    host_identity()
}

#[derive(Clone, Copy)]
pub struct ThreadClock;

impl ThreadClock {
    pub fn current() -> Self {
        Self
    }

    pub fn times(self) -> Option<Times> {
        None
    }
}

pub struct Watchlist(OwnedFd);

impl Watchlist {
    pub fn new() -> io::Result<Self> {
        Ok(Self(kqueue()?))
    }

    pub fn add(&self, socket: impl AsFd, key: u32) -> io::Result<()> {
        let socket = socket.as_fd().as_raw_fd();
        self.change(EventFilter::Read(socket), EventFlags::ADD, key)?;
        let idle = EventFlags::ADD | EventFlags::DISABLE;
        self.change(EventFilter::Write(socket), idle, key)
    }

    pub fn watch_output(&self, socket: impl AsFd, key: u32, output: bool) -> io::Result<()> {
        let flags = match output {
            true => EventFlags::ENABLE,
            false => EventFlags::DISABLE,
        };
        self.change(EventFilter::Write(socket.as_fd().as_raw_fd()), flags, key)
    }

    pub fn remove(&self, socket: impl AsFd) -> io::Result<()> {
        let socket = socket.as_fd().as_raw_fd();
        self.change(EventFilter::Read(socket), EventFlags::DELETE, 0)?;
        self.change(EventFilter::Write(socket), EventFlags::DELETE, 0)
    }

    pub fn each_readable(&self, visit: &mut dyn FnMut(u32)) {
        let mut events = [MaybeUninit::uninit(); 64];
        for event in self.exchange(&[], &mut events).unwrap_or_default() {
            if let EventFilter::Read(_) = event.filter() {
                visit(event.udata().addr() as u32);
            }
        }
    }

    fn change(&self, filter: EventFilter, flags: EventFlags, key: u32) -> io::Result<()> {
        let change = Event::new(filter, flags, ptr::without_provenance_mut(key as usize));
        self.exchange(&[change], &mut []).map(drop)
    }

    #[allow(unsafe_code, reason = "kqueue takes raw descriptors")]
    fn exchange<'a>(
        &self,
        changes: &[Event],
        room: &'a mut [MaybeUninit<Event>],
    ) -> io::Result<&'a [Event]> {
        // SAFETY: a change names a socket that its caller borrows, the kernel forgets a socket that
        // is closed, and no descriptor is taken from an event.
        Ok(unsafe { kevent(&self.0, changes, room, Some(Duration::ZERO)) }?.0)
    }
}

impl AsFd for Watchlist {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
