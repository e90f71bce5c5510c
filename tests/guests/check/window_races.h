// A window of eight numbers a rank, for the scenarios of races in it.
#pragma once

#include "scenarios.h"

static int *exposed, data[8] = {1}, result[8];
static MPI_Win window;

static inline void allocate(void) {
    MPI_Win_allocate(8 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &exposed, &window);
    memset(exposed, 0, 8 * sizeof(int));
    MPI_Barrier(WORLD);
}

static inline void begin_fences(void) {
    allocate();
    MPI_Win_fence(0, window);
}

static inline void end_fences(void) {
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static inline void begin_locks(void) {
    allocate();
    MPI_Win_lock_all(0, window);
}

static inline void end_locks(void) {
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/// Calls MPI_Win_post or MPI_Win_start with `count` ranks from `first`.
static inline void with_ranks(int call(MPI_Group, int, MPI_Win), int first, int count) {
    MPI_Group all, some;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_range_incl(all, 1, (int[][3]){{first, first + count - 1, 1}}, &some);
    call(some, 0, window);
    MPI_Group_free(&some);
    MPI_Group_free(&all);
}

// Each is to one number of rank 0.
#define PUT(index) MPI_Put(data, 1, MPI_INT, 0, index, 1, MPI_INT, window)
#define GET(index) MPI_Get(result, 1, MPI_INT, 0, index, 1, MPI_INT, window)
#define ACCUMULATE(index, op) MPI_Accumulate(data, 1, MPI_INT, 0, index, 1, MPI_INT, op, window)
#define FETCH(index, op) MPI_Fetch_and_op(data, result, MPI_INT, 0, index, op, window)
