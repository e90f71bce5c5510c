"""What `src/host_module.c` defines."""

from typing import NoReturn

def resource_size(name: str, /) -> int: ...
def read_resource(name: str, offset: int, length: int, /) -> bytes: ...
def environment() -> bytes:
    """Each `NAME=VALUE`, and a zero after it."""

def make_temporary_folder() -> str:
    """It needs no grant, and is removed when the job ends."""

def fail_at(file: str | None, function: str | None, line: int, /) -> NoReturn:
    """Ends the job with status 1, and has its report name this place."""
