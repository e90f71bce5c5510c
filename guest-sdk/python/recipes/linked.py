"""Links CPython, NumPy and mpi4py with our own C into one module, and joins their Python files."""

import shutil
from pathlib import Path

from recipe import C_FLAGS, given, run

PARTS = ["cpython_objects", "numpy_objects", "mpi4py_objects"]
WRAPPED = ["PyEval_SaveThread", "PyEval_RestoreThread", "_Py_fopen_obj"]

headers, output = given("cpython_headers") / "include", given("output")
sources = sorted((given("sdk") / "src").glob("*.c"))
run(
    "mpicc",
    "-c",
    *C_FLAGS,
    "-Wall",
    "-Wextra",
    "-Werror",
    "-isystem",
    headers,
    *sources,
)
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
