//! What a shared window must not let its members do to the host. `windows.rs` tests what it is for.

use wasmpi_tests::{Project, guest, guest_from_source, run};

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
