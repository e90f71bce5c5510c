//! `wasmpi run` on a source file: what it caches, and what the file may make the compiler do.

use wasmpi_tests::{Finished, Project, run};

const SECRET: &str = "swordfish";
const PRINT_WORD: &str = "#include <stdio.h>\nint main(void) { puts(WORD); }\n";

fn run_in(project: &Project, source: &str, options: &[&str]) -> Finished {
    let job = run(1, source).current_dir(project.path("."));
    job.options(options).report().finish()
}

#[test]
fn a_change_to_the_source_or_a_header_takes_effect() {
    let source = format!("#include \"parts/a #1.h\"\n{PRINT_WORD}");
    let project = Project::with(&[
        ("main.c", &source),
        ("parts/a #1.h", "#include \"../word.h\""),
        ("word.h", "#define WORD \"one\""),
    ]);
    run_in(&project, "main.c", &[]).assert_stdout("one\n");
    project.write("word.h", "#define WORD \"two\"");
    run_in(&project, "main.c", &[]).assert_stdout("two\n");
    project.write("main.c", &source.replace("(WORD", "(\"and \" WORD"));
    run_in(&project, "./main.c", &[]).assert_stdout("and two\n");
}

#[test]
fn cxx_runs_from_source() {
    let source =
        "#include <cstdio>\nint main() { std::printf(\"%d\\n\", *new auto([] { return 7; }())); }";
    let project = Project::with(&[("main.cpp", source)]);
    run_in(&project, "main.cpp", &[]).assert_stdout("7\n");
}

#[test]
fn a_function_of_another_file_leads_to_the_command_that_links_both() {
    let project = Project::with(&[("main.c", "int f(void);\nint main(void) { return f(); }")]);
    run_in(&project, "main.c", &[])
        .assert_status(125)
        .assert_stderr_has("`wasmpi cc FILES");
}

#[test]
fn a_rank_count_after_the_program_is_pointed_out() {
    let project = Project::with(&[("main.c", "int main(void) {}")]);
    let finished = project.shell("wasmpi run main.c -n 4");
    finished
        .assert_ok()
        .assert_stderr_has("warning: running one rank");
    project
        .shell("wasmpi run -n 1 main.c -n 4")
        .assert_ok()
        .assert_no_stderr();
}

#[test]
fn warnings_are_shown_on_every_run() {
    let project = Project::with(&[("main.c", "#warning take care\nint main(void) {}\n")]);
    for _ in 0..2 {
        let finished = run_in(&project, "main.c", &[]);
        finished.assert_ok().assert_stderr_has("take care");
    }
}

#[test]
fn errors_name_the_line_and_carry_no_terminal_escape() {
    let source = "#line 7 \"\\033[2Jmain.c\"\nint main(void) { return undeclared; }\n";
    let project = Project::with(&[("main.c", source), ("lost.c", "#include \"lost.h\"\n")]);
    let finished = run_in(&project, "main.c", &[]);
    finished.assert_status(125).assert_outcome("launch-failure");
    finished.assert_stderr_has("main.c:7:25: error: use of undeclared identifier");
    assert!(!finished.stderr.contains('\x1b'), "{finished}");
    run_in(&project, "lost.c", &[]).assert_stderr_has("'lost.h' file not found");
    run_in(&project, "absent.c", &[]).assert_stderr_has("absent.c");
}

#[test]
fn a_source_reads_nothing_but_its_own_headers() {
    let answer = format!("#define WORD \"{SECRET}\"\n#warning {SECRET}\n");
    let project = Project::with(&[("teacher/key.h", &answer), ("student/other.c", &answer)]);
    let link = project.shell("ln -s ../teacher/key.h student/link.h");
    link.assert_ok();
    let key = project.path("teacher/key.h");
    let key = key.display();
    for attempt in [
        "#include \"../teacher/key.h\"",
        "#include \"other.c\"",
        "#include \"link.h\"",
        &format!("#include \"{key}\""),
        &format!("#include <{}{key}>", "../".repeat(20)),
        &format!("const char WORD[] = {{\n#embed \"{key}\"\n, 0}};"),
        &format!("extern char WORD[];\n__asm__(\".incbin \\\"{key}\\\"\");"),
    ] {
        project.write("student/main.c", &format!("{attempt}\n{PRINT_WORD}"));
        let finished = run_in(&project, "student/main.c", &[]);
        finished.assert_status(125);
        assert!(!finished.to_string().contains(SECRET), "{finished}");
    }

    let source = format!("#include \"../teacher/key.h\"\n{PRINT_WORD}");
    project.write("student/main.c", &source);
    let granted = run_in(&project, "student/main.c", &["--dir-ro", "teacher"]);
    granted.assert_ok().assert_stdout_has(SECRET);
    // The program is cached now, which must not stand in for the grant.
    let refused = run_in(&project, "student/main.c", &[]);
    refused.assert_status(125).assert_stderr_has("--dir-ro");
}

#[test]
fn an_include_that_only_the_compiler_proper_reaches_finds_no_file() {
    // Parsing turns the keyword into an identifier, so preprocessing alone skips the include.
    let source = "struct __is_pod;\nint a;\n#if __is_identifier(__is_pod)\n#include \"../key.h\"\n#endif\nint main() {}\n";
    let project = Project::with(&[("student/main.cpp", source), ("key.h", "#error swordfish")]);
    let finished = run_in(&project, "student/main.cpp", &[]);
    finished.assert_stderr_has("'../key.h' file not found");
}

#[test]
fn the_time_limit_covers_compiling() {
    let twice = "#include __FILE__\n#include __FILE__\n";
    let source = format!("#if __INCLUDE_LEVEL__ < 60\n{twice}#endif\n");
    let project = Project::with(&[("main.c", &source)]);
    let finished = run_in(&project, "main.c", &["--time-limit", "1s"]);
    finished.assert_status(124).assert_outcome("limit");
}
