//! What no MPI can avoid on this machine, and how far wasmpi is from it.

use crate::bench::{
    plan::{Figure, KIB, MIB, Row, Size, Table},
    systems::{CASES, contenders, wasmpi},
};

pub(super) fn tables() -> Vec<Table> {
    let wasm = wasmpi(2, "", CASES);
    // These cases need a native program, but no help from its MPI.
    let native = contenders(2).swap_remove(1).named("Native");
    let bare = |name, bytes| {
        let size = Size::Bytes(bytes);
        let measures = [wasm.case("pingpong", size), native.case(name, size)];
        Row::new(format!("pingpong against {name}"), 2, size, measures)
    };
    let sizes = [KIB, 16 * KIB, 256 * KIB, 4 * MIB];
    let mut rows = vec![bare("bare_cache_line", 8)];
    for name in ["bare_copy_by_sender", "bare_copy_by_receiver"] {
        rows.extend(sizes.map(|bytes| bare(name, bytes)));
    }

    let both = [wasm, native];
    rows.push(Row::case("wtime", 2, Size::None, &both));
    for name in ["rewrite_and_read", "local_copy"] {
        for bytes in [8].into_iter().chain(sizes) {
            rows.push(Row::case(name, 2, Size::Bytes(bytes), &both));
        }
    }
    vec![Table::new("Floors", Figure::Cost, rows)]
}
