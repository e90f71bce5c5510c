//! Who reads a rank's events.

use wasmpi_engine::events::{Observer, SiteId};
use wasmpi_inspect::check::{Declarations, Global, Memory, Shadowed};

use super::Job;
use crate::load::{Declaration, Program};
use crate::memory::has_shadows;

/// None, unless the job is checked or has a timeline.
pub(super) fn observers(
    job: &'static Job,
    rank: u32,
    program: &'static Program,
) -> Vec<Box<dyn Observer>> {
    let mut observers: Vec<Box<dyn Observer>> = Vec::new();
    if let Some(observer) = job
        .recorder
        .as_ref()
        .and_then(|recorder| recorder.observer(rank))
    {
        observers.push(Box::new(observer));
    }
    if let Some(checker) = job.checker {
        if !has_shadows(job.plan, program.memory_capacity) {
            checker.note_lack_of_shadows();
        }
        let types = Box::new(|marker| program.buffer_types.pointee(marker));
        let shadowed = program.shadowed_static_bytes.map(|static_bytes| Shadowed {
            declarations: Box::new(Declared { job, program }),
            static_bytes,
        });
        observers.push(checker.observer(rank, Memory::new(types, shadowed)));
    }
    observers
}

/// A program's variables, with their places among a job's sites.
struct Declared {
    job: &'static Job,
    program: &'static Program,
}

impl Declared {
    fn site(&self, declared: &Declaration) -> SiteId {
        match declared.site.line {
            Some(_) => self.job.sites.intern_line(declared.site.clone()),
            None => SiteId::default(),
        }
    }
}

impl Declarations for Declared {
    fn globals_around(&self, address: i64) -> [Option<Global>; 2] {
        let (globals, address) = (self.program.variables.globals(), address as u64);
        let before = globals.range(..=address).next_back();
        [before, globals.range(address.saturating_add(1)..).next()].map(|global| {
            global.map(|(&address, declared)| Global {
                address: address as i64,
                name: declared.name.clone(),
                site: self.site(declared),
            })
        })
    }

    fn local(&self, label: &str, line: u32) -> Option<(String, SiteId)> {
        let declared = self.program.variables.local(label, line)?;
        Some((declared.name.clone()?, self.site(declared)))
    }
}
