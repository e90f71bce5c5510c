//! Spawning ranks whose program has been loaded before.

use crate::bench::{
    plan::{Figure, Row, Size, Table},
    systems::{SPAWN, mpich, open_mpi, wasmpi},
};

pub(super) fn tables() -> Vec<Table> {
    let launches = [
        wasmpi(1, "", SPAWN),
        open_mpi(1, "--oversubscribe", SPAWN),
        mpich(1, "", SPAWN),
    ];
    let row = Row::case("spawn_four_cached_ranks", 1, Size::None, &launches).at_least(50.0);
    vec![Table::new("Spawning", Figure::Speedup, [row])]
}
