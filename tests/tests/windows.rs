//! One-sided communication, by each route that an access can take.

use wasmpi_tests::{Project, guest, guest_from_source, run};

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
        let job = job.arg(nodes.to_string());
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

#[test]
fn scribbling_on_the_arguments_of_another_ranks_calls_cannot_harm_the_host() {
    let program = guest("windows/scribbling.c");
    for kind in 0..12 {
        let folder = Project::with(&[("secret", "secret"), ("granted/own", "own")]);
        let job = run(2, &program).current_dir(folder.path("granted"));
        let job = job.options(["--dir", ".", "--workers", "2"]).report();
        let finished = job.arg(kind.to_string()).finish();
        let may_trap = kind % 2 == 0 && finished.report["outcome"] == "trap";
        let is_harmless = may_trap || finished.report["outcome"] == "ok";
        assert!(
            is_harmless && !finished.stderr.contains("panicked"),
            "call {kind}: {finished}"
        );
    }
}

/// Each of eight ranks reads all of a table, and then waits for the watchdog to look.
#[test]
fn shared_memory_counts_against_the_job_once() {
    let source = "#include <mpi.h>
        #include <stdlib.h>
        #include <unistd.h>
        int main(int count, char **arguments) {
            MPI_Aint size = atoi(arguments[count - 1]) << 20;
            volatile char *table;
            MPI_Win win;
            MPI_Init(0, 0);
            MPI_Win_allocate_shared(size / 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &table, &win);
            MPI_Win_shared_query(win, 0, &(MPI_Aint){0}, &count, &table);
            for (MPI_Aint i = 0; i < size; i += 4096) table[i] = 1;
            MPI_Barrier(MPI_COMM_WORLD);
            usleep(size > 100 << 20 ? 20000000 : 100000);
            return MPI_Finalize();
        }";
    let program = guest_from_source("table.c", source);
    let job = |mebibytes| {
        run(8, &program)
            .options(["--job-memory-limit", "256M"])
            .arg(mebibytes)
    };
    job("64").finish().assert_ok();
    job("320")
        .finish()
        .assert_stderr_has("job memory limit of 256 MiB");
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
