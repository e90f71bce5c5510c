//! Linux, which includes WSL.

use std::{
    fs::{self, File},
    io,
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::fs::{FileExt, MetadataExt},
    },
    time::Duration,
};

use rustix::{
    event::{
        Timespec,
        epoll::{self, CreateFlags, EventData, EventFlags},
    },
    mm::Advice,
    net::sockopt,
    thread::{CpuSet, Pid, gettid, sched_getaffinity, sched_setaffinity},
};

use crate::Times;
pub use crate::control_groups::control_group_memory;

/// Asks that memory be backed by huge pages.
pub const HUGE_PAGES: Advice = Advice::LinuxHugepage;
/// Asks that memory be backed by ordinary pages.
pub const SMALL_PAGES: Advice = Advice::LinuxNoHugepage;

/// The most memory mappings that a process may have, if there is a limit.
pub fn most_mappings() -> Option<u32> {
    let setting = fs::read_to_string("/proc/sys/vm/max_map_count").ok()?;
    setting.trim().parse().ok()
}

/// How many more mappings this process may make, if there is a limit.
pub fn unused_mappings() -> Option<u32> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let used = maps.iter().filter(|&&byte| byte == b'\n').count();
    Some(most_mappings()?.saturating_sub(used as u32))
}

/// An empty file that has no name, and whose pages are memory.
pub fn anonymous_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("wasmpi-window", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

/// The part of this process's resident size that is in such files, each page once for each mapping.
pub fn resident_shared_bytes() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let field = status
        .lines()
        .find_map(|line| line.strip_prefix("RssShmem:"));
    let kibibytes = field.and_then(|field| field.trim_end_matches("kB").trim().parse().ok());
    kibibytes.unwrap_or(0) << 10
}

/// Has a TCP socket send bursts at once. BBR spreads each over time, at a rate that it learns from
/// steady flows; Reno is the one algorithm that every user may choose in its place.
pub fn send_unpaced(socket: impl AsFd) {
    if sockopt::tcp_congestion(&socket).is_ok_and(|name| name.starts_with("bbr")) {
        // It is only a matter of speed.
        let _ = sockopt::set_tcp_congestion(&socket, "reno");
    }
}

/// The cores that this thread may run on.
pub fn allowed_cores() -> io::Result<Vec<usize>> {
    let allowed = sched_getaffinity(None)?;
    let cores = 0..CpuSet::MAX_CPU;
    Ok(cores.filter(|&core| allowed.is_set(core)).collect())
}

/// How many hardware threads a core has.
pub fn threads_per_core() -> usize {
    let mask = fs::read_to_string("/sys/devices/system/cpu/cpu0/topology/thread_siblings");
    let mask = mask.unwrap_or_default();
    let digits = mask.chars().filter_map(|digit| digit.to_digit(16));
    digits.map(u32::count_ones).sum::<u32>().max(1) as usize
}

/// Keeps this thread, and those that it starts, on some of the [`allowed_cores`].
pub fn confine_to(cores: &[usize]) {
    let mut set = CpuSet::new();
    cores.iter().for_each(|&core| set.set(core));
    // Placement is only a matter of speed.
    let _ = sched_setaffinity(None, &set);
}

/// The same for all processes under one running kernel, which share its cores.
pub fn host_identity() -> io::Result<String> {
    let path = "/proc/sys/kernel/random/boot_id";
    let identity = fs::read_to_string(path).map_err(naming(path))?;
    Ok(identity.trim().to_owned())
}

/// The same for all processes that share a loopback interface.
pub fn network_identity() -> io::Result<String> {
    let path = "/proc/self/ns/net";
    let namespace = fs::metadata(path).map_err(naming(path))?;
    Ok(format!("{}-{}", host_identity()?, namespace.ino()))
}

fn naming(path: &str) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{path}: {error}"))
}

/// Tells any thread how one thread has been scheduled.
#[derive(Clone, Copy)]
pub struct ThreadClock(Pid);

impl ThreadClock {
    /// The clock of the calling thread.
    pub fn current() -> Self {
        Self(gettid())
    }

    /// There are none on a kernel that does not keep them.
    pub fn times(self) -> Option<Times> {
        let mut bytes = [0; 80];
        let path = format!("/proc/self/task/{}/schedstat", self.0);
        let len = File::open(path).ok()?.read_at(&mut bytes, 0).ok()?;
        let mut fields = str::from_utf8(&bytes[..len]).ok()?.split(' ');
        let mut next = || fields.next()?.parse().ok().map(Duration::from_nanos);
        Some(Times {
            running: next()?,
            waiting: next()?,
        })
    }
}

/// Sockets, each under a key. Its descriptor is readable while any of them is ready.
pub struct Watchlist(OwnedFd);

impl Watchlist {
    /// An empty list.
    pub fn new() -> io::Result<Self> {
        Ok(Self(epoll::create(CreateFlags::CLOEXEC)?))
    }

    /// From now on `socket` is ready while it has input.
    pub fn add(&self, socket: impl AsFd, key: u32) -> io::Result<()> {
        let key = EventData::new_u64(key.into());
        Ok(epoll::add(&self.0, socket, key, EventFlags::IN)?)
    }

    /// Says whether a listed socket is also ready while it has room for output.
    pub fn watch_output(&self, socket: impl AsFd, key: u32, output: bool) -> io::Result<()> {
        let mut flags = EventFlags::IN;
        flags.set(EventFlags::OUT, output);
        let key = EventData::new_u64(key.into());
        Ok(epoll::modify(&self.0, socket, key, flags)?)
    }

    /// From now on `socket` is never ready.
    pub fn remove(&self, socket: impl AsFd) -> io::Result<()> {
        Ok(epoll::delete(&self.0, socket)?)
    }

    /// Names some of the sockets that have input or have failed, if any has. Never waits.
    #[inline]
    pub fn each_readable(&self, visit: &mut dyn FnMut(u32)) {
        let mut events = [MaybeUninit::uninit(); 64];
        // Without a wait, this can fail only for a signal; the events are still there next time.
        if let Ok((events, _)) = epoll::wait(&self.0, &mut events, Some(&Timespec::default())) {
            let events = events.iter();
            let readable = events.filter(|event| { event.flags } != EventFlags::OUT);
            readable.for_each(|event| visit(event.data.u64() as u32));
        }
    }
}

impl AsFd for Watchlist {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
