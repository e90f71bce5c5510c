//! Parallel I/O on the file system of the working folder: Open MPI has OMPIO, and MPICH has ROMIO.

use crate::bench::{
    plan::{Figure, KIB, Launch, MIB, Row, Size, Table},
    systems::{CASES, contenders, wasmpi},
};

fn launches(ranks: usize) -> Vec<Launch> {
    let mut launches = contenders(ranks);
    launches[0] = wasmpi(ranks, "--dir .", CASES);
    launches
}

pub(super) fn tables() -> Vec<Table> {
    let subarray = |ranks, bytes, least| {
        Row::case("file_subarray", ranks, Size::Bytes(bytes), &launches(ranks)).at_least(least)
    };
    let collective = [
        subarray(2, 256 * KIB, 2.0),
        subarray(2, 16 * MIB, 2.0),
        subarray(32, 64 * KIB, 10.0),
        subarray(32, MIB, 10.0),
    ];
    let pair = launches(2);
    let contiguous = [4 * KIB, 256 * KIB, 16 * MIB].map(|bytes| {
        let size = Size::Bytes(bytes);
        let bare = pair[1].case("bare_pwrite", size).named("Native");
        let measures = [pair[0].case("file_contiguous", size), bare];
        Row::new("file_contiguous against bare_pwrite", 2, size, measures).at_most(1.1)
    });
    vec![
        Table::new("Collective I/O", Figure::Speedup, collective),
        Table::new("Independent I/O", Figure::Cost, contiguous),
    ]
}
