// Mistakes with the heap and with pending buffers, which a plain build shows.
#include <stdint.h>
#include <stdio.h>

#include "scenarios.h"

// These keep the optimiser from dropping what is never used.
static void *volatile kept;
static volatile int sink;
#define KEPT(pointer) (kept = (pointer), kept)

static MPI_Request request;

// 2 ranks: 120 invalid-access: writes 4 bytes at offset 40
SCENARIO(one_past_a_block) {
    int *items = KEPT(malloc(10 * sizeof *items)); // here
    items[9 + rank] = rank;                        // here
}

// 1 ranks: 120 invalid-access: reads past the end of a block
SCENARIO(vectorised_loop_past_a_block) {
    int *items = KEPT(calloc(63, sizeof *items)), sum = 0;  // here
    for (int i = 0; i < 63 + size; i++) sum += items[i]; // here
    sink = sum;
}

// 1 ranks: 120 invalid-access: reads before the start of a block
SCENARIO(before_an_aligned_block) {
    double *items = KEPT(aligned_alloc(256, 256)); // here
    sink = items[rank - 1];                        // here
}

// 1 ranks: 120 invalid-access: writes 1001 bytes at offset 0
SCENARIO(fill_past_a_block) {
    char *text = KEPT(malloc(1000)); // here
    memset(text, 0, 1000 + size);    // here
}

// 1 ranks: 120 invalid-access: writes past the end of a block
SCENARIO(no_room_for_the_end_of_a_string) {
    char *text = KEPT(malloc(6));    // here
    sprintf(text, "rank %d", rank); // here
}

// 1 ranks: 120 invalid-access: reads a block that has been freed
SCENARIO(read_after_free) {
    int *items = KEPT(calloc(100, sizeof *items)); // here
    free(items);                                   // here
    kept = malloc(100 * sizeof *items);
    sink = items[50]; // here
}

// 1 ranks: 120 invalid-access: a block is freed twice
SCENARIO(freed_twice) {
    kept = malloc(8); // here
    free(kept);       // here
    free(kept);       // here
}

// 1 ranks: 120 invalid-access: by the address of its byte 16
SCENARIO(freed_by_its_middle) {
    char *text = KEPT(malloc(64)); // here
    free(text + 16 * size);        // here
}

// 2 ranks: 120 invalid-access: a call's buffer reaches a block that has been freed
SCENARIO(broadcast_after_free) {
    int *items = KEPT(calloc(4, sizeof *items)); // here
    if (rank == 1) free(items);                  // here
    MPI_Bcast(items, 4, MPI_INT, 0, WORLD);      // here
}

// 1 ranks: 120 buffer-type: uses 24 bytes of a buffer that has 20
SCENARIO(buffer_from_the_middle_of_a_block) {
    int *items = KEPT(calloc(10, sizeof *items)); // here
    MPI_Bcast(items + 5, 6, MPI_INT, 0, WORLD);   // here
}

// 2 ranks: 120 unwritten-data: item 9 of 10 MPI_DOUBLE
SCENARIO(last_item_unwritten) {
    double *items = KEPT(malloc(10 * sizeof *items)); // here
    for (int i = 0; i < 9; i++) items[i] = i;
    MPI_Bcast(items, 10, MPI_DOUBLE, 0, WORLD); // here
}

// 2 ranks: 120 unwritten-data: data is reduced
SCENARIO(sums_start_unwritten) {
    float *sums = KEPT(malloc(4 * sizeof *sums)); // here
    for (int i = 0; i < 4; i++) sums[i] += rank;
    MPI_Allreduce(MPI_IN_PLACE, sums, 4, MPI_FLOAT, MPI_SUM, WORLD); // here
}

// 2 ranks: clean
SCENARIO(a_scatter_in_place_reads_no_block_of_its_root) {
    int *items = KEPT(malloc(2 * sizeof *items));
    items[1] = 7;
    MPI_Scatter(items, 1, MPI_INT, rank ? items : MPI_IN_PLACE, 1, MPI_INT, 0, WORLD);
    MPI_Scatterv(items, (int[]){1, 1}, (int[]){0, 1}, MPI_INT, rank ? items : MPI_IN_PLACE, 1, MPI_INT, 0, WORLD);
}

// 2 ranks: clean
SCENARIO(padding_and_the_rest_of_a_string_are_not_data) {
    struct record {
        char name[20];
        int id;
        int unused;
        double value;
    } *record = KEPT(malloc(sizeof *record));
    MPI_Datatype type, types[] = {MPI_CHAR, MPI_INT, MPI_DOUBLE};
    MPI_Type_create_struct(3, (int[]){20, 1, 1}, (MPI_Aint[]){0, 20, 32}, types, &type);
    MPI_Type_commit(&type);
    strcpy(record->name, "a");
    record->id = record->value = 1;
    MPI_Bcast(record, 1, type, 0, WORLD);
    MPI_Bcast(record, sizeof *record, MPI_BYTE, 0, WORLD);
    MPI_Type_free(&type);
}

