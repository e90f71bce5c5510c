"""Compiles mpi4py for our `mpi.h`, and keeps its Python files."""

import re
from pathlib import Path

from recipe import C_FLAGS, given, keep_licence, keep_modules, keep_objects, run, unpack


def configuration(source: Path) -> str:
    """Says what `mpi.h` has, and has each call note the line of Python that makes it."""
    Path("probe.c").write_text("#include <mpi.h>\n")
    header = run("mpicc", "-E", "-dD", "-P", "probe.c")
    declared = set(re.findall(r"\bMPI_\w+", header))
    lists = (source / "src/lib-mpi/config").glob("mpi-*.h")
    known = {
        name
        for path in lists
        for name in re.findall(r"PyMPI_HAVE_(\w+)", path.read_text())
    }
    calls = set(re.findall(r"\bint (MPI_\w+) *\(", header))
    lines = [f"#define PyMPI_HAVE_{name} 1" for name in sorted(known & declared)]
    # The interpreter ignores the environment, but `MPI4PY_RC_*` are to work.
    lines += ['#include "site.h"', "#define Py_GETENV getenv"]
    for call in sorted(calls):
        # That mpi4py takes the form with large counts is nothing to its user.
        name = call.removesuffix("_c")
        lines.append(f'#define {call}(...) AT_SITE("{name}", {call}(__VA_ARGS__))')
    return "\n".join(lines)


source = unpack("mpi4py")
(source / "src/lib-mpi/pympiconf.h").write_text(configuration(source))
includes = [source / "src", given("cpython_headers") / "include", given("sdk") / "src"]
# The work is in the MPI library. This is a long file of glue, which at -O2 takes minutes.
flags = [*C_FLAGS, "-O1", "-DHAVE_PYMPICONF_H", *(f"-I{folder}" for folder in includes)]
run("mpicc", "-c", *flags, given("mpi4py_source") / "MPI.c")
keep_objects(["MPI.o"], Path())
keep_modules(source / "src/mpi4py", "mpi4py")
keep_licence(source / "LICENSE.rst", "mpi4py")
