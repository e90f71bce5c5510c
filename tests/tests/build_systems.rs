//! Build systems that take `mpicc` for a native compiler, and are told nothing else.

use wasmpi_tests::{Finished, Project};

const SUM: &str = include_str!("../guests/toolchain/sum.c");
const ROOT: &str = "#include <math.h>\ndouble root(double x) { return sqrt(x); }";
const ANSWER: &str = "double root(double);\nint answer(void) { return root(49); }";
const MAIN: &str = r#"#include <mpi.h>
#include <stdio.h>
int answer(void);
int main(void) { MPI_Init(0, 0); printf("answer %d\n", answer()); return MPI_Finalize(); }"#;

fn build(recipe: (&str, &str), script: &str) -> Finished {
    let sources = [("main.c", MAIN), ("answer.c", ANSWER), ("root.c", ROOT)];
    let project = Project::with(&[&sources[..], &[recipe]].concat());
    let finished = project.shell(&format!("wasmpi wrappers bin; {script}"));
    finished.assert_ok().assert_stdout_has("answer 7");
    finished
}

#[test]
fn a_linked_program_runs_by_itself_and_survives_binutils() {
    let project = Project::with(&[("sum.c", SUM)]);
    let finished = project.shell(
        "wasmpi cc sum.c -o 'the sum'; size 'the sum' >&2; nm 'the sum' >&2; strip 'the sum'
         './the sum' -n 3
         wasmpi run -n 3 'the sum'
         wasmpi cc sum.c -o sum.wasm; head -c 4 sum.wasm | tail -c 3
         wasmpi cc sum.c -o /dev/null",
    );
    finished.assert_ok().assert_stdout("sum 0\nsum 3\nasm");
    let cut = project.shell("head -c 9000 'the sum' > cut; wasmpi run cut");
    cut.assert_status(125).assert_stderr_has("native program");
}

#[test]
fn autoconf_runs_its_tests() {
    let recipe = "AC_INIT([answer], [1])
AC_PROG_CC
AC_CHECK_FUNCS([MPI_Init strdup no_such_call])
AC_RUN_IFELSE([AC_LANG_PROGRAM([], [return 3])], [], [echo \"status $?\"])
AC_CHECK_LIB([z], [deflate])";
    let script = "autoconf; ./configure CC=mpicc; mpicc *.c; ./a.out";
    let finished = build(("configure.ac", recipe), script);
    for line in [
        "cross compiling... no",
        "MPI_Init... yes",
        "strdup... yes",
        "no_such_call... no",
        "status 3",
        "-lz... no",
    ] {
        finished.assert_stdout_has(line);
    }
}

#[test]
fn libtool_makes_programs_that_mpirun_takes() {
    let recipe = "AC_INIT([answer], [1])
AM_INIT_AUTOMAKE([foreign])
LT_INIT([disable-static])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT";
    let script = "cat > Makefile.am <<END
lib_LTLIBRARIES = libanswer.la
libanswer_la_SOURCES = answer.c root.c
bin_PROGRAMS = main
main_LDADD = libanswer.la
END
autoreconf --install; ./configure CC=mpicc; make; mpirun -n 2 ./main";
    build(("configure.ac", recipe), script).assert_stdout_has("build shared libraries... no");
}

#[test]
fn cmake_builds_shared_libraries_and_runs_its_tests() {
    let recipe = r#"cmake_minimum_required(VERSION 3.21)
project(answer C)
find_package(MPI REQUIRED)
find_library(MATH m REQUIRED)
file(WRITE ${CMAKE_BINARY_DIR}/three.c "int main(void) { return 3; }")
try_run(status built ${CMAKE_BINARY_DIR} ${CMAKE_BINARY_DIR}/three.c)
message(STATUS "status ${status}")
add_library(root SHARED root.c)
target_link_libraries(root PRIVATE ${MATH})
add_library(answer SHARED answer.c)
target_link_libraries(answer PRIVATE root)
add_executable(main main.c)
target_link_libraries(main answer MPI::MPI_C)
install(TARGETS main answer)"#;
    let script = "CC=mpicc cmake -B build; cmake --build build
                  cmake --install build --prefix installed; mpirun -n 2 installed/bin/main";
    build(("CMakeLists.txt", recipe), script).assert_stdout_has("status 3");
}

#[test]
fn meson_finds_mpi() {
    let recipe = "project('answer', 'c')
math = meson.get_compiler('c').find_library('m')
answer = library('answer', 'answer.c', 'root.c', dependencies: math)
executable('main', 'main.c', link_with: answer, dependencies: dependency('mpi'))";
    let script = "MPICC=mpicc CC=mpicc meson setup build; ninja -C build; build/main";
    build(("meson.build", recipe), script);
}
