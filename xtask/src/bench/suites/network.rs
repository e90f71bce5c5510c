//! Two nodes on this machine's loopback: TCP beside Open MPI's, the cost of encryption, and the
//! site's MPI beside that library used directly.

use super::super::{
    plan::{Figure, KIB, Launch, MIB, Row, Size, Table},
    systems::{self, CASES, MPICH},
};

const OPEN_MPI: &str = "{openmpi}/bin/mpiexec --allow-run-as-root --mca pml ob1 --mca btl self,tcp \
    --mca btl_tcp_if_include lo";
const SIZES: [usize; 6] = [8, KIB, 16 * KIB, 64 * KIB, 256 * KIB, 4 * MIB];

/// Two nodes of `ranks` each.
pub(super) fn two_nodes(name: &'static str, ranks: usize, options: &str) -> Launch {
    let node = systems::wasmpi(ranks, options, CASES).command;
    Launch::new(name, format!("{MPICH} -n 2 {node}"))
}

fn open_mpi(ranks: usize, options: &str) -> Launch {
    Launch::new(
        "Open MPI",
        format!("{OPEN_MPI} {options} -n {ranks} {{{CASES}.openmpi}}"),
    )
}

pub(super) fn tables() -> Vec<Table> {
    let ping_pong = |launches: [Launch; 2]| {
        SIZES.map(|bytes| Row::case("pingpong", 2, Size::Bytes(bytes), &launches))
    };
    let plaintext = |name, ranks| two_nodes(name, ranks, "--plaintext");
    let crowded = "--oversubscribe --bind-to core:overload-allowed --mca mpi_yield_when_idle 1";
    let many = [plaintext("wasmpi", 16), open_mpi(32, crowded)];
    let collective = |name| {
        [8, KIB, 16 * KIB].map(|bytes| Row::case(name, 32, Size::Bytes(bytes), &many).at_least(5.0))
    };
    let pair = ping_pong([plaintext("wasmpi", 1), open_mpi(2, "--bind-to core")])
        .map(|row| row.at_least(1.0));
    let site = two_nodes(
        "wasmpi",
        1,
        "--transport mpi --mpi-library {mpich}/lib/libmpi_abi.so.1",
    );
    vec![
        Table::new(
            "Two nodes over TCP",
            Figure::Speedup,
            pair.into_iter()
                .chain(["allreduce", "alltoall"].into_iter().flat_map(collective)),
        ),
        Table::new(
            "The cost of encryption",
            Figure::Cost,
            ping_pong([two_nodes("encrypted", 1, ""), plaintext("plaintext", 1)]),
        ),
        Table::new(
            "Two nodes over the site's MPI",
            Figure::Cost,
            ping_pong([site, systems::mpich(2, "-bind-to core", CASES)])
                .map(|row| row.at_most(1.3)),
        ),
    ]
}
