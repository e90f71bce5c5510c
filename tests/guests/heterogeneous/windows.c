// Records and atomics through windows, whose memory holds what its own rank's buffers do.

// A target takes the origin's displacements in bytes as they are.
#define RECORD_ALIGNMENT _Alignas(16)
#include "world.h"

static void records_arrive_whole(int count) {
    MPI_Datatype type = record_type();
    Record *exposed = blank_records(count), *own = records(count, rank), *found = blank_records(size * count);
    MPI_Win window;
    MPI_Group all;
    MPI_Win_create(exposed, count * sizeof(Record), sizeof(Record), MPI_INFO_NULL, world, &window);
    MPI_Win_get_group(window, &all);

    MPI_Win_fence(0, window);
    MPI_Put(own, count, type, next, 0, count, type, window);
    MPI_Win_fence(0, window);
    MPIX_Get_all(found, count, type, all, 0, count, type, window);
    MPI_Win_fence(0, window);
    EXPECT(take_records(exposed, count, previous));
    for (int owner = 0; owner < size; owner++)
        EXPECT(take_records(found + owner * count, count, (owner + size - 1) % size));

    MPI_Win_fence(0, window);
    if (rank == 1)
        MPIX_Put_all(own, count, type, all, 0, count, type, window);
    MPI_Win_fence(0, window);
    EXPECT(take_records(exposed, count, 1));
    MPI_Group_free(&all);
    MPI_Win_free(&window);
    MPI_Type_free(&type);
}

static void atomics_see_values(void) {
    struct {
        long double sum;
        long word;
    } exposed = {STORED(long double, 0.25L), STORED(long, -300L - rank)};
    MPI_Aint word = offsetof(__typeof__(exposed), word);
    MPI_Win window;
    MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, world, &window);

    long double share = STORED(long double, rank + 0.5L);
    long held = STORED(long, -300L - next), other = STORED(long, 70000L), seen[3];
    MPI_Win_fence(0, window);
    for (int target = 0; target < size; target++)
        MPI_Accumulate(&share, 1, MPI_LONG_DOUBLE, target, 0, 1, MPI_LONG_DOUBLE, MPI_SUM, window);
    MPI_Compare_and_swap(&other, &other, &seen[0], MPI_LONG, next, word, window);
    MPI_Compare_and_swap(&other, &held, &seen[1], MPI_LONG, next, word, window);
    MPI_Fetch_and_op(&held, &seen[2], MPI_LONG, next, word, MPI_SUM, window);
    MPI_Win_fence(0, window);
    EXPECT(seen[0] == held && seen[1] == held && seen[2] == other);
    EXPECT(STORED(long, exposed.word) == 70000 - 300 - rank);
    EXPECT(STORED(long double, exposed.sum) == 0.25L + size * size / 2.0L);
    MPI_Win_free(&window);
}

// Strides and displacements in items are scaled to the target's size of long.
static void portable_types_are_read_by_their_target(void) {
    enum { CELLS = 8 };
    MPI_Datatype types[4], pair;
    MPI_Type_vector(3, 1, 2, MPI_LONG, &types[0]);
    MPI_Type_create_indexed_block(3, 1, (int[]){0, 2, 4}, MPI_LONG, &types[1]);
    MPI_Type_create_subarray(2, (int[]){3, 2}, (int[]){3, 1}, (int[]){0, 0}, MPI_ORDER_C, MPI_LONG, &types[2]);
    MPI_Type_create_subarray(1, (int[]){2}, (int[]){1}, (int[]){0}, MPI_ORDER_C, MPI_LONG, &pair);
    MPI_Type_contiguous(3, pair, &types[3]);
    MPI_Type_free(&pair);

    long exposed[CELLS], own[3], found[3];
    MPI_Win window;
    MPI_Win_create(exposed, sizeof exposed, sizeof(long), MPI_INFO_NULL, world, &window);
    for (MPI_Datatype *type = types; type < types + 4; type++) {
        MPI_Type_commit(type);
        memset(exposed, 0, sizeof exposed);
        for (int i = 0; i < 3; i++)
            own[i] = STORED(long, -10L * rank - i);
        MPI_Win_fence(0, window);
        MPI_Put(own, 3, MPI_LONG, next, 1, 1, *type, window);
        MPI_Win_fence(0, window);
        MPI_Get_accumulate(own, 3, MPI_LONG, found, 3, MPI_LONG, next, 1, 1, *type, MPI_SUM, window);
        MPI_Win_fence(0, window);
        EXPECT(memcmp(found, own, sizeof own) == 0);
        for (int i = 0; i < CELLS; i++)
            EXPECT(STORED(long, exposed[i]) == (i % 2 && i < 6 ? 2 * (-10L * previous - i / 2) : 0));
        MPI_Type_free(type);
    }
    MPI_Win_free(&window);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    open_world(argv);
    records_arrive_whole(2);
    records_arrive_whole(2000);
    atomics_see_values();
    portable_types_are_read_by_their_target();
    return close_world();
}
