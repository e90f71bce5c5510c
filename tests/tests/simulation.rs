//! `wasmpi simulate` gives the times that its model says, and the results that `run` gives.

use std::{fs, process::Command};

use wasmpi_tests::{
    Execute, Finished, Job, Project, example, guest, guest_from_source, launcher, root, run,
    simulate, wasmpi, wat_guest,
};

const LATENCY: f64 = 50e-6;
const BANDWIDTH: f64 = 125e6;
const OPERATIONS: f64 = 12.5e9;

fn scene(ranks: impl ToString, name: &str, size: impl ToString) -> Job {
    let job = simulate(ranks, guest("runtime/simulated.c"));
    job.options(["--latency", "50us", "--bandwidth", "1Gbps"])
        .args([name, &size.to_string()])
}

fn seconds(job: Job) -> f64 {
    job.finish().assert_ok().stdout.trim().parse().unwrap()
}

#[track_caller]
fn assert_close(measured: f64, expected: f64) {
    let error = (measured / expected - 1.0).abs();
    assert!(error < 0.01, "{measured} is not {expected}");
}

fn transfer(bytes: usize) -> f64 {
    bytes as f64 / BANDWIDTH
}

#[test]
fn a_lone_message_takes_the_latency_and_its_size_over_the_bandwidth() {
    for bytes in [0, 1000, 60_000, 70_000, 5_000_000] {
        let measured = seconds(scene(2, "round_trip", bytes));
        assert_close(measured, 2.0 * (LATENCY + transfer(bytes)));
    }
}

/// Simulates two ranks of a C program whose `main` has this body, which may use `rank` and `data`.
fn in_main(body: &str) -> Finished {
    let text = format!(
        "#include <mpi.h>\n#include <sched.h>\n#include <stdio.h>\n#include <time.h>\nchar data[1000000];\nint main(void) {{ int rank; MPI_Init(0, 0);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank); {body} return MPI_Finalize(); }}"
    );
    let job = simulate(2, guest_from_source("body.c", &text));
    job.options(["--latency", "10ms", "--bandwidth", "1Gbps"])
        .report()
        .finish()
}

#[test]
fn an_acknowledgement_and_a_late_answer_cross_the_network() {
    let sender_is_done = |call: &str, bytes: usize, delay: f64| {
        let finished = in_main(&format!(
            "if (rank) MPIX_Charge_time({delay}, 0), MPI_Recv(data, {bytes}, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            else {call}(data, {bytes}, MPI_BYTE, 1, 0, MPI_COMM_WORLD), printf(\"%f\", MPI_Wtime());"
        ));
        finished.assert_ok().stdout.parse().unwrap()
    };
    assert_close(sender_is_done("MPI_Ssend", 8, 0.0), 0.02);
    assert_close(sender_is_done("MPI_Ssend", 8, 0.05), 0.06);
    assert_close(
        sender_is_done("MPI_Send", 1_000_000, 0.05),
        0.06 + transfer(1_000_000),
    );
}

#[test]
fn a_loop_that_counts_its_rounds_has_them_all() {
    let finished =
        in_main("long k = 0; while (MPI_Wtime() < 0.01) k++; if (rank) printf(\"%ld\", k);");
    // A round is one call of 20 ns, and a few operations.
    let rounds: u32 = finished.assert_ok().stdout.parse().unwrap();
    assert!((400_000..500_000).contains(&rounds), "{rounds}");
}

