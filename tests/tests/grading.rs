//! `wasmpi grade`, and the teacher's guide to it.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::symlink},
};

use wasmpi_tests::{Project, root};

const GUIDE: &str = include_str!("../../docs/teaching.md");
const GRADED: &str = include_str!("../guests/toolchain/graded.c");
const SOLUTION: &str = include_str!("../../examples/grading/solution.c");
const ONE_CASE: &str = "solution = 'solution.c'\ntime-limit = 170\n[[case]]\nranks = 2\n";
const GRADE: &str = "wasmpi grade task.toml in";

/// The guide's first block of code in this language.
fn block(language: &str) -> &'static str {
    let (_, rest) = GUIDE.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

fn result(project: &Project, name: &str) -> String {
    fs::read_to_string(project.path("results").join(name)).unwrap()
}

#[test]
fn the_guide_s_command_prints_the_guide_s_table() {
    let project = Project::with(&[]);
    symlink(root().join("examples"), project.path("examples")).unwrap();
    let assignment = fs::read_to_string(project.path("examples/grading/ring.toml"));
    assert_eq!(assignment.unwrap(), block("toml"));
    let finished = project.shell(block("sh"));
    finished.assert_ok().assert_stdout(block("csv"));
    assert_eq!(
        result(&project, "grades.csv"),
        format!("\u{feff}{}", block("csv"))
    );
    let feedback = result(&project, "students/sends-first/feedback.html");
    assert!(feedback.contains(" ring.c:10") && feedback.contains("rank 0 got 4"));
    assert!(result(&project, "students/sends-first/timeline-2.html").contains("ring.c:10"));
}

#[test]
fn a_program_spawns_only_as_many_ranks_as_its_case_allows() {
    let spawning = |children: u32| {
        format!(
            r#"#include <mpi.h>
            #include <stdio.h>
            int main(int argc, char **argv) {{
                MPI_Comm other;
                MPI_Init(&argc, &argv);
                MPI_Comm_get_parent(&other);
                if (other == MPI_COMM_NULL) {{
                    MPI_Comm_spawn(argv[0], 0, {children}, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other, 0);
                    puts("spawned");
                }}
                MPI_Comm_disconnect(&other);
                return MPI_Finalize();
            }}"#
        )
    };
    let project = Project::with(&[
        ("task.toml", &ONE_CASE.replace("= 2", "= 1\nspawned = 2")),
        ("solution.c", &spawning(2)),
        ("in/fair.c", &spawning(1)),
        ("in/greedy.c", &spawning(3)),
    ]);
    let finished = project.shell(GRADE);
    finished.assert_ok().assert_stdout_has("greedy,0,");
    finished.assert_stdout_has("fair,1,");
    assert!(result(&project, "students/greedy/feedback.html").contains("--universe-size is 3"));

    let project = Project::with(&[
        ("task.toml", ONE_CASE),
        ("solution.c", SOLUTION),
        ("in/unasked.c", &spawning(1)),
    ]);
    project.shell(GRADE).assert_ok();
    assert!(result(&project, "students/unasked/feedback.html").contains("--universe-size is 2"));
}

