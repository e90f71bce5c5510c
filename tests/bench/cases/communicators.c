// Making a communicator and freeing it.

#include "../harness/bench.h"

static void discard(MPI_Comm made, int expected_rank) {
    int new_rank;
    MPI_Comm_rank(made, &new_rank);
    require(new_rank == expected_rank);
    MPI_Comm_free(&made);
}

CASE(comm_dup, .blocks = 0) {
    MPI_Comm made;
    MPI_Comm_dup(comm, &made);
    discard(made, rank);
}

CASE(comm_split, .blocks = 0) {
    MPI_Comm made;
    MPI_Comm_split(comm, rank % 2, -rank, &made);
    discard(made, (ranks - 1 - rank) / 2);
}
