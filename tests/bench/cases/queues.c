// Long queues of receives and of messages, and long runs. The size is a number of them.

#include "../harness/bench.h"

#include <stdlib.h>
#include <time.h>

// Tags repeat past this, the least upper bound that MPI allows.
enum { TAGS = 32767 };

static MPI_Request *requests;
static double *bystanders;

static void allocate_requests(void) { requests = malloc(count * sizeof *requests); }
static void free_requests(void) { free(requests); }

static int tag_of(int message) { return 1 + message % TAGS; }

static void send_one(int i) { MPI_Send(out + i, 1, MPI_DOUBLE, right, tag_of(i), comm); }

static void post_receives(double *into) {
    for (int i = 0; i < count; i++)
        MPI_Irecv(into + i, 1, MPI_DOUBLE, left, tag_of(i), comm, &requests[i]);
}

static void post_bystanders(void) {
    allocate_requests();
    bystanders = malloc(count * sizeof *bystanders);
    post_receives(bystanders);
}

static void complete_bystanders(void) {
    rewrite(out, count);
    for (int i = 0; i < count; i++)
        send_one(i);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    expect(bystanders, count, left, 0);
    free(bystanders);
    free_requests();
}

// Ping-pong of 8 bytes behind so many pending receives with other tags.
CASE(matching, .counted = true, .blocks = 1, .operations = 2, .set_up = post_bystanders,
     .tear_down = complete_bystanders) {
    rewrite(out, 1);
    round_trip(1, MPI_DOUBLE, comm);
    received(in, 1, left, 0);
}

// The tags in falling order, which is the worst for a search from the front. Messages with one tag
// keep their order.
static void against_the_queue(void (*handle)(int message)) {
    for (int first = (count < TAGS ? count : TAGS) - 1; first >= 0; first--)
        for (int message = first; message < count; message += TAGS)
            handle(message);
}

static void receive_one(int i) {
    MPI_Recv(in + i, 1, MPI_DOUBLE, left, tag_of(i), comm, MPI_STATUS_IGNORE);
}

#define QUEUED .counted = true, .blocks = 1, .set_up = allocate_requests, .tear_down = free_requests

CASE(pending_receives, QUEUED) {
    rewrite(out, count);
    post_receives(in);
    MPI_Barrier(comm);
    against_the_queue(send_one);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    received(in, count, left, 0);
}

CASE(unreceived_messages, QUEUED) {
    rewrite(out, count);
    for (int i = 0; i < count; i++)
        MPI_Isend(out + i, 1, MPI_DOUBLE, right, tag_of(i), comm, &requests[i]);
    MPI_Barrier(comm);
    against_the_queue(receive_one);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    received(in, count, left, 0);
}

// So many iterations that each make and free requests, with a communicator and a type now and then.
CASE(iterations, .counted = true, .once = true) {
    for (int i = 0; i < count; i++) {
        MPI_Request exchange[2];
        int got, largest;
        MPI_Irecv(&got, 1, MPI_INT, left, tag_of(i), comm, &exchange[0]);
        MPI_Isend(&i, 1, MPI_INT, right, tag_of(i), comm, &exchange[1]);
        MPI_Waitall(2, exchange, MPI_STATUSES_IGNORE);
        MPI_Allreduce(&got, &largest, 1, MPI_INT, MPI_MAX, comm);
        require(largest == i);
        if (i % 16 == 0) {
            MPI_Comm copy;
            MPI_Datatype vector;
            MPI_Comm_dup(comm, &copy);
            MPI_Comm_free(&copy);
            MPI_Type_vector(i + 1, 1, 2, MPI_CHAR, &vector);
            MPI_Type_commit(&vector);
            MPI_Type_free(&vector);
        }
    }
}

// Rank 0 sleeps for so many milliseconds, and the others wait for it.
CASE(idle, .counted = true, .once = true) {
    if (rank == 0)
        nanosleep(&(struct timespec){count / 1000, count % 1000 * 1000000L}, NULL);
    MPI_Barrier(comm);
}
