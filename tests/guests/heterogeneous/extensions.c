// Records through the collectives whose sizes are not known in advance.
// Rank r has r + 1 records, with the seeds that follow those of the ranks before it.

#include "world.h"

static MPI_Datatype type;
static int total;
static Record *own, *found;

static int first_seed(int owner) {
    return owner * (owner + 1) / 2;
}

static void scalable(void) {
    MPIX_Allgatherdv(own, rank + 1, type, found, total, type, world);
    MPIX_Scatterdv(found, total, type, own, rank + 1, type, 1, world);
    EXPECT(take_records(found, total, 0));
    MPIX_Gatherdv(own, rank + 1, type, found, total, type, 1, world);
    EXPECT(rank != 1 || take_records(found, total, 0));

    int sources, source, count;
    MPIX_Alltoalldv(own, 1, &next, (int[]){rank + 1}, (int[]){0}, type, found, total, type, 1,
                    &sources, &source, &count, world);
    EXPECT(sources == 1 && source == previous && count == previous + 1);
    EXPECT(take_records(found, count, first_seed(previous)));
}

static void dynamic(void) {
    int count = rank == 1 ? 2 : 0;
    MPIX_Bcast_dyn(rank == 1 ? own : found, 2, type, &count, 1, world);
    EXPECT(count == 2 && (rank == 1 || take_records(found, count, 1)));
    MPIX_Allgather_dyn(own, rank + 1, type, found, total, type, &count, NULL, world);
    EXPECT(count == total && take_records(found, total, 0));

    Record *allocated;
    MPIX_Allgather_alloc(own, rank + 1, type, &allocated, type, &count, NULL, world);
    EXPECT(count == total);
    for (int i = 0; i < total; i++)
        EXPECT(STORED(long, allocated[i].wide[0]) == -70000 - i);
    MPI_Free_mem(allocated);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    open_world(argv);
    type = record_type();
    total = first_seed(size);
    own = records(rank + 1, first_seed(rank));
    found = blank_records(total);
    scalable();
    dynamic();
    MPI_Type_free(&type);
    return close_world();
}
