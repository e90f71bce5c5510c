// Seeded accesses from every rank to every rank, against plain loops over arrays.
//
// A window has one stripe for each origin, and a last one into which all accumulate.
#include "window.h"

enum { ROUNDS = 36, UNTOUCHED = -7 };
enum action { NOTHING, PUT, GET, FETCH, ORDERED, ACTIONS };

static int round_, items, stripe;

static enum action action_of(int origin, int target) { return pick(ACTIONS, round_, origin, target); }
static struct layout layout_at(int origin, int target) { return layout_of(pick(LAYOUTS, round_, origin + 100, target), items); }
static long initial(int target, int index) { return 1000 * round_ - 3 * index + target; }
static long datum(int origin, int target, int item) { return 7 * item - 100 * origin - target; }

/// Makes MPI_Name(...), or under a lock sometimes MPI_Rname(..., &request).
#define ACCESS(Name, name, ...) \
    OK(tracked ? MPI_R##name(__VA_ARGS__, win, &requests[pending++]) : MPI_##Name(__VA_ARGS__, win))

static void access_all(const struct window *window, enum epoch epoch) {
    int me = window->team.rank, ranks = window->team.size, pending = 0;
    MPI_Win win = window->win;
    MPI_Request requests[4 * MAX_RANKS];
    long *data = malloc((2 * ranks * stripe + 1) * sizeof *data), *results = data + ranks * stripe;
    for (int i = 0; i < ranks * stripe; i++) results[i] = UNTOUCHED;
    struct layout own = layout_of(pick(LAYOUTS, round_, me, 200), items);
    open_epoch(window, epoch);
    for (int target = 0; target < ranks; target++) {
        for (int i = 0; i < items; i++) ITEM(data + target * stripe, own, i) = datum(me, target, i);
        bool tracked = epoch >= ALL_LOCKED && pick(2, round_, me + 300, target);
        struct layout theirs = layout_at(me, target);
#define DATA LAID_OUT(data + target * stripe, own)
#define RESULT LAID_OUT(results + target * stripe, own)
#define STRIPE(index) target, place(window, target, (index) * stripe + theirs.first), theirs.count, theirs.type
        switch (action_of(me, target)) {
        case PUT: ACCESS(Put, put, DATA, STRIPE(me)); break;
        case GET: ACCESS(Get, get, RESULT, STRIPE(me)); break;
        case FETCH: ACCESS(Get_accumulate, get_accumulate, NULL, 0, MPI_DATATYPE_NULL, RESULT, STRIPE(me), MPI_NO_OP); break;
        case ORDERED:
            ACCESS(Accumulate, accumulate, DATA, STRIPE(me), MPI_REPLACE);
            ACCESS(Accumulate, accumulate, DATA, STRIPE(me), MPI_SUM);
            ACCESS(Get_accumulate, get_accumulate, DATA, RESULT, STRIPE(me), MPI_BXOR);
            break;
        default: break;
        }
        ACCESS(Accumulate, accumulate, DATA, STRIPE(ranks), MPI_SUM);
        free_layout(theirs);
    }
    OK(MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE));
    OK(close_epoch(window, epoch));

    for (int target = 0; target < ranks; target++) {
        enum action action = action_of(me, target);
        struct layout theirs = layout_at(me, target);
        for (int i = 0; action >= GET && i < items; i++) {
            long held = action == ORDERED ? 2 * datum(me, target, i) : initial(target, me * stripe + theirs.first + i * theirs.step);
            EXPECT_EQUAL(ITEM(results + target * stripe, own, i), held);
            ITEM(results + target * stripe, own, i) = UNTOUCHED;
        }
        free_layout(theirs);
    }
    for (int i = 0; i < ranks * stripe; i++) EXPECT_EQUAL(results[i], UNTOUCHED);
    free_layout(own);
    free(data);
}

static void compare(struct team team) {
    items = length_in(round_), stripe = 2 * items;
    int length = (team.size + 1) * stripe;
    long *memory = malloc((2 * length + 1) * sizeof *memory), *expected = memory + length;
    struct window window = expose(team, pick(FLAVORS, round_, 0, 400), memory, length);
    for (int i = 0; i < length; i++) window.items[i] = expected[i] = initial(team.rank, i);
    access_all(&window, round_ % EPOCHS);

    for (int origin = 0; origin < team.size; origin++) {
        enum action action = action_of(origin, team.rank);
        struct layout layout = layout_at(origin, team.rank);
        for (int i = 0; i < items; i++) {
            long value = datum(origin, team.rank, i);
            if (action == PUT) ITEM(expected + origin * stripe, layout, i) = value;
            if (action == ORDERED) ITEM(expected + origin * stripe, layout, i) = 2 * value ^ value;
            ITEM(expected + team.size * stripe, layout, i) += value;
        }
        free_layout(layout);
    }
    EXPECT_ITEMS(window.items, 1, expected, length);
    OK(MPI_Win_free(&window.win));
    free(memory);
}

int main(void) {
    start();
    // The two halves have their windows at the same time.
    MPI_Comm half;
    OK(MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half));
    struct team teams[] = {reversed_world(), team_of(half, 0)};
    for (round_ = 0; round_ < ROUNDS; round_++) compare(teams[round_ % 5 == 4]);
    OK(MPI_Comm_free(&teams[0].comm) ?: MPI_Comm_free(&half));
    return finish();
}
