// Packed and typed messages in every combination, values that do not fit, and external32.

#include "world.h"

enum { COUNT = 3, ROOM = 1024 };

static MPI_Datatype type;
static Record *found;

static int pack_records(char *unit, int seed) {
    Record *own = records(COUNT, seed);
    int position = 0, most;
    MPI_Pack(own, 1, type, unit, ROOM, &position, world);
    MPI_Pack(own + 1, COUNT - 1, type, unit, ROOM, &position, world);
    MPI_Pack_size(COUNT, type, world, &most);
    EXPECT(position <= most);
    free(own);
    return position;
}

static int unpacks_to(const char *unit, int length, int seed) {
    int position = 0;
    MPI_Unpack(unit, length, &position, found, COUNT - 1, type, world);
    MPI_Unpack(unit, length, &position, found + COUNT - 1, 1, type, world);
    return position == length && take_records(found, COUNT, seed);
}

// Sends to the next rank, and receives as packed into exactly the room that a probe asks for.
static int pass_on(const void *data, int count, MPI_Datatype sent_as, char *unit) {
    MPI_Request request;
    MPI_Status status;
    MPI_Isend(data, count, sent_as, next, 0, world, &request);
    MPI_Probe(previous, 0, world, &status);
    int length = count_of(&status, MPI_PACKED);
    MPI_Recv(unit, length, MPI_PACKED, previous, 0, world, &status);
    EXPECT(count_of(&status, MPI_PACKED) == length);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return length;
}

static void combinations(void) {
    char unit[ROOM], received[ROOM], forwarded[ROOM];
    int length = pack_records(unit, rank);
    EXPECT(unpacks_to(unit, length, rank));

    MPI_Status status;
    MPI_Sendrecv(unit, length, MPI_PACKED, next, 0, found, COUNT, type, previous, 0, world, &status);
    EXPECT(count_of(&status, type) == COUNT && take_records(found, COUNT, previous));

    length = pass_on(unit, length, MPI_PACKED, received);
    EXPECT(unpacks_to(received, length, previous));

    Record *own = records(COUNT, rank);
    length = pass_on(own, COUNT, type, received);
    EXPECT(unpacks_to(received, length, previous));
    length = pass_on(received, length, MPI_PACKED, forwarded);
    EXPECT(unpacks_to(forwarded, length, (rank + size - 2) % size));
    free(own);
}

static void in_collectives(void) {
    char unit[ROOM] = {0}, *units = malloc(size * ROOM);
    int length = pack_records(unit, rank), position = 0;
    MPI_Allgather(unit, ROOM, MPI_PACKED, units, ROOM, MPI_PACKED, world);
    MPI_Unpack(units + next * ROOM, ROOM, &position, found, COUNT, type, world);
    EXPECT(take_records(found, COUNT, next));

    length = STORED(int, length);
    MPI_Bcast(&length, 1, MPI_INT, 1, world);
    length = STORED(int, length);
    MPI_Bcast(unit, length, MPI_PACKED, 1, world);
    EXPECT(unpacks_to(unit, length, 1));
    free(units);
}

// A packed long of 8 bytes, after a header or none, can hold what a 32-bit guest's cannot.
static void too_large(void) {
    char unit[ROOM];
    long value = STORED(long, 5);
    int length = 0;
    MPI_Pack(&value, 1, MPI_LONG, unit, ROOM, &length, world);
    int is_wide = length % 8 == 0, from_wide;
    if (is_wide)
        memset(unit + length - 8, 0x11, 8);
    MPI_Sendrecv(&is_wide, 4, MPI_BYTE, next, 0, &from_wide, 4, MPI_BYTE, previous, 0, world,
                 MPI_STATUS_IGNORE);

    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    int position = 0, error = MPI_Unpack(unit, length, &position, &value, 1, MPI_LONG, world);
    EXPECT(error_class(error) == (is_wide && sizeof(long) == 4 ? MPI_ERR_VALUE_TOO_LARGE : MPI_SUCCESS));
    error = MPI_Sendrecv(unit, length, MPI_PACKED, next, 0, &value, 1, MPI_LONG, previous, 0, world,
                         MPI_STATUS_IGNORE);
    EXPECT(error_class(error) == (from_wide && sizeof(long) == 4 ? MPI_ERR_VALUE_TOO_LARGE : MPI_SUCCESS));
    MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
}

// It has no communicator, so its buffers are in Wasm's order on every rank.
static void external(void) {
    struct {
        double value;
        int index;
    } pair = {-2.5, 258}, back;
    const unsigned char expected[] = {0xc0, 0x04, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2};
    unsigned char unit[sizeof expected];
    MPI_Aint bytes, position = 0;
    MPI_Pack_external_size("external32", 1, MPI_DOUBLE_INT, &bytes);
    MPI_Pack_external("external32", &pair, 1, MPI_DOUBLE_INT, unit, sizeof unit, &position);
    EXPECT(bytes == sizeof unit && position == bytes && memcmp(unit, expected, sizeof unit) == 0);
    position = 0;
    MPI_Unpack_external("external32", unit, sizeof unit, &position, &back, 1, MPI_DOUBLE_INT);
    EXPECT(position == bytes && back.value == -2.5 && back.index == 258);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    open_world(argv);
    type = record_type();
    found = blank_records(COUNT);
    combinations();
    in_collectives();
    too_large();
    external();
    MPI_Type_free(&type);
    return close_world();
}
