//! Two ranks, a core each, against the peers.

use super::COLLECTIVES;
use crate::bench::{
    plan::{Figure, KIB, MIB, Row, Size, Table},
    systems::contenders,
};

const SIZES: &[usize] = &[8, 104, KIB, 16 * KIB, 70_008, 256 * KIB, 4 * MIB];
/// Whole runs of 16 doubles.
const STRIDED_SIZES: &[usize] = &[128, KIB, 16 * KIB, 70_016, 256 * KIB, 4 * MIB];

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

pub(super) fn tables() -> Vec<Table> {
    let launches = contenders(2);
    let row = |name, size| Row::case(name, 2, size, &launches);
    let rows = |families: &[(&[&'static str], &[usize])]| {
        let mut rows = Vec::new();
        for (names, sizes) in families {
            for name in *names {
                rows.extend(sizes.iter().map(|&bytes| row(*name, Size::Bytes(bytes))));
            }
        }
        rows
    };
    let two_sided = rows(&[
        (POINT_TO_POINT, SIZES),
        (&["message_rate"], &[8, 104, KIB]),
        (&["bandwidth"], &[16 * KIB, 70_008, 256 * KIB, MIB]),
        (&["strided", "strided_runs"], STRIDED_SIZES),
        (COLLECTIVES, SIZES),
        (OTHER_COLLECTIVES, SIZES),
    ]);
    let barriers = ["barrier", "ibarrier"].map(|name| row(name, Size::None));
    let (long, short): (Vec<_>, Vec<_>) = (two_sided.into_iter().chain(barriers))
        .partition(|row| row.size.number().is_some_and(|bytes| bytes > KIB));
    let one_sided = rows(&[(WINDOWS, SIZES), (&["fetch_and_op"], &[8])]);

    let others = [
        row("comm_dup", Size::None).at_least(2.0),
        row("comm_split", Size::None).at_least(2.0),
        row("matching", Size::Count(100)),
        row("matching", Size::Count(10_000)).at_least(2.0),
    ];
    vec![
        Table::new("Two ranks, to 1 KiB", Figure::Speedup, short).headline(1.3, Some(1.0)),
        Table::new("Two ranks, from 16 KiB", Figure::Speedup, long).headline(2.0, Some(1.0)),
        Table::new("Two ranks, one-sided", Figure::Speedup, one_sided).headline(1.2, Some(0.8)),
        Table::new("Communicators and matching", Figure::Speedup, others),
    ]
}
