//! One-sided communication, by each route that an access can take.

use wasmpi_tests::{guest, guest_from_source, run};

/// Ranks, nodes, and a node's options.
const JOBS: [(usize, usize, &[&str]); 8] = [
    (1, 1, &[]),
    (2, 1, &["--workers", "2"]),
    (3, 1, &["--workers", "3"]),
    (3, 1, &["--workers", "1"]),
    (7, 1, &[]),
    (2, 2, &[]),
    (7, 3, &[]),
    (4, 2, &["--machine", "1=s390x", "--machine", "2=x86_64"]),
];

fn passes(name: &str) {
    let program = guest(&format!("windows/{name}.c"));
    for (ranks, nodes, options) in JOBS {
        let job = run(ranks, &program).options(options).on_nodes(nodes);
        job.finish().assert_ok().assert_stdout("passed\n");
    }
}

#[test]
fn accesses_do_what_plain_loops_do() {
    passes("accesses");
}

#[test]
fn collective_put_and_get_do_what_loops_of_accesses_do() {
    passes("put_all");
}

#[test]
fn accesses_outside_a_window_or_an_epoch_touch_nothing() {
    passes("refusals");
}

#[test]
fn passive_targets_make_progress_and_spinning_starves_nobody() {
    passes("progress");
}

#[test]
fn stores_appear_when_they_must() {
    passes("visibility");
}

#[test]
fn the_ranks_of_a_node_share_memory_and_never_wait_for_a_target() {
    passes("shared");
}

/// Runs `body` on two ranks that expose four ints each.
fn with_window(body: &str) -> wasmpi_tests::Job {
    let source = format!(
        "#include <mpi.h>
        int main(void) {{
            int rank, items[4];
            MPI_Win win;
            MPI_Init(0, 0);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            MPI_Win_create(items, sizeof items, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
            MPI_Win_set_name(win, \"halo\");
            {body}
            return MPI_Finalize();
        }}"
    );
    run(2, guest_from_source("window.c", &source))
}

#[test]
fn a_range_error_ends_the_job_and_gives_the_bounds() {
    let put = "MPI_Win_fence(0, win);
        if (rank == 0) MPI_Put(&rank, 1, MPI_INT, 1, 4, 1, MPI_INT, win);
        MPI_Win_fence(0, win);";
    for nodes in [1, 2] {
        let finished = with_window(put).on_nodes(nodes).finish();
        finished
            .assert_status(122)
            .assert_stderr_has("displacement 4")
            .assert_stderr_has("window of rank 1, which has 16 bytes");
    }
}

#[test]
fn a_deadlock_names_the_lock_and_the_window() {
    let locks = "MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - rank, 0, win);";
    for nodes in [1, 2] {
        let finished = with_window(locks).on_nodes(nodes).finish();
        finished
            .assert_status(121)
            .assert_stderr_has("MPI_Win_lock, target 1, halo")
            .assert_stderr_has("take several locks in one order");
    }
}
