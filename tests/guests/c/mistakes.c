// Makes the mistake that its argument names, under the default error handler.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define MISTAKE(name) if (!strcmp(argv[1], name))

int main(int argc, char **argv) {
    int rank, numbers[2] = {0};
    MPI_Datatype type;
    MPI_Request requests[2];
    printf("unfinished line");
    MISTAKE("rank-before-init") MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MISTAKE("send-before-init") MPI_Send(numbers, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MISTAKE("type-before-init") MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    MISTAKE("init-twice") MPI_Init(&argc, &argv);
    MISTAKE("null-output") MPI_Comm_size(MPI_COMM_WORLD, NULL);
    MISTAKE("null-request") MPI_Irecv(numbers, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, NULL);
    MISTAKE("null-buffer") MPI_Send(NULL, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MISTAKE("null-block") MPI_Gatherv(numbers, 1, MPI_INT, NULL, (int[]){1}, (int[]){64}, MPI_INT, 0, MPI_COMM_SELF);
    MISTAKE("in-place-result") MPI_Allreduce(numbers, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MISTAKE("bad-rank") MPI_Send_c(numbers, 1, MPI_INT, 41, 0, MPI_COMM_WORLD);
    MISTAKE("bad-extension") MPIX_Bcast_dyn(numbers, 2, MPI_INT, numbers, 41, MPI_COMM_WORLD);
    MISTAKE("no-buffer") MPI_Bsend(numbers, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MISTAKE("latin-1") MPI_Pack_external_size("d\xe9j\xe0", 1, MPI_INT, &(MPI_Aint){0});
    MISTAKE("truncated") {
        MPI_Irecv(numbers, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
        MPI_Isend((int[]){1, 2}, 2, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MISTAKE("mixed-forms") {
        if (rank) MPI_Barrier(MPI_COMM_WORLD);
        else MPI_Ibarrier(MPI_COMM_WORLD, requests), MPI_Wait(requests, MPI_STATUS_IGNORE);
    }

    MPI_Finalize();
    MISTAKE("barrier-after-finalize") MPI_Barrier(MPI_COMM_WORLD);
    MISTAKE("finalize-twice") MPI_Finalize();
}
