"""Links CPython, NumPy and mpi4py with our own C into one module, and joins their Python files."""

import shutil
from pathlib import Path

from recipe import C_FLAGS, given, run

PARTS = ["cpython_objects", "numpy_objects", "mpi4py_objects"]
WRAPPED = ["PyEval_SaveThread", "PyEval_RestoreThread", "_Py_fopen_obj"]
WRAPPED += [f"{prefix}gemm_" for prefix in "sdcz"]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]

headers, output = given("cpython_headers") / "include", given("output")
sources = sorted((given("sdk") / "src").glob("*.c"))
run("mpicc", "-c", *C_FLAGS, *WARNINGS, "-isystem", headers, *sources)
# Unrolling is what keeps a tile of a matrix in registers.
run("mpicxx", "-c", "-O3", "-g0", *WARNINGS, given("sdk") / "src/blas/interface.cpp")
run(
    "mpicxx",
    *sorted(Path().glob("*.o")),
    *(given(part) / "objects.a" for part in PARTS),
    *(f"-Wl,--wrap={function}" for function in WRAPPED),
    "-Wl,--strip-debug",
    "-o",
    output / "python.wasm",
)
for part in PARTS:
    shutil.copytree(given(part) / "library", output / "library", dirs_exist_ok=True)
