"""Just enough of an SDK for mixed.py, on the bindings that componentize-py makes from wit/."""

from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wit_world.imports import (
    collectives,
    communicators,
    job,
    point_to_point,
    requests,
    sessions,
    staging,
    upcalls,
)
from wit_world.imports.types import Buffer, Mode, Status

# Values of the MPI standard ABI.
COMM_WORLD = 0x101
DOUBLE = 0x214
UINT8 = 0x241
SUM = 0x21

# The state, in a `progress`, of a call that needs the guest's help.
UPCALL = 2


class MpiError(Exception):
    """A call failed."""


def complete(call: Callable[[], int]) -> Status:
    """Makes a blocking call, and returns its status."""
    progress = call()
    while progress >> 32 & 0xFF == UPCALL:
        serve_upcalls()
        request = progress & 0xFFFF_FFFF
        progress = requests.wait(request) if request else call()
    if progress >> 40:
        raise MpiError(job.last_error())
    return requests.last_status()


def serve_upcalls() -> None:
    """Gives the host memory. This SDK has no operators or sinks that it could ask for."""
    while (upcall := upcalls.next()) is not None:
        match upcall:
            case upcalls.Upcall_Allocate(wanted):
                upcalls.answer(staging.stage(b"", wanted.size))
            case upcalls.Upcall_Release(address):
                staging.release(address)
                upcalls.answer(0)
            case _:
                raise MpiError(f"unexpected upcall {upcall}")


@contextmanager
def staged(data: bytes = b"", size: int = 0) -> Iterator[int]:
    """The address of a copy of `data` in the host, padded with zeros to `size`."""
    address = staging.stage(data, max(size, len(data)))
    try:
        yield address
    finally:
        staging.release(address)


class Communicator:
    """A group of ranks that can talk to each other."""

    def __init__(self, handle: int) -> None:
        description = communicators.describe(handle)
        self.handle = handle
        self.rank = description.rank
        self.size = description.size

    def send(self, data: bytes, destination: int, tag: int) -> None:
        """Sends bytes, without waiting for them to be received."""
        buffered = point_to_point.Completion.BUFFERED
        with staged(data) as address:
            buffer = Buffer(address, len(data), UINT8)
            complete(
                lambda: point_to_point.send(
                    buffer, destination, tag, self.handle, buffered, Mode.BLOCKING
                )
            )

    def receive(self, source: int, tag: int) -> bytes:
        """Receives bytes, however many."""
        found = complete(
            lambda: point_to_point.probe(source, tag, self.handle, wait=True, take=True)
        )
        with staged(size=found.bytes) as address:
            buffer = Buffer(address, found.bytes, UINT8)
            complete(
                lambda: point_to_point.receive_taken(buffer, found.value, Mode.BLOCKING)
            )
            return staging.read(address, found.bytes)

    def sum(self, values: list[float]) -> list[float]:
        """Adds up every rank's values, item by item."""
        data = array("d", values).tobytes()
        with staged(data) as address:
            in_place = collectives.Operands(None, address, DOUBLE, SUM)
            complete(
                lambda: collectives.all_reduce(
                    in_place, len(values), self.handle, Mode.BLOCKING
                )
            )
            return array("d", staging.read(address, len(data))).tolist()


@contextmanager
def world() -> Iterator[Communicator]:
    """Every rank of the job, from MPI_Init to MPI_Finalize."""
    session = sessions.open_world()
    yield Communicator(COMM_WORLD)
    complete(lambda: sessions.close(session))
