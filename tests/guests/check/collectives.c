// Members of a collective that disagree.
#include "scenarios.h"

static int out[8], in[64];

// 6 ranks: 120 collective-mismatch: different collective calls
SCENARIO(other_call) {
    if (rank == 0) MPI_Bcast(out, 1, MPI_INT, 0, WORLD); // here
    if (rank > 0) MPI_Barrier(WORLD);                    // here
}

// 2 ranks: 120 collective-mismatch: different forms
SCENARIO(other_form) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);            // here
    if (rank == 1) MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD, &request); // here
    MPI_Wait(&request, IGNORE);
}

// 3 ranks: 120 collective-mismatch: different roots
SCENARIO(other_root) {
    MPI_Bcast(out, 1, MPI_INT, rank, WORLD); // here
}

// 3 ranks: 120 collective-mismatch: different operators
SCENARIO(other_operator) {
    MPI_Reduce(out, in, 1, MPI_INT, rank == 2 ? MPI_MAX : MPI_SUM, 0, WORLD); // here
}

// 2 ranks: 120 collective-mismatch: ranks reduce 1 MPI_INT with 2 MPI_INT
SCENARIO(other_count) {
    MPI_Allreduce(out, in, 1 + rank, MPI_INT, MPI_SUM, WORLD); // here
}

// 2 ranks: 120 collective-mismatch: a block of 2 elements is received as one of 1
SCENARIO(other_count_and_the_error_ignored) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Bcast(out, 2 - rank, MPI_INT, 0, WORLD); // here
}

// 4 ranks: 120 collective-mismatch: a block of 1 element is received as one of 4
SCENARIO(count_of_all_blocks) {
    MPI_Gather(out, 1, MPI_INT, in, size, MPI_INT, 0, WORLD); // here
}

// 3 ranks: 120 collective-mismatch: from rank 0 to rank 2, MPI_INT is sent, but MPI_FLOAT is received
SCENARIO(other_type) {
    MPI_Bcast(out, 1, rank == 2 ? MPI_FLOAT : MPI_INT, 0, WORLD); // here
}

// 2 ranks: 120 collective-mismatch: from rank 0 to rank 1, a block of 1 element is received as one of 2
SCENARIO(one_listed_block_differs) {
    int sent[] = {1, 1}, received[] = {1 + rank, 1}, places[] = {0, 4};
    MPI_Alltoallv(out, sent, places, MPI_INT, in, received, places, MPI_INT, WORLD); // here
}

// 2 ranks: 120 collective-mismatch: rank 0 ended without making this call
SCENARIO(root_stays_away) {
    if (rank > 0) MPI_Reduce(out, in, 1, MPI_INT, MPI_SUM, 0, WORLD); // here
}

// 2 ranks: 120 invalid-argument: MPI_LOR is not defined on MPI_FLOAT
SCENARIO(logic_on_reals) {
    MPI_Allreduce(out, in, 1, MPI_FLOAT, MPI_LOR, WORLD); // here
}

// 4 ranks: clean
SCENARIO(ignored_arguments_and_in_place) {
    MPI_Gather(rank ? out : MPI_IN_PLACE, rank ? 2 : -1, MPI_INT, rank ? NULL : in, rank ? 7 : 2, MPI_INT, 0, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
    MPI_Reduce(rank ? in : MPI_IN_PLACE, in, 2, MPI_INT, MPI_SUM, 0, WORLD);
    MPI_Bcast(in, rank ? 2 : 1, rank ? MPI_INT : MPI_2INT, 0, WORLD);
}

// 2 ranks: 0 non-portable: MPI_ROOT on an intracommunicator
SCENARIO(root_by_name) {
    MPI_Bcast(out, 1, MPI_INT, rank ? 0 : MPI_ROOT, WORLD); // here
}

// 2 ranks: 0 non-portable: freeing a collective
SCENARIO(freed_while_under_way) {
    MPI_Request request;
    MPI_Ibarrier(WORLD, &request);
    MPI_Request_free(&request); // here
}

// 2 ranks: 0 non-portable: cancelling a collective
SCENARIO(cancelled_barrier) {
    MPI_Request request;
    if (rank == 1) return;
    MPI_Ibarrier(WORLD, &request);
    MPI_Cancel(&request); // here
    MPI_Wait(&request, IGNORE);
}