// 1 ranks: 120 buffer-modified: a buffer is read while
SCENARIO(read_before_the_wait) {
    int *items = KEPT(calloc(4, sizeof *items));
    MPI_Irecv(items, 4, MPI_INT, 0, 0, WORLD, &request); // here
    MPI_Send((int[]){1, 2, 3, 4}, 4, MPI_INT, 0, 0, WORLD);
    sink = items[3]; // here
    MPI_Wait(&request, IGNORE);
}

// 1 ranks: 120 buffer-modified: a buffer is changed while
SCENARIO(changed_while_a_second_send_has_it) {
    int *items = KEPT(calloc(8, sizeof *items));
    MPI_Request first;
    MPI_Isend(items, 4, MPI_INT, 0, 0, WORLD, &first);
    MPI_Isend(items, 4, MPI_INT, 0, 1, WORLD, &request); // here
    MPI_Recv(items + 4, 4, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Wait(&first, IGNORE);
    items[2] = 0; // here
    MPI_Recv(items + 4, 4, MPI_INT, 0, 1, WORLD, IGNORE);
    MPI_Wait(&request, IGNORE);
}

// 1 ranks: clean
SCENARIO(neighbours_of_pending_bytes_are_free) {
    volatile char *bytes = KEPT(calloc(64, 1));
    MPI_Datatype every_third;
    MPI_Request requests[2];
    int flag = 0;
    MPI_Type_vector(8, 1, 3, MPI_CHAR, &every_third);
    MPI_Type_commit(&every_third);
    MPI_Irecv((char *)bytes + 1, 1, every_third, 0, 0, WORLD, &requests[0]);
    MPI_Isend((char *)bytes + 33, 8, MPI_CHAR, 0, 0, WORLD, &requests[1]);
    for (int i = 0; i < 8; i++) bytes[3 * i] = bytes[3 * i + 2] = bytes[33 + i];
    bytes[32] = bytes[41] = 1;
    while (!flag) MPI_Request_get_status(requests[0], &flag, IGNORE);
    sink = bytes[1];
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&every_third);
}

// 2 ranks: clean
SCENARIO(buffers_that_go_nowhere_may_be_anything) {
    int *unwritten = KEPT(malloc(2 * sizeof(int))), *got = KEPT(calloc(2, sizeof(int))), *exposed;
    MPI_Sendrecv(unwritten - 1, 4, MPI_INT, MPI_PROC_NULL, 0, got + 2, 4, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE);
    MPI_Irecv(got, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    sink = got[0];
    MPI_Wait(&request, IGNORE);

    MPI_Win window;
    MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, WORLD, &exposed, &window);
    MPI_Win_lock_all(0, window);
    MPI_Fetch_and_op(unwritten, got, MPI_INT, 0, 0, MPI_NO_OP, window);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);

    MPI_Comm line;
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
    unwritten[1 - rank] = rank;
    MPI_Neighbor_alltoall(unwritten, 1, MPI_INT, got, 1, MPI_INT, line);
    MPI_Comm_free(&line);
}

static void add(void *input, void *inout, int *count, MPI_Datatype *type) {
    (void)type;
    for (int i = 0; i < *count; i++) ((int *)inout)[i] += ((int *)input)[i];
}

// 3 ranks: clean
SCENARIO(an_operator_works_on_pending_buffers) {
    int *items = KEPT(calloc(5000, sizeof *items));
    MPI_Op operator;
    MPI_Op_create(add, 0, &operator);
    MPI_Iallreduce(MPI_IN_PLACE, items, 5000, MPI_INT, operator, WORLD, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Op_free(&operator);
}

// 1 ranks: clean
SCENARIO(blocks_of_every_size_keep_their_contents) {
    char *grown = NULL;
    for (size_t length = 1; length < 3000; length++) {
        grown = realloc(grown, length + 1);
        grown[length - 1] = 'a', grown[length] = 0;
        char *copy = KEPT(strdup(grown)), *zeros = KEPT(calloc(length, 100));
        void *aligned = KEPT(aligned_alloc(32 << length % 4, length));
        if (strlen(copy) != length || strchr(copy, 'b') || strcmp(strcpy(copy, grown), grown)) abort();
        if (zeros[0] || zeros[100 * length - 1] || (uintptr_t)aligned % (32 << length % 4)) abort();
        memset(zeros, 1, 100 * length);
        free(copy), free(zeros), free(aligned);
    }
}
