// A profiling layer replaces MPI_ calls, and sees the program's calls but none of the library's.
#include "expect.h"

static int barriers, rank_queries;

int MPI_Barrier(MPI_Comm comm) { return barriers++, PMPI_Barrier(comm); }

int MPI_Comm_rank(MPI_Comm comm, int *rank) { return rank_queries++, PMPI_Comm_rank(comm, rank); }

int main(void) {
    start();
    MPI_Comm copy;
    OK(MPI_Barrier(MPI_COMM_WORLD) ?: MPI_Comm_dup(MPI_COMM_WORLD, &copy) ?: MPI_Comm_disconnect(&copy));
    finish();
    EXPECT(barriers == 1 && rank_queries == 1);
}
