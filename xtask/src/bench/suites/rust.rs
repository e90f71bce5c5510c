//! A Rust guest against the C one, on the cases that both have.

use crate::bench::{
    plan::{Figure, KIB, Launch, Row, Size, Table},
    systems::{CASES, wasmpi},
};

pub(super) fn tables() -> Vec<Table> {
    let mut rows = Vec::new();
    for (ranks, names) in [
        (2, &["pingpong", "message_rate", "bcast", "allreduce"][..]),
        (16, &["allreduce"]),
    ] {
        let launches = [
            Launch::new("Rust", format!("{{wasmpi}} run -n {ranks} {{cases.rust}}")),
            wasmpi(ranks, "", CASES).named("C"),
        ];
        for name in names {
            for size in [8, 16 * KIB].map(Size::Bytes) {
                rows.push(Row::case(name, ranks, size, &launches).at_most(1.05));
            }
        }
    }
    vec![Table::new("Rust guests", Figure::Cost, rows)]
}
