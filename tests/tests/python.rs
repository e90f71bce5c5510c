//! Python scripts, on the module that `wasmpi setup --python` builds.

use std::{collections::BTreeSet, fs, os::unix::fs::symlink, time::Duration};

use wasmpi_tests::{Execute, Finished, Job, Project, check, run, simulate};

/// A job may be the first to compile the module.
const TIMEOUT: Duration = Duration::from_secs(600);
const START: &str = "from mpi4py import MPI\nworld = MPI.COMM_WORLD\n";

/// A folder whose `main.py` has `text` from its third line on.
fn project(text: &str) -> Project {
    Project::with(&[("main.py", &format!("{START}{text}"))])
}

fn finish(project: &Project, job: Job) -> Finished {
    job.current_dir(project.path("")).timeout(TIMEOUT).finish()
}

fn run_script(ranks: usize, text: &str) -> Finished {
    finish(&project(text), run(ranks, "main.py").report())
}

fn shell(project: &Project, script: &str) -> Finished {
    let running = project.command("sh").args(["-ec", script]).start();
    running.finish_within(TIMEOUT)
}

#[test]
fn objects_and_arrays_travel_between_ranks() {
    let script = "
import zlib
from dataclasses import dataclass
import numpy as np

@dataclass
class Note:
    text: bytes

notes = world.gather(Note(zlib.compress(b'%d' % world.rank)))
total = np.arange(3) * 2**40 * world.rank
world.Allreduce(MPI.IN_PLACE, total)
larger = MPI.Op.Create(lambda a, b, _: np.maximum(np.frombuffer(a), np.frombuffer(b), out=np.frombuffer(b)), True)
top = np.array([world.rank / 2])
world.Allreduce(MPI.IN_PLACE, top, larger)
if world.rank == 0:
    print([zlib.decompress(note.text) for note in notes], total.dtype, total >> 40, top)
    print(np.linalg.solve([[2, 0], [0, 4]], [1, 1]), np.fft.rfft([1, 1]).real)
    print(np.random.default_rng(1).integers(100, size=3), np.random.RandomState(1).randint(100, size=3))
    try:
        np.linalg.inv(np.zeros((2, 2)))
    except np.linalg.LinAlgError as error:
        print(error)
";
    let expected = "[b'0', b'1', b'2'] int64 [0 3 6] [1.]\n[0.5  0.25] [2. 0.]\n\
                    [47 51 75] [37 12 72]\nSingular matrix\n";
    let finished = run_script(3, script);
    finished
        .assert_ok()
        .assert_no_stderr()
        .assert_stdout(expected);
}

#[test]
fn each_rank_has_its_own_seeds_unless_the_job_fixes_them() {
    let project =
        project("import random, numpy\nprint(random.random())\nprint(numpy.random.rand())");
    let numbers = |options: &[&str]| {
        let finished = finish(&project, run(4, "main.py").options(options));
        BTreeSet::from_iter(finished.assert_ok().stdout.lines().map(str::to_owned))
    };
    assert_eq!(numbers(&[]).union(&numbers(&[])).count(), 16);
    let seeded = numbers(&["--seed=3"]);
    assert_eq!((seeded.len(), &seeded), (8, &numbers(&["--seed=3"])));
}

#[test]
fn mpirun_takes_the_interpreters_command_line() {
    let project = project("import os, sys\nprint(world.size, sys.argv, dict(os.environ), input())");
    let finished = shell(
        &project,
        "wasmpi wrappers bin
         echo one | mpirun -np 1 -x A=b=c python3 main.py -n 'x y'
         echo two | mpiexec -n 1 /usr/bin/python -u -m mpi4py main.py
         mpirun -np 1 python3 -c 'import sys; print(sys.argv)' z
         mpirun -np 2 python3 -m mpi4py.bench helloworld | wc -l
         mpirun -np 1 python3 -O main.py || mpirun -np 1 python3 || echo $?",
    );
    let expected =
        "1 ['main.py', '-n', 'x y'] {'A': 'b=c'} one\n1 ['main.py'] {} two\n['-c', 'z']\n2\n125\n";
    finished.assert_ok().assert_stdout(expected);
    finished
        .assert_stderr_has("but not -O")
        .assert_stderr_has("python3 needs a script");
}

