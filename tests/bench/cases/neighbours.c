// Exchanges with the neighbours on a two-dimensional grid, by hand and as collectives.

#include "../harness/bench.h"

enum { SIDES = 4 };

static MPI_Comm grid;
static int neighbours[SIDES]; // side `s ^ 1` faces side `s`

static void make_grid(void) {
    int extents[2] = {0, 0}, periodic[2] = {0, 0};
    MPI_Dims_create(ranks, 2, extents);
    MPI_Cart_create(comm, 2, extents, periodic, 0, &grid);
    MPI_Cart_shift(grid, 0, 1, &neighbours[0], &neighbours[1]);
    MPI_Cart_shift(grid, 1, 1, &neighbours[2], &neighbours[3]);
}

static void free_grid(void) { MPI_Comm_free(&grid); }

// Rewrites the blocks that have somewhere to go, from the start of their cache line.
static void rewrite_edges(void) {
    for (int side = 0; side < SIDES; side++)
        if (neighbours[side] != MPI_PROC_NULL)
            rewrite(out + side * count / LINE * LINE, side * count % LINE + count);
}

// Each neighbour sent its block for the facing side, `stride` elements a side into its buffer.
static void received_halo(int stride) {
    for (int side = 0; side < SIDES; side++)
        if (neighbours[side] != MPI_PROC_NULL)
            received(in + side * count, count, neighbours[side], (side ^ 1) * stride);
}

#define ON_A_GRID .blocks = SIDES, .set_up = make_grid, .tear_down = free_grid

CASE(halo, ON_A_GRID) {
    MPI_Request requests[2 * SIDES];
    rewrite_edges();
    for (int side = 0; side < SIDES; side++)
        MPI_Irecv(in + side * count, count, MPI_DOUBLE, neighbours[side], 0, grid, &requests[side]);
    for (int side = 0; side < SIDES; side++)
        MPI_Isend(out + side * count, count, MPI_DOUBLE, neighbours[side], 0, grid,
                  &requests[SIDES + side]);
    MPI_Waitall(2 * SIDES, requests, MPI_STATUSES_IGNORE);
    received_halo(count);
}

CASE(neighbor_alltoall, ON_A_GRID) {
    rewrite_edges();
    MPI_Neighbor_alltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, grid);
    received_halo(count);
}

CASE(neighbor_allgather, ON_A_GRID) {
    rewrite(out, count);
    MPI_Neighbor_allgather(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, grid);
    received_halo(0);
}
