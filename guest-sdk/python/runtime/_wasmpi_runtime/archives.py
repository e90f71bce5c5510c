"""Zip archives among the program's resources, and the folders that they stand for."""

import io
import os
import zipfile
from dataclasses import dataclass

import _wasmpi


class Resource(io.RawIOBase):
    """Bytes that the host keeps, as a file."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        size = _wasmpi.resource_size(self.name)
        self.position = max(0, offset + (0, self.position, size)[whence])
        return self.position

    def read(self, size: int = -1) -> bytes:
        length = _wasmpi.resource_size(self.name) if size < 0 else size
        data = _wasmpi.read_resource(self.name, self.position, length)
        self.position += len(data)
        return data


class Archive:
    """The files and folders of a resource."""

    def __init__(self, resource: str) -> None:
        self.zip = zipfile.ZipFile(Resource(resource))
        # The names in each folder.
        self.folders: dict[str, set[str]] = {}
        for name in self.zip.namelist():
            while name:
                name, _, last = name.rpartition("/")
                self.folders.setdefault(name, set()).add(last)


@dataclass(frozen=True)
class Entry:
    """A name in an archive, which may be that of a file, of a folder or of nothing."""

    archive: Archive
    name: str
    # Its absolute path, and what tracebacks and reports call it.
    path: str
    shown: str

    def __truediv__(self, part: str) -> "Entry":
        places = (self.name, self.path, self.shown)
        return Entry(self.archive, *(os.path.join(place, part) for place in places))

    def is_file(self) -> bool:
        return self.name in self.archive.zip.NameToInfo

    def is_folder(self) -> bool:
        return self.name in self.archive.folders

    def names(self) -> set[str]:
        return self.archive.folders.get(self.name, set())

    def read(self) -> bytes:
        return self.archive.zip.read(self.name)


ROOTS: list[Entry] = []


def mount(archive: Archive, folder: str, path: str) -> Entry:
    """Has a `folder` of the archive stand for `path`."""
    ROOTS.append(Entry(archive, folder, os.path.abspath(path), path))
    return ROOTS[-1]


def find(path: str) -> Entry | None:
    """The file or folder that stands for `path`, if any does."""
    path = os.path.abspath(path)
    for root in ROOTS:
        if path == root.path:
            return root
        below = path.removeprefix(os.path.join(root.path, ""))
        if below != path and ((entry := root / below).is_file() or entry.is_folder()):
            return entry
    return None