#[test]
fn a_loop_that_yields_between_its_polls_skips_its_rounds() {
    let finished = in_main(
        "if (rank) MPIX_Charge_time(600, 0), MPI_Send(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        else {
            int has_come;
            do sched_yield(), MPI_Iprobe(1, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE); while (!has_come);
            printf(\"%f\", MPI_Wtime() - 600);
            MPI_Recv(0, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }",
    );
    assert_close(finished.assert_ok().stdout.parse().unwrap(), 0.01);
}

#[test]
fn a_rank_that_spins_on_shared_memory_lets_its_writer_run() {
    let text = "#include <mpi.h>\n#include <stdio.h>\nint main(void) {
        int rank, unit; volatile int *flags; MPI_Aint size; MPI_Win window; long rounds = 0;
        MPI_Init(0, 0);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Win_allocate_shared(8, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &flags, &window);
        MPI_Win_shared_query(window, 0, &size, &unit, &flags);
        if (rank) {
            while (!flags[0]);
            while (!flags[1]) rounds++;
            printf(\"%f\", rounds ? MPI_Wtime() : 0);
        }
        for (int i = 0; i < 2 && !rank; i++) MPIX_Charge_time(0.001, 0), MPI_Wtime(), flags[i] = 1, MPI_Wtime();
        MPI_Win_free(&window);
        return MPI_Finalize();
    }";
    let job = simulate(2, guest_from_source("spin.c", text));
    assert_close(seconds(job.options(["--cores", "2"])), 0.002);
}

#[test]
fn a_wait_without_end_stops_the_job() {
    for wait in [
        "MPIX_Charge_time(1 / 0.0, 0)",
        "nanosleep(&(struct timespec){1LL << 40, 0}, 0)",
    ] {
        let finished = in_main(&format!(
            "if (rank) {{ {wait}; }} MPI_Barrier(MPI_COMM_WORLD);"
        ));
        finished
            .assert_outcome("limit")
            .assert_stderr_has("292 years of simulated time");
    }
}

#[test]
fn a_trap_comes_after_the_work_before_it() {
    let finished = in_main(
        "MPIX_Charge_time(rank ? 5 : 2, 0); if (rank) __builtin_trap(); puts(\"at 2 s\"); fflush(0);",
    );
    finished.assert_outcome("trap").assert_stdout("at 2 s\n");
    assert_close(finished.report["simulated_seconds"].as_f64().unwrap(), 5.0);
}

#[test]
fn flows_share_a_link_but_not_its_two_directions() {
    for bytes in [20_000, 3_000_000] {
        let crowded = seconds(scene(8, "many_to_one", bytes));
        assert_close(crowded, LATENCY + 7.0 * transfer(bytes));
        let apart = seconds(scene(8, "halves", bytes));
        assert_close(apart, LATENCY + transfer(bytes));
    }
}

#[test]
fn an_all_to_all_sends_long_blocks_over_each_link_once() {
    let measured = seconds(scene(64, "all_to_all", 16_000));
    assert!(
        (1.0..1.2).contains(&(measured / transfer(63 * 16_000))),
        "{measured}"
    );
}

#[test]
fn groups_share_their_uplinks_and_have_their_names_and_machines() {
    let platform =
        "latency = '1s'\nbandwidth = '1kbps'\nuplink = { latency = '2ms', bandwidth = '250MB/s' }
        [[group]]\nname = 'old'\nmachine = 's390x'\n[[group]]\nname = 'new'\n";
    let project = Project::with(&[("two.toml", platform)]);
    let on_platform = |job: Job| job.option("--platform").option(project.path("two.toml"));
    let measured = seconds(on_platform(scene(16, "halves", 1_000_000)));
    assert_close(measured, LATENCY + 4e-3 + 8e6 / 250e6);
    let finished = on_platform(scene(3, "in_order_of_time", 0)).finish();
    finished.assert_stdout("new-0 1\nold-1 1\nold-0 1\n");
}

#[test]
fn computing_takes_time_by_its_operations_and_its_core() {
    let usual = seconds(scene(2, "compute", 4_000_000));
    assert!((4e-4..4e-3).contains(&usual), "{usual}");
    assert_close(seconds(scene(2, "compute", 8_000_000)), 2.0 * usual);
    let slowed = |ranks: &str| seconds(scene(2, "compute", 4_000_000).options(["--speed", ranks]));
    assert_close(slowed("1=1/3"), 3.0 * usual);
    assert_close(slowed("0=1/3"), usual);
    let measured = |speed| {
        seconds(scene(1, "compute", 1000).options(["--compute", "measured", "--speed", speed]))
    };
    assert!(measured("0.000001") > 0.1);
}

#[test]
fn every_clock_is_virtual_and_polling_lets_time_pass() {
    let finished = scene(1, "clocks", 0)
        .options(["--speed", "2"])
        .report()
        .finish();
    finished.assert_stdout("1 3630 30 3630\n");
    assert_close(
        finished.report["simulated_seconds"].as_f64().unwrap(),
        3630.0,
    );
    let real = run(1, guest("runtime/simulated.c"))
        .arg("clocks")
        .report()
        .finish();
    real.assert_stdout_has("0 ");
    assert!(real.report.get("simulated_seconds").is_none(), "{real}");
    assert_close(seconds(scene(2, "polls", 1000)), 1e-3 + LATENCY);
}

#[test]
fn only_a_loop_that_does_nothing_but_poll_skips_its_rounds() {
    // Round by round, a minute would take far longer than a test may.
    for name in ["polls", "polls_partition"] {
        assert_close(seconds(scene(2, name, 60_000_000)) - 60.0, LATENCY);
    }
    for name in ["works_between_polls", "works_between_clocks"] {
        let [few, many] = [1000, 20_000].map(|steps| seconds(scene(1, name, steps)));
        assert_close(many, 20.0 * few);
    }
}

#[test]
fn a_loop_that_watches_a_clock_skips_its_rounds_and_waits_only_if_it_polls() {
    let finished = scene(3, "watches_clocks", 20).report().finish();
    let report = &finished.assert_ok().report;
    assert_close(report["simulated_seconds"].as_f64().unwrap(), 60.0);
    assert_close(report["waiting_seconds"].as_f64().unwrap(), 20.0);
}

#[test]
fn no_message_arrives_before_its_link_could_have_carried_it() {
    for seed in 0..6 {
        let job =
            scene(2 + seed, "stamps", seed).args([LATENCY, BANDWIDTH].map(|it| it.to_string()));
        job.finish().assert_ok().assert_stdout("none was early\n");
    }
}

#[test]
fn the_pieces_in_which_input_comes_do_not_change_the_time() {
    let time = |input: &str| {
        let job = scene(1, "reads_input", 0).into_command();
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("({input}) | \"$@\""), "sh"]);
        let finished = shell.arg(job.get_program()).args(job.get_args()).finish();
        finished.assert_ok().stdout.clone()
    };
    let slowly = "printf a; sleep 0.5; echo b; sleep 0.5; echo c";
    assert_eq!(time("printf 'ab\\nc\\n'"), time(slowly));
}

