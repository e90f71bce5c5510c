// Passive targets make progress, and ranks that spin starve nobody. A failure is mostly a hang.
#include "window.h"

#define WORLD MPI_COMM_WORLD

static int last;

static long fetch(long value, MPI_Op op, int target, int index, MPI_Win win) {
    long previous;
    OK(MPI_Fetch_and_op(&value, &previous, MPI_LONG, target, index, op, win) ?: MPI_Win_flush(target, win));
    return previous;
}

static bool swap(long expected, long value, int target, int index, MPI_Win win) {
    long previous;
    OK(MPI_Compare_and_swap(&value, &expected, &previous, MPI_LONG, target, index, win) ?: MPI_Win_flush(target, win));
    return previous == expected;
}

enum pastime { RECEIVING, PROBING, TESTING, SYNCING, FLUSHING, READING_THE_CLOCK, PASTIMES };

/// Rank 0 does nothing else until the last rank has had an answer from its window.
static void a_target_serves_while(enum pastime pastime) {
    struct window window = zeros(1);
    volatile long *flag = window.items;
    int done = false;
    MPI_Request request;
    OK(MPI_Win_lock_all(0, window.win));
    if (world_rank == last) {
        EXPECT_EQUAL(fetch(1, MPI_SUM, 0, 0, window.win), 0);
        OK(MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD));
    }
    if (world_rank == 0) {
        while (pastime == PROBING && !done) OK(MPI_Iprobe(last, 0, WORLD, &done, MPI_STATUS_IGNORE));
        while (pastime == SYNCING && !*flag) OK(MPI_Win_sync(window.win));
        while (pastime == FLUSHING && !*flag) OK(MPI_Win_flush(0, window.win));
        while (pastime == READING_THE_CLOCK && !*flag) MPI_Wtime();
        OK(MPI_Irecv(NULL, 0, MPI_INT, last, 0, WORLD, &request));
        while (pastime == TESTING && !done) OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        EXPECT_EQUAL(*flag, 1);
    }
    OK(MPI_Win_unlock_all(window.win) ?: MPI_Win_free(&window.win));
}

/// The turn goes down the ranks, and each spins until it has it: on its own window or on rank 0's.
static void turns_pass_among_spinners(bool is_central) {
    struct window window = zeros(1);
    int watched = is_central ? 0 : world_rank, told = is_central ? 0 : (world_rank + last) % world_size;
    OK(MPI_Win_lock_all(0, window.win));
    for (long turn = last - world_rank; turn < 5 * world_size; turn += world_size) {
        while (fetch(0, MPI_NO_OP, watched, 0, window.win) != turn) {}
        fetch(turn + 1, MPI_REPLACE, told, 0, window.win);
    }
    OK(MPI_Win_unlock_all(window.win) ?: MPI_Win_free(&window.win));
}

enum { REPEATS = 50 };

static void tickets_are_unique(void) {
    static int taken[MAX_RANKS * REPEATS];
    struct window window = zeros(1);
    OK(MPI_Win_lock_all(0, window.win));
    for (int i = 0; i < REPEATS; i++) taken[fetch(1, MPI_SUM, last, 0, window.win)]++;
    OK(MPI_Win_unlock_all(window.win) ?: MPI_Win_free(&window.win));
    OK(MPI_Allreduce(MPI_IN_PLACE, taken, world_size * REPEATS, MPI_INT, MPI_SUM, WORLD));
    for (int i = 0; i < world_size * REPEATS; i++) EXPECT_EQUAL(taken[i], 1);
}

/// Ranks count with a get and a put, under MPI's lock or one made of an atomic.
static void a_lock_excludes(bool is_homemade) {
    struct window window = zeros(2);
    MPI_Win win = window.win;
    if (is_homemade) OK(MPI_Win_lock_all(0, win));
    for (int i = 0; i < REPEATS; i++) {
        long count;
        if (!is_homemade) OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
        while (is_homemade && !swap(0, 1, last, 1, win)) {}
        OK(MPI_Get(&count, 1, MPI_LONG, 0, 0, 1, MPI_LONG, win) ?: MPI_Win_flush(0, win));
        count++;
        OK(MPI_Put(&count, 1, MPI_LONG, 0, 0, 1, MPI_LONG, win) ?: MPI_Win_flush(0, win));
        is_homemade ? EXPECT(swap(1, 0, last, 1, win)) : OK(MPI_Win_unlock(0, win));
    }
    if (is_homemade) OK(MPI_Win_unlock_all(win));
    OK(MPI_Barrier(WORLD));
    if (world_rank == 0) EXPECT_EQUAL(window.items[0], world_size * REPEATS);
    OK(MPI_Win_free(&win));
}

/// Readers hold the lock of all ranks over and over, until a writer has had one to itself.
static void readers_let_a_writer_in(void) {
    struct window window = zeros(1);
    long written = 0;
    if (world_rank == 0) {
        OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, window.win));
        OK(MPI_Put(&(long){1}, 1, MPI_LONG, last, 0, 1, MPI_LONG, window.win) ?: MPI_Win_unlock(last, window.win));
    }
    while (!written)
        OK(MPI_Win_lock_all(0, window.win) ?: MPI_Get(&written, 1, MPI_LONG, last, 0, 1, MPI_LONG, window.win)
           ?: MPI_Win_unlock_all(window.win));
    OK(MPI_Win_free(&window.win));
}

/// Rank 0 goes straight on to MPI_Finalize.
static void an_unfreed_window_lasts_until_all_finalize(void) {
    struct window window = zeros(1);
    int to = world_rank == 0 ? last : MPI_PROC_NULL, from = world_rank == last ? 0 : MPI_PROC_NULL;
    OK(MPI_Sendrecv(NULL, 0, MPI_INT, to, 0, NULL, 0, MPI_INT, from, 0, WORLD, MPI_STATUS_IGNORE));
    for (int i = 0; world_rank == last && i < REPEATS; i++) {
        OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win));
        EXPECT_EQUAL(fetch(1, MPI_SUM, 0, 0, window.win), i);
        OK(MPI_Win_unlock(0, window.win));
    }
}

int main(void) {
    start();
    last = world_size - 1;
    for (enum pastime pastime = 0; pastime < PASTIMES; pastime++) a_target_serves_while(pastime);
    turns_pass_among_spinners(false), turns_pass_among_spinners(true);
    tickets_are_unique();
    a_lock_excludes(false), a_lock_excludes(true);
    readers_let_a_writer_in();
    an_unfreed_window_lasts_until_all_finalize();
    return finish();
}
