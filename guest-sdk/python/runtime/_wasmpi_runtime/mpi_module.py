"""`mpi4py.MPI` is made once, for the image. A script's import only starts MPI, with its settings."""

import importlib
import os
import sys
from collections.abc import Callable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from types import ModuleType

NAME = "mpi4py.MPI"


class Starter(Loader):
    """Its finder and its loader."""

    def __init__(self) -> None:
        self.module = importlib.import_module(NAME)
        del sys.modules[NAME], vars(sys.modules["mpi4py"])["MPI"]
        # `recipes/mpi4py_source.py` adds it.
        self.start: Callable[[], None] | None = vars(self.module).pop("_start")

    def find_spec(
        self, name: str, path: object, target: object = None
    ) -> ModuleSpec | None:
        if name != NAME:
            return None
        return spec_from_file_location(NAME, self.module.__file__, loader=self)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return self.module

    def exec_module(self, module: ModuleType) -> None:
        start, self.start = self.start, None
        if start is None:
            return
        start()
        # mpi4py looked for these at set-up.
        for setting in "PROTOCOL", "THRESHOLD":
            if value := os.environ.get(f"MPI4PY_PICKLE_{setting}"):
                setattr(module.pickle, setting, int(value))


def install() -> None:
    sys.meta_path.insert(0, Starter())