#[test]
fn a_hostfile_names_the_nodes_of_a_simgrid_cluster() {
    let project = Project::with(&[("hosts", "left.org\nright.org slots=2\n")]);
    let placed = |job: Job| {
        let job = job.option("--hostfile").option(project.path("hosts"));
        job.option("--platform")
            .option(root().join("tests/bench/simulated/backbone.xml"))
    };
    let finished = placed(scene(3, "in_order_of_time", 0)).finish();
    finished.assert_stdout("right.org 0\nright.org 0\nleft.org 0\n");
    // With faster links, the backbone's 250 MB/s bound the two messages.
    let job = simulate(2, guest("runtime/simulated.c")).options(["--bandwidth", "1Tbps"]);
    let measured = seconds(placed(job).args(["halves", "1000000"]));
    assert_close(measured, LATENCY + 2e6 / 250e6);
}

#[test]
fn files_and_conversion_take_time() {
    let platform = "latency = '1us'\nbandwidth = '1Gbps'\nfile-system = '10MB/s'";
    let project = Project::with(&[("disk.toml", platform)]);
    let job = scene(3, "writes", 1_000_000).option("--platform");
    assert_close(seconds(job.option(project.path("disk.toml"))), 0.3);
    let job = || scene(2, "sends_numbers", 1_000_000);
    let converting = seconds(job().options(["--machine", "1=s390x"])) - seconds(job());
    assert_close(converting, 1e6 / OPERATIONS);
}

#[test]
fn programs_compute_what_they_do_under_run_and_take_the_same_time_again() {
    for (program, cores) in [
        (example("stencil.c"), "1"),
        (example("particles.c"), "2"),
        (guest("windows/accesses.c"), "3"),
    ] {
        let job = |host| {
            Job::new(host, "simulate", 6, &program)
                .options(["--cores", cores])
                .report()
                .finish()
        };
        // `cargo xtask test --emulated` makes the second another kind of host.
        let (first, second) = (job(wasmpi()), job(launcher()));
        let time = |job: &Finished| job.report["simulated_seconds"].as_f64().unwrap();
        assert!(time(first.assert_ok()) > LATENCY);
        assert_eq!(
            (&first.stdout, time(&first)),
            (&second.stdout, time(&second))
        );
        assert_eq!(
            first.sorted_lines(),
            run(6, &program).finish().sorted_lines()
        );
    }
}

