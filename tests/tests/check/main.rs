//! `wasmpi check`, and repeatable schedules.

mod memory;
mod nodes;
mod programs;
mod scenarios;
mod schedules;
mod tutorial;
mod window_races;

use wasmpi_tests::Finished;

/// The kinds of a report's findings, in order.
fn kinds(finished: &Finished) -> Vec<&str> {
    let findings = finished.report["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| finding["kind"].as_str().unwrap())
        .collect()
}
