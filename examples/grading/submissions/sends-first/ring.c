// Prints the right lines, but only where MPI happens to buffer the sends.
#include <mpi.h>
#include <stdio.h>

int main(void) {
    int me, n, left;
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &n);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Send(&me, 1, MPI_INT, (me + 1) % n, 0, MPI_COMM_WORLD);
    MPI_Recv(&left, 1, MPI_INT, (me + n - 1) % n, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("rank %d got %d\n", me, left);
    MPI_Finalize();
}