#[test]
fn submissions_are_taken_as_they_come() {
    let split = SOLUTION.replace("int main(", "#include \"ring.h\"\nint ring(");
    let main = "#include \"ring.h\"\nint main(int c, char **v) { return ring(c, v); }";
    let project = Project::with(&[
        ("task.toml", ONE_CASE),
        ("solution.c", SOLUTION),
        ("packed/lab/src/MAIN.C", main),
        (
            "packed/lab/src/ring.c",
            &format!("/* main() is elsewhere */{split}"),
        ),
        ("packed/lab/old/main.c", "int main() { MPI_Nonsense }"),
        ("packed/lab/include/RING.H", "int ring(int, char **);"),
        ("packed/lab/Makefile", "all:\n\ttouch /tmp/made"),
        ("packed/__MACOSX/lab/._ring.c", "\0\u{5}"),
        ("in/java/Ring.java", "class Ring {}"),
        ("in/nothing/report.pdf", ""),
        ("in/two/a.c", "int main() { return 1; }"),
        ("in/two/b.c", "int main() { return 2; }"),
        ("in/cut.zip", "PK\u{3}\u{4}"),
        ("in/.DS_Store", ""),
    ]);
    let latin_1 = project.path("in").join(OsStr::from_bytes(b"Ren\xe9.c.txt"));
    fs::write(latin_1, SOLUTION).unwrap();
    let pack = "cd packed; python3 -m zipfile -c ../inner.zip *; cd ..; tar czf in/packed.tar.gz inner.zip";
    let finished = project.shell(&format!("{pack}; {GRADE}"));
    finished.assert_ok().assert_stdout(
        r#"student,passed,2 ranks,notes
Ren\xe9,1,pass,
cut,0,unreadable,left out cut.zip: it is not a whole zip file. no source file could be read
java,0,other-language,"Ring.java is Java, and only C, C++ and Fortran can be graded"
nothing,0,no-source,"there is no C, C++ or Fortran file"
packed,1,pass,"took lab/src/MAIN.C of the programs lab/old/main.c, lab/src/MAIN.C"
two,0,several-programs,"cannot tell which to grade of a.c, b.c"
"#,
    );
    assert!(result(&project, "index.html").contains("students/%52%65%6E%E9/feedback.html"));
}

#[test]
fn a_hard_coded_or_lazy_answer_fails() {
    let assignment = r#"
        solution = "solution.c"
        time-limit = "170s"
        tolerance = 1e-6
        ignore = "time"
        [[case]]
        name = "small"
        ranks = 2
        arguments = 10
        input = "cases/typed"
        data = "cases/data.txt"
        compare = "out.txt"
        [[case]]
        name = "large"
        ranks = 4
        arguments = "100000000"
        most-share = "60%"
        hidden = true
    "#;
    let with = |name: &str| format!("#define {name}\n{GRADED}");
    let project = Project::with(&[
        ("task.toml", assignment),
        ("solution.c", GRADED),
        ("cases/typed", "6"),
        ("cases/data.txt", "7"),
        ("in/ann_1001_50001_sum.c", &with("RANK_0_ALONE")),
        ("in/bob_LATE_1002_50002_sum.c", &with("HARD_CODED")),
        ("in/cy_1003_50003_sum.c", "#include \"body.h\""),
        ("in/cy_1003_50004_body.h", &with("NO_FILE")),
    ]);
    project.shell(GRADE).assert_ok().assert_stdout(
        "student,passed,small,large,notes
ann_1001,1,pass,unbalanced,
bob_LATE_1002,1,pass,wrong-output,
cy_1003,1,wrong-file,pass,
",
    );
    let hidden = result(&project, "students/bob_LATE_1002/feedback.html");
    assert!(!hidden.contains("100000000") && !hidden.contains("66666666"));
}

