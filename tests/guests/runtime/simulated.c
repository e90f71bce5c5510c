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

static void polls_partition(void) {
    double start = begin();
    MPI_Request request;
    if (rank == 0) MPI_Psend_init(buffer, 1, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    else MPI_Precv_init(buffer, 1, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (rank == 0) usleep(length), MPI_Pready(0, request);
    for (int found = rank == 0; !found;) MPI_Parrived(request, 0, &found);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    end(start);
}

// It polls in each of so many steps, and so may skip none.
static void works_between_polls(void) {
    double start = begin();
    for (int step = 0, found; step < length; step++)
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    end(start);
}

// Each of three loops watches a clock for so many seconds, with a message unread.
static void watches_clocks(void) {
    double start = begin(), now;
    int found;
    MPI_Send(buffer, 0, MPI_BYTE, (rank + 1) % size, 0, MPI_COMM_WORLD);
    do now = MPI_Wtime();
    while (now - start < length);
    for (clock_t until = clock() + length * CLOCKS_PER_SEC; clock() < until;) {
    }
    // A short watch owes nothing to the long one before it.
    double before = MPI_Wtime();
    while (MPI_Wtime() - before < 1e-5) {
    }
    if (MPI_Wtime() - before > 1.1e-5) MPI_Abort(MPI_COMM_WORLD, 1);
    do MPI_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    while (!found && MPI_Wtime() - before < length);
    MPI_Recv(buffer, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    end(start);
}

static void works_between_clocks(void) {
    double start = begin();
    for (int step = 0; step < length; step++) MPI_Wtime();
    end(start);
}

// Ranks send each other random lengths at random times, and each message says when it left.
static void stamps(void) {
    enum { MESSAGES = 40, LONGEST = 100000 };
    static double out[MESSAGES][LONGEST / 8], in[LONGEST / 8];
    double latency = atof(words[1]), bandwidth = atof(words[2]);
    MPI_Request requests[MESSAGES];
    begin();
    srand(length * size + rank);
    for (int index = 0; index < MESSAGES; index++) {
        MPIX_Charge_time(rand() % 1000 * 1e-6, NULL);
        out[index][0] = MPI_Wtime();
        int bytes = 8 + rand() % (rand() % 2 ? 100 : LONGEST - 8), to = (rank + 1 + index % (size - 1)) % size;
        MPI_Isend(out[index], bytes, MPI_BYTE, to, index, MPI_COMM_WORLD, &requests[index]);
        MPI_Status status;
        MPI_Recv(in, LONGEST, MPI_BYTE, MPI_ANY_SOURCE, index, MPI_COMM_WORLD, &status);
        double taken = MPI_Wtime() - in[0];
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        if (taken < latency + bytes / bandwidth) printf("%d bytes came after %.9f s\n", bytes, taken);
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    if (rank == 0) puts("none was early");
}

static void reads_input(void) {
    double start = begin();
    while (getchar() != EOF) {
    }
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
       SCENE(watches_clocks), SCENE(works_between_clocks), SCENE(stamps), SCENE(reads_input),
       SCENE(polls_partition), SCENE(traps_after_sleep), SCENE(deadlock))
