// Fails in each way that a program can. A comment marks each line that a report must name.
#include "scenes.h"

#include <assert.h>
#include <unistd.h>

static int value;

static void wait_for_all(void) {
    MPI_Barrier(MPI_COMM_WORLD); // barrier
}

static void wild_store(void) {
    printf("rank %d got here\n", rank);
    wait_for_all();
    if (rank == 2) *(volatile int *)0xfffffff0 = 1; // wild store
    compute_for_ever();
}

static void unequal_tags(void) {
    MPI_Send(&value, 1, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD);
    MPI_Recv(&value, 1, MPI_INT, (rank + size - 1) % size, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void sends_before_the_barrier(void) {
    int count = atoi(words[0]);
    for (int i = 0; rank == 0 && i < count; i++) MPI_Send(&i, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; rank == 1 && i < count; i++) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        assert(value == i);
    }
}

static void buffers_a_long_send(void) {
    int bytes = atoi(words[0]) << 20, room = bytes + MPI_BSEND_OVERHEAD;
    char *data = calloc(bytes, 1), *buffer = malloc(room);
    MPI_Buffer_attach(buffer, room);
    data[0] = data[bytes - 1] = rank + 1;
    MPI_Bsend(data, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
    data[0] = data[bytes - 1] = 0;
    MPI_Recv(data, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&buffer, &room);
    memset(buffer, 0, room);
    assert(data[0] == 2 - rank && data[bytes - 1] == 2 - rank);
}

static void divide(void) {
    volatile int zero = 0;
    printf("%d\n", size / zero); // division
}

static void assertion(void) {
    assert(rank != 1); // assertion
    wait_for_all();
}

static void aborts(void) {
    if (rank == size - 1) MPI_Abort(MPI_COMM_WORLD, atoi(words[0])); // abort
    compute_for_ever();
}

static void exits(void) {
    if (rank == 1) {
        printf("last words");
        exit(atoi(words[0])); // exit
    }
    wait_for_all();
}

static void usage(void) {
    if (rank == 0) fprintf(stderr, "usage: failures N\n");
    exit(2);
}

static void exits_after_finalizing(void) {
    MPI_Finalize();
    if (rank == 0) {
        usleep(500000);
        printf("the results");
    }
    exit(rank);
}

static void lone_barrier(void) {
    if (rank == 0) wait_for_all();
}

static void bad_rank(void) {
    if (rank == 1) MPI_Send(&value, 1, MPI_INT, 77, 0, MPI_COMM_WORLD); // bad rank
    wait_for_all();
}

static void both_receive(void) {
    if (rank < 2) MPI_Recv(&value, 1, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // receive
    wait_for_all();
}

static void sender_exits(void) {
    if (rank == 1) exit(0);
    MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// Under `check` this stalls twice, and letting the last send go wakes nobody.
static void exits_while_sending(void) {
    MPI_Request request;
    MPI_Send(&value, 1, MPI_INT, 1 - rank, 2, MPI_COMM_WORLD);
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Isend(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    if (rank == 1) MPI_Test(&request, &(int){0}, MPI_STATUS_IGNORE);
    sender_exits();
}

static void broken_operator(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)in, (void)inout, (void)count, (void)type;
    __builtin_trap(); // operator
}

static void trap_in_operator(void) {
    MPI_Op operator;
    MPI_Op_create(broken_operator, 1, &operator);
    MPI_Allreduce(&rank, &value, 1, MPI_INT, operator, MPI_COMM_WORLD);
}

static void handler_by_value(MPI_Comm *comm, int code) {
    (void)comm, (void)code;
}

static void mistyped_handler(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler((MPI_Comm_errhandler_function *)(void *)handler_by_value, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER); // handler
}

SCENES(SCENE(wild_store), SCENE(divide), SCENE(unequal_tags), SCENE(sends_before_the_barrier), SCENE(buffers_a_long_send), SCENE(assertion), SCENE(aborts), SCENE(exits), SCENE(usage), // scene
       SCENE(bad_rank), SCENE(both_receive), SCENE(sender_exits), SCENE(exits_while_sending),
       SCENE(trap_in_operator), SCENE(exits_after_finalizing), SCENE(mistyped_handler),
       SCENE(lone_barrier))