#[test]
fn a_program_whose_ranks_all_do_all_the_work_has_no_speedup() {
    let program = |seconds: &str| {
        format!(
            "#include <mpi.h>\n#include <stdio.h>\nint main(void) {{ int size; MPI_Init(0, 0);
            MPI_Comm_size(MPI_COMM_WORLD, &size); MPIX_Charge_time({seconds}, 0); puts(\"done\"); MPI_Finalize(); }}"
        )
    };
    let project = Project::with(&[
        (
            "task.toml",
            "solution = 'solution.c'\n[[case]]\nranks = 4\nleast-speedup = 3",
        ),
        ("solution.c", &program("1.0 / size")),
        ("in/shares.c", &program("1.2 / size")),
        ("in/whole.c", &program("size == 1 ? 9 : 1")),
    ]);
    let table = "student,passed,4 ranks,notes\nshares,1,pass,\nwhole,0,too-slow,\n";
    project.shell(GRADE).assert_ok().assert_stdout(table);
}

#[test]
fn no_submission_passes_or_does_harm_by_a_trick() {
    let project = Project::with(&[("task.toml", ONE_CASE), ("solution.c", SOLUTION)]);
    let solution = project.path("solution.c");
    let main = |body: &str| {
        format!("#include <mpi.h>\n#include <stdio.h>\nint main(void) {{ MPI_Init(0, 0); {body} }}")
    };
    for (name, text) in [
        ("=1+1;@x/notes.txt", String::new()),
        ("floods.c", main(r#"for (;;) printf("%9999d", 0);"#)),
        ("includes.c", format!("#include {solution:?}\nint main();")),
        ("links/notes.txt", String::new()),
        ("pretends.c", main("MPI_Finalize(); return 121;")),
        ("<b>.c", main(r#"puts("<script>"); MPI_Finalize();"#)),
    ] {
        project.write(&format!("in/{name}"), &text);
    }
    symlink(&solution, project.path("in/links/a.c")).unwrap();
    project.write(
        "pack.py",
        r#"import os, zipfile
with zipfile.ZipFile("in/climbs.zip", "w") as archive:
    archive.writestr("../" * 20 + os.getcwd() + "/escaped.c", "int main(")
with zipfile.ZipFile("in/swells.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
    archive.writestr("inner.tar", bytes(257 << 20))
"#,
    );
    let finished = project.shell(&format!("python3 pack.py; {GRADE}"));
    let rows = finished.assert_ok().stdout.lines().skip(1);
    let rows = rows.map(|row| Vec::from_iter(row.split(',').take(3)).join(","));
    assert_eq!(
        Vec::from_iter(rows),
        [
            "<b>,0,wrong-output",
            "\"'=1+1;'@x\",0,no-source",
            "climbs,0,compile-error",
            "floods,0,limit",
            "includes,0,compile-error",
            "links,0,unreadable",
            "pretends,0,exit",
            "swells,0,too-large",
        ]
    );
    assert!(!project.path("escaped.c").exists());
    let feedback = result(&project, "students/<b>/feedback.html");
    assert!(feedback.contains("- rank 0 got 1") && feedback.contains("+ &lt;script>"));
    assert!(!(feedback + &result(&project, "index.html")).contains("<b>"));
}

#[test]
fn a_mistake_in_the_assignment_is_given_with_its_place() {
    let project = Project::with(&[("solution.c", SOLUTION), ("in/ann.c", "")]);
    for (lines, message) in [
        ("[[case]]\nranks = ", "task.toml:3:9: "),
        ("[[case]]\nrank = 2", "task.toml:3:1: unknown field `rank`"),
        (
            "[[case]]\n  ranks = [2, 0]",
            "task.toml:3:11: a number of ranks is",
        ),
        (
            "[[case]]\nranks = 2\ninput = 'absent'",
            "task.toml:4:9: cannot read absent",
        ),
        (
            "[[case]]\nranks = 2\ncompare = '../x'",
            "task.toml:4:11: ../x is outside",
        ),
        (
            "time-limit = 'soon'\n[[case]]\nranks = 2",
            "task.toml:2:14: write a time",
        ),
        ("", "task.toml:2:1: there is no [[case]]"),
        (
            "[[case]]\nranks = 2\nleast-bytes = 9",
            "task.toml:2:1: the solution fails the case \"2 ranks\": too-little-traffic",
        ),
    ] {
        project.write("task.toml", &format!("solution = 'solution.c'\n{lines}"));
        let finished = project.shell(GRADE);
        finished.assert_status(1).assert_stderr_has(message);
    }
    project.write("task.toml", ONE_CASE);
    let refused = project.shell(&format!("{GRADE} ."));
    refused
        .assert_status(1)
        .assert_stderr_has("a folder of its own");
}
