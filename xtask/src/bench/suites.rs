//! The suites. To add one, write a file whose function returns its tables, and list it here.

mod extensions;
mod files;
mod floors;
mod fortran;
mod heterogeneous;
mod kernels;
mod many;
mod network;
mod pair;
mod python;
mod rust;
mod scale;
mod simulation;
mod spawn;
mod whole_jobs;

use super::plan::Table;

pub(super) type Suite = (&'static str, fn() -> Vec<Table>);

pub(super) const ALL: &[Suite] = &[
    ("pair", pair::tables),
    ("many", many::tables),
    ("kernels", kernels::tables),
    ("network", network::tables),
    ("startup", whole_jobs::startup),
    ("scale", scale::tables),
    ("heterogeneous", heterogeneous::tables),
    ("extensions", extensions::tables),
    ("files", files::tables),
    ("spawn", spawn::tables),
    ("check", whole_jobs::check),
    ("simulation", simulation::tables),
    ("rust", rust::tables),
    ("fortran", fortran::tables),
    ("python", python::tables),
    ("floors", floors::tables),
];

/// The blocking collectives that carry data.
const COLLECTIVES: &[&str] = &[
    "bcast",
    "reduce",
    "allreduce",
    "scan",
    "exscan",
    "gather",
    "gatherv",
    "scatter",
    "scatterv",
    "allgather",
    "allgatherv",
    "alltoall",
    "alltoallv",
    "alltoallw",
    "reduce_scatter",
    "reduce_scatter_block",
];
