//! wasmpi's own collectives, against the standard calls that they stand in for.

use super::network::two_nodes;
use crate::bench::{
    plan::{Figure, KIB, Launch, Measure, Quantity, Row, Size, Table},
    systems::{CASES, wasmpi},
};

const BLOCK: Size = Size::Bytes(64);

/// An extension's case against a standard one, on wasmpi.
fn against(extension: &str, standard: &str, ranks: usize, size: Size) -> Row {
    let name = format!("{extension} against {standard}");
    let measures = both(&wasmpi(ranks, "", CASES), extension, standard, size);
    Row::new(name, ranks, size, measures)
}

fn both(launch: &Launch, extension: &str, standard: &str, size: Size) -> [Measure; 2] {
    [
        launch.case(extension, size).named("Extension"),
        launch.case(standard, size).named("Standard"),
    ]
}

fn put_all_on_two_nodes(size: Size) -> Row {
    let measures = both(&two_nodes("wasmpi", 8, ""), "put_all", "put_loop", size);
    Row::new("put_all against put_loop, on two nodes", 16, size, measures)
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
        // The floor: any call costs more once the ranks no longer fit the caches.
        let barrier = |ranks| {
            let job = wasmpi(ranks, "", CASES).every(3);
            job.case("barrier", Size::None).per(ranks)
        };
        let measures = [
            barrier(ranks).named("This job"),
            barrier(100).named("100 ranks"),
        ];
        rows.push(Row::new("barrier time a rank", ranks, Size::None, measures));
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
    faster.extend(
        [8, 16 * KIB, 256 * KIB]
            .map(Size::Bytes)
            .map(put_all_on_two_nodes),
    );
    vec![
        sparse_growth(),
        Table::new("Alltoalldv and Put_all", Figure::Speedup, faster),
        Table::new("Dynamic sizes", Figure::Cost, dynamic),
    ]
}