#[test]
fn ranks_spawn_on_simulated_nodes() {
    let job = simulate(3, guest("spawn/chapter.c")).report().finish();
    job.assert_ok().assert_stdout("passed\n");
    assert_eq!(job.report["spawned"], 19);
}

#[test]
fn a_component_takes_the_time_of_the_module_in_it() {
    let spin = r#"(core module $main
        (func (export "run") (result i32) (local $left i32)
            (local.set $left (i32.const 5000000))
            (loop (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
            (i32.const 0))
        (func (export "_start") (drop (call 0))))"#;
    let component = format!(
        r#"(component {spin} (core instance $instance (instantiate $main))
            (func $run (result (result)) (canon lift (core func $instance "run")))
            (instance $command (export "run" (func $run)))
            (export "wasi:cli/run@0.2.0" (instance $command)))"#
    );
    for text in [component, spin.replace("core module", "module")] {
        let finished = simulate(2, wat_guest(&text)).report().finish();
        let time = finished.assert_ok().report["simulated_seconds"].as_f64();
        assert_close(time.unwrap(), 1e7 / OPERATIONS);
    }
}

#[test]
fn a_component_has_computed_before_it_starts_a_persistent_request() {
    // It traps in the moment of that call.
    let component = r#"(component
        (import "wasmpi:mpi/persistent@1.1.0" (instance $persistent
            (export "start" (func (param "request" u32) (result (result (error u32)))))))
        (core module $memory (memory (export "memory") 1))
        (core instance $memory (instantiate $memory))
        (core func $start (canon lower (func $persistent "start") (memory (core memory $memory "memory"))))
        (core module $main (import "mpi" "start" (func $start (param i32 i32)))
            (func (export "run") (result i32) (local $left i32)
                (local.set $left (i32.const 5000000))
                (loop (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
                (call $start (i32.const 0) (i32.const 0))
                unreachable))
        (core instance $main (instantiate $main (with "mpi" (instance (export "start" (func $start))))))
        (func $run (result (result)) (canon lift (core func $main "run")))
        (instance $command (export "run" (func $run)))
        (export "wasi:cli/run@0.2.0" (instance $command)))"#;
    let finished = simulate(1, wat_guest(component)).report().finish();
    let time = finished.assert_status(123).report["simulated_seconds"].as_f64();
    assert_close(time.unwrap(), 1e7 / OPERATIONS);
}

#[test]
fn a_job_that_fails_has_its_times_up_to_then() {
    let finished = scene(2, "traps_after_sleep", 0).report().finish();
    let report = &finished.assert_status(123).report;
    assert_close(report["simulated_seconds"].as_f64().unwrap(), 2.0);
    assert_close(report["waiting_seconds"].as_f64().unwrap(), 1.0);
}

#[test]
fn a_deadlock_is_reported_with_its_line() {
    let finished = scene(2, "deadlock", 0).finish();
    finished
        .assert_status(121)
        .assert_stderr_has("simulated.c:");
}

#[test]
fn the_timeline_is_in_virtual_time() {
    let project = Project::with(&[]);
    let trace = project.path("trace.json");
    let job = scene(2, "in_order_of_time", 0)
        .option("--timeline")
        .option(&trace);
    job.finish().assert_ok();
    let trace: serde_json::Value = serde_json::from_slice(&fs::read(trace).unwrap()).unwrap();
    let starts = trace["traceEvents"].as_array().unwrap().iter();
    let last = starts
        .filter_map(|event| event["ts"].as_f64())
        .fold(0.0, f64::max);
    assert_close(last, 2e6);
}

#[test]
fn the_timeline_has_the_critical_path_and_the_load_of_links() {
    let project = Project::with(&[]);
    let data = |job: Job| {
        let page = project.path("run.html");
        job.option("--timeline").option(&page).finish().assert_ok();
        let page = fs::read_to_string(page).unwrap();
        let json = page.split(r#"type="application/json">"#).nth(1).unwrap();
        serde_json::from_str::<serde_json::Value>(json.split("</script>").next().unwrap()).unwrap()
    };
    let amdahl = data(simulate(4, example("simulation/amdahl.c")).options(["--speed", "3=0.5"]));
    let path = amdahl["cluster"]["path"].as_array().unwrap();
    assert_eq!([&path[0][0], &path[path.len() - 1][0]], [0, 3]);
    let parts = amdahl["cluster"]["parts"].as_array().unwrap().iter();
    let long = parts
        .filter(|part| part[2].as_f64() > Some(1e6))
        .map(|part| {
            let call = &amdahl["sites"][part[0].as_u64().unwrap() as usize]["call"];
            format!("{call} {} {:.2}", part[1], part[2].as_f64().unwrap() / 1e9)
        });
    assert_eq!(
        Vec::from_iter(long),
        [r#""MPI_Barrier" true 0.50"#, r#""MPI_Finalize" true 4.75"#]
    );

    let crowded = data(scene(5, "many_to_one", 1_000_000));
    let links = &crowded["cluster"]["links"];
    assert_eq!(
        (&links[0][0], &links[0][1][9]),
        (&"node-4 in".into(), &100.into())
    );
    assert_eq!(links[1][1][9], 25);

    let polling = data(scene(2, "polls", 1_000_000));
    assert_close(polling["lanes"][1]["inMpi"].as_f64().unwrap(), 1e9);
}

#[test]
fn a_list_of_rank_counts_gives_a_table() {
    let project = Project::with(&[]);
    let column = |job: Job, index: usize| {
        let job = job.option("--scaling").option(project.path("table.csv"));
        let finished = job
            .option("--scaling")
            .option(project.path("table.html"))
            .finish();
        finished.assert_ok().assert_stdout_has("speed-up");
        let table = fs::read_to_string(project.path("table.csv")).unwrap();
        let rows = table.lines().skip(1);
        Vec::from_iter(rows.map(|row| row.split(',').nth(index).unwrap().parse::<f64>().unwrap()))
    };
    // The slow rank and the other machine are missing from the smaller jobs.
    let strong =
        scene("1,4,2", "compute", 40_000_000).options(["--speed", "3=0.5", "--machine", "2=s390x"]);
    for (measured, expected) in column(strong, 2).into_iter().zip([1.0, 2.0, 2.0]) {
        assert_close(measured, expected);
    }
    let weak = scene("1,3", "compute", "{n}0000000")
        .option("--weak")
        .arg("<b>");
    assert_close(column(weak, 3)[1], 1.0);
    let page = fs::read_to_string(project.path("table.html")).unwrap();
    assert!(
        page.contains("&lt;b>") && page.matches("<svg").count() == 3,
        "{page}"
    );
}

#[test]
fn the_manuals_lessons_print_what_it_shows() {
    let manual = fs::read_to_string(root().join("docs/simulation.md")).unwrap();
    let lessons = Vec::from_iter(manual.split("```\n$ wasmpi ").skip(1));
    assert_eq!(lessons.len(), 3);
    for lesson in lessons {
        let (command, rest) = lesson.split_once('\n').unwrap();
        let finished = wasmpi()
            .args(command.split(' '))
            .current_dir(root())
            .finish();
        finished
            .assert_ok()
            .assert_stdout_has(rest.split("```").next().unwrap());
    }
}

#[test]
fn what_cannot_be_simulated_is_refused_with_its_cause() {
    let project = Project::with(&[
        ("bad.toml", "latency = '5us'\r\nbandwidth = 10\r\n"),
        ("hosts", "a slots=2\nb\n"),
    ]);
    for (option, value, cause) in [
        ("--platform", "bad.toml", "bad.toml:2:13"),
        (
            "--platform",
            "etherne",
            "ethernet, infiniband, wan or a file",
        ),
        ("--hostfile", "hosts", "3 cores"),
        ("--speed", "4=2", "rank 4 is not in this job"),
        ("--nodes", "2", "one process"),
    ] {
        let job = scene(4, "compute", 0)
            .options([option, value])
            .current_dir(project.path(""));
        job.finish().assert_status(125).assert_stderr_has(cause);
    }
    let several = run(2, example("hello.c")).options(["-n", "1,2"]).finish();
    several.assert_status(125);
}
