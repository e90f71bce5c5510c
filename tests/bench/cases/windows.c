// One-sided calls on a window that MPI allocates, the kind that native MPIs put in shared memory.

#include "../harness/bench.h"

#include <string.h>

static MPI_Win window;
static double *exposed;

static void allocate_window(void) {
    MPI_Win_allocate((MPI_Aint)count * sizeof(double), sizeof(double), MPI_INFO_NULL, comm,
                     &exposed, &window);
    fill(exposed, count);
}

static void free_window(void) { MPI_Win_free(&window); }

static void open_epoch(void) { MPI_Win_fence(MPI_MODE_NOPRECEDE, window); }
static void close_epoch(void) { MPI_Win_fence(MPI_MODE_NOSUCCEED, window); }

static void clear_for_check(void) {
    if (checking)
        memset(exposed, 0, count * sizeof *exposed);
}

#define FENCED .blocks = 1, .set_up = allocate_window, .tear_down = free_window

CASE(put, FENCED) {
    clear_for_check();
    rewrite(out, count);
    open_epoch();
    MPI_Put(out, count, MPI_DOUBLE, right, 0, count, MPI_DOUBLE, window);
    close_epoch();
    received(exposed, count, left, 0);
}

CASE(get, FENCED) {
    rewrite(exposed, count);
    open_epoch();
    MPI_Get(in, count, MPI_DOUBLE, left, 0, count, MPI_DOUBLE, window);
    close_epoch();
    received(in, count, left, 0);
}

CASE(accumulate, FENCED) {
    clear_for_check();
    rewrite(out, count);
    open_epoch();
    MPI_Accumulate(out, count, MPI_DOUBLE, right, 0, count, MPI_DOUBLE, MPI_SUM, window);
    close_epoch();
    received(exposed, count, left, 0);
}

static void lock_window(void) {
    allocate_window();
    MPI_Barrier(comm);
    MPI_Win_lock_all(0, window);
}

static void unlock_window(void) {
    MPI_Win_unlock_all(window);
    free_window();
}

#define PASSIVE .blocks = 1, .set_up = lock_window, .tear_down = unlock_window

// Only rank 0 acts. Its target waits in MPI, and reads the data in the checking step alone.
CASE(put_passive, PASSIVE) {
    if (rank == 0) {
        rewrite(out, count);
        MPI_Put(out, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, window);
        MPI_Win_flush(1, window);
    }
    if (checking) {
        MPI_Barrier(comm);
        MPI_Win_sync(window);
        if (rank == 1)
            expect(exposed, count, 0, 0);
    }
}

// Every rank takes a ticket from one counter on rank 0, which starts at zero.
CASE(fetch_and_op, PASSIVE) {
    double one = 1, ticket;
    MPI_Fetch_and_op(&one, &ticket, MPI_DOUBLE, 0, 0, MPI_SUM, window);
    MPI_Win_flush(0, window);
    if (checking)
        require(ticket >= (stamp - 1.0) * ranks && ticket < (double)stamp * ranks);
}

#ifdef __wasm__ // wasmpi's extension

static MPI_Group everyone;

static void allocate_window_and_group(void) {
    allocate_window();
    MPI_Comm_group(comm, &everyone);
}

static void free_window_and_group(void) {
    MPI_Group_free(&everyone);
    free_window();
}

static void put_to_each(void) {
    for (int target = 0; target < ranks; target++)
        MPI_Put(out, count, MPI_DOUBLE, target, 0, count, MPI_DOUBLE, window);
}

static void put_to_all(void) {
    MPIX_Put_all(out, count, MPI_DOUBLE, everyone, 0, count, MPI_DOUBLE, window);
}

static void spread(void (*put_everywhere)(void)) {
    clear_for_check();
    open_epoch();
    if (rank == root) {
        rewrite(out, count);
        put_everywhere();
    }
    close_epoch();
    received(exposed, count, root, 0);
}

CASE(put_loop, FENCED) { spread(put_to_each); }

CASE(put_all, .blocks = 1, .set_up = allocate_window_and_group,
     .tear_down = free_window_and_group) {
    spread(put_to_all);
}

#endif
