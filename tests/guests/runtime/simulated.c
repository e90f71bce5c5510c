// Patterns whose simulated time is known. The last rank prints how many seconds its scene took.
#include "scenes.h"

#include <time.h>
#include <unistd.h>

static char *buffer;
static int length;

static double begin(void) {
    length = atoi(words[0]);
    buffer = malloc((size_t)length * size + 1);
    return MPI_Wtime();
}

static void end(double start) {
    if (rank == size - 1) printf("%.9f\n", MPI_Wtime() - start);
}

// There and back, between the last rank and the first.
static void round_trip(void) {
    double start = begin();
    int other = size - 1 - rank;
    if (rank == size - 1) MPI_Send(buffer, length, MPI_BYTE, other, 0, MPI_COMM_WORLD);
    if (rank == 0 || other == 0) MPI_Recv(buffer, length, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0) MPI_Send(buffer, length, MPI_BYTE, other, 0, MPI_COMM_WORLD);
    end(start);
}

static void many_to_one(void) {
    double start = begin();
    MPI_Request requests[64];
    if (rank < size - 1) MPI_Send(buffer, length, MPI_BYTE, size - 1, 0, MPI_COMM_WORLD);
    for (int from = 0; rank == size - 1 && from < rank; from++)
        MPI_Irecv(buffer + (size_t)from * length, length, MPI_BYTE, from, 0, MPI_COMM_WORLD, &requests[from]);
    if (rank == size - 1) MPI_Waitall(rank, requests, MPI_STATUSES_IGNORE);
    end(start);
}

// Each rank swaps with its twin in the other half.
static void halves(void) {
    double start = begin();
    int twin = (rank + size / 2) % size;
    MPI_Sendrecv(buffer, length, MPI_BYTE, twin, 0, buffer + length, length, MPI_BYTE, twin, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    end(start);
}

static void all_to_all(void) {
    double start = begin();
    MPI_Alltoall(MPI_IN_PLACE, length, MPI_BYTE, buffer, length, MPI_BYTE, MPI_COMM_WORLD);
    end(start);
}

// The ranks share so many steps.
static void compute(void) {
    double start = begin();
    for (volatile int step = 0; step < length / size; step++) {
    }
    end(start);
}

static void polls(void) {
    double start = begin();
    if (rank == 0) usleep(length), MPI_Send(buffer, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    for (int found = rank == 0; !found;) MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Recv(buffer, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    end(start);
}

// It polls in each of so many steps, and so may skip none.
static void works_between_polls(void) {
    double start = begin();
    for (int step = 0, found; step < length; step++)
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    end(start);
}

static void writes(void) {
    double start = begin();
    fwrite(buffer, 1, length, tmpfile());
    MPI_Barrier(MPI_COMM_WORLD);
    end(start);
}

static void sends_numbers(void) {
    double start = begin();
    if (rank == 0) MPI_Send(buffer, length / 8, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(buffer, length / 8, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    end(start);
}

// Sleeps for an hour and skips a minute of work.
static void clocks(void) {
    int is_simulated;
    time_t wall = time(NULL);
    clock_t used = clock();
    MPIX_Charge_time(60, &is_simulated);
    if (is_simulated) sleep(3600);
    printf("%d %ld %ld %.0f\n", is_simulated, (long)(time(NULL) - wall), (long)((clock() - used) / CLOCKS_PER_SEC), MPI_Wtime());
}

// Higher ranks have less to do, and so speak first.
static void in_order_of_time(void) {
    char name[MPI_MAX_PROCESSOR_NAME];
    int heterogeneous;
    MPI_Get_processor_name(name, &length);
    MPIX_Comm_is_heterogeneous(MPI_COMM_WORLD, &heterogeneous);
    MPIX_Charge_time(size - rank, NULL);
    printf("%s %d\n", name, heterogeneous);
}

static void traps_after_sleep(void) {
    if (rank == 0) sleep(2), __builtin_trap();
    MPI_Barrier(MPI_COMM_WORLD);
}

static void deadlock(void) { MPI_Recv(&length, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

SCENES(SCENE(round_trip), SCENE(many_to_one), SCENE(halves), SCENE(all_to_all), SCENE(compute), SCENE(polls), SCENE(clocks),
       SCENE(works_between_polls), SCENE(writes), SCENE(sends_numbers), SCENE(in_order_of_time),
       SCENE(traps_after_sleep), SCENE(deadlock))
