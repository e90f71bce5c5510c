// When what one rank stores is there for others.
#include "window.h"

#define WORLD MPI_COMM_WORLD

static const int LENGTHS[] = {1, 400, 3000, 40000, 70000};
static int next, previous;

static void fill(long *items, int length, long value) {
    for (int i = 0; i < length; i++) items[i] = value;
}

static void expect_all(const long *items, int length, long value) {
    for (int i = 0; i < length; i++) EXPECT_EQUAL(items[i], value);
}

/// Keeps a rank out of MPI for a while.
static void compute(int steps) {
    for (volatile int step = 0; step < steps;) step = step + 1;
}

/// Blocks go round a ring, from one half of each window to the other, with one fence a step. So
/// each epoch overwrites what the last one sent, and reads what a third rank put.
static void one_fence_separates_two_epochs(int length) {
    struct window window = zeros(2 * length);
    long *seen = malloc(length * sizeof *seen);
    fill(window.items, length, world_rank);
    OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, window.win));
    for (int step = 0; step < 24; step++) {
        int from = step % 2 * length, to = length - from;
        compute(pick(2, step, world_rank, length) * 20000);
        OK(MPI_Put(window.items + from, length, MPI_LONG, next, to, length, MPI_LONG, window.win));
        if (step % 3 == 2) OK(MPI_Get(seen, length, MPI_LONG, previous, from, length, MPI_LONG, window.win));
        OK(MPI_Win_fence(0, window.win));
        long owner = (previous + step * (world_size - 1)) % world_size;
        expect_all(window.items + to, length, owner);
        if (step % 3 == 2) expect_all(seen, length, owner);
    }
    OK(MPI_Win_free(&window.win));
    free(seen);
}

/// The origin may reuse its buffer after a local flush, and the target load after a barrier.
static void a_flush_completes_a_put(int length) {
    struct window window = zeros(length);
    long *data = malloc(length * sizeof *data);
    OK(MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win));
    for (int step = 1; step < 6; step++) {
        fill(data, length, 100 * step + world_rank);
        OK(MPI_Put(data, length, MPI_LONG, next, 0, length, MPI_LONG, window.win) ?: MPI_Win_flush_local(next, window.win));
        fill(data, length, -1);
        OK(MPI_Win_flush_all(window.win) ?: MPI_Barrier(WORLD));
        expect_all(window.items, length, 100 * step + previous);
        OK(MPI_Barrier(WORLD));
    }
    OK(MPI_Win_unlock_all(window.win) ?: MPI_Win_free(&window.win));
    free(data);
}

/// The target is busy while the put is made and flushed, and is the last to enter the barrier.
static void a_flushed_put_is_there_after_a_nonblocking_barrier(void) {
    struct window window = zeros(1);
    MPI_Request request;
    OK(MPI_Win_lock_all(0, window.win));
    for (long value = 1; value <= 5; value++) {
        compute(world_rank == 0 ? 100000 : world_rank == 1 ? 2000000 : 0);
        if (world_rank == 0) OK(MPI_Put(&value, 1, MPI_LONG, next, 0, 1, MPI_LONG, window.win) ?: MPI_Win_flush(next, window.win));
        OK(MPI_Ibarrier(WORLD, &request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE));
        if (previous == 0) EXPECT_EQUAL(window.items[0], value);
        OK(MPI_Barrier(WORLD));
    }
    OK(MPI_Win_unlock_all(window.win) ?: MPI_Win_free(&window.win));
}

/// More accumulates than any queue holds, short and long in turn, whose order shows in the result.
static void a_long_epoch_keeps_its_order(void) {
    enum { ACCESSES = 20000, WIDE = 1000 };
    static long values[ACCESSES + WIDE];
    for (int i = 0; i < ACCESSES + WIDE; i++) values[i] = pick(1000, 0, 0, i);
    struct window window = zeros(WIDE);
    long expected = 0;
    open_epoch(&window, FENCED);
    for (int i = 0; i < ACCESSES; i++) {
        int count = i % 100 ? 1 : WIDE;
        OK(MPI_Accumulate(&values[i], count, MPI_LONG, next, 0, count, MPI_LONG, i % 2 ? MPI_SUM : MPI_BXOR, window.win));
        expected = i % 2 ? expected + values[i] : expected ^ values[i];
    }
    OK(close_epoch(&window, FENCED));
    EXPECT_EQUAL(window.items[0], expected);
    OK(MPI_Win_free(&window.win));
}

int main(void) {
    start();
    next = (world_rank + 1) % world_size, previous = (world_rank + world_size - 1) % world_size;
    for (size_t i = 0; i < sizeof LENGTHS / sizeof *LENGTHS; i++) {
        one_fence_separates_two_epochs(LENGTHS[i]);
        a_flush_completes_a_put(LENGTHS[i]);
    }
    a_flushed_put_is_there_after_a_nonblocking_barrier();
    a_long_epoch_keeps_its_order();
    return finish();
}
