// What depends on the size of long and of a pointer. Its argument is that size.
#include <limits.h>

#include "expect.h"

static void sizes_are_the_compilers(int width) {
    EXPECT(sizeof(long) == (size_t)width && sizeof(MPI_Aint) == (size_t)width && sizeof(MPI_Request) == (size_t)width);
    MPI_Aint lower_bound, extent;
    OK(MPI_Type_get_extent(MPI_AINT, &lower_bound, &extent));
    EXPECT_EQUAL(extent, width);
    OK(MPI_Type_get_extent(MPI_LONG_INT, &lower_bound, &extent));
    EXPECT_EQUAL(extent, sizeof(struct { long value; int index; }));
    int heterogeneous;
    OK(MPIX_Comm_is_heterogeneous(MPI_COMM_WORLD, &heterogeneous));
    EXPECT(!heterogeneous);
}

#if LONG_MAX > INT_MAX
static void programs_written_for_linux_get_its_answers(void) {
    long share = 0, sum;
    for (int i = 1 + world_rank; i <= 100000; i += world_size) share += i;
    OK(MPI_Allreduce(&share, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD));
    EXPECT_EQUAL(sum, 5000050000);

    size_t own = 10 + world_rank, all[MAX_RANKS];
    OK(MPI_Allgather(&own, 1, MPI_UINT64_T, all, 1, MPI_UINT64_T, MPI_COMM_WORLD));
    for (int i = 0; i < world_size; i++) EXPECT_EQUAL(all[i], 10 + i);

    struct { long value; int rank; } best = {(long)world_rank << 40, world_rank};
    OK(MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_LONG_INT, MPI_MAXLOC, MPI_COMM_WORLD));
    EXPECT(best.rank == world_size - 1 && best.value == (long)best.rank << 40);
}
#endif

/// From one variable to another that is more than 2 GiB away, in either direction.
static void displacements_span_the_whole_memory(void) {
    static int low = 1;
    int *volatile high;
    for (int i = 0; i < 6; i++) EXPECT(high = malloc(512 << 20));
    *high = 2;
    int *ends[] = {&low, high};
    for (int from = 0; from < 2; from++) {
        MPI_Aint start, end;
        OK(MPI_Get_address(ends[from], &start) ?: MPI_Get_address(ends[!from], &end));
        MPI_Aint distance = MPI_Aint_diff(end, start);
        MPI_Datatype type;
        int found[2];
        OK(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, distance}, (MPI_Datatype[]){MPI_INT, MPI_INT}, &type));
        OK(MPI_Type_commit(&type) ?: MPI_Allgather(ends[from], 1, type, found, 2, MPI_INT, MPI_COMM_SELF));
        EXPECT(found[0] == *ends[from] && found[1] == *ends[!from]);
        OK(MPI_Type_free(&type));
        OK(MPI_Alltoallw_c(ends[from], (MPI_Count[]){1}, &distance, (MPI_Datatype[]){MPI_INT}, found, (MPI_Count[]){1},
                           (MPI_Aint[]){0}, (MPI_Datatype[]){MPI_INT}, MPI_COMM_SELF));
        EXPECT_EQUAL(found[0], *ends[!from]);
    }
}

int main(int argc, char **argv) {
    EXPECT_EQUAL(argc, 2);
    start();
    sizes_are_the_compilers(atoi(argv[1]));
#if LONG_MAX > INT_MAX
    programs_written_for_linux_get_its_answers();
#endif
    if (world_rank == 0) displacements_span_the_whole_memory();
    return finish();
}
