//! Who reads a rank's events.

use wasmpi_engine::events::Observer;
use wasmpi_inspect::check::Memory;

use super::Job;
use crate::load::Program;

/// None, unless the plan asks for checks or a timeline.
pub(super) fn observers(
    job: &'static Job,
    rank: u32,
    program: &'static Program,
) -> Vec<Box<dyn Observer>> {
    let mut observers: Vec<Box<dyn Observer>> = Vec::new();
    if let Some(pen) = job
        .recorder
        .as_ref()
        .and_then(|recorder| recorder.observer(rank))
    {
        observers.push(Box::new(pen));
    }
    if let Some(checker) = job.checker {
        let types = Box::new(|marker| program.buffer_types.pointee(marker));
        observers.push(checker.observer(rank, Memory::new(types)));
    }
    observers
}