#[test]
fn a_script_sees_its_folders_modules_and_nothing_else() {
    let script = "import helper, package.inner.deep\nfrom loose.part import NAME\n\
                  print(helper.NAME, package.inner.deep.NAME, NAME)\n\
                  for name in 'linked', 'data', 'above':\n    try: __import__(name)\n    except ImportError: print('no', name)\n\
                  open('app/data.txt')\n";
    let project = Project::with(&[
        ("app/main.py", script),
        ("app/helper.py", "NAME = __name__"),
        ("app/package/__init__.py", ""),
        ("app/package/inner/__init__.py", ""),
        ("app/package/inner/deep.py", "NAME = __name__"),
        ("app/loose/part.py", "NAME = __name__"),
        ("app/data.txt", ""),
        ("above.py", "print('secret')"),
    ]);
    symlink("../above.py", project.path("app/linked.py")).unwrap();
    symlink("data.txt", project.path("app/data.py")).unwrap();
    symlink(".", project.path("app/package/again")).unwrap();
    let finished = finish(&project, run(1, "app/main.py"));
    finished
        .assert_status(124)
        .assert_stdout("helper package.inner.deep loose.part\nno linked\nno data\nno above\n");
    finished
        .assert_stderr_has("tried to read app/data.txt")
        .assert_stderr_has("main.py:7");
}

#[test]
fn looking_for_its_own_source_does_not_stop_a_script() {
    let script = "
import inspect, pathlib, sys, numpy
from numpy import *
from importlib.metadata import version
sys.path.insert(0, str(pathlib.Path(__file__).resolve().parent))
def own(): pass
print(inspect.getsource(own), version('NumPy') == numpy.__version__)";
    run_script(1, script)
        .assert_ok()
        .assert_stdout("def own(): pass\n True\n");
}

#[test]
fn what_a_script_leaves_open_is_finished_at_its_end() {
    let project = project(
        "import atexit, os, tempfile
class Last:
    def __del__(self): print('deleted')
last = Last()
atexit.register(print, 'at exit')
with tempfile.TemporaryFile() as scratch:
    scratch.write(b'needs no grant')
unclosed = open(os.path.dirname(__file__) + '/out.txt', 'w')
unclosed.write('kept')
raise SystemExit(3)",
    );
    let finished = shell(
        &project,
        "wasmpi run --dir . main.py || echo $?; cat out.txt",
    );
    finished.assert_stdout("at exit\ndeleted\n3\nkept");
}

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

fn with_packages() -> Project {
    let project = project(
        "import pure, importlib.resources
print(world.size, pure.NAME, importlib.resources.files('pure').joinpath('data.txt').read_text())
import fast",
    );
    project.write("site/pure/__init__.py", "NAME = __name__");
    project.write("site/pure/data.txt", "data");
    project.write("site/fast/__init__.py", "import fast._core");
    project.write("site/fast/_core.cpython-313-x86_64-linux-gnu.so", "ELF");
    project
}

#[test]
fn python_path_adds_pure_packages_and_names_a_compiled_one() {
    let finished = finish(
        &with_packages(),
        run(1, "main.py").options(["--python-path", "site"]),
    );
    finished.assert_status(1).assert_stdout("1 pure data\n");
    finished.assert_stderr_has("fast._core is compiled for a native Python");
}

#[test]
fn a_packed_script_runs_where_python_is_not_set_up() {
    let finished = shell(
        &with_packages(),
        "wasmpi pack --python-path site main.py -o app.wasm
         export WASMPI_DATA_DIR=nothing
         wasmpi run main.py || echo $?
         rm -r main.py site
         wasmpi run app.wasm",
    );
    finished
        .assert_status(1)
        .assert_stdout("125\n1 pure data\n");
    finished
        .assert_stderr_has("Python is not set up\n")
        .assert_stderr_has("help: run `wasmpi setup --python`");
    finished.assert_stderr_has("fast._core is compiled for a native Python");
}

#[test]
fn a_script_spawns_its_neighbours() {
    let project = project(
        "import sys
for command, words in (sys.executable, ['worker.py', 'a']), ('./worker.py', ['b']):
    workers = world.Spawn(command, words, 2)
    print(workers.gather(None, MPI.ROOT))
    workers.Disconnect()",
    );
    let worker = "parent = MPI.Comm.Get_parent()\nparent.gather(sys.argv[1] + str(world.rank))\nparent.Disconnect()";
    project.write("worker.py", &format!("import sys\n{START}{worker}"));
    let finished = finish(&project, run(1, "main.py"));
    finished
        .assert_ok()
        .assert_stdout("['a0', 'a1']\n['b0', 'b1']\n");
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

#[test]
fn a_class_is_graded_against_a_python_solution() {
    let right = format!("{START}total = world.reduce(world.rank)\nif total: print(total)");
    let project = Project::with(&[
        ("sum.toml", "solution = 'solution.py'\n[[case]]\nranks = 3"),
        ("solution.py", &right),
        ("in/ann/work/helper.py", &right),
        ("in/ann/work/sum.py", "import helper"),
        ("in/bob.py", &format!("{START}world.recv()")),
        ("in/cy.py", "print(3"),
        ("in/dee.c", "int main() {}"),
    ]);
    let expected = "student,passed,3 ranks,notes\nann,1,pass,\nbob,0,deadlock,\ncy,0,exit,\n\
                    dee,0,other-language,dee.c is not a Python script\n";
    shell(&project, "wasmpi grade sum.toml in out")
        .assert_ok()
        .assert_stdout(expected);
}
