// Rank 0 prepares for a twentieth of the work, and all ranks share the rest.

#include <mpi.h>
#include <stddef.h>

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0) MPIX_Charge_time(0.5, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPIX_Charge_time(9.5 / size, NULL);
    return MPI_Finalize();
}
