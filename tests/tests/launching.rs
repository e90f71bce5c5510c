//! What users of `mpirun` expect of `wasmpi run`: arguments, streams, signals and options.

use std::{
    io::{Read, Write},
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{Command, Stdio},
};

use rustix::process::Signal;
use wasmpi_tests::{Execute, Job, guest, run};

fn console() -> PathBuf {
    guest("runtime/console.c")
}

fn scene(ranks: usize, name: &str) -> Job {
    run(ranks, console()).arg(name)
}

#[test]
fn each_program_gets_its_own_arguments() {
    let job = scene(1, "arguments").args(["-n", "--stats", "two words", "", "--", "é"]);
    let job = job.also(2, console()).args(["arguments", "--help"]);
    let finished = job
        .args([":", "-np", "1"])
        .arg(console())
        .arg("arguments")
        .finish();
    let expected = [
        "0 of 4: [-n] [--stats] [two words] [] [--] [é]",
        "1 of 4: [--help]",
        "2 of 4: [--help]",
        "3 of 4:",
    ];
    assert_eq!(
        finished.assert_ok().assert_no_stderr().sorted_lines(),
        expected
    );
}

#[test]
fn a_guest_sees_only_the_variables_that_it_is_given() {
    let job = || {
        scene(1, "environment")
            .env("SHOWN", "yes")
            .env("HIDDEN", "no")
    };
    job().finish().assert_ok().assert_stdout("");
    let options = [
        "--env",
        "SHOWN",
        "--env",
        "SET=old",
        "--env",
        "SET=a=b",
        "--env",
        "NEVER_SET",
    ];
    job()
        .options(options)
        .finish()
        .assert_stdout("SET=a=b\nSHOWN=yes\n");
}

#[test]
fn input_goes_to_rank_0_and_output_is_unchanged() {
    let input = "line\r\n\0".repeat(30_000) + "no newline";
    let finished = scene(3, "echo").stdin(input.clone()).finish();
    finished
        .assert_ok()
        .assert_stdout(&input)
        .assert_stderr_has("rank 0 read 210010\n");
    finished
        .assert_stderr_has("rank 1 read 0\n")
        .assert_stderr_has("rank 2 read 0\n");
}

#[test]
fn output_keeps_the_order_that_the_program_gives_it() {
    let finished = scene(6, "turns").finish();
    finished.assert_ok().assert_stdout("0 1 2 3 4 5 end\n");
}

#[test]
fn a_line_from_one_call_stays_whole_at_any_length() {
    let finished = scene(4, "long_lines").options(["--workers", "4"]).finish();
    let lines: Vec<_> = finished
        .stdout
        .lines()
        .chain(finished.stderr.lines())
        .collect();
    let is_whole =
        |line: &&&str| [3001, 3_000_001].contains(&line.len()) && line.ends_with(&line[..1]);
    assert_eq!(
        (lines.len(), lines.iter().filter(is_whole).count()),
        (804, 804)
    );
}

#[test]
fn tagged_lines_never_interleave() {
    let finished = scene(5, "pieces").option("--tag-output").finish();
    let line =
        |(rank, letter): (usize, char)| format!("[{rank}] {}", letter.to_string().repeat(2100));
    let expected: Vec<_> = ('a'..='e')
        .enumerate()
        .flat_map(|rank| vec![line(rank); 20])
        .collect();
    assert!(
        finished.assert_ok().sorted_lines() == expected,
        "{finished}"
    );
}

#[test]
fn order_holds_when_both_channels_lead_to_one_file() {
    let job = scene(2, "crosstalk")
        .options(["--seed", "1"])
        .into_command();
    let mut joined = Command::new("sh");
    joined
        .args(["-c", r#"exec "$@" 2>&1"#, "sh"])
        .arg(job.get_program())
        .args(job.get_args());
    let expected = "working...a warning\n\nlast words\nerror: rank 0 exited with status 3";
    joined.finish().assert_status(3).assert_stdout_has(expected);
}

#[test]
fn a_prompt_is_shown_before_its_answer_is_read() {
    let mut command = scene(4, "prompt")
        .options(["--time-limit", "120"])
        .into_command();
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut prompt = [0; 10];
    child
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut prompt)
        .unwrap();
    assert_eq!(&prompt, b"how many? ");
    child.stdin.take().unwrap().write_all(b"12\n").unwrap();
    let rest = child.wait_with_output().unwrap();
    assert_eq!(
        (rest.status.code(), &rest.stdout[..]),
        (Some(0), &b"12 it is\n"[..])
    );
}

#[test]
fn a_signal_ends_the_job_and_says_what_it_was_doing() {
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let report = tempfile::NamedTempFile::new().unwrap();
        let mut running = scene(2, "busy")
            .option("--report")
            .option(report.path())
            .into_command()
            .start();
        running.wait_for_output("working...");
        running.signal(signal);
        running
            .finish()
            .assert_status(status)
            .assert_stderr_has("rank 1  running outside MPI");
        let report: serde_json::Value = serde_json::from_reader(report).unwrap();
        assert_eq!(report["outcome"], "interrupted");
    }
}

