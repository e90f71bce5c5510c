// What the heterogeneous guests share. Their argument is a bit mask of the ranks whose buffers are
// big-endian; every value goes through STORED, so that they are right for any such mask.

#pragma once

#include <complex.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static MPI_Session session;
static MPI_Comm world;
static int rank, size, next, previous, big_ranks, is_big;

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "rank %d: %s:%d: %s\n", rank, __FILE__, __LINE__, #condition);         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static inline void reorder(void *scalar, size_t bytes) {
    unsigned char *low = scalar, *high = low + bytes - 1;
    for (; is_big && low < high; low++, high--) {
        unsigned char byte = *low;
        *low = *high;
        *high = byte;
    }
}

// A scalar as this rank's buffers hold it, or the other way round.
#define STORED(type, value)                                                                        \
    ({                                                                                             \
        type stored = (value);                                                                     \
        reorder(&stored, sizeof stored);                                                           \
        stored;                                                                                    \
    })

static inline int error_class(int error) {
    MPI_Error_class(error, &error);
    return error;
}

static inline int count_of(const MPI_Status *status, MPI_Datatype type) {
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

static inline MPI_Comm communicator_of(MPI_Session from, const char *process_set) {
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(from, process_set, &group);
    MPI_Comm_create_from_group(group, process_set, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

static inline void open_world(char **argv) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    big_ranks = atoi(argv[1]);
    is_big = big_ranks >> rank & 1;

    MPI_Info info;
    MPI_Info_create(&info);
    if (is_big)
        MPI_Info_set(info, "byte_order", "big");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    world = communicator_of(session, "mpi://WORLD");
}

static inline int close_world(void) {
    MPI_Comm_free(&world);
    MPI_Session_finalize(&session);
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}

// Empty, or what gives a record's fields the same offsets in 32-bit and 64-bit guests.
#ifndef RECORD_ALIGNMENT
#define RECORD_ALIGNMENT
#endif

// A structure with every kind of scalar that some machine stores differently, and with padding.
typedef struct {
    char letter;
    short small;
    RECORD_ALIGNMENT long wide[2];
    long double precise;
    float point[2];
    wchar_t symbol;
    double value;
    int index;
} Record;

enum { RECORD_ELEMENTS = 9 };

static inline MPI_Datatype record_type(void) {
    MPI_Datatype fields, type;
    MPI_Type_create_struct(
        7, (int[]){1, 1, 2, 1, 1, 1, 1},
        (MPI_Aint[]){offsetof(Record, letter), offsetof(Record, small), offsetof(Record, wide),
                     offsetof(Record, precise), offsetof(Record, point), offsetof(Record, symbol),
                     offsetof(Record, value)},
        (MPI_Datatype[]){MPI_CHAR, MPI_SHORT, MPI_LONG, MPI_LONG_DOUBLE, MPI_C_FLOAT_COMPLEX,
                         MPI_WCHAR, MPI_DOUBLE_INT},
        &fields);
    MPI_Type_create_resized(fields, 0, sizeof(Record), &type);
    MPI_Type_free(&fields);
    MPI_Type_commit(&type);
    return type;
}

static inline void set_record(Record *record, int seed) {
    memset(record, 0, sizeof *record);
    record->letter = (char)('a' + seed % 26);
    record->small = STORED(short, (short)(300 + seed));
    record->wide[0] = STORED(long, -70000 - seed);
    record->wide[1] = STORED(long, 0x7fffffff - seed);
    record->precise = STORED(long double, seed + 0.625L);
    record->point[0] = STORED(float, seed + 0.5f);
    record->point[1] = STORED(float, -1.0f - seed);
    record->symbol = STORED(wchar_t, 0x1f600 + seed);
    record->value = STORED(double, seed / 3.0);
    record->index = STORED(int, seed);
}

// `count` records whose values follow from `seed`, `seed + 1` and so on.
static inline Record *records(int count, int seed) {
    Record *made = malloc((count + 1) * sizeof *made);
    for (int i = 0; i < count; i++)
        set_record(&made[i], seed + i);
    return made;
}

// Also checks that the padding is still zero, and clears the records for their next use.
static inline int take_records(Record *found, int count, int seed) {
    Record *expected = records(count, seed);
    int same = memcmp(found, expected, count * sizeof *found) == 0;
    memset(found, 0, count * sizeof *found);
    free(expected);
    return same;
}

static inline Record *blank_records(int count) {
    return calloc(count + 1, sizeof(Record));
}
