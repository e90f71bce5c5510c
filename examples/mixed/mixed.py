"""Tells the next rank its language, and joins a sum. mixed.c and mixed.rs do the same."""

import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
heard = bytearray(16)
world.Sendrecv(
    [b"Python", MPI.UINT8_T],
    dest=(world.rank + 1) % world.size,
    recvbuf=[heard, MPI.UINT8_T],
    source=(world.rank - 1) % world.size,
)
total = np.array([world.rank + 0.5])
world.Allreduce(MPI.IN_PLACE, total)
language = heard.rstrip(b"\0").decode()
print(f"rank {world.rank} (Python) heard from {language}; the sum is {total[0]:g}")
