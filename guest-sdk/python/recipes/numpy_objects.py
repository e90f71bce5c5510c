"""Compiles NumPy's extensions with its own Meson, and keeps its Python files."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from recipe import (
    C_FLAGS,
    JOBS,
    given,
    keep_licence,
    keep_modules,
    keep_objects,
    patch,
    prepend,
    run,
    unpack,
    write_script,
)

# The BLAS is ours, in `src/blas`, where Meson cannot find it.
FLAGS = [*C_FLAGS, "-DHAVE_CBLAS"]
CROSS_FILE = f"""
[binaries]
c = 'mpicc'
cpp = 'mpicxx'
cython = 'cython'
[built-in options]
c_args = {FLAGS}
cpp_args = {FLAGS}
[properties]
needs_exe_wrapper = true
longdouble_format = 'IEEE_QUAD_LE'
[host_machine]
system = 'wasi'
cpu_family = 'wasm64'
cpu = 'wasm64'
endian = 'little'
"""
OPTIONS = [
    "-Dbuildtype=plain",
    "-Dblas=none",
    "-Dlapack=none",
    "-Ddisable-threading=true",
    "-Ddisable-optimization=true",
    "-Ddisable-highway=true",
    "-Ddisable-intel-sort=true",
    "-Ddisable-svml=true",
]
# Parts of the names of the extensions that only NumPy's tests import.
UNUSED_TARGETS = ("_tests", "_operand_flag", "/_simd.", "lib_simd", "/lapack_lite.")
LEFT_OUT = """_build_utils _examples _pyinstaller code_generators conftest.py distutils
lapack_lite src tests"""


def provide_tools() -> None:
    """Puts Cython and Ninja on the PATH, and has Meson take our headers for Python's."""
    tools = Path("tools")
    tools.mkdir()
    prepend("PATH", tools)
    prepend("PYTHONPATH", tools)
    prepend("PYTHONPATH", unpack("cython"))
    write_script(tools / "cython", f'exec {shlex.quote(sys.executable)} -m cython "$@"')
    ninja = next(unpack("ninja").glob("*.data/scripts/ninja"))
    Path(shutil.copy(ninja, tools)).chmod(0o755)
    variables = {
        "INCLUDEPY": str(given("cpython_headers") / "include"),
        "EXT_SUFFIX": ".so",
        "LIBPYTHON": "",
    }
    (tools / "guest_variables.py").write_text(f"build_time_vars = {variables!r}")
    os.environ["_PYTHON_SYSCONFIGDATA_NAME"] = "guest_variables"


def wanted_objects(build: Path) -> list[str]:
    """One for each source, since all extensions go into one module."""
    objects: dict[str, str] = {}
    for step in json.loads((build / "compile_commands.json").read_text()):
        target = str(Path(step["output"]).parent)
        if step["output"].endswith(".o") and not any(
            part in target for part in UNUSED_TARGETS
        ):
            objects.setdefault(step["file"], step["output"])
    return list(objects.values())


source = unpack("numpy")
build = source / "build"
provide_tools()
beside = "'src/common/blas_utils.c',"
patch(
    source / "numpy/_core/meson.build", beside, f"{beside} 'src/common/cblasfuncs.c',"
)
(source / "cross.ini").write_text(CROSS_FILE)
meson = [sys.executable, "vendored-meson/meson/meson.py"]
run(*meson, "setup", build, "--cross-file=cross.ini", *OPTIONS, folder=source)
objects = wanted_objects(build)
run("ninja", JOBS, *objects, folder=build)
keep_objects(objects, build)
shutil.copy(build / "numpy/__config__.py", source / "numpy")
keep_modules(source / "numpy", "numpy", LEFT_OUT)
keep_licence(source / "LICENSE.txt", "NumPy")
