//! Python, against the same script under native CPython, mpi4py and Open MPI.

use crate::bench::{
    plan::{Figure, KIB, Launch, MIB, Quantity, Row, Size, Table},
    systems::python,
};

const INTERPRETED: &[(&str, usize)] = &[
    ("arithmetic", 10_000),
    ("recursion", 12),
    ("word_count", 10_000),
    ("sorting", 10_000),
];
const IN_NUMPY: &[(&str, usize)] = &[("array_stencil", 200), ("array_product", 100)];

pub(super) fn tables() -> Vec<Table> {
    // No case runs on these numbers of ranks, so the script only imports NumPy and mpi4py.
    let start = |(ranks, every)| {
        let measure = |launch: Launch| launch.every(every).measure(Quantity::Elapsed);
        Row::new(
            "python_start",
            ranks,
            Size::None,
            python(ranks).map(measure),
        )
        .at_least(5.0)
    };
    let mut calls = Vec::from([(4, 1), (64, 5)].map(start));
    for name in ["pingpong", "bcast", "allreduce", "alltoall"] {
        let row = |bytes| Row::case(name, 2, Size::Bytes(bytes), &python(2));
        calls.push(row(8));
        calls.extend([16 * KIB, MIB].map(|bytes| row(bytes).at_least(1.0)));
    }
    let computing =
        |&(name, items): &(&str, usize)| Row::case(name, 1, Size::Count(items), &python(1));
    let interpreted = INTERPRETED.iter().map(|case| computing(case).at_most(2.5));
    vec![
        Table::new("Python's start and calls", Figure::Speedup, calls),
        Table::new(
            "Python's computing",
            Figure::Cost,
            interpreted.chain(IN_NUMPY.iter().map(computing)),
        ),
    ]
}
