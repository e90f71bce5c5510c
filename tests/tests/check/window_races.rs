//! Conflicting accesses to a window.

use wasmpi_tests::{Project, check, guest};

use crate::kinds;
use crate::scenarios::run_all;

#[test]
fn one_sided_accesses() {
    run_all("window_races.c", &[]);
}

#[test]
fn loads_and_stores() {
    run_all("window_touches.c", &[]);
    run_all("window_touches.c", &["--check"]);
}

#[test]
fn random_programs_have_none() {
    let finished = check(3, guest("random/programs.c"))
        .args(["1000", "15"])
        .finish();
    finished.assert_ok().assert_stdout_has("passed\n");
}

#[test]
fn a_checked_build_shows_a_load_from_a_variable() {
    let project = Project::with(&[(
        "early.c",
        "#include <mpi.h>
        int main(void) {
            int rank, number = 0, zero = 0;
            MPI_Win window;
            MPI_Init(0, 0);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            MPI_Win_create(&number, sizeof number, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
            MPI_Win_fence(0, window);
            MPI_Put(&zero, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
            int early = number;
            MPI_Win_fence(0, window);
            MPI_Win_free(&window);
            return MPI_Finalize() + early;
        }",
    )]);
    let finished = check(2, project.path("early.c")).finish();
    assert_eq!(
        kinds(finished.assert_stderr_has("early.c:10")),
        ["window-race"]
    );
}
