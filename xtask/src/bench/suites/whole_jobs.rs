//! The examples, timed from outside: start-up, and what `wasmpi check` adds.

use crate::bench::{
    plan::{Figure, Launch, Quantity, Row, Size, Table},
    systems::{mpich, open_mpi, wasmpi},
};

const RANKS: usize = 4;
const EXAMPLES: &[&str] = &[
    "hello",
    "ring",
    "pi",
    "stencil",
    "master_worker",
    "sessions",
];

fn row<const N: usize>(name: &str, launches: [Launch; N]) -> Row {
    let measures = launches.map(|launch| launch.measure(Quantity::Elapsed));
    Row::new(name, RANKS, Size::None, measures)
}

pub(super) fn startup() -> Vec<Table> {
    let cached = wasmpi(RANKS, "", "hello");
    let uncached = format!("WASMPI_CACHE_DIR={{empty}} {}", cached.command);
    let against_peers = |name, subject| {
        let open_mpi = open_mpi(RANKS, "--oversubscribe", "hello");
        row(name, [subject, open_mpi, mpich(RANKS, "", "hello")])
    };
    let rows = [
        against_peers("start_cached", cached).at_least(150.0),
        against_peers("start_first_run", Launch::new("wasmpi", uncached)).at_least(5.0),
    ];
    vec![Table::new("Start and finish", Figure::Speedup, rows)]
}

pub(super) fn check() -> Vec<Table> {
    let rows = EXAMPLES.iter().map(|example| {
        let check = format!("{{wasmpi}} check -n {RANKS} {{{example}.wasm}}");
        let run = wasmpi(RANKS, "", example).named("run");
        let name = format!("check_{example}");
        row(&name, [Launch::new("check", check), run]).at_most(2.0)
    });
    vec![Table::new("The checker", Figure::Cost, rows)]
}
