//! `wasmpi debug`, with the real gdb.

use rustix::process::{Pid, Signal, kill_process_group};
use wasmpi_tests::{Execute, Finished, Project, Running};

const RING: &str = r#"#include <mpi.h>
#include <stdio.h>
struct point { long id; double at[2]; const char *name; };
long total = 7;
static double scale(double x, int by) {
    return x * by;
}
static struct point make(int n) { return (struct point){n, {1, 2}, "here"}; }
static int factorial(int n) {
    if (n < 2)
        return 1;
    return n * factorial(n - 1);
}
int main(int argc, char **argv) {
    int rank, token = 0, i = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    struct point point = make(rank);
    long double wide = 1.25L;
    if (rank == 0) scanf("%d", &token);
    else MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    token += factorial(3);
    double scaled = scale(1.5, rank);
    do {
        total += i;
    } while (++i < 3);
    if (rank < 2) MPI_Send(&token, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    else printf("the token is %d\n", token);
    MPI_Finalize();
    return rank == 2 ? 3 : 0;
}"#;

const FAULTS: &str = r#"#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static int fall(int depth) { return fall(depth + 1) + 1; }
static void fail(char fault, int rank, int *nowhere, long zero) {
    if (fault == 'n') nowhere[2] = 1;
    if (fault == 'c') memcpy(&rank, nowhere, zero + 4);
    if (fault == 'w') memset((char *)0xf0000000, 0, zero + 4);
    if (fault == 'z') rank /= zero;
    if (fault == 'a') abort();
    if (fault == 'f') fall(0);
    if (fault == 'm') MPI_Send(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
    if (fault == 'd') MPI_Recv(&rank, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (fault == 'o' && rank == 0) abort();
    if (fault == 's' && rank == 0) for (write(1, "spinning\n", 9);;) zero++;
    if (fault == 'p' && rank != 1) fclose(fopen(rank ? "two" : "zero", "w"));
    MPI_Barrier(MPI_COMM_WORLD);
}
int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fail(*argv[1], rank, NULL, 0);
    return MPI_Finalize();
}"#;

const CONTAINERS: &str = r#"#include <string>
#include <vector>
static void risky(const std::vector<int> &numbers, std::string name) {
    if (numbers.size() > 2) throw 5;
}
int main() {
    std::vector<int> numbers{1, 2, 3};
    std::string brief = "short", lengthy = "a string that is too long to be kept inside";
    try {
        risky(numbers, brief);
    } catch (int thrown) {
        return thrown;
    }
}"#;

/// Each `if` and loop starts with instructions that only open blocks.
const BRANCHES: &str = "static int pick(int k) {
    switch (k) {
    case 0:
        return 1;
    }
    return 5;
}
int main(void) {
    int sum = 0;
    for (int i = 0; i < 2; i++) {
        if (i == 1)
            continue;
        sum += pick(i);
    }
    while (sum < 3)
        sum++;
    for (;;) {
        sum++;
        if (sum > 4) break;
    }
    return 0;
}";

const FORTRAN: &str = "subroutine double(x)
  integer :: x
  x = 2 * x
end subroutine
program it
  integer :: n
  n = 21
  call double(n)
  if (n /= 42) call abort()
end program
";

/// Starts `wasmpi debug WORDS`, and types `commands` at gdb's prompt.
fn start(project: &Project, words: &str, commands: &str) -> Running {
    let mut shell = project.command("sh");
    let line = format!("exec wasmpi debug --gdb 'gdb -nx' {words} 2>&1");
    let commands = format!("set width 0; {commands}\n").replace("; ", "\n");
    (shell.args(["-c", &line])).start_with_input(commands.as_bytes())
}

fn debug(project: &Project, words: &str, commands: &str) -> Finished {
    start(project, words, commands).finish()
}

#[track_caller]
fn assert_in_order(finished: &Finished, parts: &[&str]) {
    let mut rest = &finished.assert_ok().stdout[..];
    for part in parts {
        let found = rest.split_once(part);
        (_, rest) = found.unwrap_or_else(|| panic!("no {part:?} in turn in\n{}", finished.stdout));
    }
}

fn faults() -> Project {
    let project = Project::with(&[("it.c", FAULTS)]);
    // The same bytes in every test, so that they are compiled for this processor once.
    (project.shell("wasmpi cc -g -O0 -fdebug-compilation-dir=. it.c -o it.wasm")).assert_ok();
    project
}

#[test]
fn breakpoints_steps_and_variables_are_those_of_a_native_program() {
    let project = Project::with(&[("ring.c", RING), ("input", "40")]);
    project
        .shell("wasmpi cc -m32 -g -O0 ring.c -o narrow.wasm")
        .assert_ok();
    for (program, long) in [("ring.c", "= 8\n"), ("narrow.wasm", "= 4\n")] {
        let finished = debug(
            &project,
            &format!("--rank 1 -np 3 --input input {program} word"),
            "break 22; run; info locals; print argv[1]; print sizeof total; \
             step; step; step; backtrace; finish; up; print rank; \
             break scale; continue; finish; break 25; continue; continue; print i; delete; \
             watch total; continue; delete; set var token = 100; continue; \
             watch total; run; delete; break make; run; finish",
        );
        #[rustfmt::skip]
        assert_in_order(&finished, &[
            "Breakpoint 1, main (argc=2", "22\t    token += factorial(3);",
            "rank = 1\ntoken = 46\n", "point = {id = 1, at = {1, 2}, name = ", "\"here\"}\nwide = 1.25\n",
            "\"word\"", long,
            "factorial (n=3) at ring.c:10", "12\t", "#0  factorial (n=2) at ring.c:10",
            "in factorial (n=3) at ring.c:12", "in main (", "ring.c:22", "Value returned is $3 = 2\n", "$4 = 1\n",
            "scale (x=1.5, by=1) at ring.c:6", "Value returned is $5 = 1.5\n",
            "25\t", "25\t", "$6 = 1\n",
            "Old value = 7\nNew value = 8\n",
            "the token is 106\n", "rank 2 exited with status 3", "exited with code 03",
            "Old value = 7\nNew value = 8\n", "make (n=1)", "Cannot determine contents",
        ]);
    }
}

#[test]
fn a_step_misses_no_line() {
    #[rustfmt::skip]
    let lines = [9, 10, 11, 13, 2, 4, 7, 10, 11, 12, 10, 15, 16, 15, 16, 15, 18, 19, 17, 18, 19, 21];
    let commands = format!("start{}", "; step".repeat(lines.len() - 1));
    let finished = debug(&Project::with(&[("it.c", BRANCHES)]), "it.c", &commands);
    let listed = finished.stdout.lines().filter_map(|line| {
        let (number, _) = line.trim_start_matches("(gdb rank 0) ").split_once('\t')?;
        number.parse::<u32>().ok()
    });
    assert_eq!(Vec::from_iter(listed), lines, "{}", finished.stdout);
}

#[test]
fn a_failure_is_reported_as_usual_and_then_stops_in_gdb() {
    let project = faults();
    #[rustfmt::skip]
    let cases = [
        ("null", "ranks 0 and 1 trapped: it read or wrote through a null pointer, at address 8", "SIGSEGV", 8),
        ("copy", "ranks 0 and 1 trapped: it read or wrote through a null pointer, at address 0", "SIGSEGV", 9),
        ("wild", "ranks 0 and 1 trapped: out-of-bounds memory access", "SIGSEGV", 10),
        ("zero", "ranks 0 and 1 trapped: integer divide by zero", "SIGFPE", 11),
        ("abort", "ranks 0 and 1 trapped: it aborted", "SIGABRT", 12),
        ("mpi", "MPI_Send failed on ranks 0 and 1", "SIGABRT", 14),
        ("deadlock", "deadlock: ranks 0 and 1 wait for each other", "SIGTERM", 15),
        ("other", "rank 0 trapped: it aborted", "SIGTERM", 19),
    ];
    for (fault, report, signal, line) in cases {
        // With one schedule, the other rank always meets its fault in time for the report.
        let words = format!("--rank 1 -n 2 --seed 1 it.wasm {fault}");
        let commands = "run; backtrace; frame function main; print argv[1]; continue";
        let finished = debug(&project, &words, commands);
        let reported = format!("it.c:{}\n", if fault == "other" { 16 } else { line });
        let frame = format!("rank=1, nowhere=0x0, zero=0) at it.c:{line}\n");
        let parts = [report, &reported, signal, &frame, fault, "exited with code"];
        assert_in_order(&finished, &parts);
    }
    let finished = debug(&project, "it.wasm fall", "run; backtrace 2");
    let parts = ["overflowed", "SIGSEGV", "#1 ", "in fall (depth=", "it.c:6"];
    assert_in_order(&finished, &parts);
}

#[test]
fn the_other_ranks_run_on_and_no_limit_counts_a_stop() {
    let project = faults();
    debug(&project, "it.wasm x", "run").assert_stdout_has("exited normally");
    let finished = debug(
        &project,
        "--rank 1 -n 3 --workers 1 --dir . --time-limit 5s it.wasm pause",
        "break fail; run; shell sleep 6; shell ls -m zero two; continue",
    );
    assert_in_order(&finished, &["fail (", "two, zero\n", "exited normally"]);
}

#[test]
fn ctrl_c_stops_a_rank_that_computes_or_waits() {
    let project = faults();
    for (rank, place) in [(0, "zero++"), (1, "MPI_Barrier(MPI_COMM_WORLD)")] {
        let words = format!("--rank {rank} -n 2 it.wasm spin");
        // Rank 1 has a while to get to its barrier.
        let commands = "break 17; run; delete; echo resumed\\n; continue; frame function fail";
        let mut running = start(&project, &words, commands);
        running.wait_for_output("resumed");
        running.wait_for_output("spinning");
        std::thread::sleep(std::time::Duration::from_secs(1));
        let group = Pid::from_raw(running.id() as i32).unwrap();
        kill_process_group(group, Signal::INT).unwrap();
        let finished = running.finish();
        assert_in_order(&finished, &["SIGINT", place, "will be killed"]);
        assert!(!finished.stdout.contains("error"), "{}", finished.stdout);
    }
}

#[test]
fn containers_are_shown_and_a_step_follows_an_exception() {
    let finished = debug(
        &Project::with(&[("it.cpp", CONTAINERS)]),
        "it.cpp",
        "tbreak 10; run; print numbers; print brief; print lengthy; print numbers[1] * numbers.size(); \
         step; next; next; next; print thrown",
    );
    #[rustfmt::skip]
    assert_in_order(&finished, &[
        "= {1, 2, 3}\n", "= \"short\"\n", "= \"a string that is too long to be kept inside\"\n", "= 6\n",
        "name=\"short\") at it.cpp:4", "main () at it.cpp:10", "12\t        return thrown;", "= 5\n",
    ]);
}

#[test]
fn fortran_has_its_lines_and_variables() {
    let project = Project::with(&[("it.f90", FORTRAN)]);
    let finished = debug(&project, "it.f90", "start; next; step; backtrace; print x");
    let parts = ["call double(n)", "x = 2 * x", "#1 ", "it.f90:8", "$1 = 21"];
    assert_in_order(&finished, &parts);
}

#[test]
fn what_cannot_be_debugged_is_refused_before_gdb_starts() {
    let project = Project::with(&[("it.c", "int main() {}"), ("it.py", ""), ("text.wasm", "x")]);
    std::fs::write(
        project.path("it.wasm"),
        wat::parse_str("(component)").unwrap(),
    )
    .unwrap();
    for (words, error) in [
        ("-n 2 --rank 2 it.c", "whose ranks are 0 to 1"),
        ("--profile out it.c", "no --timeline or --profile"),
        ("--input absent it.c", "cannot read absent"),
        ("--gdb ./absent it.c", "cannot find ./absent"),
        ("it.py", "but not Python"),
        ("text.wasm", "text.wasm is not a WebAssembly file"),
        ("it.wasm", "only a core module can be debugged"),
    ] {
        let finished = project.shell(&format!("wasmpi debug {words}"));
        finished.assert_status(1).assert_stderr_has(error);
        finished.assert_stdout("");
    }
    let finished = project.shell("wasmpi cc it.c -o it.wasm; wasmpi debug it.wasm");
    (finished.assert_ok()).assert_stderr_has("it.wasm does not describe its variables");
}

#[test]
fn only_its_user_can_reach_the_socket() {
    let project = faults();
    let finished = project.shell(
        "mkdir t; umask 0; echo 'shell stat -c %A t/.tmp*' | TMPDIR=$PWD/t wasmpi debug it.wasm; rmdir t",
    );
    finished.assert_ok().assert_stdout_has(") drwx------\n");
}
