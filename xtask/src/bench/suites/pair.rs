//! Two ranks, a core each, against the peers.

use super::COLLECTIVES;
use crate::bench::{
    plan::{Figure, KIB, MIB, Row, Size, Table},
    systems::contenders,
};

const SIZES: &[usize] = &[8, 104, KIB, 16 * KIB, 70_008, 256 * KIB, 4 * MIB];
/// Whole runs of 16 doubles.
const STRIDED_SIZES: &[usize] = &[128, KIB, 16 * KIB, 70_016, 256 * KIB, 4 * MIB];
const WORST_ROW: f64 = 0.9;

const POINT_TO_POINT: &[&str] = &[
    "pingpong",
    "pingpong_synchronous",
    "sendrecv",
    "sendrecv_persistent",
];
const OTHER_COLLECTIVES: &[&str] = &[
    "ibcast",
    "iallreduce",
    "allreduce_persistent",
    "alltoall_persistent",
    "neighbor_allgather",
    "neighbor_alltoall",
];
const WINDOWS: &[&str] = &["put", "get", "accumulate", "put_passive"];

fn target(name: &str, bytes: usize) -> f64 {
    match name {
        "pingpong" | "allreduce" | "put" | "get" | "accumulate" if bytes >= 16 * KIB => 2.0,
        "pingpong" | "allreduce" if bytes >= KIB => 1.2,
        "strided" | "strided_runs" | "allreduce_persistent" | "alltoall_persistent" => 2.0,
        "neighbor_allgather" | "neighbor_alltoall" => 2.0,
        _ => WORST_ROW,
    }
}

pub(super) fn tables() -> Vec<Table> {
    let launches = contenders(2);
    let row = |name, size| Row::case(name, 2, size, &launches);
    let mut rows = Vec::new();
    for (names, sizes) in [
        (POINT_TO_POINT, SIZES),
        (&["message_rate"], &[8, 104, KIB]),
        (&["bandwidth"], &[16 * KIB, 70_008, 256 * KIB, MIB]),
        (&["strided", "strided_runs"], STRIDED_SIZES),
        (COLLECTIVES, SIZES),
        (OTHER_COLLECTIVES, SIZES),
        (WINDOWS, SIZES),
        (&["fetch_and_op"], &[8]),
    ] {
        for name in names {
            for &bytes in sizes {
                rows.push(row(name, Size::Bytes(bytes)).at_least(target(name, bytes)));
            }
        }
    }
    rows.extend(["barrier", "ibarrier"].map(|name| row(name, Size::None).at_least(WORST_ROW)));

    let others = [
        row("comm_dup", Size::None).at_least(2.0),
        row("comm_split", Size::None).at_least(2.0),
        row("matching", Size::Count(100)),
        row("matching", Size::Count(10_000)).at_least(2.0),
    ];
    vec![
        Table::new("Two ranks", Figure::Speedup, rows).headline(2.0, Some(WORST_ROW)),
        Table::new("Communicators and matching", Figure::Speedup, others),
    ]
}
