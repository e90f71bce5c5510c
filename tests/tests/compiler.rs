//! `wasmpi cc` and `wasmpi c++`.

use std::path::PathBuf;

use wasmpi_tests::{Finished, Project, compiled, root, run};

const SUM: &str = include_str!("../guests/toolchain/sum.c");

/// Builds `tests/guests/toolchain/NAME`.
fn built(name: &str) -> PathBuf {
    let source = root().join("tests/guests/toolchain").join(name);
    // With builtins, the compiler would reason calls away and leave them untested.
    compiled(source, &["-fno-builtin", "-Werror"])
}

fn compile_and_run(source: &str, flags: &str) -> Finished {
    let script = format!("wasmpi cc {flags} main.c; wasmpi run -n 1 a.out");
    Project::with(&[("main.c", source)]).shell(&script)
}

#[test]
fn the_heap_matches_its_model_and_catches_a_double_free() {
    let program = built("heap.c");
    run(1, &program).finish().assert_stdout("correct\n");
    let freed_twice = run(1, &program).arg("double-free").finish();
    freed_twice.assert_status(123);
    freed_twice.assert_stderr_has("already freed");
}

#[test]
fn a_program_s_first_callback_is_not_taken_for_a_predefined_one() {
    let program = built("first_callback.c");
    let finished = run(1, program).finish();
    finished.assert_ok().assert_stdout("copied once\n");
}

#[test]
fn posix_calls_outside_wasi_work() {
    let program = built("posix.c");
    let job = run(2, program).options(["--env", "NAME=value"]);
    let finished = job.arg("an argument").finish();
    finished.assert_ok();
    finished.assert_stdout_has("1 construction, 1.25, exit handler");
}

#[test]
fn cxx_has_file_streams() {
    let project = Project::with(&[]);
    let program = built("streams.cpp");
    let job = run(1, &program).current_dir(project.path("."));
    let finished = job.options(["--dir", "."]).finish();
    finished.assert_ok().assert_stdout("product 42\n");
}

#[test]
fn exceptions_and_longjmp_unwind_and_an_uncaught_one_gives_its_line() {
    let program = built("exceptions.cpp");
    let caught = run(1, &program).finish();
    caught.assert_stdout("unwound, no such cell, not a number, jumped 7\n");
    let standard = "'std::out_of_range'\n  what():  no such cell";
    for (words, text, line) in [
        (&["standard"][..], standard, 27),
        (&["standard", "from noexcept"], standard, 27),
        (&["class"], "an instance of 'solver::Diverged'", 26),
    ] {
        let job = words
            .iter()
            .fold(run(1, &program), |job, word| job.arg(word));
        let thrown = job.finish();
        thrown.assert_status(123).assert_stderr_has(text);
        thrown.assert_stderr_has(&format!("exceptions.cpp:{line}"));
    }
}

#[test]
fn link_time_optimisation_keeps_exceptions() {
    let source =
        "int main(int count, char **) { try { throw count; } catch (int n) { return 6 + n; } }";
    let script = "wasmpi c++ -flto main.cpp -o a.wasm; wasmpi run a.wasm";
    Project::with(&[("main.cpp", source)])
        .shell(script)
        .assert_status(7);
}

#[test]
fn each_width_has_its_own_types() {
    let source = r#"#include <inttypes.h>
#include <stdio.h>
#include <time.h>
int main(int count, char **words) {
    printf("%zu %d %" PRId64 " %" PRIdFAST32 " %jd %s\n", sizeof(long), _Generic((time_t)0, long: 1, default: 0),
           INT64_C(1) << 40, (int_fast32_t)5, INTMAX_C(6), words[count - 1]);
}"#;
    let script =
        "for width in 32 64; do wasmpi cc -m$width -Wall -Werror main.c; ./a.out last; done";
    let finished = Project::with(&[("main.c", source)]).shell(script);
    finished.assert_stdout("4 0 1099511627776 5 6 last\n8 1 1099511627776 5 6 last\n");
}

#[test]
fn critical_sections_of_several_files_link() {
    let part = "{\n#pragma omp critical\n    total += 3;\n}\n";
    let main = format!(
        "int total;\nvoid other(void);\nstatic void own(void) {part}int main(void) {{ own(); other(); return total; }}"
    );
    let other = format!("extern int total;\nvoid other(void) {part}");
    let project = Project::with(&[("main.c", &main), ("other.c", &other)]);
    let finished = project.shell("wasmpi cc -fopenmp -pthread -MMD main.c other.c -lgomp; ./a.out");
    finished.assert_status(6);
}

#[test]
fn the_smallest_parallel_region_loads() {
    let text = "#include <stdio.h>\nint main(int argc, char **argv) {\n#pragma omp parallel\nputs(argv[argc - 1]);\n}";
    let project = Project::with(&[("main.c", text)]);
    let finished = project.shell("wasmpi cc -fopenmp main.c; ./a.out word");
    finished.assert_ok().assert_stdout("word\n");
}

#[test]
fn cxx_has_gcc_s_all_in_one_header_and_can_sleep() {
    let program = built("course.cpp");
    run(1, program).finish().assert_ok().assert_stdout("6\n");
}

