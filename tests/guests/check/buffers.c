// Buffers that are used twice, or changed while MPI has them.
#include "scenarios.h"

static int out[5000], in[8];
static MPI_Request requests[2];

// 2 ranks: 120 buffer-overlap: still under way
SCENARIO(two_receives) {
    MPI_Irecv(in, 4, MPI_INT, 1 - rank, 0, WORLD, &requests[0]);     // here
    MPI_Irecv(in + 3, 4, MPI_INT, 1 - rank, 1, WORLD, &requests[1]); // here
    for (int tag = 0; tag < 2; tag++) MPI_Send((int[]){1, 2, 3, 4}, 4, MPI_INT, 1 - rank, tag, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

// 2 ranks: 120 buffer-overlap: two buffers of one call
SCENARIO(one_call) {
    MPI_Sendrecv(in, 2, MPI_INT, 1 - rank, 0, in + 1, 2, MPI_INT, 1 - rank, 0, WORLD, IGNORE); // here
}

// 2 ranks: 120 buffer-overlap: two buffers of one call
SCENARIO(one_buffer_for_a_send_and_a_receive) {
    MPI_Sendrecv(in, 2, MPI_INT, 1 - rank, 0, in, 2, MPI_INT, 1 - rank, 0, WORLD, IGNORE); // here
}

// 2 ranks: 120 buffer-overlap: MPI_IN_PLACE
SCENARIO(one_buffer_for_a_reduction) {
    MPI_Allreduce(in, in, 2, MPI_INT, MPI_SUM, WORLD); // here
}

// 2 ranks: 120 buffer-overlap: names some bytes twice
SCENARIO(folded_datatype) {
    MPI_Datatype folded;
    MPI_Type_vector(2, 2, 1, MPI_INT, &folded);
    MPI_Type_commit(&folded);
    if (rank == 0) MPI_Send(out, 1, folded, 1, 0, WORLD);
    if (rank == 1) MPI_Recv(in, 1, folded, 0, 0, WORLD, IGNORE); // here
    MPI_Type_free(&folded);
}

// 2 ranks: 120 buffer-overlap: two buffers of one call
SCENARIO(columns_cross) {
    MPI_Datatype columns;
    MPI_Type_vector(4, 2, 3, MPI_INT, &columns);
    MPI_Type_commit(&columns);
    MPI_Sendrecv(out, 1, columns, 1 - rank, 0, out + 2, 1, columns, 1 - rank, 0, WORLD, IGNORE); // here
    MPI_Type_free(&columns);
}

// 2 ranks: clean
SCENARIO(columns_interleave_and_sends_share) {
    MPI_Datatype column;
    MPI_Request four[4];
    MPI_Type_vector(4, 1, 2, MPI_INT, &column);
    MPI_Type_commit(&column);
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(in + i, 1, column, 1 - rank, i, WORLD, &four[i]);
        MPI_Isend(out, 4, MPI_INT, 1 - rank, i, WORLD, &four[2 + i]);
    }
    MPI_Waitall(4, four, MPI_STATUSES_IGNORE);
    MPI_Sendrecv_replace(in, 8, MPI_INT, 1 - rank, 0, 1 - rank, 0, WORLD, IGNORE);
    MPI_Type_free(&column);
}

// 2 ranks: 120 buffer-modified: a buffer is changed
SCENARIO(send_buffer_changed) {
    if (rank == 1) MPI_Recv(out, 5000, MPI_INT, 0, 0, WORLD, IGNORE);
    if (rank == 1) return;
    MPI_Isend(out, 5000, MPI_INT, 1, 0, WORLD, requests); // here
    out[3210] = 1;                                        // here
    MPI_Wait(requests, IGNORE);
}

// 1 ranks: 120 buffer-modified: a buffer is changed
SCENARIO(receive_buffer_changed) {
    MPI_Irecv(in, 1, MPI_INT, 0, 0, WORLD, &requests[0]); // here
    in[0] = 1;                                            // here
    MPI_Isend(out, 1, MPI_INT, 0, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

// 1 ranks: 120 buffer-modified: a buffer is freed
SCENARIO(send_buffer_freed) {
    int *block = calloc(4, sizeof *block);               // here
    MPI_Isend(block, 4, MPI_INT, 0, 0, WORLD, requests); // here
    MPI_Recv(in, 4, MPI_INT, 0, 0, WORLD, IGNORE);
    free(block); // here
    MPI_Wait(requests, IGNORE);
}

// 2 ranks: 120 buffer-modified: a buffer is changed
SCENARIO(persistent_collective_input_changed) {
    MPI_Allreduce_init(out, in, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, requests);
    MPI_Start(requests); // here
    out[0] = 1;          // here
    MPI_Wait(requests, IGNORE);
    MPI_Request_free(requests);
}

// 2 ranks: clean
SCENARIO(persistent_buffers_change_between_runs) {
    MPI_Recv_init(in, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[0]);
    MPI_Send_init(out, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[1]);
    for (int i = 0; i < 50; i++) {
        out[0] = in[0] = i + rank;
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
}

// 2 ranks: 120 buffer-type: the call uses 32 bytes of a buffer that has 8
SCENARIO(allocated_in_bytes) {
    int *block = calloc(8, 1);                               // here
    if (rank == 0) MPI_Send(block, 8, MPI_INT, 1, 0, WORLD); // here
    if (rank == 1) MPI_Recv(in, 8, MPI_INT, 0, 0, WORLD, IGNORE);
    free(block);
}
