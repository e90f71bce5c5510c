//! Old and hasty C, which GCC takes with a warning.

use wasmpi_tests::{Project, guest_from_source, run};

#[test]
fn what_works_on_linux_runs_with_warnings() {
    let project = Project::with(&[
        ("main.c", include_str!("../guests/toolchain/old_c/main.c")),
        ("other.c", include_str!("../guests/toolchain/old_c/other.c")),
    ]);
    let built = project.shell("wasmpi cc -m64 -fcommon main.c other.c -o old.wasm");
    for warning in [
        "call to undeclared function 'srand'",
        "return type of 'main' is not 'int'",
        "calls `negated` as `int (int)`, but it is `int64_t (int64_t)`\n",
        "calls `atof` as `int (int64_t)`, but it is `double (int64_t)`; that will trap",
    ] {
        built.assert_ok().assert_stderr_has(warning);
    }
    let program = project.path("old.wasm");
    let finished = run(2, &program).finish();
    finished.assert_ok();
    finished.assert_stdout("hello world\n41 3 8 7 7\n12 bytes -41    1% 1 41\n");

    let trapped = run(1, &program).arg("1.5").finish();
    trapped.assert_status(123).assert_stderr_has("main.c:37");
    trapped
        .assert_stderr_has("`main` called `atof` as `int (int64_t)`, but it is `double (int64_t)`");
}

#[test]
fn a_source_file_gets_the_same_leniency_unless_warnings_are_errors() {
    let source = "void main() { printf(\"%d %d\\n\", sizeof(int), atoi(\"5\")); usleep(1); }";
    let project = Project::with(&[("main.c", source)]);
    let finished = project.shell("wasmpi run main.c; wasmpi cc -w -s main.c; ./a.out");
    finished.assert_ok().assert_stdout("4 5\n4 5\n");
    let strict = project.shell("wasmpi cc -Werror main.c");
    strict.assert_stderr_has("error: call to undeclared function 'usleep'");
}

#[test]
fn a_callback_that_cannot_work_is_named_with_its_caller() {
    let source = "static double half(double x) { return x / 2; }
static void *volatile pointer = half;
int main(void) { return ((int (*)(int, int))pointer)(1, 2); }";
    let trapped = run(1, guest_from_source("callback.c", source)).finish();
    trapped.assert_status(123).assert_stderr_has("callback.c:3");
    trapped
        .assert_stderr_has("`main` called `half` as `int (int, int)`, but it is `double (double)`");
}

#[test]
fn a_callback_may_ignore_its_last_arguments() {
    let source = r#"#include <mpi.h>
#include <signal.h>
#include <stdio.h>
void on_signal() { puts("signal"); }
void on_number(int number) { printf("%d\n", number); }
int on_error(MPI_Comm *communicator, int *code) { return printf("%d\n", *code == MPI_ERR_RANK); }
double first(double x) { return x; }
double (*volatile of_two)(double, double) = first;
int main(void) {
    signal(SIGUSR1, on_signal), raise(SIGUSR1);
    sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = on_number, .sa_flags = SA_SIGINFO}, 0), raise(SIGUSR2);
    MPI_Errhandler handler;
    MPI_Init(0, 0), MPI_Comm_create_errhandler(on_error, &handler), MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Send(0, 0, MPI_INT, 9, 0, MPI_COMM_WORLD);
    printf("%g\n", of_two(1.5, 2));
    return MPI_Finalize();
}"#;
    let finished = Project::with(&[("main.c", source)]).shell("wasmpi run main.c");
    finished.assert_ok().assert_stdout("signal\n12\n1\n1.5\n");
}

#[test]
fn main_may_have_parameters_of_the_wrong_types() {
    let body = r#"{ if (count == 2) return 7; printf("%s %s\n", __func__, ((char **)words)[2]); }"#;
    for (file, parameters) in [
        ("main.c", "int count, char words[]"),
        ("main.c", "long count, int *words, char *variables"),
        ("main.cpp", "int count, char *words"),
    ] {
        let source = format!("#include <stdio.h>\nint main({parameters}) {body}");
        let project = Project::with(&[(file, &source)]);
        let finished = project.shell(&format!("wasmpi run {file} a b; wasmpi run {file} a"));
        finished.assert_status(7).assert_stdout("main b\n");
        finished.assert_stderr_has("warning: `main` should take `int argc, char **argv`");
    }
}

#[test]
fn a_program_may_use_the_library_s_names_for_its_own_things() {
    let variables = "int err = 1, error = 2, index = 3, j0 = 4, y0 = 5, sync = 6;";
    let functions = r#"#include <stdio.h>
        extern int err, y0;
        void read(double *numbers) { scanf("%lf", numbers); }
        void close(void) { puts("closed"); }
        int timezone(void) { return err + y0; }
        int main(void) {
            double number;
            read(&number), fclose(tmpfile()), close();
            printf("%g %d\n", number, timezone());
        }"#;
    let project = Project::with(&[("variables.c", variables), ("main.c", functions)]);
    let finished = project.shell(
        "wasmpi cc -c variables.c; ar rc libvariables.a variables.o
        wasmpi cc main.c -L. -lvariables -o main.wasm; echo 1.5 | wasmpi run main.wasm",
    );
    finished.assert_ok().assert_stdout("closed\n1.5 6\n");
    finished.assert_no_stderr();
}
