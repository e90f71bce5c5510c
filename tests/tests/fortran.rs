//! Fortran: the three bindings, gfortran's habits, build systems, reports and untrusted sources.

use std::{fs, path::PathBuf};

use wasmpi_tests::{Execute, Finished, Project, root, wasmpi};

fn source(name: &str) -> PathBuf {
    root().join("tests/guests/fortran").join(name)
}

/// Builds a file of `tests/guests/fortran` without a word from the compiler, and runs it.
fn build_and_run(name: &str, flags: &str, command: &str) -> Finished {
    let project = Project::with(&[]);
    let mut compiler = project.command("wasmpi");
    compiler
        .args(["fc", "-o", "test.wasm"])
        .args(flags.split_whitespace());
    compiler.args([source(name), source("expect.f90")]);
    compiler.finish().assert_ok().assert_no_stderr();
    project.shell(command)
}

/// Has `command` compile and run `text`, as `it.f90`.
fn from_source(command: &str, text: &str) -> Finished {
    Project::with(&[("it.f90", text)]).shell(&format!("wasmpi {command} it.f90"))
}

#[test]
fn the_include_file_serves_fixed_form() {
    let finished = build_and_run("fixed_form.f", "", "wasmpi run -n 3 test.wasm");
    finished
        .assert_ok()
        .assert_stdout("passed\n")
        .assert_no_stderr();
}

#[test]
fn array_sections_work_as_buffers() {
    let finished = build_and_run("sections.f90", "", "wasmpi run -n 3 --dir . test.wasm");
    finished.assert_ok().assert_stdout("passed\n");
}

#[test]
fn mpi_f08_has_callbacks_large_counts_and_spawning() {
    let finished = build_and_run("modern.f90", "", "wasmpi run -n 3 test.wasm test.wasm");
    finished.assert_ok().assert_stdout("passed\n");
}

#[test]
fn a_program_prints_what_it_prints_with_gfortran() {
    let expected = fs::read_to_string(source("language.txt")).unwrap();
    for flags in ["-fopenmp", "-fopenmp -O0 -g -Wall -std=f2018 -fbacktrace"] {
        let finished = build_and_run("language.f90", flags, "wasmpi run -n 1 test.wasm");
        finished.assert_ok().assert_stdout(&expected);
    }
}

#[test]
fn ranks_without_a_seed_draw_different_numbers() {
    let finished = from_source(
        "run -n 2",
        "real(8) x\ncall random_number(x)\nprint *, x\nend",
    );
    let lines = finished.assert_ok().sorted_lines();
    assert!(lines.len() == 2 && lines[0] != lines[1], "{lines:?}");
}

#[test]
fn every_call_of_c_is_in_both_modules() {
    let project = Project::with(&[("header.c", "#include <mpi.h>")]);
    let header = project.shell("wasmpi cc -E -P header.c");
    let declared = header
        .stdout
        .split(';')
        .filter(|text| !text.contains("typedef"));
    let names = declared.filter_map(|text| text.split_once('(')?.0.rsplit(' ').next());
    let only_in_c = ["_c", "c2f", "f2c", "c2f08", "f082c", "toint", "fromint"];
    let names: Vec<_> = names
        .filter(|name| name.contains("MPI") && !name.contains("MPI_T_"))
        .filter(|name| !only_in_c.iter().any(|ending| name.ends_with(ending)))
        .collect();
    assert!(names.len() > 850, "{names:?}");
    let unit = |module| {
        format!(
            "subroutine with_{module}\nuse {module}, only: {}\nend\n",
            names.join(", &\n")
        )
    };
    project.write("all.f90", &(unit("mpi") + &unit("mpi_f08")));
    project.shell("wasmpi fc -w -c all.f90").assert_ok();
}

