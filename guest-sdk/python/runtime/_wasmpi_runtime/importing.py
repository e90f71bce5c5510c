"""Imports modules from archives."""

import linecache
import marshal
import os
import sys
import zipfile
from collections.abc import Iterator, Sequence
from importlib.machinery import (
    BuiltinImporter,
    FileFinder,
    ModuleSpec,
    SourceFileLoader,
)
from importlib.util import decode_source, spec_from_file_location
from types import CodeType
from typing import Any

from . import archives
from .archives import Entry

COMPILED_SUFFIXES = (".so", ".pyd")


def compiled(source: bytes, name: str) -> CodeType:
    """The code of a module."""
    # Unless it is known here, `inspect` looks for its file.
    linecache.cache.setdefault(name, (lambda: decode_source(source),))
    try:
        return compile(source, name, "exec", dont_inherit=True)
    except SyntaxError as error:
        # The compiler could not open the file for it.
        if error.text is None and error.lineno:
            error.text = linecache.getline(name, error.lineno)
        raise


class Loader(SourceFileLoader):
    """Loads one module. It is also the reader of its package's resources."""

    def __init__(self, name: str, folder: Entry, file: str) -> None:
        super().__init__(name, (folder / file).path)
        self.folder, self.file = folder, file

    def get_code(self, fullname: str) -> CodeType:
        source, ready = self.folder / self.file, self.folder / f"{self.file}c"
        if not ready.is_file():
            return compiled(source.read(), source.shown)
        code: CodeType = marshal.loads(ready.read())
        return code

    def get_data(self, path: str) -> bytes:
        entry = archives.find(path)
        return entry.read() if entry and entry.is_file() else super().get_data(path)

    def get_resource_reader(self, name: str | None = None) -> Any:
        return self

    def files(self) -> zipfile.Path:
        return zipfile.Path(self.folder.archive.zip, f"{self.folder.name}/")


class Finder:
    """Finds the modules of one folder."""

    def __init__(self, path: str) -> None:
        folder = archives.find(path)
        if folder is None:
            raise ImportError("no archive has this folder", path=path)
        self.folder = folder

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        last = name.rpartition(".")[2]
        package = self.folder / last
        for folder, file in (package, "__init__.py"), (self.folder, f"{last}.py"):
            if file in folder.names():
                loader = Loader(name, folder, file)
                return spec_from_file_location(name, loader.path, loader=loader)
        if not package.is_folder():
            return None
        namespace = ModuleSpec(name, None)
        namespace.submodule_search_locations = [package.path]
        return namespace

    def iter_modules(self, prefix: str = "") -> Iterator[tuple[str, bool]]:
        """For `pkgutil`: each name, and whether it is that of a package."""
        for name in sorted(self.folder.names() - {"__init__.py"}):
            is_package = "__init__.py" in (self.folder / name).names()
            if is_package or name.endswith(".py"):
                yield prefix + name.removesuffix(".py"), is_package


class Extensions:
    """A finder. Code expects a package's extension to have a file and a loader object."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if not path or name not in sys.builtin_module_names:
            return None
        file = f"{path[0]}/{name.rpartition('.')[2]}.so"
        return spec_from_file_location(
            name, file, loader=BuiltinImporter(), submodule_search_locations=None
        )


class CompiledModules:
    """The last finder. It explains why a module that is there was not found."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> None:
        start = f"{name.rpartition('.')[2]}."
        for folder in sys.path if path is None else path:
            for file in names_in(folder):
                if file.startswith(start) and file.endswith(COMPILED_SUFFIXES):
                    raise ImportError(
                        f"{name} is compiled for a native Python ({file}); "
                        "the only compiled packages in wasmpi are NumPy and mpi4py",
                        name=name,
                    )


def names_in(folder: str) -> set[str]:
    """What the finder that has just searched `folder` saw in it."""
    finder = sys.path_importer_cache.get(folder)
    if isinstance(finder, Finder):
        return finder.folder.names()
    try:
        return set(os.listdir(folder)) if isinstance(finder, FileFinder) else set()
    except OSError:
        return set()


def install() -> None:
    """Has archives come before real files."""
    sys.path_hooks.insert(0, Finder)
    sys.path_importer_cache.clear()
    sys.meta_path[:] = [Extensions, *sys.meta_path, CompiledModules]
