//! The teacher's guide and its grading script.

use std::{fs, os::unix::fs::symlink};

use wasmpi_tests::{Execute, Project, root};

const GUIDE: &str = include_str!("../../docs/teaching.md");

/// The guide's first block of code in this language.
fn block(language: &str) -> &'static str {
    let (_, rest) = GUIDE.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

#[test]
fn the_guide_s_command_prints_the_guide_s_table() {
    let project = Project::with(&[]);
    symlink(root().join("examples"), project.path("examples")).unwrap();
    project
        .shell(block("sh"))
        .assert_ok()
        .assert_stdout(block("csv"));
    let feedback =
        |name| fs::read_to_string(project.path("results/sends-first").join(name)).unwrap();
    assert!(feedback("2-ranks.txt").contains("ring.c:10"));
    assert!(feedback("2-ranks.html").contains("MPI_Send(&me, 1"));
}

#[test]
fn no_submission_passes_by_a_trick() {
    let solution = root().join("examples/grading/solution.c");
    let included = format!("#include {solution:?}\n");
    let main = |body: &str| {
        format!(
            "#include <mpi.h>\n#include <stdio.h>\nint main(void) {{ MPI_Init(0, 0); {body} }}\n"
        )
    };
    let project = Project::with(&[
        ("in/=1+1/notes.txt", ""),
        ("in/floods/a.c", &main(r#"for (;;) printf("%9999d", 0);"#)),
        ("in/includes/a.c", &included),
        ("in/links/notes.txt", ""),
        ("in/pretends/a.c", &main("MPI_Finalize(); return 121;")),
        ("in/prints nothing/a.c", &main("MPI_Finalize();")),
    ]);
    symlink(&solution, project.path("in/links/a.c")).unwrap();
    let mut grade = project.command(root().join("examples/grading/grade.py"));
    grade
        .arg(&solution)
        .args(["in", "out", "--time-limit", "170", "--ranks", "2"]);
    grade.finish().assert_ok().assert_stdout(
        "\
student,passed,2 ranks
'=1+1,0,needs-one-source-file
floods,0,limit
includes,0,launch-failure
links,0,needs-one-source-file
pretends,0,exit
prints nothing,0,wrong-output
",
    );
}