#[test]
fn files_link_in_any_order_with_c_and_their_common_blocks() {
    let main = "program p
        use grid
        use mpi
        interface
          complex(8) function in_c(z, comm) bind(c)
            complex(8), value :: z
            integer, value :: comm
          end
        end interface
        common /block/ small
        common /other/ guard
        call MPI_Init(i)
        guard = 5
        call fill
        print '(5f5.1)', small, guard, SCALE * cells, in_c((1d0, 2d0), MPI_COMM_WORLD)
        call MPI_Finalize(i)
        end";
    let grid = "module grid\nreal :: cells = 3\nend
        subroutine fill\ncommon /block/ large(100000)\nreal large\nlarge = 1\nend
        complex(8) function twice(z) bind(c)\ncomplex(8), value :: z\ntwice = 2 * z\nend";
    let in_c = "#include <mpi.h>
        double _Complex twice(double _Complex);
        double _Complex in_c(double _Complex z, MPI_Fint comm) {
            int size;
            MPI_Comm_size(MPI_Comm_f2c(comm), &size);
            return twice(z) + size;
        }";
    let project = Project::with(&[("a.F90", main), ("grid.f90", grid), ("in_c.c", in_c)]);
    let finished = project.shell(
        "wasmpi wrappers bin; mkdir modules
         mpif90 -DSCALE=2 -Jmodules a.F90 grid.f90 in_c.c -o whole; ./whole; test -f modules/grid.mod
         mpifort -c -DSCALE=3 -I modules a.F90 grid.f90; mpicc a.o grid.o in_c.c -lgfortran; ./a.out",
    );
    let lines = "  1.0  5.0  6.0  3.0  4.0\n  1.0  5.0  9.0  3.0  4.0\n";
    finished.assert_ok().assert_stdout(lines);
}

#[test]
fn old_habits_give_gfortrans_answers() {
    let main = "external omp_get_thread_num\ninteger omp_get_thread_num
        common /given/ k\ncommon /a$x/ small\ncommon /after/ guard
        character(24) today
        guard = 5
        call fdate(today)
        do i = 1, 3\ncall count(i)\nend do
        !$omp parallel\nprint '(2i3, f4.1)', k, omp_get_thread_num(), guard\n!$omp end parallel
        #ifdef PASSED\nprint '(a)', 'passed'\n#endif\nstop 4\nend";
    let library = "block data\ncommon /given/ k\ndata k/42/\nend";
    let count = "subroutine count(i)\nreal w(100000)\ncommon /a$x/ large(1000)\nlarge = 1
        if (i == 1) w(5) = 0\nw(5) = w(5) + 1\nprint '(f3.1)', w(5)\nend";
    let project = Project::with(&[
        ("main.F90", main),
        ("data.f90", library),
        ("count.f90", count),
    ]);
    let finished = project.shell(
        "mkdir m; wasmpi fc -c -fopenmp -Wp,-DPASSED -module-dirm -x f95-cpp-input main.F90 data.f90 count.f90
         ar rcs libdata.a data.o; wasmpi cc main.o count.o libdata.a; ./a.out",
    );
    finished
        .assert_status(4)
        .assert_stdout("1.0\n2.0\n3.0\n 42  0 5.0\npassed\n");
    assert!(
        finished.stderr.starts_with("STOP 4\nerror"),
        "{}",
        finished.stderr
    );
}

#[test]
fn c_gets_short_integers_and_structures_by_value() {
    let fortran = "use iso_c_binding
        type, bind(c) :: pair\nreal(c_double) :: x, y\nend type
        interface
        subroutine show(n, p) bind(c)\nimport\ninteger(c_short), value :: n\ntype(pair), value :: p\nend
        subroutine alone(n) bind(c)\nimport\ninteger(c_short), value :: n\nend
        end interface
        procedure(alone), pointer :: it
        integer(c_short), volatile :: n = -3
        it => alone\ncall show(n, pair(1, 2))\ncall it(n)\nend";
    let in_c = r#"#include <stdio.h>
        struct pair { double x, y; };
        void show(short n, struct pair p) { printf("%d %g %g\n", n, p.x, p.y); }
        void alone(short n) { printf("%d\n", n); }"#;
    let project = Project::with(&[("a.f90", fortran), ("b.c", in_c)]);
    project
        .shell("wasmpi fc -O0 a.f90 b.c; ./a.out")
        .assert_ok()
        .assert_stdout("-3 1 2\n-3\n");
}

