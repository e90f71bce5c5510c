// Messages between two ranks: latency, rate and bandwidth.

#include "../harness/bench.h"

enum { MANY_IN_FLIGHT = 64, FEW_IN_FLIGHT = 8 };

static MPI_Request requests[MANY_IN_FLIGHT];

CASE(pingpong, .blocks = 1, .operations = 2) {
    rewrite(out, count);
    round_trip(count, MPI_DOUBLE, comm);
    received(in, count, left, 0);
}

CASE(pingpong_synchronous, .blocks = 1, .operations = 2) {
    rewrite(out, count);
    if (rank == 0)
        MPI_Ssend(out, count, MPI_DOUBLE, 1, 0, comm);
    MPI_Recv(in, count, MPI_DOUBLE, left, 0, comm, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Ssend(out, count, MPI_DOUBLE, 0, 0, comm);
    received(in, count, left, 0);
}

CASE(sendrecv, .blocks = 1) {
    rewrite(out, count);
    MPI_Sendrecv(out, count, MPI_DOUBLE, right, 0, in, count, MPI_DOUBLE, left, 0, comm,
                 MPI_STATUS_IGNORE);
    received(in, count, left, 0);
}

static void init_exchange(void) {
    MPI_Recv_init(in, count, MPI_DOUBLE, left, 0, comm, &requests[0]);
    MPI_Send_init(out, count, MPI_DOUBLE, right, 0, comm, &requests[1]);
}

static void free_exchange(void) {
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

CASE(sendrecv_persistent, .blocks = 1, .set_up = init_exchange, .tear_down = free_exchange) {
    rewrite(out, count);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    received(in, count, left, 0);
}

// Rank 0 sends a burst, each message from a buffer of its own, and rank 1 acknowledges it.
static void burst(int messages) {
    if (rank == 0) {
        rewrite(out, messages * count);
        for (int i = 0; i < messages; i++)
            MPI_Isend(out + i * count, count, MPI_DOUBLE, 1, 0, comm, &requests[i]);
        MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
        MPI_Recv(NULL, 0, MPI_DOUBLE, 1, 1, comm, MPI_STATUS_IGNORE);
    } else {
        for (int i = 0; i < messages; i++)
            MPI_Irecv(in + i * count, count, MPI_DOUBLE, 0, 0, comm, &requests[i]);
        MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
        MPI_Send(NULL, 0, MPI_DOUBLE, 0, 1, comm);
        received(in, messages * count, 0, 0);
    }
}

CASE(message_rate, .blocks = MANY_IN_FLIGHT, .operations = MANY_IN_FLIGHT) {
    burst(MANY_IN_FLIGHT);
}

CASE(bandwidth, .blocks = FEW_IN_FLIGHT, .operations = FEW_IN_FLIGHT) { burst(FEW_IN_FLIGHT); }
