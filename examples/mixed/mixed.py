"""Tells the next rank its language, and joins a sum. mixed.c and mixed.rs do the same."""

import mpi
from wit_world import exports


class Run(exports.Run):
    """The program's entry point."""

    def run(self) -> None:
        with mpi.world() as world:
            world.send(b"Python", (world.rank + 1) % world.size, tag=0)
            heard = world.receive((world.rank - 1) % world.size, tag=0).decode()
            [total] = world.sum([world.rank + 0.5])
        print(f"rank {world.rank} (Python) heard from {heard}; the sum is {total:g}")
