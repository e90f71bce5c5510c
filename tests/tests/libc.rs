//! The C library: glibc's answers, and one thread a rank.

use std::{fs, path::PathBuf};

use wasmpi_tests::{Execute, Finished, Project, compiled, guest_from_source, root, run};

/// C++ is left to one width, since its library takes long to build.
fn widths(name: &str) -> &'static [&'static str] {
    &["-m64", "-m32"][..1 + usize::from(name.ends_with(".c"))]
}

fn source(name: &str) -> PathBuf {
    root().join("tests/guests/libc").join(name)
}

/// With builtins, a compiler would reason calls away and leave them untested.
fn flags(name: &str) -> &'static [&'static str] {
    match name {
        "openmp.cpp" => &["-fopenmp"],
        "threads.cpp" => &["-std=c++20"],
        _ => &["-fno-builtin"],
    }
}

fn built(name: &str, width: &str) -> PathBuf {
    compiled(source(name), &[flags(name), &["-O1", width]].concat())
}

/// Runs the guest at each width, and expects the output of this machine's GCC and its libraries.
fn assert_prints_as_on_linux(name: &str) {
    let project = Project::with(&[]);
    let mut gcc = project.command("gcc");
    gcc.args(flags(name)).arg(source(name));
    gcc.args(["-lstdc++", "-lm"]).finish().assert_ok();
    let expected = project.shell("echo 4 5 | OMP_NUM_THREADS=1 ./a.out");
    expected.assert_ok();
    for width in widths(name) {
        let job = run(1, built(name, width)).current_dir(project.path(""));
        let finished = job.options(["--dir", "."]).stdin("4 5\n").finish();
        finished.assert_ok();
        assert_same_lines(&finished.stdout, &expected.stdout);
        assert_same_lines(&finished.stderr, &expected.stderr);
    }
}

fn assert_same_lines(actual: &str, expected: &str) {
    for (number, (actual, expected)) in actual.lines().zip(expected.lines()).enumerate() {
        assert_eq!(actual, expected, "line {}", number + 1);
    }
    assert_eq!(actual.len(), expected.len());
}

/// Expects the guest to end at the line that has `argument` in quotes, and to say `cause`.
fn ended_by(name: &str, argument: &str, cause: &str) -> Finished {
    let text = fs::read_to_string(source(name)).unwrap();
    let quoted = format!("\"{argument}\"");
    let line = 1 + text.lines().position(|l| l.contains(&quoted)).unwrap();
    let finished = run(1, built(name, "-m64")).arg(argument).finish();
    finished.assert_status(123).assert_stderr_has(cause);
    finished.assert_stderr_has(&format!("{name}:{line}"));
    finished
}

#[test]
fn c_prints_draws_sorts_and_parses_as_with_glibc() {
    assert_prints_as_on_linux("like_glibc.c");
}

#[test]
fn files_folders_clocks_and_errors_answer_as_on_linux() {
    assert_prints_as_on_linux("like_linux.c");
}

/// The host counts that time only in a program that has the import.
#[test]
fn only_a_program_that_may_read_its_processor_time_pays_for_it() {
    let imports_it = |name, text: &str| {
        let module = fs::read(guest_from_source(name, text)).unwrap();
        module.windows(14).any(|bytes| bytes == b"processor-time")
    };
    let reading = |clock| {
        format!(
            "#include <time.h>\nint main(void) {{ struct timespec t; return clock_gettime({clock}, &t); }}"
        )
    };
    assert!(imports_it("clock.c", &reading("CLOCK_THREAD_CPUTIME_ID")));
    assert!(imports_it("clock.c", &reading("(clockid_t)time(0)")));
    assert!(!imports_it("clock.c", &reading("CLOCK_MONOTONIC")));
    let chrono = "#include <chrono>\nint main() { (void)std::chrono::steady_clock::now(); }";
    assert!(!imports_it("clock.cpp", chrono));
}

#[test]
fn cube_roots_are_within_an_ulp_and_exact_for_cubes() {
    run(1, built("cube_roots.c", "-m64")).finish().assert_ok();
}

/// C leaves these undefined, and the manual says what they give.
#[test]
fn a_real_number_that_an_integer_cannot_hold_saturates() {
    let source = r#"#include <stdio.h>
        volatile double negative = -3.5, large = 1e30, zero;
        int main(void) {
            printf("%u %lu %d %d %u", (unsigned)negative, (unsigned long)negative, (int)large,
                   (int)(zero / zero), (unsigned)(long)negative);
        }"#;
    let finished = run(1, guest_from_source("saturated.c", source)).finish();
    finished.assert_stdout("0 0 2147483647 0 4294967293");
}

#[test]
fn cxx_draws_and_shuffles_as_with_gcc_s_library() {
    assert_prints_as_on_linux("like_libstdcxx.cpp");
}

#[test]
fn openmp_runs_as_gcc_s_does_on_one_thread() {
    assert_prints_as_on_linux("openmp.cpp");
    ended_by("openmp.cpp", "relock", "omp_set_lock can never return");
    let greedy = run(1, built("openmp.cpp", "-m64")).arg("threads").finish();
    greedy.assert_ok().assert_stderr_has("a rank has only one");
}

#[test]
fn one_thread_can_lock_and_wait_but_not_start_another() {
    let finished = run(1, built("threads.cpp", "-m64")).finish();
    finished.assert_ok();
    finished.assert_stdout("Resource temporarily unavailable\ncleanup\ndestructor\n");
    let note = "note: a thread could not be started: a rank has only one\n";
    assert_eq!(finished.stderr, note);
}

#[test]
fn a_wait_that_can_never_end_is_reported_with_its_line() {
    for wait in ["mutex", "condition", "future", "atomic", "semaphore"] {
        ended_by("threads.cpp", wait, "can never return");
    }
    ended_by("process.c", "pause", "can never end");
}

#[test]
fn signals_identity_and_limits_work_or_fail_with_an_error() {
    for width in widths("process.c") {
        let finished = run(1, built("process.c", width)).finish();
        finished.assert_ok().assert_stdout("process.wasm\n");
        finished.assert_stderr_has("solver: step 3\n");
    }
    ended_by("process.c", "terminate", "signal 15: Terminated");
    ended_by("process.c", "abort", "aborted").assert_stdout("Aborted\n");
}
