//! Who reads a rank's events.

use wasmpi_engine::events::Observer;

use super::Job;

/// None, unless the plan asks for checks or a timeline.
pub(super) fn observers(_job: &'static Job, _rank: u32) -> Vec<Box<dyn Observer>> {
    Vec::new()
}
