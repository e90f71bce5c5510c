//! The C forms of wasmpi's extensions agree with references built from standard calls.

use wasmpi_tests::{guest, run};

const RANK_COUNTS: [usize; 5] = [1, 2, 3, 7, 16];

fn passes(name: &str) {
    let program = guest(name);
    for ranks in RANK_COUNTS {
        let finished = run(ranks, &program).finish();
        finished.assert_ok().assert_stdout("passed\n");
    }
    let unlike = ["--machine", "1,4=s390x", "--machine", "2=x86_64"];
    let finished = run(5, &program).options(unlike).finish();
    finished.assert_ok().assert_stdout("passed\n");
}

fn passes_on_any_nodes(name: &str) {
    passes(name);
    let finished = run(7, guest(name)).on_nodes(3).finish();
    finished.assert_ok().assert_stdout("passed\n");
}

#[test]
fn process_sets_are_published_in_versions() {
    passes("c/process_sets.c");
}

#[test]
fn a_sparse_exchange_delivers_what_alltoallv_does() {
    passes_on_any_nodes("c/sparse_exchange.c");
}

#[test]
fn collectives_of_unknown_size_deliver_what_the_v_calls_do() {
    passes_on_any_nodes("c/unknown_sizes.c");
}

#[test]
fn stencils_reach_and_reduce_their_neighbors() {
    passes_on_any_nodes("c/neighborhoods.c");
}

#[test]
fn collective_requests_overlap_and_can_be_freed_or_cancelled() {
    passes("c/collective_requests.c");
}

#[test]
fn mixing_the_forms_of_a_collective_names_both_calls() {
    run(2, guest("c/mistakes.c"))
        .arg("mixed-forms")
        .finish()
        .assert_status(122)
        .assert_stderr_has("MPI_Barrier")
        .assert_stderr_has("MPI_Ibarrier");
}
