//! What unlike representations cost those who use them, and those who do not.

use crate::bench::{
    plan::{Figure, KIB, Launch, MIB, Measure, Row, Size, Table},
    systems::{CASES, contenders, wasmpi},
};

/// Ranks 0 and 1 of three, on a communicator of their own.
fn first_two(name: &'static str, options: &str) -> Launch {
    Launch::new(
        name,
        format!("{} --first 2", wasmpi(3, options, CASES).command),
    )
}

pub(super) fn tables() -> Vec<Table> {
    let subsets = [
        first_two("Mixed", "--machine 2=s390x"),
        first_two("Plain", ""),
    ];
    let mut rows = Vec::new();
    for name in ["pingpong", "allreduce"] {
        for size in [8, 256 * KIB].map(Size::Bytes) {
            let measures = subsets.iter().map(|launch| launch.case(name, size));
            rows.push(
                Row::new(format!("{name} in a uniform subset"), 3, size, measures).at_most(1.02),
            );
        }
    }

    let size = Size::Bytes(MIB);
    let plain = wasmpi(2, "", CASES);
    let against_plain = |name, mixed: Measure| {
        let measures = [
            mixed.named("Mixed"),
            plain.case("pingpong", size).named("Plain"),
        ];
        Row::new(name, 2, size, measures).at_most(1.25)
    };
    let emulated = wasmpi(2, "--machine 1=s390x", CASES);
    rows.push(against_plain(
        "pingpong_big_endian",
        plain.case("pingpong_big_endian", size),
    ));
    rows.push(against_plain(
        "pingpong with --machine",
        emulated.case("pingpong", size),
    ));

    let launches = contenders(2);
    let packing = [KIB, 70_008, MIB]
        .map(|bytes| Row::case("pack_external", 2, Size::Bytes(bytes), &launches).at_least(2.0));
    vec![
        Table::new("Heterogeneous jobs", Figure::Cost, rows),
        Table::new("external32", Figure::Speedup, packing),
    ]
}
