//! Guests get Linux's answers about their files, and none is kept from them in silence.

use std::{fs, os::unix::fs::symlink};

use wasmpi_tests::{Execute, Finished, Job, Project, guest, root, run};

const GRANTED: [&str; 2] = ["--dir", "."];

fn scene(ranks: usize, name: &str, project: &Project) -> Job {
    let job = run(ranks, guest("system/files.c")).arg(name);
    job.current_dir(project.path(""))
}

/// `actions` are pairs of an action and a path.
fn attempt(project: &Project, options: &str, actions: &str) -> Finished {
    let job = scene(1, "attempt", project).args(actions.split(' '));
    job.options(options.split_whitespace()).report().finish()
}

#[track_caller]
fn assert_stopped(finished: &Finished, message: &str, help: &str) {
    finished.assert_status(124).assert_stderr_has(message);
    finished.assert_stderr_has(help);
}

#[test]
fn a_file_that_matters_stops_the_job_with_its_line_and_its_option() {
    let project = Project::with(&[("input", ""), ("data/table", "")]);
    for (options, action, message, help) in [
        (
            "",
            "write result",
            "rank 0 tried to write result, which was not granted",
            "`--dir .`",
        ),
        ("", "read input", "tried to read input,", "`--dir-ro .`"),
        (
            "",
            "stat data/table",
            "tried to read data/table,",
            "`--dir-ro .`",
        ),
        ("", "remove input", "tried to change input,", "`--dir .`"),
        (
            "",
            "mkdir /tmp/results",
            "tried to write /tmp/results,",
            "`--dir /tmp`",
        ),
        (
            "--dir data",
            "read input",
            "tried to read input,",
            "`--dir-ro .`",
        ),
        (
            "--dir .",
            "write ../out/x",
            "tried to write ../out/x,",
            "`--dir ../out`",
        ),
        (
            "--dir-ro data",
            "write data/table",
            "granted only for reading",
            "grant data with --dir",
        ),
    ] {
        let finished = attempt(&project, options, action);
        assert_stopped(&finished, message, help);
        finished
            .assert_outcome("limit")
            .assert_stderr_has("files.c:");
    }
    assert!(project.path("input").exists() && !project.path("result").exists());
}

#[test]
fn a_file_under_the_working_folder_matters_by_any_of_its_names() {
    let project = Project::with(&[("home/job/input", "")]);
    let link = project.path("link");
    symlink("home", &link).unwrap();
    let (shell_folder, by_link) = (link.join("job"), link.join("job/input"));
    for path in [
        "../job/input",
        "../../home/job/input",
        "../../link/job/input",
        by_link.to_str().unwrap(),
    ] {
        let job = scene(1, "attempt", &project).args(["read", path]);
        let mut command = job.current_dir(&shell_folder).into_command();
        let finished = command.env("PWD", &shell_folder).finish();
        assert_stopped(&finished, &format!("tried to read {path},"), "`--dir-ro .`");
    }
}

#[test]
fn programs_without_our_c_library_are_stopped_too() {
    let project = Project::with(&[("input.txt", "40\n")]);
    for name in ["gather.wasm", "gather-component.wasm"] {
        let job =
            || run(1, root().join("tests/released/0.1.0").join(name)).current_dir(project.path(""));
        assert_stopped(&job().finish(), "tried to read input.txt", "`--dir-ro .`");
        let read_only = job().options(["--dir-ro", "."]).finish();
        assert_stopped(&read_only, "tried to write sum.txt", "in place of --dir-ro");
    }
}

#[test]
fn other_paths_are_absent_and_a_failure_mentions_one_that_was_hidden() {
    let project = Project::with(&[]);
    let hidden = attempt(&project, "", "read /etc/passwd read missing");
    hidden.assert_status(1).assert_stdout("absent absent ");
    hidden.assert_stderr_has("looked for /etc/passwd, which it cannot see; if it needs that, allow it with `--dir-ro /etc`");
    let missing = attempt(&project, "", "read missing remove missing");
    assert!(
        !missing.assert_status(1).stderr.contains("--dir"),
        "{missing}"
    );
}

