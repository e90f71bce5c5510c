"""Translates mpi4py's Cython to C."""

import shutil
import sys

from recipe import given, patch, prepend, run, unpack

# The image has the module, and each rank calls this when its script imports that.
START = """
initialize()

def _start():
    bootstrap()
    initialize()
"""

source = unpack("mpi4py")
patch(source / "src/mpi4py/MPI.src/MPI.pyx", "\nbootstrap()\ninitialize()\n", START)
prepend("PYTHONPATH", unpack("cython"))
run(sys.executable, "conf/cythonize.py", folder=source)
shutil.copy(source / "src/mpi4py/MPI.c", given("output"))
