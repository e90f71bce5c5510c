//! What a program does with its own memory.

use wasmpi_tests::{Project, check, compiled, guest, guest_from_source, root, run};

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

#[test]
fn a_null_or_wild_pointer_still_traps() {
    let program = guest_from_source(
        "wild.c",
        "#include <stdlib.h>
        int main(int argc, char **argv) { return *(volatile int *)strtoul(argv[argc - 1], 0, 16); }",
    );
    // The last two lie in closed parts of the shadow.
    for address in ["8", "aaaaaaaa", "f0000000", "fffffffc"] {
        let finished = check(1, &program).arg(address).finish();
        assert_eq!(finished.finding("trap")["locations"][0]["line"], 2);
        assert_eq!(finished.stderr.contains("null pointer, at"), address == "8");
    }
}

#[test]
fn a_guest_that_scribbles_on_its_shadow_harms_only_its_report() {
    let program = guest_from_source(
        "scribble.c",
        r#"#include <mpi.h>
        #include <stdlib.h>
        #include <wasmpi_heap.h>
        #define FOUR(x) x x x x
        static volatile unsigned words[1024];
        static const unsigned telling[] = {0, 1, 0x41b58ab3, 0x45e0360e, 0x7ffbadad, 0xfffffff0, 0x1800000};
        static const unsigned char poisons[] = {0, 0, 3, 0x7f, 0xca, 0xcb, 0xf1, 0xf5, 0xf9, 0xfa, 0xfb, 0xfd};
        static __attribute__((noinline)) void scribble(void) {
            volatile char *shadow = (char *)(wasmpi_shadow + (uintptr_t)words / 8);
            for (int i = 0; i < 512; i++) shadow[i] = 0;
            for (int i = 0; i < 1024; i++) words[i] = telling[rand() % 7];
            for (int i = 0; i < 512; i++) shadow[i] = poisons[rand() % 12];
        }
        int main(void) {
            MPI_Init(0, 0);
            FOUR(FOUR(FOUR(scribble(); MPI_Bcast((int *)words + rand() % 999, 8, MPI_INT, 0, MPI_COMM_WORLD);)))
            return MPI_Finalize();
        }"#,
    );
    let finished = check(1, program).finish();
    finished.assert_status(120).finding("invalid-access");
}

#[test]
fn without_room_for_a_shadow_a_changed_buffer_is_still_noticed() {
    let program = guest("check/buffers.c");
    let script = format!("ulimit -v 3000000; wasmpi check -n 2 {program:?} send_buffer_changed");
    let finished = Project::with(&[]).shell(&script);
    finished
        .assert_status(120)
        .assert_stderr_has("a buffer is changed while its operation is under way")
        .assert_stderr_has("MPI_Wait, where it was noticed")
        .assert_stderr_has("unchecked: the ranks have too few addresses");
}
