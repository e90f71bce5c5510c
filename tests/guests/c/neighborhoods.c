// MPIX_Cart_to_graph against the grid's own arithmetic, and MPIX_Neighbor_allreduce against
// MPI_Neighbor_allgather and a loop.
#include "expect.h"

enum { NDIMS = 2, MAX_OFFSETS = 7, COUNT = 5, UNTOUCHED = -7 };

/// The rank at the caller's coordinates plus `sign` times `offset`.
static int rank_at(MPI_Comm grid, const int offset[], int sign) {
    int dims[NDIMS], periods[NDIMS], coords[NDIMS], rank;
    OK(MPI_Cart_get(grid, NDIMS, dims, periods, coords));
    for (int d = 0; d < NDIMS; d++) {
        coords[d] += sign * offset[d];
        if (!periods[d] && (coords[d] < 0 || coords[d] >= dims[d])) return MPI_PROC_NULL;
    }
    OK(MPI_Cart_rank(grid, coords, &rank));
    return rank;
}

/// Composes maps x -> a x + b, kept as a * 256 + b modulo 251: associative, but not commutative.
static void compose(void *in, void *inout, int *count, MPI_Datatype *type) {
    EXPECT(*type == MPI_INT);
    for (int i = 0, *left = in, *right = inout; i < *count; i++)
        right[i] = (left[i] / 256 * (right[i] / 256)) % 251 * 256 + (left[i] / 256 * (right[i] % 256) + left[i] % 256) % 251;
}

static void reduces_its_sources(MPI_Comm comm, int degree, const int sources[], MPI_Op op, int round) {
    int own[COUNT], all[MAX_OFFSETS][COUNT], expected[COUNT], result[COUNT];
    for (int i = 0; i < COUNT; i++) {
        own[i] = pick(251, round, world_rank, i) * 256 + pick(251, round, i, world_rank);
        expected[i] = result[i] = UNTOUCHED;
    }
    OK(MPI_Neighbor_allgather(own, COUNT, MPI_INT, all, COUNT, MPI_INT, comm));
    for (int k = degree - 1, first = true; k >= 0; k--) {
        if (sources[k] == MPI_PROC_NULL) continue;
        if (first) memcpy(expected, all[k], sizeof expected);
        else OK(MPI_Reduce_local(all[k], expected, COUNT, MPI_INT, op));
        first = false;
    }
    OK(EITHER_FORM(round, Neighbor_allreduce, neighbor_allreduce, own, result, COUNT, MPI_INT, op, comm));
    EXPECT_SAME(result, expected, COUNT);

    MPI_Request request;
    OK(MPIX_Neighbor_allreduce_init(own, result, COUNT, MPI_INT, op, comm, MPI_INFO_NULL, &request));
    for (int repeat = 0; repeat < 2; repeat++) {
        for (int i = 0; i < COUNT; i++) result[i] = UNTOUCHED;
        OK(MPI_Start(&request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE));
        EXPECT_SAME(result, expected, COUNT);
    }
    OK(MPI_Request_free(&request));
}

static void stencil(MPI_Comm grid, MPI_Op op, int round) {
    int count = pick(MAX_OFFSETS + 1, round, 0, 0), offsets[MAX_OFFSETS][NDIMS];
    for (int k = 0; k < count; k++)
        for (int d = 0; d < NDIMS; d++) offsets[k][d] = pick(5, round, k, d) - 2;
    MPI_Comm graph;
    OK(MPIX_Cart_to_graph(grid, count, offsets[0], MPI_INFO_NULL, &graph));

    int indegree, outdegree, weighted, sources[MAX_OFFSETS], destinations[MAX_OFFSETS];
    OK(MPI_Dist_graph_neighbors_count(graph, &indegree, &outdegree, &weighted));
    EXPECT(indegree == count && outdegree == count && !weighted);
    OK(MPI_Dist_graph_neighbors(graph, count, sources, MPI_UNWEIGHTED, count, destinations, MPI_UNWEIGHTED));
    int sent[MAX_OFFSETS], received[MAX_OFFSETS];
    for (int k = 0; k < count; k++) {
        EXPECT_EQUAL(destinations[k], rank_at(grid, offsets[k], 1));
        EXPECT_EQUAL(sources[k], rank_at(grid, offsets[k], -1));
        sent[k] = 100 * world_rank + k;
        received[k] = UNTOUCHED;
    }
    // Slot k lands in slot k, although on a small grid many slots name one rank.
    OK(MPI_Neighbor_alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, graph));
    for (int k = 0; k < count; k++) EXPECT_EQUAL(received[k], sources[k] == MPI_PROC_NULL ? UNTOUCHED : 100 * sources[k] + k);
    reduces_its_sources(graph, count, sources, op, round);
    OK(MPI_Comm_free(&graph));
}

int main(void) {
    start();
    MPI_Op composition;
    OK(MPI_Op_create(compose, false, &composition));
    for (int round = 0; round < 24; round++) {
        int dims[NDIMS] = {0}, periods[NDIMS] = {pick(2, round, 1, 1), pick(2, round, 2, 2)}, sources[2 * NDIMS];
        MPI_Comm grid;
        MPI_Op op = round / 2 % 2 ? composition : MPI_SUM;
        OK(MPI_Dims_create(world_size, NDIMS, dims) ?: MPI_Cart_create(MPI_COMM_WORLD, NDIMS, dims, periods, false, &grid));
        for (int d = 0; d < NDIMS; d++) OK(MPI_Cart_shift(grid, d, 1, &sources[2 * d], &sources[2 * d + 1]));
        reduces_its_sources(grid, 2 * NDIMS, sources, op, round);
        stencil(grid, op, round);
        OK(MPI_Comm_free(&grid));
    }
    MPI_Comm graph;
    EXPECT_EQUAL(MPIX_Cart_to_graph(MPI_COMM_WORLD, 0, NULL, MPI_INFO_NULL, &graph), MPI_ERR_TOPOLOGY);
    OK(MPI_Op_free(&composition));
    return finish();
}
