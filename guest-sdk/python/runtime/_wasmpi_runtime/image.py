"""The last step of the set-up: imports what ranks are to find imported."""

import gc
import importlib
import io
import os
import site
import sys
import sysconfig
import tempfile
from collections.abc import Callable

import _wasmpi

from . import LIBRARY, archives, importing, mpi_module, rank, redirections

# Ranks share these, so one that a script does not use costs it nothing.
IMPORTED = (
    "argparse array dataclasses json numpy numpy.fft numpy.random pickle random time"
)


def temporary_folder() -> str:
    """`tempfile` would try folders by writing to them, which stops a job that may not."""
    for folder in os.environ.get("TMPDIR"), "/tmp":
        if folder and os.access(folder, os.W_OK):
            return os.path.abspath(folder)
    return _wasmpi.make_temporary_folder()


def main() -> Callable[..., int]:
    archives.mount(archives.Archive("python-library"), "", LIBRARY)
    importing.install()
    redirections.install()
    sys.path[:] = [LIBRARY]
    for name in IMPORTED.split():
        importlib.import_module(name)
    mpi_module.install()
    # It looks for files, which in a job could be ones that are not granted.
    sysconfig.get_config_vars()
    vars(tempfile)["_get_default_tempdir"] = temporary_folder
    site.setquit()
    site.sethelper()
    # No line is to be lost when another rank ends the job.
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(line_buffering=True)
    gc.collect()
    # The collector would write to each object that it visits, and so unshare its page.
    gc.freeze()
    return rank.main
