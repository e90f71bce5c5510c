"""Translates mpi4py's Cython to C."""

import shutil
import sys

from recipe import given, prepend, run, unpack

source = unpack("mpi4py")
prepend("PYTHONPATH", unpack("cython"))
run(sys.executable, "conf/cythonize.py", folder=source)
shutil.copy(source / "src/mpi4py/MPI.c", given("output"))
