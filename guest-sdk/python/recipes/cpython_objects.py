"""Compiles CPython and zlib, and keeps the standard library."""

import shutil

import cpython_shortcuts
from cpython_headers import configure
from recipe import (
    C_FLAGS,
    JOBS,
    given,
    keep_licence,
    keep_modules,
    keep_objects,
    run,
    unpack,
)

ZLIB = "adler32 compress crc32 deflate inffast inflate inftrees trees zutil"
# Modules that `configure` leaves out on WASI, and our C library can serve.
MODULES = """
*static*
zlib zlibmodule.c -I../zlib
mmap mmapmodule.c
pwd pwdmodule.c
resource resource.c
"""
# Without the frozen modules and the search for paths, which `src/interpreter.c` replaces.
MAKEFILE = """
include Makefile
OBJECTS = $(LIBRARY_OBJS_OMIT_FROZEN) $(LIBMPDEC_OBJS) $(LIBEXPAT_OBJS) $(LIBHACL_SHA2_OBJS)
objects: $(OBJECTS)
\techo $(OBJECTS) > objects
"""
# CPython's -fno-strict-overflow lets pointers wrap too, and then no load can have its offset built
# in. A short loop is quicker than the call to the host that `memset` is.
FLAGS = "BASECFLAGS=-fwrapv -mllvm -disable-loop-idiom-memset"
# These need a screen, a terminal or pip.
LEFT_OUT = "__phello__ curses ensurepip idlelib test tkinter turtle.py turtledemo venv"

source, zlib = unpack("cpython"), unpack("zlib")
shutil.copy(given("cpython_headers") / "config.cache", source)
(source / "Modules/Setup.local").write_text(MODULES)
configure(source)
cpython_shortcuts.apply(source)
(source / "objects.mk").write_text(MAKEFILE)
run("make", JOBS, "-f", "objects.mk", "objects", FLAGS, folder=source)
run("mpicc", "-c", *C_FLAGS, *(f"{name}.c" for name in ZLIB.split()), folder=zlib)
objects = (source / "objects").read_text().split()
keep_objects([*objects, *sorted(zlib.glob("*.o"))], source)
keep_modules(source / "Lib", "", LEFT_OUT)
keep_licence(source / "LICENSE", "CPython")
keep_licence(zlib / "LICENSE", "zlib")