#[test]
fn cmake_finds_the_compiler_and_its_modules() {
    let recipe = "cmake_minimum_required(VERSION 3.20)
        project(answer Fortran)
        find_package(MPI REQUIRED)
        message(\"modules: ${MPI_Fortran_HAVE_F90_MODULE} ${MPI_Fortran_HAVE_F08_MODULE}\")
        add_executable(main main.f90 answer.F90)
        target_link_libraries(main MPI::MPI_Fortran)";
    let main =
        "use answers\nuse mpi_f08\ncall MPI_Init()\nprint '(i0)', answer\ncall MPI_Finalize()\nend";
    let answer = "module answers\ninteger :: answer = 7\nend";
    let project = Project::with(&[
        ("CMakeLists.txt", recipe),
        ("main.f90", main),
        ("answer.F90", answer),
    ]);
    let finished = project.shell(
        "wasmpi wrappers bin; FC=mpifort cmake -B build; make -C build; mpirun -n 2 build/main",
    );
    finished
        .assert_ok()
        .assert_stdout_has("7\n7\n")
        .assert_stderr_has("modules: TRUE TRUE");
}

#[test]
fn reports_name_the_fortran_line() {
    let deadlock = "module ring
        use mpi_f08
        contains
        subroutine pass(rank)
          integer :: rank, token
          print '(a)', 'waiting'
          call MPI_Recv(token, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        end
        end
        use ring
        call MPI_Init()
        call MPI_Comm_rank(MPI_COMM_WORLD, i)
        call pass(i)
        end";
    for command in ["run -n 2", "check -n 2", "simulate -n 2"] {
        let finished = from_source(command, deadlock);
        finished.assert_stdout("waiting\nwaiting\n");
        finished
            .assert_stderr_has("MPI_Recv from 1")
            .assert_stderr_has("it.f90:7");
    }
    let mismatch = "include 'mpif.h'
        call MPI_Init(i)
        call MPI_Comm_rank(MPI_COMM_WORLD, me, i)
        if (me == 0) call MPI_Send(x, 1, MPI_REAL, 1, 0, MPI_COMM_WORLD, i)
        if (me == 1) call MPI_Recv(n, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        call MPI_Finalize(i)
        end";
    let finished = from_source("check -n 2", mismatch);
    finished
        .assert_stderr_has("it.f90:4")
        .assert_stderr_has("it.f90:5");
    // The forgotten `ierror`.
    finished.assert_stderr_has("warning: a call of MPI_RECV lacks an argument");
}

#[test]
fn failures_are_never_ignored() {
    let run = |text: &str| from_source("run -n 1", text);
    let allocating = "module m\ncontains\nsubroutine grow(a)\nreal, allocatable :: a(:)\nallocate(a(2000000000))\nend\nend
        use m\nreal, allocatable, volatile :: a(:)
        allocate(a(2000000000), stat=i)\nprint '(l1)', i /= 0\ncall grow(a)\na(1) = 0\nend";
    let finished = run(allocating);
    finished
        .assert_stdout("T\n")
        .assert_stderr_has("8000000000 bytes");
    finished
        .assert_stderr_has("grow")
        .assert_stderr_has("it.f90:5");
    assert!(!finished.stderr.contains("_Q"), "{}", finished.stderr);
    run("stop 3\nend")
        .assert_status(3)
        .assert_stderr_has("STOP 3\n");
    run("error stop 'why'\nend")
        .assert_status(1)
        .assert_stderr_has("ERROR STOP why\n");
    let finished = run("character(3) :: word = 'abc'\nread (word, *) i\nend");
    finished
        .assert_stderr_has("runtime error")
        .assert_stderr_has("it.f90:2");
    let finished = run("use ieee_arithmetic\ncall ieee_set_rounding_mode(ieee_up)\nend");
    finished
        .assert_stderr_has("rounds only to the nearest")
        .assert_stderr_has("it.f90:2");
    run("x = 1e30 + command_argument_count()\nprint *, nint(x, 16)\nend").assert_status(125);
    run("real(16) :: x\nend")
        .assert_status(125)
        .assert_stderr_has("no REAL(16)");
    let refused = wasmpi().args(["fc", "-freal-4-real-8", "it.f90"]).finish();
    refused
        .assert_status(1)
        .assert_stderr_has("-freal-4-real-8 cannot work");
}

#[test]
fn a_file_that_may_only_be_read_opens_without_an_action() {
    let text = "open (1, file='absent', status='old', iostat=i)\nprint '(l1)', i /= 0
        open (1, file='input')\nread (1, *) i\nprint '(i0)', i\nend";
    let project = Project::with(&[("it.f90", text), ("input", "12\n")]);
    let finished = project.shell("wasmpi run -n 1 --dir-ro . it.f90");
    finished.assert_ok().assert_stdout("T\n12\n");
}

#[test]
fn an_untrusted_source_reads_only_its_own_headers() {
    let project = Project::with(&[
        ("secret.inc", "the password"),
        ("macros.h", "#define KEY 'the password'"),
        ("own/other.f90", "the password"),
        ("own/size.inc", "integer, parameter :: n = 4"),
        (
            "hidden.f90",
            "module hidden\ncharacter(*), parameter :: key = 'the password'\nend",
        ),
    ]);
    project.shell("wasmpi fc -c hidden.f90").assert_ok();
    for text in [
        "include '../secret.inc'\nend",
        "include 'other.f90'\nend",
        "#include \"../macros.h\"\nprint *, KEY\nend",
        "#define TAKE include '../secret.inc'\nTAKE\nend",
        "use hidden\nprint *, key\nend",
    ] {
        project.write("own/it.f90", text);
        let finished = project.shell("wasmpi run -n 1 own/it.f90");
        finished.assert_status(125).assert_stderr_has("own/it.f90 ");
        assert!(finished.stderr.contains("only headers") || finished.stderr.contains("hidden.mod"));
        assert!(!finished.stderr.contains("password"), "{}", finished.stderr);
    }
    project.write(
        "own/it.f90",
        "module m\ninclude 'size.inc'\nend\nuse m\nprint '(i0)', n\nend",
    );
    project
        .shell("wasmpi run -n 1 own/it.f90")
        .assert_stdout("4\n");
    project.write("own/size.inc", "integer, parameter :: n = 5");
    project
        .shell("wasmpi run -n 1 own/it.f90; ! test -e m.mod")
        .assert_ok()
        .assert_stdout("5\n");
}

#[test]
fn a_class_is_graded() {
    let program = |total: &str| {
        format!(
            "program sum\nuse mpi\n{total}\ncall MPI_Init(i)\ncall MPI_Comm_rank(MPI_COMM_WORLD, me, i)
            if (me == 0) print *, total\ncall MPI_Finalize(i)\nend"
        )
    };
    let project = Project::with(&[
        ("sum.toml", "solution = 'solution.f90'\n[[case]]\nranks = 3"),
        ("solution.f90", &program("integer :: total = 3")),
        ("in/ann/A.F90", &program("use totals")),
        (
            "in/ann/totals.f90",
            "module totals\ninclude 'total.inc'\nend",
        ),
        ("in/ann/parts/total.inc", "integer :: total = 3"),
        ("in/ann/totals.mod", "another compiler's"),
        ("in/bob.f90", &program("integer :: total = 4")),
        ("in/cy.f", "program"),
    ]);
    let finished = project.shell("wasmpi grade sum.toml in out");
    for row in ["ann,1,pass,\n", "bob,0,wrong-output", "cy,0,compile-error"] {
        finished.assert_ok().assert_stdout_has(row);
    }
}

#[test]
fn a_fortran_rank_works_beside_one_in_c() {
    let fortran = "use mpi\ncall MPI_Init(i)\nn = 40
        call MPI_Allreduce(MPI_IN_PLACE, n, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, i)
        print '(i0)', n\ncall MPI_Finalize(i)\nend";
    let in_c = "#include <mpi.h>
        int main(void) {
            int n = 2;
            MPI_Init(0, 0);
            MPI_Allreduce(MPI_IN_PLACE, &n, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD);
            return MPI_Finalize();
        }";
    let project = Project::with(&[("a.f90", fortran), ("b.c", in_c)]);
    project
        .shell("wasmpi run -n 1 a.f90 : -n 1 b.c")
        .assert_ok()
        .assert_stdout("42\n");
}

#[test]
fn a_machine_with_nothing_set_up_is_told_the_one_command() {
    let project = Project::with(&[("it.f90", "end")]);
    for command in ["run", "fc"] {
        project
            .shell(&format!("WASMPI_DATA_DIR=nothing wasmpi {command} it.f90"))
            .assert_stderr_has("help: run `wasmpi setup --fortran`");
    }
}
