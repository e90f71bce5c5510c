//! Code that only computes: as a 64-bit guest, against gcc's build and against our other builds.

use crate::bench::{
    plan::{Figure, Launch, Row, Size, Table},
    systems::KERNELS,
};

pub(super) const C: &[(&str, usize)] = &[
    ("triad", 20_000),
    ("stencil", 40_000),
    ("dense_product", 10_000),
    ("sparse_product", 30_000),
    ("bodies", 500),
    ("trigonometry", 10_000),
    ("powers", 10_000),
    ("merge_sort", 10_000),
    ("library_sort", 10_000),
    ("search_tree", 10_000),
    ("collatz", 5000),
    ("monte_carlo", 50_000),
    ("text", 2000),
];
pub(super) const CXX: &[(&str, usize)] = &[
    ("checked_stencil", 10_000),
    ("vector_sort", 10_000),
    ("word_map", 5000),
    ("hash_map", 20_000),
    ("streams", 5000),
];

fn guest(name: &'static str, build: &str) -> Launch {
    Launch::new(name, format!("{{wasmpi}} run -n 1 {{{KERNELS}.{build}}}"))
}

fn rows(kernels: &[(&str, usize)], baseline: Launch) -> Vec<Row> {
    let launches = [guest("wasmpi", "wasm"), baseline];
    let row = |&(name, items)| Row::case(name, 1, Size::Count(items), &launches);
    kernels.iter().map(row).collect()
}

pub(super) fn tables() -> Vec<Table> {
    let all = [C, CXX].concat();
    let native = Launch::new("gcc -O2", format!("{{{KERNELS}.mpich}}"));
    let within_a_tenth = 0.91;
    [
        ("Kernels against gcc", rows(&all, native), 0.95),
        (
            "Kernels against -m32",
            rows(&all, guest("-m32", "wasm32")),
            within_a_tenth,
        ),
        (
            "C++ against -fno-exceptions",
            rows(CXX, guest("-fno-exceptions", "noexcept")),
            within_a_tenth,
        ),
    ]
    .map(|(title, rows, mean)| Table::new(title, Figure::Speedup, rows).headline(mean, None))
    .into()
}
