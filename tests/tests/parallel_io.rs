//! Parallel I/O on real files. The engine's own tests have the algorithms.

use std::{fs, path::Path};

use wasmpi_tests::{Execute, Job, Project, guest, guest_from_source, mpiexec_in, root, run, tool};

fn inside(project: &Project, job: Job) -> Job {
    job.options(["--dir", "."]).current_dir(project.path(""))
}

#[test]
fn every_call_of_the_chapter_does_what_the_standard_says() {
    let (program, project) = (guest("parallel_io/chapter.c"), Project::with(&[]));
    let jobs: [(usize, usize, &[&str]); 5] = [
        (1, 1, &[]),
        (2, 1, &["--workers", "2"]),
        (7, 1, &["--workers", "2"]),
        (3, 1, &["--seed", "1"]),
        (5, 2, &[]),
    ];
    for (ranks, nodes, options) in jobs {
        let job = run(ranks, &program).options(options).on_nodes(nodes);
        inside(&project, job)
            .finish()
            .assert_ok()
            .assert_stdout("passed\n");
        assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 0);
    }
}

#[test]
fn external32_has_the_bytes_that_mpich_writes_whatever_the_ranks_hold() {
    let (project, mpich) = (Project::with(&[]), tool("mpich"));
    let mut compiler = project.command("gcc");
    compiler.arg(root().join("tests/guests/parallel_io/portable.c"));
    compiler.arg("-I").arg(mpich.join("include"));
    compiler.arg(mpich.join("lib/libmpi.so"));
    compiler.arg(format!("-Wl,-rpath,{}", mpich.join("lib").display()));
    compiler.finish().assert_ok();
    let mut native = mpiexec_in(&mpich);
    native.current_dir(project.path(""));
    native.args(["-n", "1", "./a.out", "write", "theirs"]);
    native.finish().assert_ok();
    let mut expected = fs::read(project.path("theirs")).unwrap();
    expected.extend((0..12).flat_map(|index: i32| (-70000 * index).to_be_bytes()));

    let program = guest("parallel_io/portable.c");
    let machines = ["--machine", "1=s390x", "--machine", "2=x86_64"];
    let write = run(3, &program).options(machines).args(["write", "ours"]);
    inside(&project, write).finish().assert_ok();
    assert_eq!(fs::read(project.path("ours")).unwrap(), expected);
    let read = run(4, &program).on_nodes(2).args(["read", "ours"]);
    inside(&project, read).finish().assert_ok();
}

/// Writes as many kibibytes from each rank as its second argument says, and checks nothing.
fn careless_writer(path: impl AsRef<Path>, kibibytes: &str) -> Job {
    let source = r#"#include <mpi.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char *argv[]) {
            MPI_File fh;
            int bytes = atoi(argv[2]) << 10, length;
            char text[MPI_MAX_ERROR_STRING];
            MPI_Init(&argc, &argv);
            int code = MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &fh);
            code = code ?: MPI_File_write_ordered(fh, calloc(bytes, 1), bytes, MPI_BYTE, MPI_STATUS_IGNORE);
            MPI_Error_string(code, text, &length);
            printf("%d %s\n", code, text);
            MPI_File_close(&fh);
            return MPI_Finalize();
        }"#;
    let job = run(3, guest_from_source("careless.c", source));
    job.options(["--workers", "1"])
        .arg(path.as_ref())
        .arg(kibibytes)
}

#[test]
fn a_file_that_was_not_granted_stops_the_job_as_it_does_in_fopen() {
    let project = Project::with(&[]);
    let job = || careless_writer("result", "1").current_dir(project.path(""));
    job()
        .finish()
        .assert_status(124)
        .assert_stdout("")
        .assert_stderr_has("tried to write result, which was not granted")
        .assert_stderr_has("careless.c:9")
        .assert_stderr_has("--dir .");
    let finished = job().option("--no-files").finish();
    finished
        .assert_ok()
        .assert_stdout_has("42 ")
        .assert_stdout_has("cannot open result");
    assert!(!project.path("result").exists());
}

#[test]
fn the_write_limit_counts_what_any_thread_writes() {
    let project = Project::with(&[]);
    for kibibytes in ["100", "2000"] {
        let job = careless_writer("result", kibibytes).options(["--write-limit", "200K"]);
        let finished = inside(&project, job).finish();
        finished
            .assert_status(124)
            .assert_stdout("")
            .assert_stderr_has("--write-limit");
        assert!(fs::metadata(project.path("result")).unwrap().len() <= 200 << 10);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_on_every_rank() {
    for kibibytes in ["1", "2000"] {
        let finished = careless_writer("/dev/full", kibibytes)
            .option("--trust")
            .finish();
        finished
            .assert_ok()
            .assert_stdout_has("cannot write /dev/full: No space left");
        let lines = finished.sorted_lines();
        assert!(lines.len() == 3 && lines.iter().all(|line| line.starts_with("41 ")));
    }
}
