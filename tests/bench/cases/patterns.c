// Two classic shapes of whole programs. One step is one lap, or one task for every worker.

#include "../harness/bench.h"

CASE(ring, .blocks = 1) {
    rewrite(out, count);
    if (rank == 0)
        MPI_Send(out, count, MPI_DOUBLE, right, 0, comm);
    MPI_Recv(in, count, MPI_DOUBLE, left, 0, comm, MPI_STATUS_IGNORE);
    if (rank != 0)
        MPI_Send(out, count, MPI_DOUBLE, right, 0, comm);
    received(in, count, left, 0);
}

static void give_task(int worker) {
    rewrite(out, count);
    MPI_Send(out, count, MPI_DOUBLE, worker, 0, comm);
}

CASE(master_worker, .blocks = 1) {
    if (rank == 0) {
        for (int worker = 1; worker < ranks; worker++)
            give_task(worker);
        for (int answers = 1; answers < ranks; answers++) {
            MPI_Status status;
            MPI_Recv(in, count, MPI_DOUBLE, MPI_ANY_SOURCE, 0, comm, &status);
            received(in, count, status.MPI_SOURCE, 0);
        }
    } else {
        MPI_Recv(in, count, MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE);
        received(in, count, 0, 0);
        rewrite(out, count);
        MPI_Send(out, count, MPI_DOUBLE, 0, 0, comm);
    }
}
