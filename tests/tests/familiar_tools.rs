//! wasmpi under the names and in the tools that MPI users already have.

use wasmpi_tests::{Execute, Finished, Project, tool, wasmpi};

const SUM: &str = include_str!("../guests/toolchain/sum.c");
const SHOW: &str = r#"
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    const char *value = getenv("NAME");
    printf("%s %s %d\n", value ? value : "unset", argv[argc - 1], *argv[argc - 1] == '.' && fopen("show.c", "r"));
}"#;

fn with_wrappers(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.shell("wasmpi wrappers bin").assert_ok();
    project
}

/// Runs a shell line with a terminal, whose contents become the standard output.
fn on_terminal(project: &Project, line: &str) -> Finished {
    let mut script = project.command("script");
    script.args(["--quiet", "--return", "--command", line, "/dev/null"]);
    script.env("TERM", "xterm").finish()
}

#[test]
fn a_course_script_runs_as_it_is() {
    let project = with_wrappers(&[("sum.c", SUM), ("sum.cpp", SUM)]);
    let finished = project.shell(
        "mpicc -O2 -Wall sum.c -o sum -lm
         mpirun --allow-run-as-root --oversubscribe -np 5 ./sum
         mpicxx sum.cpp
         mpiexec -n 2 ./a.out : -np 2 sum
         mpirun --bind-to none --map-by :OVERSUBSCRIBE --host localhost:3 --timeout 100 --np=3 sum
         mpirun -n2 -H $(uname -n) sum
         wasmpi run --time-limit 100s -np 2 sum
         mpicc -show | grep -q wasm64
         mpirun --version | grep -q wasmpi",
    );
    finished.assert_ok().assert_no_stderr();
    finished.assert_stdout("sum 10\nsum 6\nsum 3\nsum 1\nsum 1\n");
}

#[test]
fn mpirun_passes_on_only_what_it_is_told_to() {
    let project = with_wrappers(&[("show.c", SHOW)]);
    project.shell("mpicc show.c -o show").assert_ok();
    for (line, output) in [
        ("mpirun -n 1 show -np", "unset -np 0"),
        ("wasmpi run -np 1 show -np", "unset -np 0"),
        ("mpirun -n 1 -x NAME show -x", "outer -x 0"),
        ("mpirun -n 1 -x NAME=a=b show a", "a=b a 0"),
        ("mpiexec -genv NAME 'a b' -n 1 show a", "a b a 0"),
        ("mpiexec -genvlist NAME,PATH -n 1 show a", "outer a 0"),
        ("mpirun -n 1 --dir . show .", "unset . 1"),
        (
            "WASMPI_MPIRUN_OPTIONS='--dir .' mpirun -n 1 show .",
            "unset . 1",
        ),
        ("cd bin; mpirun -wdir .. -n 1 --dir=. show .", "unset . 1"),
    ] {
        let finished = project.shell(&format!("export NAME=outer; {line}"));
        finished.assert_stdout(&format!("{output}\n"));
    }
    let refused = project.shell("mpirun -n 1 show .");
    refused.assert_status(124).assert_stderr_has("not granted");
}

#[test]
fn slow_work_shows_on_a_terminal_only() {
    // The compiler never gets to the end of this, so the time limit says how long it works.
    let twice = "#include __FILE__\n#include __FILE__\n";
    let source = format!("#if __INCLUDE_LEVEL__ < 60\n{twice}#endif\n");
    let project = Project::with(&[("slow.c", &source)]);
    let line = "wasmpi run --time-limit 3s slow.c";
    on_terminal(&project, line).assert_stdout_has("Compiling slow.c");
    let redirected = project.shell(line);
    redirected.assert_status(124).assert_stdout("");
    assert!(!redirected.stderr.contains("Compiling"), "{redirected}");
}

