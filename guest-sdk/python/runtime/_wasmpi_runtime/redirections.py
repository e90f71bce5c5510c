"""Turns to the archives those parts of the library that look for a module's real file or folder.

Even to look would stop the job, if that is there and is not granted.
"""

import linecache
import os
import sys
import zipfile
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import decode_source
from typing import Any

from . import archives

lines_of_file = linecache.updatecache
real_path_of_file = os.path.realpath
distributions_in_folders = PathFinder.find_distributions


def lines(filename: str, module_globals: dict[str, Any] | None = None) -> list[str]:
    entry = archives.find(filename)
    if entry is None or not entry.is_file():
        return lines_of_file(filename, module_globals)
    try:
        text = decode_source(entry.read())
    except (SyntaxError, UnicodeDecodeError):
        return []
    found = [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
    linecache.cache[filename] = (len(text), None, found, filename)
    return found


def real_path(filename: Any, *, strict: Any = False) -> Any:
    if archives.find(os.fsdecode(filename)):
        return os.path.abspath(filename)
    return real_path_of_file(filename, strict=strict)


def distributions(context: Any = None) -> Iterator[Any]:
    # It is slow to import, and whoever calls this has done so.
    metadata = sys.modules["importlib.metadata"]
    context = context or metadata.DistributionFinder.Context()
    for path in context.path:
        folder = archives.find(os.fsdecode(path))
        if folder is None:
            here = metadata.DistributionFinder.Context(name=context.name, path=[path])
            yield from distributions_in_folders(here)
            continue
        for name in sorted(folder.names()):
            project = metadata.Prepared.normalize(name.partition("-")[0])
            is_wanted = project == metadata.Prepared.normalize(context.name or project)
            if name.endswith(".dist-info") and is_wanted:
                about = zipfile.Path(folder.archive.zip, f"{(folder / name).name}/")
                yield metadata.PathDistribution(about)


def install() -> None:
    linecache.updatecache = lines
    os.path.realpath = real_path
    PathFinder.find_distributions = staticmethod(distributions)  # type: ignore[method-assign]
