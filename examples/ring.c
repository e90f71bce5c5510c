// A token travels round the ranks, and each adds its own number to it.
//
//     wasmpi run -n 8 examples/ring.c

#include <mpi.h>
#include <stdio.h>

enum { TOKEN_TAG = 7 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);

    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int next = (rank + 1) % size;
    int previous = (rank + size - 1) % size;

    int token = 0, wrong = 0;
    if (rank == 0) {
        // Someone must send first. Sendrecv also works when rank 0 is its own neighbour.
        const int start = 0;
        MPI_Sendrecv(&start, 1, MPI_INT, next, TOKEN_TAG, &token, 1, MPI_INT, previous, TOKEN_TAG,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        wrong = token != size * (size - 1) / 2;
        printf("The token came back as %d: %s\n", token, wrong ? "WRONG" : "correct");
    } else {
        MPI_Recv(&token, 1, MPI_INT, previous, TOKEN_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        token += rank;
        MPI_Send(&token, 1, MPI_INT, next, TOKEN_TAG, MPI_COMM_WORLD);
    }

    MPI_Finalize();
    return wrong;
}
