/* Tells the next rank its language, and joins a sum. mixed.py and mixed.rs do the same. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    char heard[16] = {0};
    MPI_Sendrecv("C", 1, MPI_UINT8_T, (rank + 1) % size, 0, heard, sizeof heard - 1, MPI_UINT8_T,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    double total = rank + 0.5;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d (C) heard from %s; the sum is %g\n", rank, heard, total);
    return MPI_Finalize();
}
