// A rank's own loads and stores of the memory of windows.
#include "window_races.h"

static volatile int seen;

/// Returns rank 0's part of a shared window.
static volatile int *allocate_shared(void) {
    MPI_Aint bytes;
    int unit, *first;
    MPI_Win_allocate_shared(8 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &exposed, &window);
    memset(exposed, 0, 8 * sizeof(int));
    MPI_Win_shared_query(window, 0, &bytes, &unit, &first);
    MPI_Barrier(WORLD);
    return first;
}

// 2 ranks: 120 window-race: bytes 8 to 11 of rank 0's window are accessed by two ranks
SCENARIO(a_load_in_the_epoch_of_a_put) {
    begin_fences();
    if (rank == 1) PUT(2); // here
    if (rank == 0) seen = exposed[2]; // here
    end_fences();
}

// 2 ranks: 120 window-race: by two ranks
SCENARIO(a_store_under_a_get) {
    begin_locks();
    if (rank == 1) GET(0); // here
    if (rank == 0) exposed[0] = 1; // here
    end_locks();
}

// 2 ranks: 120 window-race: by two ranks
SCENARIO(a_load_before_the_wait) {
    allocate();
    if (rank == 0) {
        with_ranks(MPI_Win_post, 1, 1);
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, IGNORE);
        seen = exposed[0]; // here
        MPI_Win_wait(window);
        seen = exposed[0];
    } else {
        with_ranks(MPI_Win_start, 0, 1);
        PUT(0); // here
        MPI_Win_complete(window);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    }
    MPI_Win_free(&window);
}

// 2 ranks: clean
SCENARIO(loads_and_stores_in_order) {
    begin_fences();
    if (rank == 1) PUT(0), GET(1);
    if (rank == 0) seen = exposed[1], exposed[2] = 1;
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    if (rank == 0) exposed[0]++;
    if (rank == 1) PUT(0);
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

// 2 ranks: 120 window-race: bytes 4 to 7 of rank 0's window
SCENARIO(shared_memory_without_a_barrier) {
    volatile int *first = allocate_shared();
    if (rank == 0) first[1] = 1; // here
    if (rank == 1) seen = first[1]; // here
    MPI_Win_free(&window);
}

// 3 ranks: clean
SCENARIO(a_flag_that_is_polled_orders) {
    volatile int *first = allocate_shared();
    MPI_Win_lock_all(0, window);
    if (rank == 1) {
        first[4] = 1;
        MPI_Win_sync(window);
        first[0] = 1;
    } else if (rank == 2) {
        PUT(5);
        MPI_Win_flush(0, window);
        ACCUMULATE(1, MPI_REPLACE);
    } else {
        while (!first[0]) MPI_Win_sync(window);
        MPI_Win_sync(window);
        while (!first[1]) MPI_Win_sync(window);
        MPI_Win_sync(window);
        first[4] = first[5] = first[0] = 0;
    }
    end_locks();
}

// 2 ranks: 0 non-portable: by a load while an accumulate may be under way
SCENARIO(a_spin_without_a_call_orders_too) {
    begin_locks();
    volatile int *own = exposed;
    if (rank == 1) {
        PUT(4);
        MPI_Win_flush(0, window);
        ACCUMULATE(0, MPI_SUM); // here
    } else {
        while (!own[0]) {} // here
        own[4] = own[0] = 0;
    }
    end_locks();
}

// 2 ranks: 120 window-race: by two ranks
SCENARIO(a_load_in_the_epoch_of_an_accumulate) {
    begin_fences();
    if (rank == 1) ACCUMULATE(0, MPI_SUM); // here
    if (rank == 0) seen = exposed[0]; // here
    end_fences();
}

// 2 ranks: clean
SCENARIO(a_load_in_a_branch_that_is_not_taken) {
    int value = 7;
    MPI_Win_create(result, sizeof result, sizeof(int), MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 1) PUT(0);
    MPI_Barrier(WORLD);
    if (rank == 1) value = result[0];
    end_fences();
    seen = value;
}
