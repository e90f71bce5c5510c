"""The life of one rank: takes over the image, runs the script, and finalizes it."""

import atexit
import builtins
import gc
import io
import os
import random
import runpy
import sys
from types import ModuleType

import _wasmpi

from . import HOME, archives, failure, importing

# As `host/cli/src/python/bundle.rs` writes them.
BUNDLE = "python-script"
INTERPRETERS = ("python", "python3")
# A native Python has these within it or loads them first, so no script's folder replaces them.
FROZEN = "abc codecs encodings genericpath importlib io os posixpath runpy site stat"


def main(program: str, *arguments: str) -> int:
    """Returns the status, unless an exception ends the job."""
    leave_image()
    script = mount_bundle()
    give_way_to(importing.Finder(sys.path[0]))
    inherited = set(sys.modules)
    status = 0
    try:
        run(*interpreter_words(program, script), *arguments)
    except SystemExit as request:
        status = status_of(request.code)
    except BaseException as error:  # noqa: BLE001
        place = failure.report(error)
        flush_files()
        # To finalize MPI would leave the other ranks waiting for this one.
        _wasmpi.fail_at(*place)
    atexit._run_exitfuncs()
    flush_files()
    release_modules(set(sys.modules) - inherited)
    flush_files()
    return status


def leave_image() -> None:
    """Renews what must not be as it was at set-up."""
    for variable in _wasmpi.environment().split(b"\0"):
        name, _, value = variable.partition(b"=")
        if name:
            os.environb[name] = value
    random.seed()
    sys.modules["numpy.random"].seed()


def mount_bundle() -> str:
    """Puts the user's modules on the path, and returns the script's name."""
    bundle = archives.Archive(BUNDLE)
    script = os.fsdecode(bundle.zip.read("script"))
    sys.path.insert(0, archives.mount(bundle, "folder", os.path.dirname(script)).path)
    for number in range(int(bundle.zip.read("package-folders"))):
        sys.path.append(f"{HOME}/packages/{number}")
        # Only a packed program carries them. Otherwise they are granted.
        if f"packages/{number}" in bundle.folders:
            archives.mount(bundle, f"packages/{number}", sys.path[-1])
    return script


def give_way_to(folder: importing.Finder) -> None:
    """Forgets the image's standard modules whose names the script's folder has too."""
    own = {name for name, _ in folder.iter_modules() if name in sys.stdlib_module_names}
    if own := own.difference(sys.builtin_module_names, FROZEN.split()):
        for name in [name for name in sys.modules if name.partition(".")[0] in own]:
            del sys.modules[name]


def interpreter_words(program: str, script: str) -> list[str]:
    """What the rank's own name stands for. A spawned rank has the name that its parent gave."""
    if program in INTERPRETERS:
        return []
    is_other = program.endswith(".py") and os.path.basename(
        program
    ) != os.path.basename(script)
    return [program if is_other else script]


def run(*words: str) -> None:
    """Does what `python3 WORDS` does."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__builtins__=builtins, __annotations__={})
    match words:
        case ("-u" | "-B", *rest) | ("-m", "mpi4py" | "mpi4py.run", *rest):
            run(*rest)
        case ("-m", name, *arguments):
            sys.argv = ["-m", *arguments]
            runpy.run_module(name, run_name="__main__", alter_sys=True)
        case ("-c", text, *arguments):
            sys.argv = ["-c", *arguments]
            execute(text.encode(), "<string>")
        case (script, *_) if not script.startswith("-"):
            sys.argv = list(words)
            vars(module).update(__file__=os.path.abspath(script), __cached__=None)
            execute(read_script(script), script)
        case _:
            sys.exit(
                f"python3 takes a script, `-m MODULE` or `-c CODE`, not `{' '.join(words)}`"
            )


def execute(source: bytes, name: str) -> None:
    exec(importing.compiled(source, name), vars(sys.modules["__main__"]))  # noqa: S102


def read_script(path: str) -> bytes:
    """A spawned rank may have been given any script."""
    entry = archives.find(path)
    if entry and entry.is_file():
        return entry.read()
    with open(path, "rb") as file:
        return file.read()


def status_of(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) % 256
    print(code, file=sys.stderr)
    return 1


def flush_files() -> None:
    """The collector may close an open file before the buffer that writes to it."""
    kinds = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    files = [file for file in gc.get_objects() if type(file) in kinds]
    for file in (*files, sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:
            if file is not None and not getattr(file, "closed", False):
                file.flush()
        except ValueError:
            pass  # Its buffer has been detached.
        except (AttributeError, OSError) as error:
            print(
                f"Exception ignored while flushing {file!r}: {error}",
                file=sys.__stderr__,
            )


def release_modules(names: set[str]) -> None:
    """Has the script's objects finalized."""
    for name in names | {"__main__"}:
        if not (getattr(sys.modules.get(name), "__file__", None) or HOME).startswith(
            HOME
        ):
            del sys.modules[name]
    gc.collect()
