"""What the recipes share.

`wasmpi setup --python` runs each in an empty folder, with `mpicc` and `mpicxx` on the PATH. Its
arguments are `NAME=PATH`: its packages, what earlier recipes made, and `output`, which it fills.
"""

import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path

# Unrolling and line tables would add to each job's start, and no report names a line of C.
C_FLAGS = ["-O2", "-g0", "-DNDEBUG", "-fno-unroll-loops"]
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
JOBS = f"-j{CORES or 1}"
SHOWN_LINES = 40


def given(name: str) -> Path:
    """The path of the argument `name`."""
    return Path(dict(word.split("=", 1) for word in sys.argv[1:])[name])


def run(*words: str | Path, folder: Path = Path()) -> str:
    """Returns what a command prints. If it fails, so does the recipe, with the end of that."""
    try:
        ended = subprocess.run(
            words,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=False,
        )
    except OSError as error:
        sys.exit(f"cannot run {words[0]}: {error.strerror}")
    if ended.returncode:
        last = "\n".join(ended.stdout.splitlines()[-SHOWN_LINES:])
        sys.exit(f"{last}\n{words[0]} failed")
    return ended.stdout


def unpack(name: str) -> Path:
    """Unpacks the package `name` into a folder of that name."""
    package, folder = given(name), Path(name).absolute()
    folder.mkdir()
    if package.suffix == ".whl":
        with zipfile.ZipFile(package) as wheel:
            wheel.extractall(folder)
    else:
        run(
            "tar",
            "--no-same-owner",
            "--strip-components=1",
            "-xf",
            package,
            folder=folder,
        )
    return folder


def patch(path: Path, old: str, new: str) -> None:
    """Replaces a text that must be there."""
    text = path.read_text(encoding="utf-8")
    if old not in text:
        sys.exit(f"{path} does not have the text to be patched: {old}")
    path.write_text(text.replace(old, new), encoding="utf-8")


def prepend(variable: str, folder: Path) -> None:
    """Has later commands search `folder` first."""
    folders = [str(folder.absolute()), os.environ.get(variable)]
    os.environ[variable] = os.pathsep.join(filter(None, folders))


def write_script(path: Path, command: str) -> Path:
    """Makes a program of a line for the shell."""
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o755)
    return path.absolute()


def keep_objects(objects: Iterable[str | Path], folder: Path) -> None:
    """Puts objects into the output's `objects.a`."""
    run("mpicc", "-r", *objects, "-o", given("output") / "objects.a", folder=folder)


def keep_modules(source: Path, package: str, left_out: str = "") -> None:
    """Copies the Python files of `source` to the output's `library`, but for some names."""
    unwanted = set(left_out.split())
    for module in source.rglob("*.py"):
        relative = module.relative_to(source)
        if unwanted.isdisjoint(relative.parts):
            kept = given("output") / "library" / package / relative
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(module, kept)


def keep_licence(licence: Path, project: str) -> None:
    """Has a project's licence go wherever its code does."""
    folder = given("output") / "library/LICENSES"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(licence, folder / project)
