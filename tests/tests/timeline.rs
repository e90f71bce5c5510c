//! `--timeline`: what the trace and the page hold, and the page in a browser.

use std::{fs, path::PathBuf, process::Command};

use serde_json::{Value, json};
use wasmpi_tests::{Execute, Job, Project, check, root, run, tool};

const SOURCE: &str = include_str!("../guests/runtime/timeline.c");

fn source() -> PathBuf {
    root().join("tests/guests/runtime/timeline.c")
}

fn scene(ranks: usize, words: &str) -> Job {
    run(ranks, source()).args(words.split(' '))
}

/// Runs a job that ends with `status`, and gives its timeline.
#[track_caller]
fn record(job: Job, status: i32, project: &Project, name: &str) -> String {
    let path = project.path(name);
    job.option("--timeline")
        .option(&path)
        .finish()
        .assert_status(status);
    fs::read_to_string(path).unwrap()
}

#[track_caller]
fn page_data(job: Job, status: i32) -> Value {
    let page = record(job, status, &Project::with(&[]), "run.html");
    let (_, data) = page.split_once(r#"type="application/json">"#).unwrap();
    data.split_once("</script>").unwrap().0.parse().unwrap()
}

struct Trace(Vec<Value>);

impl Trace {
    #[track_caller]
    fn of(job: Job, status: i32) -> Self {
        Self::read(&record(job, status, &Project::with(&[]), "run.json"))
    }

    fn read(text: &str) -> Self {
        let trace: Value = text.parse().unwrap();
        Self(trace["traceEvents"].as_array().unwrap().clone())
    }

    fn events(&self, phase: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |event| event["ph"] == phase)
    }

    /// The calls in which each flow starts and ends.
    fn flows(&self) -> Vec<[&Value; 2]> {
        let nanoseconds = |time: &Value| (time.as_f64().unwrap() * 1e3).round() as u64;
        let around = |event: &Value| {
            let is_around = |slice: &&Value| {
                let start = nanoseconds(&slice["ts"]);
                slice["tid"] == event["tid"]
                    && (start..start + nanoseconds(&slice["dur"]))
                        .contains(&nanoseconds(&event["ts"]))
            };
            self.events("X").find(is_around).unwrap()
        };
        let named = |name| self.events("X").filter(move |event| event["name"] == name);
        let flows = named("sent").zip(named("received"));
        let ends = flows.map(|(start, end)| {
            assert!(
                start["bind_id"] == end["bind_id"]
                    && nanoseconds(&start["ts"]) <= nanoseconds(&end["ts"]) + 1
            );
            [around(start), around(end)]
        });
        ends.collect()
    }
}

#[test]
fn a_flow_leads_from_each_send_to_its_own_receive() {
    let mark = |slice: &Value| {
        let (_, line) = slice["args"]["source"]
            .as_str()
            .unwrap()
            .rsplit_once("timeline.c:")
            .unwrap();
        let code = SOURCE
            .lines()
            .nth(line.parse::<usize>().unwrap() - 1)
            .unwrap();
        assert!(code.contains(slice["name"].as_str().unwrap()), "{slice}");
        code.split_once("// ").unwrap().1
    };
    let trace = Trace::of(scene(2, "late_sender"), 0);
    let flows: Vec<_> = trace
        .flows()
        .into_iter()
        .map(|ends| ends.map(mark))
        .collect();
    assert_eq!(
        flows,
        [
            ["first send", "second receive"],
            ["second send", "first receive"]
        ]
    );
}

#[test]
fn flows_join_world_ranks_on_one_node_and_on_several() {
    for nodes in [1, 3] {
        let trace = Trace::of(scene(6, "ring 10").on_nodes(nodes), 0);
        let rank = |slice: &Value| slice["tid"].as_u64().unwrap() - 1;
        let flows: Vec<_> = trace
            .flows()
            .into_iter()
            .map(|ends| ends.map(rank))
            .collect();
        assert_eq!(
            flows,
            Vec::from_iter((0..6).flat_map(|from| [[from, (from + 5) % 6]; 10]))
        );
        let processes = trace
            .events("M")
            .filter(|event| event["name"] == "process_name");
        assert_eq!(processes.count(), nodes);
    }
}

#[test]
fn recording_leaves_a_seeded_run_as_it_was() {
    let job = || scene(5, "ring 3").options(["--seed", "4"]);
    let project = Project::with(&[]);
    let recorded = job()
        .option("--timeline")
        .option(project.path("run.html"))
        .finish();
    job().finish().assert_ok().assert_stdout(&recorded.stdout);
}