#[test]
fn wrappers_replace_only_their_own_kind() {
    let project = with_wrappers(&[("system/orterun", "native"), ("other/mpicc", "native")]);
    let again = "wasmpi wrappers bin; ln -s orterun system/mpirun";
    project.shell(again).assert_ok();
    for folder in ["system", "other"] {
        let refused = project.shell(&format!("wasmpi wrappers {folder}"));
        refused.assert_status(1).assert_stderr_has("not wasmpi's");
    }
    let left = project.shell("cat system/* other/*");
    left.assert_stdout("nativenativenative");
}

#[test]
fn cmake_finds_mpi_and_ctest_runs_a_job() {
    let lists = r#"
cmake_minimum_required(VERSION 3.21)
project(sums C CXX)
find_package(MPI 3 REQUIRED)
enable_testing()
foreach(language c cpp)
  add_library(body_${language} STATIC sum.${language})
  target_link_libraries(body_${language} PUBLIC $<IF:$<STREQUAL:${language},c>,MPI::MPI_C,MPI::MPI_CXX>)
  add_executable(sum_${language} empty.${language})
  target_link_libraries(sum_${language} body_${language} m)
  add_test(NAME four_${language} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4
           ${MPIEXEC_PREFLAGS} $<TARGET_FILE:sum_${language}> ${MPIEXEC_POSTFLAGS})
  set_tests_properties(four_${language} PROPERTIES PASS_REGULAR_EXPRESSION "sum 6")
endforeach()
add_test(NAME alone COMMAND sum_c)
"#;
    let project = with_wrappers(&[
        ("CMakeLists.txt", lists),
        ("sum.c", SUM),
        ("sum.cpp", SUM),
        ("empty.c", ""),
        ("empty.cpp", ""),
    ]);
    let finished = project.shell(
        "cmake -B build --toolchain bin/wasmpi.cmake
         cmake --build build
         ctest --test-dir build --output-on-failure",
    );
    finished.assert_ok().assert_stdout_has("Found MPI: TRUE");
    finished.assert_stdout_has("0 tests failed out of 3");
}

#[test]
fn bash_completes_subcommands_and_options() {
    let project = Project::with(&[]);
    let script = r#"source <(wasmpi completions bash)
        complete_line() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _wasmpi wasmpi "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"; }
        complete_line wasmpi che
        complete_line wasmpi run --memory"#;
    let finished = project.command("bash").args(["-c", script]).finish();
    finished.assert_stdout("check\n--memory-limit\n");
}

#[test]
fn help_gives_examples() {
    for subcommand in [
        "run",
        "check",
        "grade",
        "cc",
        "c++",
        "setup",
        "new",
        "wrappers",
        "completions",
    ] {
        let help = wasmpi().args([subcommand, "--help"]).finish();
        help.assert_ok().assert_stdout_has("Examples:");
        help.assert_stdout_has(&format!("wasmpi {subcommand} "));
    }
}

#[test]
fn new_projects_build_and_run_as_they_are() {
    let project = Project::with(&[]);
    for script in [
        "wasmpi new '2d heat'; make -s -C '2d heat' check",
        "wasmpi new --language rust heat; cd heat; \"$0\" run --quiet --release",
    ] {
        let mut shell = project.command("sh");
        let finished = shell
            .args(["-ec", script])
            .arg(tool("guest-cargo"))
            .finish();
        finished.assert_ok();
        assert!(!finished.stderr.contains("warning"), "{finished}");
        let lines = [0, 1, 2, 3].map(|rank| format!("rank {rank}: the ranks add up to 6"));
        assert_eq!(finished.sorted_lines(), lines);
    }

    // A report names the project's line, and none in its copy of the SDK.
    let stuck = "fn main() {\n    let _ = wasmpi_sdk::world().unwrap().receive_vec::<u8>(0, 7);\n}";
    project.write("heat/src/main.rs", stuck);
    let mut cargo = project.command(tool("guest-cargo"));
    cargo.current_dir(project.path("heat"));
    let report = cargo.args(["run", "--quiet", "--release"]).finish();
    report.assert_status(121).assert_stderr_has("receive_vec ");
    report.assert_stderr_has(" src/main.rs:2");

    let again = project.shell("wasmpi new heat");
    again
        .assert_status(1)
        .assert_stderr_has("heat is not empty");
}
