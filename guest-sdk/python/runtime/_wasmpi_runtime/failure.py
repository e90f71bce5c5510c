"""Tells of an exception that nothing has caught."""

import os
import sys
import traceback
from types import TracebackType

from . import HOME

# Frames of these are no part of the user's program.
MACHINERY = (os.path.dirname(__file__), "<frozen importlib.")
MISSING_MODULE = """\
help: wasmpi's Python has the standard library, NumPy and mpi4py, and sees the script's folder.
      `--python-path DIR` adds pure Python packages; compiled ones, such as SciPy, cannot be loaded
"""
NO_THREADS = "help: a rank has one thread; use more ranks instead\n"


def report(error: BaseException) -> tuple[str | None, str | None, int]:
    """Prints the traceback, and returns the user's innermost file, function and line."""
    error.__traceback__ = without_machinery(error.__traceback__)
    if sys.excepthook is not sys.__excepthook__:
        try:
            sys.excepthook(type(error), error, error.__traceback__)
        except BaseException as second:  # noqa: BLE001
            second.__traceback__ = without_machinery(second.__traceback__)
            write(second)
    else:
        write(error)
    if isinstance(error, SyntaxError) and isinstance(error.filename, str):
        return error.filename, None, error.lineno or 0
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        # The code of an extension names a Cython file, but its module is in the library.
        files = frame.f_code.co_filename, str(frame.f_globals.get("__file__"))
        if not any(file.startswith(HOME) for file in files):
            return frame.f_code.co_filename, frame.f_code.co_qualname, line
    return None, None, 0


def write(error: BaseException) -> None:
    """In one piece, since other ranks may be failing too."""
    text = "".join(traceback.format_exception(error))
    if isinstance(error, ModuleNotFoundError):
        text += MISSING_MODULE
    elif isinstance(error, RuntimeError) and error.args == ("can't start new thread",):
        text += NO_THREADS
    if sys.stderr is not None:
        sys.stderr.write(text)


def without_machinery(innermost: TracebackType | None) -> TracebackType | None:
    kept = []
    while innermost is not None:
        if not innermost.tb_frame.f_code.co_filename.startswith(MACHINERY):
            kept.append(innermost)
        innermost = innermost.tb_next
    outermost = None
    for entry in reversed(kept):
        outermost = TracebackType(
            outermost, entry.tb_frame, entry.tb_lasti, entry.tb_lineno
        )
    return outermost
