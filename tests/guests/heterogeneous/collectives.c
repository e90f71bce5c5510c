// Moves records with each collective, short and long. Rank r's block has the seeds from r * count.

#include "world.h"

enum { MOST_RANKS = 8 };

static MPI_Datatype type;
static int count, total, counts[MOST_RANKS], places[MOST_RANKS];
static Record *all, *own, *found;

static void rooted(int root) {
    if (rank == root)
        memcpy(found, all, count * sizeof *all);
    MPI_Bcast(found, count, type, root, world);
    EXPECT(take_records(found, count, 0));

    MPI_Gather(own, count, type, found, count, type, root, world);
    EXPECT(rank != root || take_records(found, total, 0));
    MPI_Gatherv(own, count, type, found, counts, places, type, root, world);
    EXPECT(rank != root || take_records(found, total, 0));

    MPI_Scatter(all, count, type, found, count, type, root, world);
    EXPECT(take_records(found, count, rank * count));
    MPI_Scatterv(all, counts, places, type, found, count, type, root, world);
    EXPECT(take_records(found, count, rank * count));
}

static void gathered_everywhere(void) {
    MPI_Allgather(own, count, type, found, count, type, world);
    EXPECT(take_records(found, total, 0));
    memcpy(found + rank * count, own, count * sizeof *own);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, found, counts, places, type, world);
    EXPECT(take_records(found, total, 0));

    MPI_Request request;
    MPI_Iallgather(own, count, type, found, count, type, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(take_records(found, total, 0));
    MPI_Allgather_init(own, count, type, found, count, type, world, MPI_INFO_NULL, &request);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(take_records(found, total, 0));
    }
    MPI_Request_free(&request);
}

static void expect_exchanged(void) {
    for (int source = 0; source < size; source++)
        EXPECT(take_records(found + source * count, count, source * total + rank * count));
}

static void all_to_all(void) {
    Record *blocks = records(total, rank * total);
    MPI_Alltoall(blocks, count, type, found, count, type, world);
    expect_exchanged();
    MPI_Alltoallv(blocks, counts, places, type, found, counts, places, type, world);
    expect_exchanged();
    memcpy(found, blocks, total * sizeof *blocks);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, found, count, type, world);
    expect_exchanged();

    int offsets[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    for (int peer = 0; peer < size; peer++) {
        offsets[peer] = places[peer] * (int)sizeof(Record);
        types[peer] = type;
    }
    MPI_Alltoallw(blocks, counts, offsets, types, found, counts, offsets, types, world);
    expect_exchanged();
    free(blocks);
}

static void neighbours(void) {
    MPI_Comm ring;
    MPI_Cart_create(world, 1, &size, (int[]){1}, 0, &ring);
    MPI_Neighbor_allgather(own, count, type, found, count, type, ring);
    EXPECT(take_records(found, count, previous * count));
    EXPECT(take_records(found + count, count, next * count));
    MPI_Neighbor_alltoall(all, count, type, found, count, type, ring);
    EXPECT(take_records(found, count, count) && take_records(found + count, count, 0));
    MPI_Comm_free(&ring);
}

static void between_groups(void) {
    int lower = size / 2, is_lower = rank < lower;
    MPI_Comm half, inter;
    MPI_Comm_split(world, is_lower, rank, &half);
    MPI_Intercomm_create(half, 0, world, is_lower ? lower : 0, 0, &inter);

    MPI_Allgather(own, count, type, found, count, type, inter);
    EXPECT(is_lower ? take_records(found, total - lower * count, lower * count)
                    : take_records(found, lower * count, 0));
    int root = !is_lower ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Bcast(is_lower ? own : found, count, type, root, inter);
    EXPECT(is_lower || take_records(found, count, count));

    long addend = STORED(long, -1000), sum;
    MPI_Allreduce(&addend, &sum, 1, MPI_LONG, MPI_SUM, inter);
    EXPECT(STORED(long, sum) == -1000 * (is_lower ? size - lower : lower));
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    open_world(argv);
    EXPECT(size >= 4 && size <= MOST_RANKS);
    type = record_type();
    for (count = 1; count <= 900; count *= 30) {
        total = size * count;
        for (int peer = 0; peer < size; peer++) {
            counts[peer] = count;
            places[peer] = peer * count;
        }
        all = records(total, 0);
        own = all + rank * count;
        found = blank_records(total);
        rooted(0);
        rooted(size - 2);
        gathered_everywhere();
        all_to_all();
        neighbours();
        between_groups();
        free(all);
        free(found);
    }
    MPI_Type_free(&type);
    return close_world();
}
