"""What mixed.c does, from wit/ alone: an SDK for a language with no addresses, in little.

componentize-py makes the bindings. A Python program would use mpi4py, as mixed.py does.
"""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wit_world import exports
from wit_world.imports import (
    collectives,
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


def complete(call: Callable[[], int]) -> Status:
    """Makes a blocking call, and returns its status."""
    progress = call()
    while progress >> 32 & 0xFF == UPCALL:
        serve_upcalls()
        request = progress & 0xFFFF_FFFF
        progress = requests.wait(request) if request else call()
    if progress >> 40:
        raise RuntimeError(job.last_error())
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
                raise RuntimeError(f"unexpected upcall {upcall}")


@contextmanager
def staged(data: bytes = b"", size: int = 0) -> Iterator[int]:
    """The address of a copy of `data` in the host, padded with zeros to `size`."""
    address = staging.stage(data, max(size, len(data)))
    try:
        yield address
    finally:
        staging.release(address)


def send(data: bytes, destination: int) -> None:
    """Sends bytes, without waiting for them to be received."""
    buffered = point_to_point.Completion.BUFFERED
    with staged(data) as address:
        buffer = Buffer(address, len(data), UINT8)
        complete(
            lambda: point_to_point.send(
                buffer, destination, 0, COMM_WORLD, buffered, Mode.BLOCKING
            )
        )


def receive(source: int) -> bytes:
    """Receives bytes, however many."""
    found = complete(
        lambda: point_to_point.probe(source, 0, COMM_WORLD, wait=True, take=True)
    )
    with staged(size=found.bytes) as address:
        buffer = Buffer(address, found.bytes, UINT8)
        complete(
            lambda: point_to_point.receive_taken(buffer, found.value, Mode.BLOCKING)
        )
        return staging.read(address, found.bytes)


def add_up(value: float) -> float:
    """The sum of every rank's value."""
    with staged(struct.pack("d", value)) as address:
        in_place = collectives.Operands(None, address, DOUBLE, SUM)
        complete(lambda: collectives.all_reduce(in_place, 1, COMM_WORLD, Mode.BLOCKING))
        return float(*struct.unpack("d", staging.read(address, 8)))


class Run(exports.Run):
    """The program's entry point."""

    def run(self) -> None:
        session, me = sessions.open_world(), job.identify()
        send(b"WIT", (me.rank + 1) % me.size)
        heard = receive((me.rank - 1) % me.size).decode()
        total = add_up(me.rank + 0.5)
        complete(lambda: sessions.close(session))
        print(f"rank {me.rank} (WIT) heard from {heard}; the sum is {total:g}")
