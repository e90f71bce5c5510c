//! Reports name the script's line.

use std::fs;

use wasmpi_tests::{check, run, simulate};

use super::{finish, project, run_script};

#[test]
fn an_uncaught_exception_ends_the_job_with_its_traceback() {
    let project =
        project("import helper\nif world.rank == 1:\n    helper.divide(0)\nworld.Barrier()");
    project.write("helper.py", "def divide(by):\n    return 1 / by\n");
    let finished = finish(&project, run(3, "main.py"));
    let traceback = "Traceback (most recent call last):\n  File \"main.py\", line 5, in <module>\n    helper.divide(0)\n";
    finished.assert_status(1).assert_stderr_has(traceback);
    finished
        .assert_stderr_has("    return 1 / by\n")
        .assert_stderr_has("ZeroDivisionError");
    finished.assert_stderr_has("rank 1 exited with status 1\n  rank 1  in divide   helper.py:2");

    for (mistake, message) in [
        ("x = = 1", "line 3\n    x = = 1\n"),
        ("world.Send(b'', 7)", "in <module>   main.py:3"),
        ("return", "line 3\n    return\n"),
        (
            "f = lambda: [*map(lambda _: f(), 'x')]; __import__('sys').setrecursionlimit(10**6); f()",
            "RecursionError",
        ),
        (
            "import threading; threading.Thread().start()",
            "a rank has one thread",
        ),
        (
            "import scipy",
            "compiled ones, such as SciPy, cannot be loaded",
        ),
    ] {
        run_script(1, mistake)
            .assert_status(1)
            .assert_stderr_has(message);
    }
}

#[test]
fn a_deadlock_names_the_users_line() {
    // The library's own Python makes the call of rank 1.
    let script = "from mpi4py.util import pkl5\ndef größe():\n    world.Recv(bytearray(1), 1)\n\
                  pkl5.Intracomm(world).recv(source=0) if world.rank else größe()";
    let finished = run_script(2, script);
    let places = &finished.finding("deadlock")["locations"];
    let place = |rank: usize| {
        ["call", "function", "file", "line"]
            .map(|key| places[rank][key].to_string())
            .join(" ")
    };
    assert_eq!(place(0), r#""MPI_Recv" "größe" "main.py" 5"#);
    assert_eq!(place(1), r#""MPI_Probe" "<module>" "main.py" 6"#);
}

#[test]
fn the_checker_and_the_timeline_name_the_users_line() {
    let correct = project(
        "world.allreduce(world.bcast(1))\nworld.sendrecv(1, world.rank, source=world.rank)",
    );
    let finished = finish(
        &correct,
        check(3, "main.py").options(["--timeline", "run.json"]),
    );
    assert_eq!(
        finished.assert_ok().report["findings"],
        serde_json::json!([])
    );
    let timeline = fs::read_to_string(correct.path("run.json")).unwrap();
    assert!(
        timeline.contains("main.py:3") && timeline.contains("main.py:4"),
        "{timeline}"
    );

    let wrong = project(
        "import numpy\nif world.rank: world.Recv(numpy.zeros(2), 0)\nelse: world.Send(numpy.arange(2), 1)",
    );
    let finished = finish(&wrong, check(2, "main.py"));
    finished.finding("type-mismatch");
    finished
        .assert_stderr_has("main.py:4")
        .assert_stderr_has("main.py:5");
}

#[test]
fn a_simulation_counts_the_scripts_work_and_names_its_lines() {
    let project = project("sum(range(10**6 * world.rank))\nworld.Barrier()");
    let seconds = |ranks| {
        let job = simulate(ranks, "python3").arg("main.py");
        let finished = finish(&project, job.options(["--timeline", "run.html"]).report());
        finished.assert_ok().report["simulated_seconds"]
            .as_f64()
            .unwrap()
    };
    let (short, long) = (seconds(2), seconds(9));
    assert!(long > 3.0 * short, "{short} and {long}");
    let page = fs::read_to_string(project.path("run.html")).unwrap();
    assert!(page.contains("main.py") && page.contains("world.Barrier()"));
}
