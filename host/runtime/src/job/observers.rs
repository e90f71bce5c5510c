//! Who reads a rank's events.

use wasmpi_engine::events::Observer;

use super::Job;

/// None, unless the plan asks for checks or a timeline.
pub(super) fn observers(job: &'static Job, rank: u32) -> Vec<Box<dyn Observer>> {
    let mut observers: Vec<Box<dyn Observer>> = Vec::new();
    if let Some(recorder) = &job.recorder {
        observers.push(Box::new(recorder.observer(rank)));
    }
    observers
}
