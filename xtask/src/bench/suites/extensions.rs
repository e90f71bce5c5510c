//! wasmpi's own collectives, against the standard calls that they stand in for.

use crate::bench::{
    plan::{Figure, KIB, Quantity, Row, Size, Table},
    systems::{CASES, wasmpi},
};

const BLOCK: Size = Size::Bytes(64);

/// An extension's case against a standard one, on wasmpi.
fn against(extension: &str, standard: &str, ranks: usize, size: Size) -> Row {
    let launch = wasmpi(ranks, "", CASES);
    let measures = [
        launch.case(extension, size).named("Extension"),
        launch.case(standard, size).named("Standard"),
    ];
    Row::new(
        format!("{extension} against {standard}"),
        ranks,
        size,
        measures,
    )
}

fn sparse_growth() -> Table {
    let per_rank = |ranks| {
        let job = wasmpi(ranks, "", CASES)
            .running("alltoalldv", BLOCK)
            .every(3);
        [job.case("alltoalldv", BLOCK), job.measure(Quantity::Memory)].map(|it| it.per(ranks))
    };
    let mut rows = Vec::new();
    for ranks in [1000, 10_000] {
        let pairs = per_rank(ranks).into_iter().zip(per_rank(100));
        for (what, (large, small)) in ["time", "memory"].into_iter().zip(pairs) {
            let measures = [large.named("This job"), small.named("100 ranks")];
            let name = format!("alltoalldv {what} a rank");
            rows.push(Row::new(name, ranks, BLOCK, measures).at_most(2.0));
        }
    }
    Table::new("Alltoalldv with six destinations", Figure::Cost, rows)
}

pub(super) fn tables() -> Vec<Table> {
    let sparse = |ranks| against("alltoalldv", "alltoall_and_alltoallv", ranks, BLOCK);
    let mut faster = vec![sparse(100), sparse(1000).at_least(10.0)];
    let mut dynamic = Vec::new();
    for ranks in [2, 16] {
        for size in [8, 16 * KIB].map(Size::Bytes) {
            faster.push(against("put_all", "put_loop", ranks, size));
            for extension in [
                "bcast_dyn",
                "bcast_alloc",
                "gather_dyn",
                "scatter_dyn",
                "allgather_dyn",
            ] {
                let fixed = extension
                    .trim_end_matches("_dyn")
                    .trim_end_matches("_alloc");
                dynamic.push(against(extension, fixed, ranks, size));
            }
        }
    }
    vec![
        sparse_growth(),
        Table::new("Alltoalldv and Put_all", Figure::Speedup, faster),
        Table::new("Dynamic sizes", Figure::Cost, dynamic),
    ]
}