#[test]
fn polling_is_counted_and_takes_little_room() {
    let trace = Trace::of(scene(1, "polls"), 0);
    let probes = trace
        .events("X")
        .filter(|slice| slice["name"] == "MPI_Iprobe");
    let calls: Vec<_> = probes
        .map(|slice| slice["args"]["calls"].as_u64().unwrap())
        .collect();
    assert!(
        calls.iter().sum::<u64>() == 1000 && calls.len() < 1000,
        "{calls:?}"
    );
}

#[test]
fn the_matrix_counts_messages_and_one_sided_accesses() {
    assert_eq!(
        page_data(scene(2, "puts_once"), 0)["cells"],
        json!([[1, 0, 1, 12]])
    );
    let cells = json!([[0, 2, 7, 28], [1, 0, 7, 28], [2, 1, 7, 28]]);
    assert_eq!(page_data(scene(3, "ring 7"), 0)["cells"], cells);
}

#[test]
fn a_rank_that_never_returns_has_its_lane_and_its_mark() {
    let project = Project::with(&[]);
    let path = project.path("run.json");
    let job = scene(2, "spins").option("--timeline").option(&path);
    let mut running = job.into_command().start();
    running.wait_for_output("spinning");
    running.signal(rustix::process::Signal::INT);
    running.finish().assert_status(130);
    let trace = Trace::read(&fs::read_to_string(path).unwrap());
    let spinner = |event: &&Value| event["tid"] == 1;
    let names = |phase| {
        Vec::from_iter(
            trace
                .events(phase)
                .filter(spinner)
                .map(|event| &event["name"]),
        )
    };
    assert_eq!(names("X"), ["MPI_Barrier"]);
    assert_eq!(names("i"), ["the job was interrupted"]);
}

#[test]
fn a_finding_is_marked_in_the_round_in_which_it_happened() {
    let trace = Trace::of(check(2, source()).arg("slips_once"), 120);
    let is_mismatch = |mark: &&Value| mark["name"].as_str().unwrap().starts_with("type-mismatch");
    let barriers_before = |mark: &Value| {
        let earlier = trace
            .events("X")
            .filter(|call| call["ts"].as_f64() < mark["ts"].as_f64());
        earlier
            .filter(|call| call["tid"] == mark["tid"] && call["name"] == "MPI_Barrier")
            .count()
    };
    let rounds: Vec<_> = trace
        .events("i")
        .filter(is_mismatch)
        .map(barriers_before)
        .collect();
    assert_eq!(rounds, [3, 3]);
}

#[test]
fn a_file_that_only_the_program_names_is_not_quoted() {
    let project = Project::with(&[("secret.txt", "the answers")]);
    let page = record(
        scene(1, "names_a_secret").current_dir(project.path("")),
        0,
        &project,
        "run.html",
    );
    assert!(page.contains("secret.txt:1") && !page.contains("the answers"));
}

#[test]
fn no_file_is_lost_to_a_slip_in_the_options() {
    let project = Project::with(&[("prog.c", "mine")]);
    for (options, cause) in [
        ("--timeline prog.c 100", "must end in .html"),
        ("--report prog.c 100", "the name of a program"),
        (
            "--report a.json --timeline ./a.json prog.c",
            "both name ./a.json",
        ),
        (
            "--timeline nowhere/run.html prog.c",
            "cannot write the timeline to nowhere/run.html",
        ),
    ] {
        project
            .shell(&format!("wasmpi run {options}"))
            .assert_status(125)
            .assert_stderr_has(cause);
    }
    assert_eq!(fs::read_to_string(project.path("prog.c")).unwrap(), "mine");
}

#[test]
fn the_page_works_in_chromium() {
    let project = Project::with(&[]);
    record(scene(2, "late_sender"), 0, &project, "late.html");
    record(
        scene(2, "markup <img/src=title>"),
        121,
        &project,
        "markup.html",
    );
    record(scene(256, "ring 1303"), 0, &project, "million.html");
    record(scene(64, "crowd"), 0, &project, "crowd.html");
    record(run(2, "missing.wasm"), 125, &project, "empty.html");
    let tools = tool("javascript");
    let mut node = Command::new(tools.join("node_modules/.bin/node"));
    node.arg(root().join("tests/browser/timeline.cjs"))
        .env("NODE_PATH", tools.join("node_modules"))
        .env("CHROMIUM", which::which("chromium").unwrap())
        .current_dir(project.path(""));
    node.finish().assert_ok();
}
