// Buffers that are not what their datatypes say. Built with --check.
#include <stddef.h>
#include <stdint.h>

#include "scenarios.h"

struct particle {
    int id;
    double position[2];
};

static MPI_Datatype fields(MPI_Aint second, MPI_Datatype of_second) {
    MPI_Datatype made;
    MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, second}, (MPI_Datatype[]){MPI_INT, of_second}, &made);
    MPI_Type_commit(&made);
    return made;
}

// 2 ranks: 120 buffer-type: the buffer holds `float`, but its datatype says MPI_INT
SCENARIO(float_as_int) {
    float value = 1;
    MPI_Bcast(&value, 1, MPI_INT, 0, WORLD); // here
}

// 2 ranks: 120 buffer-type: the buffer holds `long`, but its datatype says MPI_INT
SCENARIO(long_as_int) {
    long *values = calloc(4, sizeof *values);
    MPI_Allreduce(MPI_IN_PLACE, values, 4, MPI_INT, MPI_SUM, WORLD); // here
    free(values);
}

// 1 ranks: clean
SCENARIO(integers_of_8_bytes_fit_each_other) {
    MPI_Bcast(&(long long){1}, 1, MPI_LONG, 0, WORLD);
    MPI_Bcast(&(int64_t){1}, 1, MPI_LONG_LONG, 0, WORLD);
    MPI_Bcast(&(size_t){1}, 1, MPI_UINT64_T, 0, WORLD);
    struct { void *address; int after; } link = {0};
    MPI_Datatype datatype;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_AINT, MPI_INT}, &datatype);
    MPI_Type_commit(&datatype);
    MPI_Bcast(&link, 1, datatype, 0, WORLD);
    MPI_Type_free(&datatype);
}

// 1 ranks: 120 buffer-type: at byte 0, the struct has a pointer, but
SCENARIO(nameless_struct_with_a_pointer) {
    struct { int *items; } list = {0};
    MPI_Bcast(&list, 1, MPI_INT, 0, WORLD); // here
}

// 1 ranks: 120 buffer-type: the buffer holds a pointer
SCENARIO(address_of_the_pointer) {
    int value = 0, *pointer = &value;
    MPI_Bcast(&pointer, 1, MPI_INT, 0, WORLD); // here
}

// 3 ranks: 120 buffer-type: the call uses 12 bytes of a buffer that has 8
SCENARIO(no_room_for_every_rank) {
    static int all[2];                                        // here
    MPI_Allgather(&rank, 1, MPI_INT, all, 1, MPI_INT, WORLD); // here
}

// 2 ranks: 120 buffer-type: the call uses 20 bytes of a buffer that has 12
SCENARIO(past_the_end_of_an_array) {
    int few[4] = {0}, many[5];                                 // here
    if (rank == 0) MPI_Send(few + 1, 5, MPI_INT, 1, 0, WORLD); // here
    if (rank == 1) MPI_Recv(many, 5, MPI_INT, 0, 0, WORLD, IGNORE);
}

// 2 ranks: 120 buffer-type: at byte 4, `particle` has padding, but the datatype says MPI_DOUBLE
SCENARIO(padding_forgotten) {
    struct particle particle = {0};
    MPI_Datatype datatype = fields(sizeof(int), MPI_DOUBLE);
    MPI_Bcast(&particle, 1, datatype, 0, WORLD); // here
    MPI_Type_free(&datatype);
}

// 2 ranks: clean
SCENARIO(ordinary_ways_to_pass_memory) {
    struct particle particles[3] = {0};
    MPI_Datatype datatype = fields(offsetof(struct particle, position), MPI_DOUBLE);
    MPI_Bcast(particles, 3, datatype, 0, WORLD);
    MPI_Bcast(&particles[0].id, 3, datatype, 0, WORLD);
    MPI_Bcast(particles, sizeof particles, MPI_BYTE, 0, WORLD);
    MPI_Type_free(&datatype);

    int evaluated = 0;
    int64_t grid[size][2];
    memset(grid, 0, sizeof grid);
    MPI_Bcast(&grid[evaluated++], 2 * size, MPI_INT64_T, 0, WORLD);
    if (evaluated != 1) abort();

    struct { double value; int index; } best = {rank, rank};
    MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
    _Alignas(double) char raw[8] = {0};
    MPI_Bcast(raw, 1, MPI_DOUBLE, 0, WORLD);
    MPI_Bcast(NULL, 0, MPI_INT, 0, WORLD);
    MPI_Bcast(&(size_t){0}, 1, MPI_UNSIGNED_LONG, 0, WORLD);
    wchar_t letter = L'a';
    MPI_Bcast(&letter, 1, MPI_WCHAR, 0, WORLD);
}

// 2 ranks: clean
SCENARIO(displacements_reach_other_variables) {
    int count = 0;
    double bounds[2] = {0};
    MPI_Aint from, to;
    MPI_Get_address(&count, &from);
    MPI_Get_address(bounds, &to);
    MPI_Datatype datatype = fields(MPI_Aint_diff(to, from), MPI_DOUBLE);
    MPI_Bcast(&count, 1, datatype, 0, WORLD);
    MPI_Type_free(&datatype);
}
