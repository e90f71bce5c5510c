// Sends 1000 doubles from rank 0 to rank 1 on the world, and to rank 2 on the even ranks' subset.

#include <mpi.h>

static void send_to_second(MPI_Comm comm) {
    static double values[1000];
    int rank;
    MPI_Comm_rank(comm, &rank);
    if (rank == 0)
        MPI_Send(values, 1000, MPI_DOUBLE, 1, 0, comm);
    if (rank == 1)
        MPI_Recv(values, 1000, MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE);
}

int main(void) {
    MPI_Init(0, 0);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm even;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2 ? MPI_UNDEFINED : 0, 0, &even);
    send_to_second(MPI_COMM_WORLD);
    if (even != MPI_COMM_NULL) {
        MPI_Comm_set_name(even, "even");
        send_to_second(even);
        MPI_Comm_free(&even);
    }
    MPI_Finalize();
}
