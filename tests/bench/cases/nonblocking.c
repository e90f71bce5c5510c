// Samples of the nonblocking and persistent collectives, each waited for at once.

#include "../harness/bench.h"

static MPI_Request request;

static void await_request(void) { MPI_Wait(&request, MPI_STATUS_IGNORE); }
static void free_request(void) { MPI_Request_free(&request); }

CASE(ibarrier, .blocks = 0) {
    MPI_Ibarrier(comm, &request);
    await_request();
}

CASE(ibcast, .blocks = 1) {
    if (rank == root)
        rewrite(out, count);
    MPI_Ibcast(rank == root ? out : in, count, MPI_DOUBLE, root, comm, &request);
    await_request();
    if (rank != root)
        received(in, count, root, 0);
}

CASE(iallreduce, .blocks = 1) {
    rewrite(out, count);
    MPI_Iallreduce(out, in, count, MPI_DOUBLE, MPI_SUM, comm, &request);
    await_request();
    received_sum(in, count, 0, ranks, 0);
}

static void init_allreduce(void) {
    MPI_Allreduce_init(out, in, count, MPI_DOUBLE, MPI_SUM, comm, MPI_INFO_NULL, &request);
}

CASE(allreduce_persistent, .blocks = 1, .set_up = init_allreduce, .tear_down = free_request) {
    rewrite(out, count);
    MPI_Start(&request);
    await_request();
    received_sum(in, count, 0, ranks, 0);
}

static void init_alltoall(void) {
    MPI_Alltoall_init(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, comm, MPI_INFO_NULL, &request);
}

CASE(alltoall_persistent, .blocks_per_rank = 1, .set_up = init_alltoall,
     .tear_down = free_request) {
    rewrite(out, ranks * count);
    MPI_Start(&request);
    await_request();
    received_from_all(rank * count);
}