#[test]
fn no_files_tells_nothing_of_the_host_and_trust_gives_it_all() {
    let (project, elsewhere) = (
        Project::with(&[("input", "")]),
        tempfile::tempdir().unwrap(),
    );
    let outside = elsewhere.path().join("file");
    let actions = format!(
        "read input write {} getenv PATH link soft",
        outside.display()
    );
    let refused = attempt(&project, "--no-files", &actions);
    refused
        .assert_status(1)
        .assert_stdout("absent absent absent denied ");
    attempt(&project, "--no-files --dir-ro .", "read input write input")
        .assert_stdout("ok denied ");
    attempt(&project, "", "getcwd -").assert_stdout("/wasmpi ok ");
    attempt(&project, "--trust", &actions)
        .assert_ok()
        .assert_stdout("ok ok ok ok ");
    assert!(outside.exists() && project.path("soft").is_symlink());
}

#[test]
fn a_symbolic_link_is_followed_only_into_a_grant() {
    let project = Project::with(&[("run/own", ""), ("data/table", "")]);
    symlink(project.path("data"), project.path("run/data")).unwrap();
    symlink(project.path("run/own"), project.path("run/alias")).unwrap();
    attempt(&project, "--dir run", "write run/alias").assert_ok();
    for path in ["run/data/table", "run/data/missing"] {
        let finished = attempt(&project, "--dir run", &format!("read {path}"));
        assert_stopped(&finished, "a symbolic link leads out", "--trust");
    }
    let both = attempt(
        &project,
        "--dir run --dir-ro data",
        "read run/data/table write run/data/table",
    );
    assert_stopped(
        &both,
        "tried to write run/data/table",
        "in place of --dir-ro",
    );
}

#[test]
fn paths_modes_and_descriptors_behave_as_on_linux() {
    let project = Project::with(&[]);
    let folder = project.path("").canonicalize().unwrap();
    for (name, output) in [("paths", ""), ("modes", ""), ("descriptors", "back\n")] {
        let job = scene(1, name, &project).arg(&folder).options(GRANTED);
        job.finish().assert_ok().assert_stdout(output);
    }
}

#[test]
fn the_cxx_library_has_its_file_system() {
    let project = Project::with(&[]);
    let job = || run(1, guest("system/filesystem.cpp")).current_dir(project.path(""));
    assert_stopped(
        &job().finish(),
        "tried to write result.txt",
        "filesystem.cpp:9",
    );
    let finished = job().options(GRANTED).finish();
    finished
        .assert_ok()
        .assert_stdout("a/b/copy.txt 3 700\n1 3 0\n");
}

#[test]
fn devices_and_temporary_files_need_no_grant_and_leave_nothing() {
    let project = Project::with(&[]);
    let job = |name| scene(1, name, &project).env("TMPDIR", project.path(""));
    job("devices").finish().assert_ok().assert_stdout("out\n");
    for options in [&[][..], &["--no-files"]] {
        job("temporary")
            .options(options)
            .finish()
            .assert_status(123)
            .assert_stdout("made\n");
    }
    let filled = job("fill_temporary").finish();
    assert_stopped(
        &filled,
        "more than 1 GiB to temporary files",
        "--write-limit",
    );
    job("fill_temporary")
        .options(["--write-limit", "2G"])
        .finish()
        .assert_ok();
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 0);
}

#[test]
fn locks_exclude_ranks_that_share_a_worker() {
    let project = Project::with(&[]);
    let job = scene(3, "locks", &project).options(GRANTED);
    job.options(["--seed", "1"]).finish().assert_ok();
}

#[test]
fn a_store_through_a_shared_mapping_reaches_the_file_and_other_ranks() {
    let project = Project::with(&[]);
    scene(3, "mappings", &project)
        .options(GRANTED)
        .finish()
        .assert_ok();
    assert_eq!(&fs::read(project.path("mapped")).unwrap()[4096..], b"abc");
    for toucher in ["guest", "host"] {
        let job = scene(1, "truncate_mapped", &project).arg(toucher);
        assert_stopped(
            &job.options(GRANTED).finish(),
            "/mapped that is past its end",
            "posix_fallocate",
        );
    }
}

#[test]
fn processor_time_is_a_ranks_own() {
    let project = Project::with(&[]);
    scene(2, "processor_time", &project)
        .options(["--workers", "1"])
        .finish()
        .assert_ok();
}
