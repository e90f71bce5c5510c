//! Programs give the same answers on several nodes as on one.

use std::fs;

use wasmpi_tests::{example, launcher, root};

use crate::nodes::*;

const SHAPES: [&[usize]; 2] = [&[3, 4], &[2, 1, 2]];

#[test]
fn every_c_example_passes_its_own_check() {
    let entries = fs::read_dir(root().join("examples")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for (name, shape) in names
        .filter(|name| name.ends_with(".c"))
        .zip(SHAPES.into_iter().cycle())
    {
        let finished = finish(start(nodes(shape, ""), &vec![example(&name).into()]), 0);
        assert!(!finished[0].stdout.is_empty(), "{}", finished[0]);
    }
}

#[test]
fn the_extensions_work_across_nodes_and_between_unlike_machines() {
    for name in [
        "process_sets",
        "sparse_exchange",
        "unknown_sizes",
        "neighborhoods",
    ] {
        for (shape, options) in SHAPES
            .into_iter()
            .zip(["", "--machine 1,4=s390x --machine 2=x86_64"])
        {
            let finished = finish(
                start(nodes(shape, options), &program(&format!("c/{name}.c"))),
                0,
            );
            assert_eq!(lines(&finished), ["passed"]);
        }
    }
}

/// `cargo xtask test --emulated s390x` makes the second node an s390x host.
#[test]
fn results_have_the_same_bits_on_any_mix_of_hosts() {
    let [native, mixed] = [node(3, ""), node_of(launcher(), 3, "")]
        .map(|second| finish(start(vec![node(2, ""), second], &scene("bits")), 0));
    assert_eq!(lines(&mixed), lines(&native));
    assert_eq!(lines(&native).len(), 5 * 3 * 7);
}
