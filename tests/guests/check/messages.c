// Sends and receives that do not fit each other.
#include "scenarios.h"

static int ints[100000];
static float floats[4];

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second) {
    MPI_Datatype pair;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4}, (MPI_Datatype[]){first, second}, &pair);
    MPI_Type_commit(&pair);
    return pair;
}

// 8 ranks: 120 type-mismatch: MPI_INT is sent, but MPI_FLOAT is received
SCENARIO(int_as_float) {
    if (rank % 2 == 0) MPI_Send(ints, 1, MPI_INT, rank + 1, 0, WORLD);             // here
    if (rank % 2 == 1) MPI_Recv(floats, 1, MPI_FLOAT, rank - 1, 0, WORLD, IGNORE); // here
}

// 2 ranks: 120 type-mismatch: element 1 is sent as MPI_FLOAT, but received as MPI_INT
SCENARIO(second_field_differs) {
    MPI_Datatype pair = pair_of(MPI_INT, MPI_FLOAT);
    MPI_Message message;
    if (rank == 0) {
        MPI_Send(ints, 1, pair, 1, 0, WORLD); // here
    } else {
        MPI_Mprobe(0, 0, WORLD, &message, IGNORE);
        MPI_Mrecv(ints, 2, MPI_INT, &message, IGNORE); // here
    }
    MPI_Type_free(&pair);
}

// 2 ranks: clean
SCENARIO(receives_complete_out_of_order) {
    MPI_Request requests[2];
    MPI_Datatype pair = pair_of(MPI_INT, MPI_INT);
    if (rank == 0) {
        MPI_Send(ints, 1, pair, 1, 0, WORLD);
        MPI_Send(floats, 1, MPI_FLOAT, 1, 0, WORLD);
    } else {
        MPI_Irecv(ints, 5, MPI_INT, 0, 0, WORLD, &requests[0]);
        MPI_Irecv(floats, 4, MPI_FLOAT, 0, MPI_ANY_TAG, WORLD, &requests[1]);
        MPI_Wait(&requests[1], IGNORE);
        MPI_Wait(&requests[0], IGNORE);
    }
    MPI_Type_free(&pair);
}

// 2 ranks: 120 truncation: a message of 3 elements is longer than its receive, which takes 2
SCENARIO(too_long) {
    if (rank == 0) MPI_Send(ints, 3, MPI_INT, 1, 0, WORLD);         // here
    if (rank == 1) MPI_Recv(ints, 2, MPI_INT, 0, 0, WORLD, IGNORE); // here
}

// 2 ranks: 120 truncation: a message of 3 elements
SCENARIO(too_long_and_the_error_ignored) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 0) MPI_Send(ints, 3, MPI_INT, 1, 0, WORLD);         // here
    if (rank == 1) MPI_Recv(ints, 2, MPI_INT, 0, 0, WORLD, IGNORE); // here
}

// 2 ranks: 120 invalid-argument: rank 2 is not in MPI_COMM_WORLD
SCENARIO(no_such_rank) {
    if (rank == 1) MPI_Send(ints, 1, MPI_INT, rank + 1, 0, WORLD); // here
}

// 2 ranks: 120 invalid-argument: MPI_Comm_size returned an error
SCENARIO(null_pointer_and_the_error_ignored) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_size(WORLD, NULL); // here
}

// 1 ranks: 120 invalid-argument: a ready send starts before its receive
SCENARIO(ready_too_early) {
    MPI_Request request;
    MPI_Irsend(ints, 1, MPI_INT, 0, 0, WORLD, &request); // here
    MPI_Recv(ints + 1, 1, MPI_INT, 0, 0, WORLD, IGNORE); // here
    MPI_Wait(&request, IGNORE);
}

// 2 ranks: 120 lost-message: never received
SCENARIO(lost_on_the_last_rank) {
    if (rank == 0) MPI_Send(ints, 1, MPI_INT, size - 1, 0, WORLD); // here
}

// 2 ranks: 120 lost-message: never received
SCENARIO(long_and_lost) {
    if (rank == 0) MPI_Send(ints, 100000, MPI_INT, 1, 0, WORLD); // here
}

// 2 ranks: 120 lost-message: never received
SCENARIO(lost_before_a_barrier) {
    if (rank == 0) MPI_Send(ints, 1, MPI_INT, 1, 0, WORLD); // here
    MPI_Barrier(WORLD);
}

// 2 ranks: 120 lost-message: never received
SCENARIO(taken_and_never_received) {
    MPI_Message message;
    if (rank == 0) MPI_Send(ints, 1, MPI_INT, 1, 0, WORLD); // here
    if (rank == 1) MPI_Mprobe(0, 0, WORLD, &message, IGNORE);
}

// 2 ranks: clean
SCENARIO(cancelled_is_not_lost) {
    MPI_Request requests[2];
    MPI_Issend(ints, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[0]);
    MPI_Irecv(ints + 1, 1, MPI_INT, 1 - rank, 1, WORLD, &requests[1]);
    MPI_Cancel(&requests[0]);
    MPI_Cancel(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

// 1 ranks: clean
SCENARIO(attached_buffer_is_exactly_large_enough) {
    static char room[2 * (sizeof(int) + MPI_BSEND_OVERHEAD)];
    int value = 0;
    MPI_Buffer_attach(room, sizeof room);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 2; i++) MPI_Bsend(&value, 1, MPI_INT, 0, 0, WORLD);
        for (int i = 0; i < 2; i++) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    }
}

// 2 ranks: clean
SCENARIO(attached_buffer_is_flushed_between_sends) {
    static char room[sizeof(int) + MPI_BSEND_OVERHEAD];
    int value = 0;
    MPI_Buffer_attach(room, sizeof room);
    for (int i = 0; i < 100; i++) {
        if (rank == 0) MPI_Bsend(&value, 1, MPI_INT, 1, 0, WORLD);
        if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE);
        MPI_Buffer_flush();
    }
}

// 1 ranks: 120 invalid-argument: the attached buffer is too small
SCENARIO(attached_buffer_is_one_byte_short) {
    static char room[2 * (sizeof(int) + MPI_BSEND_OVERHEAD) - 1];
    int value = 0;
    MPI_Buffer_attach(room, sizeof room);
    for (int i = 0; i < 2; i++) MPI_Bsend(&value, 1, MPI_INT, 0, 0, WORLD); // here
    for (int i = 0; i < 2; i++) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}