#[test]
fn a_native_makefile_builds_with_objects_an_archive_and_dependency_files() {
    let makefile = "\
CFLAGS = -O3 -march=native -mavx2 -ftree-vectorizer-verbose=2 -fPIC -pthread -Wall -Werror -MMD
program: main.o libroot.a
\t$(CC) $(CFLAGS) -o $@ main.o -L. -lroot -lm -lmpi -Wl,-rpath -Wl,/opt/lib
libroot.a: root.o
\tar rcs $@ $^
\tranlib $@
-include *.d
";
    let main =
        "#include <stdio.h>\ndouble root(void);\nint main(void) { printf(\"%g\\n\", root()); }";
    let root =
        "#include <math.h>\n#include \"square.h\"\ndouble root(void) { return sqrt(SQUARE); }";
    let project = Project::with(&[
        ("Makefile", makefile),
        ("main.c", main),
        ("root.c", root),
        ("square.h", "#define SQUARE 49"),
    ]);
    let script = "make -s CC='wasmpi cc'; wasmpi run -n 1 program";
    let first = project.shell(script);
    first.assert_ok().assert_no_stderr().assert_stdout("7\n");
    project.write("square.h", "#define SQUARE 64");
    project.shell(script).assert_ok().assert_stdout("8\n");
}

#[test]
fn every_stage_works_by_itself() {
    let project = Project::with(&[("sum.c", SUM)]);
    let stages = project.shell(
        "wasmpi cc --version | grep -q clang
         wasmpi cc -Werror -M sum.c | grep -q mpi.h
         wasmpi cc -Werror -E sum.c > sum.i; grep -q MPI_Reduce sum.i
         wasmpi cc -Werror -S sum.c; grep -q MPI_Reduce sum.s
         wasmpi cc -Werror -std=c99 -pedantic -x c - -ofrom-stdin < sum.c
         wasmpi run -n 3 from-stdin
         eval \"$(wasmpi cc -show sum.c -o shown)\"
         wasmpi run -n 4 shown",
    );
    stages.assert_no_stderr().assert_stdout("sum 3\nsum 6\n");
}

#[test]
fn assert_stays_on_at_every_optimisation_level() {
    let source = "#include <assert.h>\nint main(int count, char **words) { assert(count == 9); }";
    for level in ["", "-O0", "-O3"] {
        let finished = compile_and_run(source, level);
        finished.assert_status(123).assert_stderr_has("count == 9");
    }
}

#[test]
fn the_stack_is_large_and_its_overflow_traps() {
    let source = "int main(void) { volatile char local[SIZE]; local[0] = 0; return local[0]; }";
    compile_and_run(source, "-O0 -DSIZE=8000000").assert_ok();
    compile_and_run(source, "-O0 -DSIZE=9000000").assert_status(123);
    compile_and_run(source, "-O0 -DSIZE=9000000 -Wl,-z,stack-size=16777216").assert_ok();
}

#[test]
fn what_is_missing_is_named() {
    for (body, flags, cause) in [
        (
            "int main(void) { absent(); }",
            "",
            "undefined symbol: absent",
        ),
        ("int mian(void) { return 0; }", "", "undefined symbol: main"),
        (
            "int main(void) {}",
            "-lz",
            "a native library cannot be linked",
        ),
        ("int main() { MPI::Init(); }", "-x c++", "no C++ bindings"),
        (
            "void f(int x) { __asm__(\"rdtsc\" : \"=a\"(x)); }",
            "",
            "no x86",
        ),
        ("#include <cuda.h>", "", "cannot use an accelerator"),
    ] {
        let finished = compile_and_run(&format!("#include <mpi.h>\n{body}"), flags);
        finished.assert_status(1).assert_stderr_has(cause);
        assert!(!finished.stderr.contains("did you mean"), "{finished}");
    }
}

#[test]
fn flags_that_tune_gcc_and_its_linker_are_taken_and_unknown_ones_are_not() {
    let flags = "-Werror -flto=4 -ftree-loop-distribution -fno-tree-pre -fipa-pta -fvect-cost-model=cheap \
                 -fno-schedule-insns -mcx16 -mno-aes -Wl,--no-keep-memory,--dynamic-list,main.c -lnsl";
    let finished = compile_and_run(SUM, flags);
    finished.assert_no_stderr().assert_stdout("sum 0\n");
    let unknown = compile_and_run(SUM, "-fno-such-flag");
    unknown.assert_status(1);
    assert_eq!(
        unknown.stderr,
        "error: unknown argument: '-fno-such-flag'\n"
    );
}

#[test]
fn gcc_s_flag_turns_the_vectoriser_off() {
    let source = "void add(float *restrict a, float *b, int n) { while (n--) *a++ += *b++; }";
    let project = Project::with(&[("add.c", source)]);
    for (flag, is_vectorised) in [("-ftree-vectorize", true), ("-fno-tree-vectorize", false)] {
        let code = project.shell(&format!(
            "wasmpi cc {flag} -fno-tree-slp-vectorize -S add.c -o -"
        ));
        assert_eq!(code.assert_ok().stdout.contains("f32x4.add"), is_vectorised);
    }
}

#[test]
fn a_variable_that_two_files_define_points_to_its_flag() {
    let main = "int total;\nint main(void) { return total; }";
    let project = Project::with(&[("main.c", main), ("other.c", "int total;")]);
    let finished = project.shell("wasmpi cc main.c other.c");
    finished.assert_status(1).assert_stderr_has("with -fcommon");
}

#[test]
fn flags_that_cannot_work_are_refused_by_name() {
    for flag in ["-fopenacc", "-pg", "-fprofile-arcs", "-fsanitize=address"] {
        let finished = compile_and_run(SUM, flag);
        finished.assert_status(1);
        finished.assert_stderr_has(&format!("error: {flag} cannot work: "));
    }
}

#[test]
fn a_missing_compiler_is_named_with_its_remedy() {
    let project = Project::with(&[("sum.c", SUM)]);
    let missing = project.shell("WASMPI_DATA_DIR=empty wasmpi cc sum.c");
    missing.assert_status(1).assert_stderr_has("`wasmpi setup`");
}
