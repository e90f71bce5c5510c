//! More ranks than a small machine has cores, against the peers.

use super::COLLECTIVES;
use crate::bench::{
    plan::{Figure, KIB, Row, Size, Table},
    systems::contenders,
};

const PATTERNS: &[&str] = &["halo", "ring", "master_worker"];
const OTHER_COLLECTIVES: &[&str] = &["iallreduce", "allreduce_persistent", "neighbor_alltoall"];

/// A barrier, and each of `names` at each size.
fn rows(ranks: usize, names: &[&str], sizes: &[usize]) -> Vec<Row> {
    // Open MPI takes seconds to start so many ranks.
    let every = if ranks > 50 { 3 } else { 1 };
    let launches = contenders(ranks).into_iter();
    let launches: Vec<_> = launches.map(|launch| launch.every(every)).collect();
    let row = |name, size| {
        let row = Row::case(name, ranks, size, &launches);
        match (name, ranks) {
            ("allreduce" | "bcast" | "barrier", 16 | 64) => row.at_least(10.0),
            _ => row,
        }
    };
    let mut rows = vec![row("barrier", Size::None)];
    for name in names {
        rows.extend(sizes.iter().map(|&bytes| row(name, Size::Bytes(bytes))));
    }
    rows
}

pub(super) fn tables() -> Vec<Table> {
    let all = [PATTERNS, COLLECTIVES, OTHER_COLLECTIVES].concat();
    let many = [
        rows(16, &all, &[8, 16 * KIB]),
        rows(24, &all, &[1000]),
        rows(64, &["allreduce", "bcast"], &[8, KIB, 16 * KIB]),
        rows(100, &all, &[104]),
    ];
    let few = [rows(3, &all, &[104, 70_008]), rows(5, &all, &[5000])];
    vec![
        Table::new(
            "16 to 100 ranks",
            Figure::Speedup,
            many.into_iter().flatten(),
        )
        .headline(15.0, Some(2.0)),
        Table::new("3 and 5 ranks", Figure::Speedup, few.into_iter().flatten()),
    ]
}
