//! The stacks in reports, also of ranks that only compute, and `--profile`.

use std::fs;

use wasmpi_tests::{Finished, Project};

const PROGRAM: &str = r#"#include <mpi.h>
#include <stdlib.h>
#include <time.h>
#define KEPT __attribute__((noinline, disable_tail_calls)) static void
static volatile long work;
KEPT spin(long turns) { for (long i = 0; i != turns; i++) work++; }
KEPT heavy(void) { spin(9000000); }
KEPT light(void) { spin(1000000); }
KEPT stuck(void) { spin(-1); }
KEPT meet(void) { MPI_Barrier(MPI_COMM_WORLD); }
KEPT hear(void) { MPI_Recv(0, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }
KEPT fall(int depth) { if (depth) fall(depth - 1); else abort(); work++; }
int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (*argv[1] == 'p') while (clock() < CLOCKS_PER_SEC) heavy(), light();
    if (*argv[1] == 's' && rank < 2) stuck();
    if (*argv[1] == 'd' && rank == 0) hear();
    if (*argv[1] == 'f') fall(atoi(argv[2]));
    meet();
    return MPI_Finalize();
}"#;

fn on(nodes: u32) -> String {
    format!("'{}' {nodes} wasmpi", env!("CARGO_BIN_EXE_spread"))
}

/// Runs `command` after a first run has compiled the program.
fn scene(command: &str) -> (Project, Finished) {
    let project = Project::with(&[("it.c", PROGRAM)]);
    let finished = project.shell(&format!(
        "wasmpi cc it.c -o it.wasm; wasmpi run -n 1 it.wasm x; {command}"
    ));
    (project, finished)
}

#[test]
fn a_stopped_job_gives_the_stack_of_a_rank_that_computes() {
    for nodes in [1, 2] {
        let (_, finished) = scene(&format!(
            "{} run -n 6 --time-limit 3s it.wasm spin",
            on(nodes)
        ));
        finished.assert_status(124).assert_stderr_has(
            "  ranks 0 and 1:\n    called from stuck, it.c:9\n    called from main, it.c:18\n  \
             ranks 2-5:\n    called from main, it.c:21\n",
        );
        let row = finished
            .stderr
            .lines()
            .find(|line| line.contains("running outside MPI"));
        assert!(row.unwrap().ends_with("it.c:6"), "{}", finished.stderr);
    }
}

#[test]
fn a_deadlock_gives_each_stack_once() {
    let (_, finished) = scene("wasmpi run -n 4 it.wasm deadlock");
    let stacks =
        "  rank 0:\n    called from main, it.c:19\n  ranks 1-3:\n    called from main, it.c:21\n";
    finished.assert_status(121).assert_stderr_has(stacks);
}

#[test]
fn a_recursion_is_counted_and_a_cut_is_marked() {
    let (_, finished) = scene("wasmpi run -n 2 it.wasm fall 40");
    finished.assert_stderr_has(
        "    called from fall, it.c:12, 40 times\n    called from main, it.c:20\n",
    );
    let (_, finished) = scene("wasmpi run -n 2 it.wasm fall 4000");
    finished.assert_stderr_has(" times\n    and further callers, which are not kept\n");
}

#[test]
fn a_profile_has_the_share_of_each_stack() {
    for nodes in [1, 2] {
        let (project, finished) = scene(&format!(
            "{} run -n 2 --profile out it.wasm profile",
            on(nodes)
        ));
        finished
            .assert_ok()
            .assert_stderr_has("%  spin\n")
            .assert_stderr_has("%  spin it.c:6\n");
        let folded = fs::read_to_string(project.path("out")).unwrap();
        let samples = |stack: &str| {
            let count = folded.lines().find_map(|line| line.strip_prefix(stack));
            count.map_or(0, |count| count.trim().parse::<u32>().unwrap())
        };
        let heavy = samples("main it.c:17;heavy it.c:7;spin it.c:6");
        let light = samples("main it.c:17;light it.c:8;spin it.c:6");
        assert!(light > 0 && heavy > 2 * light, "{folded}");
    }
    let (_, finished) = scene("wasmpi run -n 1 --profile same --report same it.wasm x");
    finished
        .assert_status(125)
        .assert_stderr_has("--report and --profile both name same");
}
