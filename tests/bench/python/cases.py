"""Times the cases named on the command line, and answers as `harness/main.c` does."""

import sys
import time
from collections.abc import Callable

import numpy as np
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
BATCH_SECONDS = 0.02
# It gives a number, by which a wrong result shows.
Step = Callable[[], float]


def pingpong(size: int) -> tuple[Step, float]:
    sent, received = np.full(size, WORLD.rank, np.uint8), np.zeros(size, np.uint8)
    peer = 1 - WORLD.rank

    def step() -> float:
        if peer:
            WORLD.Send(sent, peer)
        WORLD.Recv(received, peer)
        if not peer:
            WORLD.Send(sent, peer)
        return int(received[-1])

    return step, peer


def bcast(size: int) -> tuple[Step, float]:
    data = np.full(size, WORLD.rank + 1, np.uint8)
    roots = range(WORLD.size)

    def step() -> float:
        for root in roots:
            WORLD.Bcast(data, root)
        return int(data[-1])

    return step, 1


def allreduce(size: int) -> tuple[Step, float]:
    operand, result = np.ones(size // 8), np.zeros(size // 8)

    def step() -> float:
        WORLD.Allreduce(operand, result)
        return float(result[-1])

    return step, WORLD.size


def alltoall(size: int) -> tuple[Step, float]:
    sent = np.full(size * WORLD.size, WORLD.rank, np.uint8)
    received = np.zeros_like(sent)

    def step() -> float:
        WORLD.Alltoall(sent, received)
        return int(received[-1])

    return step, WORLD.size - 1


def arithmetic(count: int) -> tuple[Step, float]:
    def step() -> float:
        total = 0.0
        for index in range(count):
            middle = (index + 0.5) / count
            total += 4 / (1 + middle * middle)
        return round(total / count, 4)

    return step, 3.1416


def recursion(depth: int) -> tuple[Step, float]:
    def leaves(height: int) -> int:
        return leaves(height - 1) + leaves(height - 1) if height else 1

    return lambda: leaves(depth), 2**depth


def word_count(count: int) -> tuple[Step, float]:
    text = " ".join(f"word{index * index % 1009}" for index in range(count))

    def step() -> float:
        counts: dict[str, int] = {}
        for word in text.split():
            counts[word] = counts.get(word, 0) + 1
        return sum(counts.values())

    return step, count


def sorting(count: int) -> tuple[Step, float]:
    pairs = [(index * 7919 % count, index) for index in range(count)]
    return lambda: sorted(pairs, key=lambda pair: -pair[0])[1][0], count - 2


def array_stencil(side: int) -> tuple[Step, float]:
    grid = np.ones((side, side))

    def step() -> float:
        around = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
        grid[1:-1, 1:-1] = around / 4
        return float(grid.sum())

    return step, side * side


def array_product(side: int) -> tuple[Step, float]:
    matrix = np.ones((side, side))
    return lambda: float((matrix @ matrix)[-1, -1]), side


CASES = {
    case.__name__: case
    for case in (
        *(pingpong, bcast, allreduce, alltoall),
        *(arithmetic, recursion, word_count, sorting, array_stencil, array_product),
    )
}


def batch_seconds(step: Step, steps: int) -> float:
    """From the first rank's start to the last rank's finish."""
    WORLD.Barrier()
    start = time.time()
    for _ in range(steps):
        step()
    spans = WORLD.allgather((start, time.time()))
    return float(max(end for _, end in spans) - min(start for start, _ in spans))


def answer(request: str) -> str:
    name, _, size = request.partition(":")
    if name not in CASES:
        return "missing"
    step, expected = CASES[name](int(size))
    if not WORLD.allreduce(step() == expected, MPI.LAND):
        return "wrong"
    steps = 1
    while batch_seconds(step, steps) < BATCH_SECONDS / 2:
        steps *= 2
    return f"{batch_seconds(step, steps) / steps * 1e6:.3f}"


def say(line: str) -> None:
    if WORLD.rank == 0:
        print(line, flush=True)


say("ready")
for request in sys.argv[1:]:
    say(f"{request} {answer(request)}")
