// Passes records round a ring in every way that MPI has, short and long.

#include "world.h"

static MPI_Datatype type;
static Record *sent, *received;

static int arrived(const MPI_Status *status, int count) {
    int elements;
    MPI_Get_elements(status, type, &elements);
    return count_of(status, type) == count && elements == count * RECORD_ELEMENTS &&
           take_records(received, count, 100 * previous);
}

static void send_modes(int count) {
    int (*const sends[])(const void *, int, MPI_Datatype, int, int, MPI_Comm) = {
        MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    int (*const starts[])(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *) = {
        MPI_Isend, MPI_Issend, MPI_Ibsend};
    MPI_Request request;
    MPI_Status status;

    int room;
    MPI_Pack_size(count, type, world, &room);
    room += MPI_BSEND_OVERHEAD;
    void *attached = malloc(room);
    for (int mode = 0; mode < 7; mode++) {
        MPI_Buffer_attach(attached, room);
        if (mode < 4) {
            MPI_Irecv(received, count + 1, type, previous, mode, world, &request);
            MPI_Barrier(world);
            sends[mode](sent, count, type, next, mode, world);
            MPI_Wait(&request, &status);
        } else {
            starts[mode - 4](sent, count, type, next, mode, world, &request);
            MPI_Barrier(world);
            MPI_Recv(received, count, type, MPI_ANY_SOURCE, mode, world, &status);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        EXPECT(arrived(&status, count));
        MPI_Buffer_detach(&attached, &room);
    }
    free(attached);
}

static void exchanges(int count) {
    MPI_Status status;
    MPI_Sendrecv(sent, count, type, next, 0, received, count, type, previous, 0, world, &status);
    EXPECT(arrived(&status, count));

    memcpy(received, sent, count * sizeof *sent);
    MPI_Sendrecv_replace(received, count, type, next, 0, previous, 0, world, &status);
    EXPECT(arrived(&status, count));

    MPI_Sendrecv(sent, count, type, rank, 0, received, count, type, rank, 0, world, &status);
    EXPECT(take_records(received, count, 100 * rank));
}

// Each start must convert the values that the buffer holds by then.
static void repeated(int count, int partitioned) {
    Record *changing = blank_records(count);
    MPI_Request requests[2];
    if (partitioned) {
        MPI_Psend_init(changing, 2, count / 2, type, next, 0, world, MPI_INFO_NULL, &requests[0]);
        MPI_Precv_init(received, 1, count, type, previous, 0, world, MPI_INFO_NULL, &requests[1]);
    } else {
        MPI_Send_init(changing, count, type, next, 0, world, &requests[0]);
        MPI_Recv_init(received, count, type, previous, 0, world, &requests[1]);
    }
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < count; i++)
            set_record(&changing[i], rank + round + i);
        MPI_Startall(2, requests);
        if (partitioned)
            MPI_Pready_list(2, (int[]){1, 0}, requests[0]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        EXPECT(take_records(received, count, previous + round));
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    free(changing);
}

static void probes(int count) {
    MPI_Request request;
    MPI_Status status;
    MPI_Message message;
    MPI_Isend(sent, count, type, next, 0, world, &request);
    MPI_Probe(previous, 0, world, &status);
    EXPECT(count_of(&status, type) == count);
    MPI_Mprobe(previous, 0, world, &message, &status);
    EXPECT(count_of(&status, type) == count);
    MPI_Mrecv(received, count, type, &message, &status);
    EXPECT(arrived(&status, count));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void truncation(int count) {
    MPI_Request request;
    MPI_Isend(sent, count, type, next, 0, world, &request);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    int error = MPI_Recv(received, count - 1, type, previous, 0, world, MPI_STATUS_IGNORE);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
    EXPECT(error_class(error) == MPI_ERR_TRUNCATE);
    EXPECT(take_records(received, count - 1, 100 * previous) && received[count - 1].letter == 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Every other record arrives as a contiguous run, and a run of doubles as every third.
static void unlike_layouts(int count) {
    MPI_Datatype alternate;
    MPI_Type_vector(count / 2, 1, 2, type, &alternate);
    MPI_Type_commit(&alternate);
    MPI_Sendrecv(sent, 1, alternate, next, 0, received, count, type, previous, 0, world,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < count / 2; i++)
        EXPECT(take_records(&received[i], 1, 100 * previous + 2 * i));
    MPI_Type_free(&alternate);

    int values = 8 * count;
    double *run = malloc(values * sizeof *run), *spread = calloc(3 * values, sizeof *spread);
    for (int i = 0; i < values; i++)
        run[i] = STORED(double, rank + i / 7.0);
    MPI_Type_vector(values, 1, 3, MPI_DOUBLE, &alternate);
    MPI_Type_commit(&alternate);
    MPI_Sendrecv(run, values, MPI_DOUBLE, next, 0, spread, 1, alternate, previous, 0, world,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < 3 * values; i++)
        EXPECT(STORED(double, spread[i]) == (i % 3 ? 0 : previous + i / 3 / 7.0));
    MPI_Type_free(&alternate);
    free(run);
    free(spread);
}

static void part_of_an_item(void) {
    long longs[4] = {STORED(long, -1), STORED(long, 2), STORED(long, -3)}, found[4] = {0};
    MPI_Datatype two;
    MPI_Type_contiguous(2, MPI_LONG, &two);
    MPI_Type_commit(&two);
    MPI_Request request;
    MPI_Status statuses[2];
    MPI_Isend(longs, 3, MPI_LONG, next, 0, world, &request);
    MPI_Probe(previous, 0, world, &statuses[0]);
    MPI_Recv(found, 2, two, previous, 0, world, &statuses[1]);
    for (int i = 0; i < 2; i++) {
        int elements;
        MPI_Get_elements(&statuses[i], two, &elements);
        EXPECT(elements == 3 && count_of(&statuses[i], two) == MPI_UNDEFINED);
        EXPECT(count_of(&statuses[i], MPI_LONG) == 3);
    }
    EXPECT(memcmp(found, longs, sizeof longs) == 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&two);
}

static void untyped_bytes(void) {
    int own = STORED(int, 0x01020304), found;
    MPI_Sendrecv(&own, sizeof own, MPI_BYTE, next, 0, &found, sizeof found, MPI_BYTE, previous, 0,
                 world, MPI_STATUS_IGNORE);
    EXPECT(found == (big_ranks >> previous & 1 ? 0x04030201 : 0x01020304));
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    open_world(argv);
    type = record_type();
    const int counts[] = {2, 40, 3000};
    for (int i = 0; i < 3; i++) {
        int count = counts[i];
        sent = records(count, 100 * rank);
        received = blank_records(count);
        send_modes(count);
        exchanges(count);
        repeated(count, 0);
        repeated(count, 1);
        probes(count);
        truncation(count);
        unlike_layouts(count);
        free(sent);
        free(received);
    }
    part_of_an_item();
    untyped_bytes();
    MPI_Type_free(&type);
    return close_world();
}
