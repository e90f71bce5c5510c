// Patterns for a simulator, which answer requests as the harness does. `NAME:SIZE` gives the virtual
// microseconds of one step, and `known_NAME:SIZE` those that the model says on cluster.xml.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TILE = 64, SLOWNESS = 3 };
static const double LATENCY = 50e-6, BANDWIDTH = 125e6, BACKBONE = 250e6;

static int rank, ranks, size;
static char *out, *in;

static void send_to(int peer) { MPI_Send(out, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD); }

static void shift(const void *from, void *into, int bytes, int distance) {
    MPI_Sendrecv(from, bytes, MPI_BYTE, (rank + distance) % ranks, 0, into, bytes, MPI_BYTE,
                 (rank + ranks - distance) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// Each returns its known time, or 0.

static double pingpong(void) {
    if (rank == 0) send_to(1);
    MPI_Recv(in, size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) send_to(0);
    return 2 * (LATENCY + size / BANDWIDTH);
}

static double many_to_one(void) {
    MPI_Request requests[ranks];
    if (rank > 0) send_to(0);
    for (int from = 1; rank == 0 && from < ranks; from++)
        MPI_Irecv(in + (size_t)from * size, size, MPI_BYTE, from, 0, MPI_COMM_WORLD, &requests[from]);
    if (rank == 0) MPI_Waitall(ranks - 1, requests + 1, MPI_STATUSES_IGNORE);
    return LATENCY + (ranks - 1.0) * size / BANDWIDTH;
}

// For backbone.xml.
static double shared_link(void) {
    shift(out, in, size, ranks / 2);
    return LATENCY + (double)ranks * size / BACKBONE;
}

static double halo(void) {
    shift(out, in, size, 1);
    shift(out, in, size, ranks - 1);
    return 2 * (LATENCY + size / BANDWIDTH);
}

// For a job in which rank 1 has a third of the speed. SIZE is microseconds of work.
static double slow_node(void) {
#ifdef WASMPI
    MPIX_Charge_time(size * 1e-6, NULL);
#endif
    shift(out, in, 0, 1);
    return SLOWNESS * size * 1e-6 + LATENCY;
}

// In these, SIZE is a number of steps. They are timed from outside, and give no answer.

static double stencil(void) {
    static double cells[2][TILE + 2][TILE];
    for (int step = 0; step < size; step++) {
        double (*old)[TILE] = cells[step % 2], (*next)[TILE] = cells[1 - step % 2];
        old[1][1] = rank;
        shift(old[TILE], old[0], sizeof *old, 1);
        shift(old[1], old[TILE + 1], sizeof *old, ranks - 1);
        for (int i = 1; i <= TILE; i++)
            for (int j = 1; j < TILE - 1; j++)
                next[i][j] = (old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1]) / 4;
    }
    return 0;
}

static double allreduce(void) {
    for (int step = 0; step < size; step++)
        MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return 0;
}

static double alltoall(void) {
    for (int step = 0; step < size; step++)
        MPI_Alltoall(out, 1, MPI_DOUBLE, in, 1, MPI_DOUBLE, MPI_COMM_WORLD);
    return 0;
}

#define PATTERN(name) {#name ":", name, 1}
#define WORKLOAD(name) {#name ":", name, 0}

static const struct {
    const char *prefix;
    double (*step)(void);
    int answers;
} patterns[] = {PATTERN(pingpong),  PATTERN(many_to_one), PATTERN(shared_link), PATTERN(halo),
                PATTERN(slow_node), WORKLOAD(stencil),    WORKLOAD(allreduce),  WORKLOAD(alltoall)};

// All ranks start at one moment of the clock that they share.
static void answer(const char *request, double (*step)(void), int is_known) {
    double start = MPI_Wtime() + 0.01, end;
    MPI_Allreduce(MPI_IN_PLACE, &start, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    long left = (long)((start - MPI_Wtime()) * 1e9);
    nanosleep(&(struct timespec){.tv_nsec = left}, NULL);
    start = MPI_Wtime();
    double known = step();
    end = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &end, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) printf("%s %.4f\n", request, 1e6 * (is_known ? known : end));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank == 0) puts("ready");
    for (char **request = argv + 1; *request; request++) {
        int is_known = strncmp(*request, "known_", 6) == 0;
        const char *name = *request + (is_known ? 6 : 0);
        for (size_t index = 0; index < sizeof patterns / sizeof *patterns; index++) {
            size_t length = strlen(patterns[index].prefix);
            if (strncmp(name, patterns[index].prefix, length) != 0) continue;
            size = atoi(name + length);
            out = calloc(size + sizeof(double) * ranks, 1);
            in = malloc((size + sizeof(double)) * ranks);
            if (patterns[index].answers) answer(*request, patterns[index].step, is_known);
            else patterns[index].step();
            free(out);
            free(in);
        }
    }
    return MPI_Finalize();
}
