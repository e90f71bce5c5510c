// What the guests that test windows share: each flavor of window, kind of epoch and layout of data.
// Items are `long`, which unlike machines convert.
#pragma once

#include "c/expect.h"

enum flavor { CREATED, ALLOCATED, DYNAMIC, FLAVORS };

struct window {
    MPI_Win win;
    struct team team;
    enum flavor flavor;
    long *items;
    /// The displacement of each rank's first item, and the distance to the next.
    MPI_Aint starts[MAX_RANKS], step;
};

/// Exposes `length` items. Unless MPI allocates them, they are at `items`.
static inline struct window expose(struct team team, enum flavor flavor, long *items, int length) {
    struct window window = {.team = team, .flavor = flavor, .items = items, .step = 1};
    MPI_Aint size = length * sizeof *items, start;
    if (flavor == CREATED) OK(MPI_Win_create(items, size, sizeof *items, MPI_INFO_NULL, team.comm, &window.win));
    if (flavor == ALLOCATED) OK(MPI_Win_allocate(size, sizeof *items, MPI_INFO_NULL, team.comm, &window.items, &window.win));
    if (flavor == DYNAMIC) {
        OK(MPI_Win_create_dynamic(MPI_INFO_NULL, team.comm, &window.win) ?: MPI_Win_attach(window.win, items, size));
        OK(MPI_Get_address(items, &start) ?: MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, team.comm));
        window.step = sizeof *items;
    }
    OK(MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN));
    return window;
}

/// The displacement of an item of `target`.
static inline MPI_Aint place(const struct window *window, int target, int index) {
    return window->starts[target] + index * window->step;
}

/// `length` zeros on every rank of the world.
static inline struct window zeros(int length) {
    struct window window = expose(team_of(MPI_COMM_WORLD, 0), ALLOCATED, NULL, length);
    memset(window.items, 0, length * sizeof *window.items);
    OK(MPI_Barrier(MPI_COMM_WORLD));
    return window;
}

enum epoch { FENCED, POSTED, ALL_LOCKED, EACH_LOCKED, EPOCHS };

/// Collective. Afterwards every rank may access what each had stored in its own window.
static inline void open_epoch(const struct window *window, enum epoch epoch) {
    MPI_Group all;
    OK(MPI_Win_get_group(window->win, &all));
    if (epoch == FENCED) OK(MPI_Win_fence(0, window->win));
    if (epoch == POSTED) OK(MPI_Win_post(all, 0, window->win) ?: MPI_Win_start(all, 0, window->win));
    if (epoch >= ALL_LOCKED) OK(MPI_Barrier(window->team.comm));
    if (epoch == ALL_LOCKED) OK(MPI_Win_lock_all(0, window->win));
    for (int target = 0; epoch == EACH_LOCKED && target < window->team.size; target++)
        OK(MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window->win));
    OK(MPI_Group_free(&all));
}

/// Collective. Afterwards every rank can load what others stored. Returns the error of any access.
static inline int close_epoch(const struct window *window, enum epoch epoch) {
    int code = MPI_SUCCESS;
    if (epoch == FENCED) code = MPI_Win_fence(0, window->win);
    if (epoch == POSTED) code = MPI_Win_complete(window->win), OK(MPI_Win_wait(window->win));
    if (epoch == ALL_LOCKED) code = MPI_Win_unlock_all(window->win);
    for (int target = 0; epoch == EACH_LOCKED && target < window->team.size; target++)
        code = MPI_Win_unlock(target, window->win) ?: code;
    if (epoch >= ALL_LOCKED) OK(MPI_Barrier(window->team.comm));
    return code;
}

/// Item i is at `first + i * step`, which is below twice the number of items.
struct layout {
    int first, step, count;
    MPI_Datatype type;
};

enum { LAYOUTS = 5 };

static inline struct layout layout_of(int kind, int items) {
    struct layout layout = {.step = 1, .count = 1};
    switch (kind) {
    case 0:
        OK(MPI_Type_create_resized(MPI_LONG, 0, 2 * sizeof(long), &layout.type));
        layout.step = 2, layout.count = items;
        break;
    case 1:
        OK(MPI_Type_vector(items, 1, -1, MPI_LONG, &layout.type));
        layout.first = items ? items - 1 : 0, layout.step = -1;
        break;
    case 2: OK(MPI_Type_contiguous(items, MPI_LONG, &layout.type)); break;
    default: return (struct layout){0, 1, items, MPI_LONG};
    }
    OK(MPI_Type_commit(&layout.type));
    return layout;
}

static inline void free_layout(struct layout layout) {
    if (layout.type != MPI_LONG) OK(MPI_Type_free(&layout.type));
}

#define ITEM(array, layout, index) (array)[(layout).first + (index) * (layout).step]
#define LAID_OUT(array, layout) (array) + (layout).first, (layout).count, (layout).type

/// Numbers of items on both sides of each length at which data takes another route.
static inline int length_in(int round) {
    static const int lengths[] = {1, 3, 0, 300, 1500, 5, 3000, 20000, 70000};
    return lengths[round % (sizeof lengths / sizeof *lengths)];
}
