// A correct answer.
#include <mpi.h>
#include <stdio.h>

int main(void) {
    int id, count;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &id);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    int value = id, next = (id + 1) % count, previous = (id + count - 1) % count;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, next, 0, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("rank %d got %d\n", id, value);
    MPI_Finalize();
}
