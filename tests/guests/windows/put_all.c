// MPIX_Put_all and MPIX_Get_all on seeded groups, against loops of MPI_Put and MPI_Get.
//
// A window has one stripe for each origin. The extension uses one window, and the loop its twin.
#include "window.h"

enum { ROUNDS = 36 };

/// Nobody, everybody or some, from any rank upwards or downwards.
static int choose_targets(struct team team, int round, int targets[]) {
    int count = 0, share = pick(5, round, team.rank, 0), first = pick(team.size, round, team.rank, 1);
    for (int i = 0; i < team.size; i++) {
        int target = (first + (team.rank % 2 ? i : team.size - i)) % team.size;
        if (pick(3, round, team.rank + 100, target) < share) targets[count++] = target;
    }
    return count;
}

static void compare(struct team team, int round) {
    int items = length_in(round), stripe = 2 * items, length = team.size * stripe, targets[MAX_RANKS];
    int count = choose_targets(team, round, targets);
    MPI_Group all, group;
    OK(MPI_Comm_group(team.comm, &all) ?: MPI_Group_incl(all, count, targets, &group));
    // Blocks follow each other by their extent, so the origin's layout runs upwards.
    struct layout own = layout_of(2 * pick(3, round, team.rank, 2), items);
    struct layout theirs = layout_of(pick(LAYOUTS, round, team.rank, 3), items);
#define PLACE team.rank * stripe + theirs.first, theirs.count, theirs.type, window->win
    long *data = malloc((stripe + 1) * sizeof *data), *got[2];
    for (int i = 0; i < stripe; i++) data[i] = 5 * i - 1000 * team.rank + round;
    enum epoch epoch = round % EPOCHS;

    struct window twins[2];
    for (int looped = 0; looped < 2; looped++) {
        struct window *window = &twins[looped];
        *window = expose(team, ALLOCATED, NULL, length);
        for (int i = 0; i < length; i++) window->items[i] = -3 * i - team.rank;
        got[looped] = calloc(length + 1, sizeof(long));
        open_epoch(window, epoch);
        if (!looped) OK(MPIX_Get_all(LAID_OUT(got[0], own), group, PLACE));
        for (int i = 0; looped && i < count; i++) OK(MPI_Get(LAID_OUT(got[1] + i * items * own.step, own), targets[i], PLACE));
        OK(close_epoch(window, epoch));
        open_epoch(window, epoch);
        if (!looped) OK(MPIX_Put_all(LAID_OUT(data, own), group, PLACE));
        for (int i = 0; looped && i < count; i++) OK(MPI_Put(LAID_OUT(data, own), targets[i], PLACE));
        OK(close_epoch(window, epoch));
    }
    EXPECT_ITEMS(got[0], 1, got[1], length);
    EXPECT_ITEMS(twins[0].items, 1, twins[1].items, length);

    OK(MPI_Win_free(&twins[0].win) ?: MPI_Win_free(&twins[1].win) ?: MPI_Group_free(&all) ?: MPI_Group_free(&group));
    free_layout(own), free_layout(theirs);
    free(data), free(got[0]), free(got[1]);
}

int main(void) {
    start();
    struct team team = reversed_world();
    for (int round = 0; round < ROUNDS; round++) compare(team, round);
    OK(MPI_Comm_free(&team.comm));
    return finish();
}
