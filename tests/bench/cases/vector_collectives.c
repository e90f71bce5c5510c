// The v and w forms, on blocks that are by turns whole and half as long.

#include "../harness/bench.h"

#include <stdlib.h>

static int *counts, *starts, *byte_starts, total;
static MPI_Datatype *types;

static int block_length(int index) { return count - index % 2 * (count / 2); }

// Where block `index` starts, when block 0 has the length of block `first`.
static int block_start(int index, int first) {
    return index / 2 * (block_length(0) + block_length(1)) + index % 2 * block_length(first);
}

static void lay_out(int first) {
    counts = malloc(ranks * sizeof *counts);
    starts = malloc(ranks * sizeof *starts);
    byte_starts = malloc(ranks * sizeof *byte_starts);
    types = malloc(ranks * sizeof *types);
    for (int i = 0; i < ranks; i++) {
        counts[i] = block_length(first + i);
        starts[i] = block_start(i, first);
        byte_starts[i] = starts[i] * (int)sizeof(double);
        types[i] = MPI_DOUBLE;
    }
    total = block_start(ranks, first);
}

static void by_rank(void) { lay_out(0); }
// The block between two ranks has one length in both directions.
static void by_pair(void) { lay_out(rank); }

static void free_layout(void) {
    free(counts);
    free(starts);
    free(byte_starts);
    free(types);
}

static void gathered(void) {
    read_lines(in, total);
    for (int source = 0; checking && source < ranks; source++)
        expect(in + starts[source], counts[source], source, 0);
}

static void transposed(void) {
    read_lines(in, total);
    for (int source = 0; checking && source < ranks; source++)
        expect(in + starts[source], counts[source], source, block_start(rank, source));
}

#define UNEVEN(layout) .blocks_per_rank = 1, .set_up = layout, .tear_down = free_layout

CASE(gatherv, UNEVEN(by_rank)) {
    rewrite(out, counts[rank]);
    MPI_Gatherv(out, counts[rank], MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, root, comm);
    if (rank == root)
        gathered();
}

CASE(scatterv, UNEVEN(by_rank)) {
    if (rank == root)
        rewrite(out, total);
    MPI_Scatterv(out, counts, starts, MPI_DOUBLE, in, counts[rank], MPI_DOUBLE, root, comm);
    received(in, counts[rank], root, starts[rank]);
}

CASE(allgatherv, UNEVEN(by_rank)) {
    rewrite(out, counts[rank]);
    MPI_Allgatherv(out, counts[rank], MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, comm);
    gathered();
}

CASE(reduce_scatter, UNEVEN(by_rank)) {
    rewrite(out, total);
    MPI_Reduce_scatter(out, in, counts, MPI_DOUBLE, MPI_SUM, comm);
    received_sum(in, counts[rank], 0, ranks, starts[rank]);
}

CASE(alltoallv, UNEVEN(by_pair)) {
    rewrite(out, total);
    MPI_Alltoallv(out, counts, starts, MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, comm);
    transposed();
}

CASE(alltoallw, UNEVEN(by_pair)) {
    rewrite(out, total);
    MPI_Alltoallw(out, counts, byte_starts, types, in, counts, byte_starts, types, comm);
    transposed();
}
