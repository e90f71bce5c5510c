// An access outside a window, or outside an epoch, fails and touches nothing.
#include <limits.h>

#include "window.h"

enum { SHORT = 8, LONG = 20000, GUARD = 2 * LONG, MARK = 77 };
enum access { PUT, GET, ACCUMULATE, FETCH, PUT_ALL, GET_ALL, SWAP, ACCESSES };

/// The window is in the middle.
static long memory[GUARD + LONG + GUARD], data[2 * LONG], results[2 * LONG];
static int next;

static void expect_untouched(void) {
    for (int i = 0; i < GUARD + LONG + GUARD; i++) EXPECT_EQUAL(memory[i], MARK);
    for (int i = 0; i < 2 * LONG; i++) EXPECT_EQUAL(results[i], 0);
}

static int attempt(enum access access, int items, MPI_Aint disp, int count, MPI_Datatype type, MPI_Win win) {
    MPI_Group all, group;
    OK(MPI_Win_get_group(win, &all) ?: MPI_Group_incl(all, 1, &next, &group));
    int code = access == PUT          ? MPI_Put(data, items, MPI_LONG, next, disp, count, type, win)
               : access == GET        ? MPI_Get(results, items, MPI_LONG, next, disp, count, type, win)
               : access == ACCUMULATE ? MPI_Accumulate(data, items, MPI_LONG, next, disp, count, type, MPI_REPLACE, win)
               : access == FETCH      ? MPI_Get_accumulate(data, items, MPI_LONG, results, items, MPI_LONG, next, disp, count, type, MPI_REPLACE, win)
               : access == PUT_ALL    ? MPIX_Put_all(data, items, MPI_LONG, group, disp, count, type, win)
               : access == GET_ALL    ? MPIX_Get_all(results, items, MPI_LONG, group, disp, count, type, win)
                                      : MPI_Compare_and_swap(data, memory, results, MPI_LONG, next, disp, win);
    OK(MPI_Group_free(&all) ?: MPI_Group_free(&group));
    return code;
}

/// A target on another node refuses an access only when the epoch ends.
static void expect_outside(const struct window *window, int items, MPI_Aint disp, int count, MPI_Datatype type) {
    static int round;
    round++;
    for (enum access access = 0; access < (items == 1 ? ACCESSES : SWAP); access++) {
        enum epoch epoch = (round + access) % EPOCHS;
        open_epoch(window, epoch);
        int code = attempt(access, items, disp, count, type, window->win), late = close_epoch(window, epoch);
        EXPECT_EQUAL(code + late, MPI_ERR_RMA_RANGE);
    }
    expect_untouched();
}

static void bounds_hold(enum flavor flavor, int length) {
    struct window window = expose(team_of(MPI_COMM_WORLD, 0), flavor, memory + GUARD, length);
    struct layout spaced = layout_of(0, length / 2 + 1), backwards = layout_of(1, 2);
    expect_outside(&window, 1, place(&window, next, length), 1, MPI_LONG);
    expect_outside(&window, 1, place(&window, next, -1), 1, MPI_LONG);
    expect_outside(&window, length, place(&window, next, 1), length, MPI_LONG);
    expect_outside(&window, length + 1, place(&window, next, 0), length + 1, MPI_LONG);
    expect_outside(&window, spaced.count, place(&window, next, 0), spaced.count, spaced.type);
    expect_outside(&window, 2, place(&window, next, 0), 1, backwards.type);
    // In 32 bits, these would come round to the window again.
    expect_outside(&window, 1, 1 << 30, 1, MPI_LONG);
    expect_outside(&window, 1, LONG_MIN, 1, MPI_LONG);
    free_layout(spaced), free_layout(backwards);

    // The window is still usable, to its last item, and an empty access may be anywhere, of any type.
    long last = 0;
    open_epoch(&window, FENCED);
    OK(MPI_Put(data, 0, MPI_LONG, next, -5, 0, MPI_LONG, window.win));
    OK(MPI_Accumulate(NULL, 0, MPI_INT, next, -5, 0, MPI_DOUBLE, MPI_SUM, window.win));
    OK(MPI_Get_accumulate(data, 0, MPI_BYTE, results, 0, MPI_BYTE, next, 0, 0, MPI_BYTE, MPI_SUM, window.win));
    OK(MPI_Get(&last, 1, MPI_LONG, next, place(&window, next, length - 1), 1, MPI_LONG, window.win));
    OK(close_epoch(&window, FENCED) ?: MPI_Win_free(&window.win));
    EXPECT_EQUAL(last, MARK);
}

