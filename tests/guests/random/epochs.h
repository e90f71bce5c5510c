// One window, with an epoch around each round. A step has a cell of its own, apart from sums.
#pragma once

#include "model.h"

enum { CELL = 40, SUMS = STEPS * CELL, WINDOW_WORDS = SUMS + CELL };
static enum { FENCE, LOCK_ALL, LOCK, POST_AND_START, EPOCHS } epoch;

static MPI_Win window;
static MPI_Group everyone;
static unsigned *exposed;
/// What each rank's window should hold; and the caller's side of each access, with what that should.
static unsigned windows[MOST_RANKS][WINDOW_WORDS], origin[STEPS][CELL], wanted[STEPS][CELL];

static void make_window(MPI_Comm comm) {
    memset(windows, 0, sizeof windows);
    MPI_Comm_group(comm, &everyone);
    MPI_Win_allocate(sizeof *windows, sizeof(unsigned), MPI_INFO_NULL, comm, &exposed, &window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    memset(exposed, 0, sizeof *windows);
    MPI_Win_unlock(rank, window);
}

static void open_epoch(MPI_Comm comm) {
    MPI_Barrier(comm);
    switch (epoch = below(&common, EPOCHS)) {
    case FENCE: MPI_Win_fence(0, window); break;
    case LOCK_ALL: MPI_Win_lock_all(0, window); break;
    case POST_AND_START: MPI_Win_post(everyone, 0, window), MPI_Win_start(everyone, 0, window); break;
    default: break;
    }
}

static void access_step(int step) {
    enum { PUT, GET, ACCUMULATE } kind = below(&common, 3);
    int from = below(&common, size), to = below(&common, size), count = 1 + below(&common, CELL);
    int place = kind == ACCUMULATE ? SUMS : step * CELL;
    unsigned *model = &windows[to][place], *data = origin[step];
    for (int i = 0; i < count; i++) {
        if (kind != GET) model[i] = (kind == PUT ? 0 : model[i]) + word(common, i);
        if (rank != from) continue;
        data[i] = word(common, i);
        wanted[step][i] = kind == GET ? model[i] : data[i];
    }
    if (rank != from) return;
    if (epoch == LOCK) MPI_Win_lock(below(&own, 2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, to, 0, window);
    if (kind == PUT) MPI_Put(data, count, MPI_UNSIGNED, to, place, count, MPI_UNSIGNED, window);
    if (kind == GET) MPI_Get(data, count, MPI_UNSIGNED, to, place, count, MPI_UNSIGNED, window);
    if (kind == ACCUMULATE) MPI_Accumulate(data, count, MPI_UNSIGNED, to, place, count, MPI_UNSIGNED, MPI_SUM, window);
    if (epoch == LOCK) MPI_Win_unlock(to, window);
    if (epoch == LOCK_ALL && below(&own, 2)) MPI_Win_flush(to, window);
}

static void close_epoch(MPI_Comm comm) {
    if (epoch == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (epoch == LOCK_ALL) MPI_Win_unlock_all(window);
    if (epoch == POST_AND_START) MPI_Win_complete(window), MPI_Win_wait(window);
    MPI_Barrier(comm);
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
    EXPECT(memcmp(exposed, windows[rank], sizeof *windows) == 0);
    MPI_Win_unlock(rank, window);
    EXPECT(memcmp(origin, wanted, sizeof origin) == 0);
}
