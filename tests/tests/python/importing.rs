//! What a script can import, in place or packed.

use std::os::unix::fs::symlink;

use wasmpi_tests::{Project, run};

use super::{finish, project, run_script, shell};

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
fn its_modules_replace_those_of_the_image_as_far_as_they_would_natively() {
    let project = project(
        "import json, os, random, time, numpy
print(json.NAME, random.NAME, hasattr(os, 'NAME'), hasattr(time, 'NAME'), world.bcast(numpy.ones(1)))",
    );
    for module in ["json/__init__.py", "random.py", "os.py", "time.py"] {
        project.write(module, "NAME = __name__");
    }
    finish(&project, run(1, "main.py"))
        .assert_ok()
        .assert_stdout("json random False False [1.]\n");
}

#[test]
fn mpi_starts_when_it_is_imported_and_with_the_scripts_settings() {
    let script = "
import importlib, sys, mpi4py
print('mpi4py.MPI' in sys.modules, hasattr(mpi4py, 'MPI'))
mpi4py.rc.initialize = len(sys.argv) == 1
from mpi4py import MPI
print(MPI.Is_initialized(), MPI.pickle.PROTOCOL)
if MPI.Is_initialized():
    importlib.reload(MPI)
    print(MPI.COMM_WORLD.Get_errhandler() == MPI.ERRORS_RETURN)";
    let finished = shell(
        &Project::with(&[("main.py", script)]),
        "wasmpi run main.py
         wasmpi run main.py not
         wasmpi run --env MPI4PY_RC_ERRORS=fatal --env MPI4PY_PICKLE_PROTOCOL=2 main.py",
    );
    let before = "False False\n";
    let expected = format!("{before}True 5\nTrue\n{before}False 5\n{before}True 2\nFalse\n");
    finished
        .assert_ok()
        .assert_no_stderr()
        .assert_stdout(&expected);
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
