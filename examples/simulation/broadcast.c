// Sends 16 MiB from rank 0 to all others: to each in turn, and along a chain in pieces.

#include <mpi.h>
#include <stdio.h>

enum { BYTES = 16 << 20, PIECE = 32 << 10 };

static char data[BYTES];
static int rank, size;

static void naive(void) {
    for (int to = 1; rank == 0 && to < size; to++)
        MPI_Send(data, BYTES, MPI_BYTE, to, 0, MPI_COMM_WORLD);
    if (rank > 0) MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void pipelined(void) {
    for (char *piece = data; piece < data + BYTES; piece += PIECE) {
        if (rank > 0) MPI_Recv(piece, PIECE, MPI_BYTE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank < size - 1) MPI_Send(piece, PIECE, MPI_BYTE, rank + 1, 0, MPI_COMM_WORLD);
    }
}

static void measure(const char *name, void (*broadcast)(void)) {
    double start = MPI_Wtime();
    broadcast();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("%-10s %.3f s\n", name, MPI_Wtime() - start);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    measure("naive", naive);
    measure("pipelined", pipelined);
    return MPI_Finalize();
}
