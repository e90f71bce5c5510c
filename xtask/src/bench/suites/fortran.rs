//! Fortran that only computes, against gfortran's build.

use crate::bench::{
    plan::{Figure, Launch, Row, Size, Table},
    systems::FORTRAN,
};

const KERNELS: &[(&str, usize)] = &[
    ("assumed_shape", 32_768),
    ("array_syntax", 20_000),
    ("matrix_product", 10_000),
    ("small_blocks", 2000),
    ("gaussians", 10_000),
    ("fourier", 4096),
    ("particles", 300),
    ("formats", 500),
];

pub(super) fn tables() -> Vec<Table> {
    let launches = [
        Launch::new("wasmpi", format!("{{wasmpi}} run -n 1 {{{FORTRAN}.wasm}}")),
        Launch::new("gfortran -O2", format!("{{{FORTRAN}.mpich}}")),
    ];
    let row = |&(name, items)| Row::case(name, 1, Size::Count(items), &launches);
    let table = Table::new(
        "Fortran against gfortran",
        Figure::Speedup,
        KERNELS.iter().map(row),
    );
    vec![table.headline(0.85, Some(0.7))]
}