#[test]
fn a_closed_pipe_ends_the_job_quietly() {
    let mut command = scene(3, "chatter")
        .options(["--time-limit", "120"])
        .into_command();
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut [0; 100])
        .unwrap();
    let rest = child.wait_with_output().unwrap();
    assert_eq!(
        (rest.status.code(), rest.status.signal(), &rest.stderr[..]),
        (Some(141), None, &[][..])
    );
}

#[test]
fn a_sleeping_rank_is_no_deadlock() {
    scene(6, "nap")
        .arg("300")
        .finish()
        .assert_ok()
        .assert_stdout("slept\n");
}

#[test]
fn a_rank_that_watches_the_clock_lets_others_run() {
    // Under a seed no worker is added, so only the yield can give rank 1 its turn.
    for seed in ["1", "2", "3"] {
        scene(4, "watch_clock")
            .options(["--seed", seed])
            .finish()
            .assert_status(9);
    }
}

#[test]
fn a_seed_fixes_the_schedule_the_clocks_and_the_random_bytes() {
    let output = |seed: &str| {
        let finished = scene(6, "chance").options(["--seed", seed]).finish();
        assert_eq!(finished.assert_ok().stdout.lines().count(), 11);
        finished.stdout
    };
    assert_eq!(output("7"), output("7"));
    assert_ne!(output("7"), output("8"));
}

#[test]
fn statistics_count_each_communicator() {
    let finished = scene(6, "chance")
        .options(["--seed", "1", "--stats"])
        .report()
        .finish();
    finished.assert_ok().assert_stderr_has("MPI_COMM_WORLD");
    let stats = &finished.report["stats"];
    assert_eq!(
        [
            &stats["messages"],
            &stats["bytes"],
            &stats["converted_bytes"]
        ],
        [5, 20, 0]
    );
    assert_eq!(stats["communicators"][0]["size"], 6);
}

#[test]
fn a_thousand_ranks_run_with_no_flag() {
    let finished = scene(1000, "arguments").finish();
    assert_eq!(finished.assert_ok().sorted_lines().len(), 1000);
}

#[test]
fn a_long_loop_leaves_memory_flat() {
    // Compiles it, so that the job below holds nothing of that.
    scene(1, "arguments").finish().assert_ok();
    let job = scene(3, "steady")
        .args(["100000", "600"])
        .options(["--workers", "1"]);
    let mut running = job.into_command().start();
    let [warm, done] = ["warm", "done"].map(|word| {
        running.wait_for_output(word);
        let listing = Command::new("ps")
            .args(["-o", "rss=", "-p", &running.id().to_string()])
            .finish();
        listing.assert_ok().stdout.trim().parse::<u64>().unwrap()
    });
    assert!(done < warm + 2048, "from {warm} KiB to {done} KiB");
}

#[test]
fn a_bad_command_line_is_refused_with_its_cause() {
    for (options, cause) in [
        (
            &["--machine", "1=vax"][..],
            "wasm32, wasm64, x86_64, aarch64, s390x, mips",
        ),
        (
            &["--machine", "2-4=s390x"],
            "rank 4 is not in this job, whose ranks are 0 to 3",
        ),
        (
            &["--machine", "0-1=s390x", "--machine", "1=mips"],
            "rank 1 both s390x and mips",
        ),
        (
            &["--pset", "app://a=3-1"],
            "`3-1` is not a rank or an ascending range",
        ),
        (
            &["--pset", "app://a=0", "--pset", "app://a=1"],
            "app://a twice",
        ),
        (&["--pset", "mpi://mine=0"], "reserved"),
        (&["--memory-limit", "lots"], "such as 4096, 64K"),
        (&["--time-limit", "0"], "above zero"),
        (
            &["--dir", "/no/such/place"],
            "cannot open the directory /no/such/place",
        ),
        (
            &["--report", "/no/such/place.json"],
            "cannot write the report to /no/such/place.json",
        ),
    ] {
        let finished = scene(2, "arguments")
            .options(options)
            .also(2, console())
            .finish();
        finished
            .assert_status(125)
            .assert_stdout("")
            .assert_stderr_has(cause);
    }
    scene(1, "arguments")
        .arg(":")
        .finish()
        .assert_status(125)
        .assert_stderr_has("each side of `:`");
    scene(1, "arguments")
        .args([":", "-n", "none"])
        .arg(console())
        .finish()
        .assert_status(125)
        .assert_stderr_has("from 1 to");
    scene(1_000_000, "arguments")
        .finish()
        .assert_status(125)
        .assert_stderr_has("do not fit one process");
}
