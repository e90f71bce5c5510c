//! What a program does with its own memory.

use wasmpi_tests::{Project, check, compiled, root, run};

use crate::kinds;
use crate::scenarios::run_all;

#[test]
fn the_heap_of_a_plain_build() {
    run_all("heap.c", &[]);
}

#[test]
fn variables_and_integers() {
    run_all("locals.c", &["--check"]);
}

#[test]
fn a_narrow_guest_that_is_not_optimised() {
    run_all("locals.c", &["--check", "-m32", "-O0"]);
}

#[test]
fn vectors_and_frames() {
    run_all("objects.cpp", &["--check"]);
}

#[test]
fn a_checked_build_also_runs_unchecked() {
    let source = root().join("tests/guests/check/locals.c");
    let program = compiled(source, &["-Wall", "-Wextra", "-Werror", "--check"]);
    for scenario in ["a_jump_leaves_no_poison_behind", "overflow"] {
        let finished = run(2, &program).arg(scenario).finish();
        finished.assert_ok().assert_no_stderr();
    }
}

#[test]
fn a_variable_without_a_value_blames_no_line_that_cannot_run() {
    let project = Project::with(&[(
        "partner.c",
        "#include <mpi.h>
        int main(void) {
            int rank, partner;
            MPI_Init(0, 0);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            if (rank == 0) {
                partner = 1;
            } else if (rank == 1) {
                partner = 0;
            }
            MPI_Sendrecv_replace(&rank, 1, MPI_INT, partner, 0, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            return MPI_Finalize();
        }",
    )]);
    let finished = check(3, project.path("partner.c")).finish();
    assert_eq!(kinds(&finished), ["invalid-argument"], "{finished}");
    let location = &finished.finding("invalid-argument")["locations"][0];
    assert_eq!([&location["rank"], &location["line"]], [2, 11]);
}

#[test]
fn a_vector_that_an_unchecked_file_changes_is_not_blamed() {
    let project = Project::with(&[
        (
            "grow.cpp",
            "#include <vector>
            void grow(std::vector<int> &items) { items.push_back(7); }",
        ),
        (
            "main.cpp",
            "#include <vector>
            void grow(std::vector<int> &items);
            int main() {
                std::vector<int> items;
                items.reserve(8);
                grow(items);
                return items[0] - 7;
            }",
        ),
    ]);
    let script = "wasmpi c++ -c grow.cpp && wasmpi c++ --check main.cpp grow.o -o main.wasm";
    project.shell(script).assert_ok();
    let finished = check(1, project.path("main.wasm")).finish();
    finished.assert_ok().assert_no_stderr();
}
