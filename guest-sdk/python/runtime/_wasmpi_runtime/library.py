"""A step of the set-up: compiles the library into one archive, with its source for tracebacks."""

import importlib
import marshal
import sys
import sysconfig
import warnings
import zipfile
from pathlib import Path

from . import HOME, LIBRARY, OUTPUT

# What `sysconfig` would have from a Makefile, as far as the library and NumPy ask for it.
VARIABLES = {
    "ABIFLAGS": "",
    "EXT_SUFFIX": ".so",
    "HOST_GNU_TYPE": "wasm64-unknown-wasi",
    "Py_DEBUG": 0,
    "Py_GIL_DISABLED": 0,
    "SIZEOF_VOID_P": 8,
    "TZPATH": "",
    "VERSION": sysconfig.get_python_version(),
    "prefix": HOME,
}


def main() -> None:
    warnings.simplefilter("ignore")
    files = {
        str(path.relative_to(LIBRARY)): path.read_bytes()
        for path in sorted(Path(LIBRARY).rglob("*"))
        if path.is_file()
    }
    platform = (
        f"{sys.abiflags}_{sys.platform}_{getattr(sys.implementation, '_multiarch', '')}"
    )
    files[f"_sysconfigdata_{platform}.py"] = f"build_time_vars = {VARIABLES!r}".encode()
    for project, module in ("numpy", "numpy.version"), ("mpi4py", "mpi4py"):
        version = importlib.import_module(module).__version__
        about = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n"
        files[f"{project}-{version}.dist-info/METADATA"] = about.encode()
    with zipfile.ZipFile(f"{OUTPUT}/library.zip", "w") as archive:
        for name, contents in files.items():
            # An entry that is made from its name alone would have the time of day.
            archive.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED)
            if name.endswith(".py"):
                code = marshal.dumps(
                    compile(contents, f"{LIBRARY}/{name}", "exec", dont_inherit=True)
                )
                archive.writestr(
                    zipfile.ZipInfo(f"{name}c"), code, zipfile.ZIP_DEFLATED
                )
