//! Checks what a program does with its own memory.
//!
//! A guest's allocator and its compiler's code poison the [`Shadow`] around each object, and the
//! checker flags there what it watches. The guest's rewritten code tells of each access that meets
//! either.

mod arithmetic;
mod bounds;
mod objects;
mod unwritten;
mod windows;

use std::cell::RefCell;
use std::ops::Range;

use rustc_hash::FxHashSet;
use wasmpi_engine::Rank;
use wasmpi_engine::events::{Event, MemoryEvent, Observer, SiteId, Touch};
use wasmpi_marshal::{PeerBuffer, Shadow};

pub(super) use self::objects::live_block;
use self::windows::Windows;
use super::observer::RankChecker;
use super::{Checker, Rule, TypeFinder};

/// A variable with static storage.
#[derive(Clone, Debug)]
pub struct Global {
    /// Where it starts.
    pub address: i64,
    /// None for a literal.
    pub name: Option<String>,
    /// Where it is declared.
    pub site: SiteId,
}

/// What a program's file says of its variables.
pub trait Declarations: Send {
    /// The last global that starts at or before `address`, and the first that starts after it.
    fn globals_around(&self, address: i64) -> [Option<Global>; 2];

    /// The local variable of that line which clang has labelled so: its name, and its declaration.
    fn local(&self, label: &str, line: u32) -> Option<(String, SiteId)>;
}

/// What the checker is told of a program whose code tests its shadow.
pub struct Shadowed {
    /// Its variables.
    pub declarations: Box<dyn Declarations>,
    /// Its stack and its globals lie below this.
    pub static_bytes: u64,
}

/// What the checker knows of one rank's memory.
pub struct Memory {
    pub(super) types: TypeFinder,
    pub(super) shadowed: Option<Shadowed>,
    /// That of the rank, from its first event on, if it is shadowed.
    bytes: wasmpi_marshal::Memory,
    windows: Windows,
    /// The accesses that have been looked into, and the objects that have been reported.
    known_accesses: RefCell<FxHashSet<(SiteId, bool)>>,
    known_objects: FxHashSet<(Rule, SiteId)>,
}

impl Memory {
    /// Of a rank that has not started.
    pub fn new(types: TypeFinder, shadowed: Option<Shadowed>) -> Self {
        Self {
            types,
            shadowed,
            bytes: wasmpi_marshal::Memory::NONE.clone(),
            windows: Windows::default(),
            known_accesses: RefCell::default(),
            known_objects: FxHashSet::default(),
        }
    }

    pub(super) fn shadow(&self) -> Option<Shadow<'_>> {
        self.bytes.shadow()
    }

    /// Whether no access or call has been looked into at this site yet.
    fn is_new(&self, site: SiteId, is_store: bool) -> bool {
        self.known_accesses.borrow_mut().insert((site, is_store))
    }

    /// From now on, each load and store of these bytes is told as a `Touch`.
    pub(super) fn watch_window(&mut self, bytes: Range<i64>) {
        if let Some(shadow) = self.bytes.shadow() {
            self.windows.add(shadow, bytes);
        }
    }

    /// Undoes one `watch_window` of the same bytes.
    pub(super) fn forget_window(&mut self, bytes: Range<i64>) {
        if let Some(shadow) = self.bytes.shadow() {
            self.windows.remove(shadow, bytes);
        }
    }

    /// For bytes whose flags another watcher has cleared.
    pub(super) fn watch_windows_again(&self, bytes: Range<i64>) {
        if let Some(shadow) = self.shadow() {
            self.windows.flag(shadow, bytes);
        }
    }
}

impl Checker {
    /// For a job whose ranks have too few addresses for a shadow.
    pub fn note_lack_of_shadows(&self) {
        self.log.unchecked(
            "the ranks have too few addresses for their use of memory to be checked",
            "raise `ulimit -v`, or use fewer ranks",
        );
    }
}

impl RankChecker {
    /// Sees each event before the other checks do.
    pub(super) fn observe_memory(&mut self, mpi: &mut Rank, event: &Event<'_>) {
        if self.memory.shadowed.is_some() && self.memory.shadow().is_none() {
            self.memory.bytes = mpi.memory().clone();
        }
        match *event {
            Event::Memory(MemoryEvent::Touch(_)) => {}
            Event::Memory(MemoryEvent::Suspect(access)) => self.suspect(mpi, access),
            Event::Memory(MemoryEvent::BadFree { address, site }) => self.bad_free(address, site),
            Event::Memory(MemoryEvent::Overflow {
                operator,
                operands,
                bits,
                site,
            }) => self.overflow(operator, operands, bits, site),
            _ => {
                while let Some(touch) = self.memory.windows.take_run() {
                    self.tell_touch(mpi, touch);
                }
                let Memory { bytes, windows, .. } = &mut self.memory;
                if let Some(shadow) = bytes.shadow() {
                    windows.unmute(shadow);
                }
            }
        }
    }

    fn suspect(&mut self, mpi: &mut Rank, access: Touch) {
        let Some(shadow) = self.memory.shadow() else {
            return;
        };
        if let Some(invalid) = shadow.first_invalid(access.range()) {
            return self.invalid_access(access, invalid);
        }
        let is_near_pending = self.check_pending_access(mpi, access);
        let Memory { bytes, windows, .. } = &mut self.memory;
        let muting = bytes.shadow().filter(|_| !is_near_pending);
        if let Some(ended) = windows.touch(access, muting) {
            self.tell_touch(mpi, ended);
        }
    }

    fn tell_touch(&mut self, mpi: &mut Rank, touch: Touch) {
        self.observe(mpi, &Event::Memory(MemoryEvent::Touch(touch)));
    }
}

/// What an access does, in words.
pub(super) fn action(access: Touch) -> String {
    let verb = if access.is_store { "writes" } else { "reads" };
    format!("{verb} {}", in_bytes(access.bytes.into()))
}

fn in_bytes(count: i64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

/// Whether it names some bytes again and again, so that a walk of its runs could take hours.
pub(super) fn is_folded(data: &PeerBuffer) -> bool {
    !data.is_empty() && data.len() as i64 > data.span().1 - data.span().0
}
