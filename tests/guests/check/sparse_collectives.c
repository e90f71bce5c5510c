// The arguments of the collectives among neighbours, and of those whose receivers learn the sizes.
#include "scenarios.h"

static int out[8], in[8], count;
static MPI_Comm line;

static void make_line(int is_ring) { MPI_Cart_create(WORLD, 1, &size, &is_ring, 0, &line); }

// 3 ranks: 120 collective-mismatch: from rank 1 to rank 2, MPI_INT is sent, but MPI_FLOAT is received
SCENARIO(a_neighbor_expects_another_type) {
    make_line(0);
    MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, rank == 2 ? MPI_FLOAT : MPI_INT, line); // here
    MPI_Comm_free(&line);
}

// 3 ranks: 120 collective-mismatch: from rank 0 to rank 1, a block of 1 element is received as one of 2
SCENARIO(a_neighbor_sends_too_little) {
    make_line(1);
    MPI_Neighbor_alltoall(out, rank ? 2 : 1, MPI_INT, in, 2, MPI_INT, line); // here
    MPI_Comm_free(&line);
}

// 2 ranks: clean
SCENARIO(one_neighbor_on_both_sides) {
    make_line(1);
    MPI_Neighbor_alltoallv(out, (int[]){1, 2}, (int[]){0, 1}, MPI_INT, in, (int[]){2, 1}, (int[]){0, 2}, MPI_INT, line);
    MPI_Comm_free(&line);
}

// 2 ranks: clean
SCENARIO(the_blocks_of_no_neighbor_are_not_used) {
    make_line(0);
    MPI_Neighbor_alltoallv(out, (int[]){1, 1}, (int[]){0, 0}, MPI_INT, in, (int[]){1, 1}, (int[]){0, 0}, MPI_INT, line);
    MPI_Neighbor_alltoall(in, 1, MPI_INT, in + 1, 1, MPI_INT, line);
    MPI_Comm_free(&line);
}

// 3 ranks: 120 buffer-modified: a buffer is changed
SCENARIO(a_neighbors_buffer_is_changed) {
    MPI_Request request;
    make_line(1);
    MPI_Ineighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, line, &request); // here
    out[1] = 1; // here
    MPI_Wait(&request, IGNORE);
    MPI_Comm_free(&line);
}

// 3 ranks: 120 collective-mismatch: MPI_INT is sent, but MPI_FLOAT is received
SCENARIO(neighbors_reduce_two_types) {
    make_line(0);
    MPIX_Neighbor_allreduce(out, in, 1, rank ? MPI_FLOAT : MPI_INT, MPI_SUM, line); // here
    MPI_Comm_free(&line);
}

// 3 ranks: 120 collective-mismatch: from rank 2 to rank 0, MPI_FLOAT is sent, but MPI_INT is received
SCENARIO(a_gathered_block_has_another_type) {
    MPIX_Gather_dyn(out, rank, rank == 2 ? MPI_FLOAT : MPI_INT, in, 8, MPI_INT, &count, NULL, 0, WORLD); // here
}

// 3 ranks: 120 collective-mismatch: from rank 1 to rank 2, MPI_FLOAT is sent, but MPI_INT is received
SCENARIO(an_addressed_block_has_another_type) {
    int next = (rank + 1) % size, one = 1, zero = 0, source, received;
    MPI_Datatype type = rank == 1 ? MPI_FLOAT : MPI_INT;
    MPIX_Alltoalldv(out, 1, &next, &one, &zero, type, in, 8, MPI_INT, 1, &count, &source, &received, WORLD); // here
}

// 2 ranks: 120 collective-mismatch: ranks reduce MPI_INT with MPI_FLOAT
SCENARIO(parts_of_two_types_are_reduced) {
    MPIX_Reduce_scatterdv(out, in, rank + 1, rank ? MPI_FLOAT : MPI_INT, MPI_SUM, WORLD); // here
}

// 2 ranks: 120 buffer-overlap: two buffers of one call overlap
SCENARIO(a_dynamic_block_lies_in_its_result) {
    MPIX_Allgatherdv(in + 1, 1, MPI_INT, in, 2, MPI_INT, WORLD); // here
}

// 3 ranks: clean
SCENARIO(sizes_that_only_one_end_knows) {
    int *all;
    count = 3;
    MPIX_Bcast_dyn(in, 8, MPI_INT, &count, 1, WORLD);
    MPIX_Gatherdv(out, rank, MPI_INT, in, 3, MPI_INT, 0, WORLD);
    MPIX_Scatterdv(out, 3, MPI_INT, in, rank, MPI_INT, 0, WORLD);
    MPIX_Scatter_dyn(out, (int[]){0, 1, 2}, MPI_INT, in, 8, MPI_INT, &count, 2, WORLD);
    MPIX_Reduce_scatterdv(out, in, rank, MPI_INT, MPI_SUM, WORLD);
    MPIX_Allgather_alloc(out, rank, MPI_INT, &all, MPI_INT, &count, NULL, WORLD);
    MPI_Free_mem(all);
}
