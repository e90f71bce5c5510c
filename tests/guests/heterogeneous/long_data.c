// Data that is long enough to be lent, and that its receiver has to scatter, convert or combine.

#include "world.h"

// Neither is a whole number of the parts in which long data moves.
enum { RECORDS = 5003, ITEMS = 70001 };

static int value(int owner, int index) {
    return (owner + 1) * 100003 - index;
}

static MPI_Datatype spaced(MPI_Datatype item, MPI_Aint extent) {
    MPI_Datatype type;
    MPI_Type_create_resized(item, 0, extent, &type);
    MPI_Type_commit(&type);
    return type;
}

static void pass_records(void) {
    MPI_Datatype type = record_type();
    Record *out = records(RECORDS, rank), *in = blank_records(RECORDS + 9);
    for (int room = RECORDS - 9; room <= RECORDS + 9; room += 9) {
        MPI_Status status;
        int fitting = room < RECORDS ? room : RECORDS;
        int error = MPI_Sendrecv(out, RECORDS, type, next, 0, in, room, type, previous, 0, world, &status);
        EXPECT(error_class(error) == (room < RECORDS ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
        EXPECT(count_of(&status, type) == fitting);
        EXPECT(in[fitting].letter == 0 && take_records(in, fitting, previous));
    }
    free(out);
    free(in);
}

// Every call, on items that are `from` apart at the sender and `to` apart at the receiver.
#define DEFINE_CALLS(name, type, handle)                                                           \
    static void fill_##name(type *data, int step, int count) {                                     \
        for (int i = 0; i < count; i++)                                                            \
            data[i * step] = STORED(type, value(rank, i));                                         \
    }                                                                                              \
                                                                                                   \
    /* Checks for the sum of some ranks' items from `first`, with nothing between, and clears. */  \
    static void take_##name(type *data, int step, int low, int high, int first) {                  \
        for (int i = 0; i < ITEMS * step; i++) {                                                   \
            type sum = 0;                                                                          \
            for (int owner = low; owner <= high && i % step == 0; owner++)                         \
                sum += value(owner, first + i / step);                                             \
            EXPECT(STORED(type, data[i]) == sum);                                                  \
            data[i] = 0;                                                                           \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void name(int from, int to) {                                                           \
        MPI_Datatype sent = spaced(handle, from * sizeof(type));                                   \
        MPI_Datatype kept = spaced(handle, to * sizeof(type));                                     \
        type *out = calloc(size * ITEMS * from, sizeof *out);                                      \
        type *in = calloc(size * ITEMS * to, sizeof *in);                                          \
        int last = size - 1;                                                                       \
        fill_##name(out, from, size * ITEMS);                                                      \
        EXPECT(!MPI_Sendrecv(out, ITEMS, sent, next, 0, in, ITEMS, kept, previous, 0, world,       \
                             MPI_STATUS_IGNORE));                                                  \
        take_##name(in, to, previous, previous, 0);                                                \
        EXPECT(!MPI_Allgather(out, ITEMS, sent, in, ITEMS, kept, world));                          \
        for (int peer = 0; peer < size; peer++)                                                    \
            take_##name(in + peer * ITEMS * to, to, peer, peer, 0);                                \
        for (int in_place = 0; in_place <= (from == to); in_place++) {                             \
            void *input = in_place ? MPI_IN_PLACE : out;                                           \
            fill_##name(in, to, in_place * size * ITEMS);                                          \
            EXPECT(!MPI_Alltoall(input, ITEMS, sent, in, ITEMS, kept, world));                     \
            for (int peer = 0; peer < size; peer++)                                                \
                take_##name(in + peer * ITEMS * to, to, peer, peer, rank * ITEMS);                 \
            if (from != to)                                                                        \
                break;                                                                             \
            fill_##name(in, to, in_place * ITEMS);                                                 \
            EXPECT(!MPI_Allreduce(input, in, ITEMS, kept, MPI_SUM, world));                        \
            take_##name(in, to, 0, last, 0);                                                       \
            fill_##name(in, to, in_place * ITEMS);                                                 \
            EXPECT(!MPI_Scan(input, in, ITEMS, kept, MPI_SUM, world));                             \
            take_##name(in, to, 0, rank, 0);                                                       \
            fill_##name(in, to, in_place * size * ITEMS);                                          \
            EXPECT(!MPI_Reduce_scatter_block(input, in, ITEMS, kept, MPI_SUM, world));             \
            take_##name(in, to, 0, last, rank * ITEMS);                                            \
        }                                                                                          \
        free(out);                                                                                 \
        free(in);                                                                                  \
    }

DEFINE_CALLS(longs, long, MPI_LONG)
DEFINE_CALLS(doubles, double, MPI_DOUBLE)

// A pair has padding, and its size divides no power of two.
static void find_largest(void) {
    struct {
        double value;
        int owner;
    } *pairs = calloc(ITEMS, sizeof *pairs);
    for (int i = 0; i < ITEMS; i++) {
        pairs[i].value = STORED(double, i % size == rank ? i : -1);
        pairs[i].owner = STORED(int, rank);
    }
    EXPECT(!MPI_Allreduce(MPI_IN_PLACE, pairs, ITEMS, MPI_DOUBLE_INT, MPI_MAXLOC, world));
    for (int i = 0; i < ITEMS; i++)
        EXPECT(STORED(double, pairs[i].value) == i && STORED(int, pairs[i].owner) == i % size);
    free(pairs);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    open_world(argv);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    pass_records();
    for (int from = 1; from <= 2; from++)
        for (int to = 1; to <= 2; to++) {
            longs(from, to);
            doubles(from, to);
        }
    find_largest();
    return close_world();
}
