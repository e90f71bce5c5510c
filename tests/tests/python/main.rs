//! Python scripts, on the module that `wasmpi setup --python` builds.

mod computing;
mod importing;
mod reports;

use std::{collections::BTreeSet, time::Duration};

use wasmpi_tests::{Execute, Finished, Job, Project, run};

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

#[test]
fn a_script_can_replace_a_builtin_through_its_own_globals() {
    let script = "__builtins__.print = len\nraise SystemExit(print('four') + len(__annotations__))";
    run_script(1, script).assert_status(4);
}
