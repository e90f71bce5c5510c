// One-sided mistakes.
#include "scenarios.h"

static int exposed[4], local[4];
static MPI_Win window;

static void open_epoch(void) {
    MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
}

// 2 ranks: 120 lifecycle: no epoch is open
SCENARIO(no_epoch) {
    MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, WORLD, &window);
    if (rank == 0) MPI_Put(local, 1, MPI_INT, 1, 0, 1, MPI_INT, window); // here
    MPI_Win_free(&window);
}

// 2 ranks: 120 lifecycle: memory is freed before the window
SCENARIO(memory_freed_first) {
    int *memory = malloc(16);
    MPI_Win_create(memory, 16, 1, MPI_INFO_NULL, WORLD, &window); // here
    free(memory);
    MPI_Win_free(&window); // here
}

// 2 ranks: 120 type-mismatch: MPI_INT is sent, but MPI_FLOAT is received
SCENARIO(target_type_differs) {
    open_epoch();
    MPI_Put(local, 1, MPI_INT, 1 - rank, 0, 1, MPI_FLOAT, window); // here
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

// 2 ranks: 120 buffer-modified: a buffer is changed
SCENARIO(put_buffer_changed) {
    open_epoch();
    MPI_Put(local, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window); // here
    local[0] = 1;                                                // here
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

// 2 ranks: 120 buffer-modified: a buffer is changed
SCENARIO(get_buffer_changed) {
    open_epoch();
    MPI_Get(local, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window); // here
    local[0] = 1;                                                // here
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

// 2 ranks: clean
SCENARIO(a_flush_or_a_request_frees_the_buffer) {
    MPI_Request request;
    MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, WORLD, &window);
    MPI_Win_lock_all(0, window);
    for (int i = 0; i < 20; i++) {
        MPI_Fetch_and_op(local, local + 1, MPI_INT, 1 - rank, 0, MPI_SUM, window);
        MPI_Win_flush(1 - rank, window);
        local[0]++;
        MPI_Raccumulate(local, 1, MPI_INT, 1 - rank, 1, 1, MPI_INT, MPI_SUM, window, &request);
        MPI_Wait(&request, IGNORE);
        local[0]++;
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}
