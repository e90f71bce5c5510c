//! Runs the ranks of a wasmpi job on Wasmtime.

mod clock;
mod debugger;
mod disk;
mod guest;
mod imports;
mod job;
mod limits;
mod load;
mod memory;
mod plan;
mod sampling;
mod signals;
mod wasi;
mod watchdog;

use wasmpi_scheduler as scheduler;

pub use debugger::{Debugger, SymbolFile};
pub use job::{Cause, Cluster, fail, run};
pub use limits::Limit;
pub use load::{
    COMMANDS_RESOURCE, Functions, MODULE_SECTION, NULL_GUARD, NULL_GUARD_SECTION, RESOURCE_SECTION,
};
pub use memory::{IMAGE_SECTION, WASM_PAGE};
pub use plan::{Application, Compute, Directory, Limits, Plan, Simulation, Ungranted};
pub use signals::{
    catch as catch_signals, leave_interrupts_to_debugger, pass_on_signal,
    received as received_signal,
};
pub use wasmpi_engine::check_set_name;
pub use wasmpi_inspect::check::{Choice, Settings as CheckSettings, Wildcard};
pub use wasmpi_inspect::timeline::Timeline;
pub use wasmpi_inspect::{Escaped, Outcome, Report, Severity, Simulated};
pub use wasmpi_marshal::Representation;