static void only_attached_memory_is_reached(void) {
    long *first = memory + GUARD, *second = first + 2;
    struct window window = expose(team_of(MPI_COMM_WORLD, 0), DYNAMIC, first, 1);
    OK(MPI_Win_attach(window.win, second, sizeof(long)));
    EXPECT_EQUAL(MPI_Win_attach(window.win, first + 1, 2 * sizeof(long)), MPI_ERR_RMA_ATTACH);
    expect_outside(&window, 3, place(&window, next, 0), 3, MPI_LONG);

    // A datatype may step over the gap.
    long both[2] = {0};
    struct layout spaced = layout_of(0, 2);
    open_epoch(&window, FENCED);
    OK(MPI_Get(both, 2, MPI_LONG, next, place(&window, next, 0), 2, spaced.type, window.win));
    OK(close_epoch(&window, FENCED));
    EXPECT(both[0] == MARK && both[1] == MARK);

    OK(MPI_Win_detach(window.win, second));
    EXPECT_EQUAL(MPI_Win_detach(window.win, second), MPI_ERR_RMA_ATTACH);
    expect_outside(&window, 2, place(&window, next, 0), 2, spaced.type);
    free_layout(spaced);
    OK(MPI_Win_free(&window.win));
}

static void a_request_brings_its_own_error(void) {
    struct window window = expose(team_of(MPI_COMM_WORLD, 0), CREATED, memory + GUARD, SHORT);
    MPI_Request request;
    open_epoch(&window, ALL_LOCKED);
    int code = MPI_Rput(data, 1, MPI_LONG, next, SHORT, 1, MPI_LONG, window.win, &request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(code, MPI_ERR_RMA_RANGE);
    OK(close_epoch(&window, ALL_LOCKED) ?: MPI_Win_free(&window.win));
    expect_untouched();
}

static void calls_must_fit_the_epoch(void) {
    MPI_Win win = expose(team_of(MPI_COMM_WORLD, 0), CREATED, memory + GUARD, SHORT).win;
    long item;
    for (enum access access = 0; access < ACCESSES; access++) EXPECT_EQUAL(attempt(access, 1, 0, 1, MPI_LONG, win), MPI_ERR_RMA_SYNC);
    EXPECT_EQUAL(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    EXPECT_EQUAL(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
    EXPECT_EQUAL(MPI_Win_unlock(next, win), MPI_ERR_RMA_SYNC);

    OK(MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, win));
    EXPECT_EQUAL(MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, win), MPI_ERR_RMA_SYNC);
    EXPECT_EQUAL(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    EXPECT_EQUAL(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    EXPECT_EQUAL(MPI_Put(data, 2, MPI_LONG, world_rank, 0, 1, MPI_LONG, win), MPI_ERR_TRUNCATE);
    EXPECT_EQUAL(MPI_Put(data, 1, MPI_LONG, world_size, 0, 1, MPI_LONG, win), MPI_ERR_RANK);
    EXPECT_EQUAL(MPI_Accumulate(data, 1, MPI_FLOAT, world_rank, 0, 1, MPI_LONG, MPI_SUM, win), MPI_ERR_TYPE);
    EXPECT_EQUAL(MPI_Accumulate(data, 1, MPI_BYTE, world_rank, 0, 1, MPI_BYTE, MPI_SUM, win), MPI_ERR_OP);
    EXPECT_EQUAL(MPI_Compare_and_swap(data, data, &item, MPI_FLOAT, world_rank, 0, win), MPI_ERR_TYPE);
    // A flush is checked even when the access before it needs none.
    OK(MPI_Get(&item, 1, MPI_LONG, world_rank, 0, 1, MPI_LONG, win));
    EXPECT_EQUAL(MPI_Win_flush(next, win), next == world_rank ? MPI_SUCCESS : MPI_ERR_RMA_SYNC);
    OK(MPI_Get(&item, 1, MPI_LONG, world_rank, 0, 1, MPI_LONG, win) ?: MPI_Win_unlock(world_rank, win));
    EXPECT_EQUAL(MPI_Win_flush(world_rank, win), MPI_ERR_RMA_SYNC);
    OK(MPI_Win_fence(0, win) ?: MPI_Get(&item, 1, MPI_LONG, world_rank, 0, 1, MPI_LONG, win));
    EXPECT_EQUAL(MPI_Win_flush_all(win), MPI_ERR_RMA_SYNC);
    OK(MPI_Win_fence(0, win) ?: MPI_Win_free(&win));
    expect_untouched();
}

int main(void) {
    start();
    next = (world_rank + 1) % world_size;
    for (int i = 0; i < GUARD + LONG + GUARD; i++) memory[i] = MARK;
    bounds_hold(CREATED, SHORT), bounds_hold(CREATED, LONG);
    bounds_hold(DYNAMIC, SHORT), bounds_hold(DYNAMIC, LONG);
    only_attached_memory_is_reached();
    a_request_brings_its_own_error();
    calls_must_fit_the_epoch();
    return finish();
}
