// What the tests of several nodes run.
#include "runtime/scenes.h"

#include <assert.h>
#include <stdint.h>
#include <unistd.h>

static void identify(void) {
    char name[MPI_MAX_PROCESSOR_NAME];
    int sum;
    MPI_Get_processor_name(name, &(int){0});
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    assert(sum == size * (size - 1) / 2);
    printf("rank %d of %d on %s\n", rank, size, name);
}

// Says when every rank is running, and then keeps the links busy.
static void chatter(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    puts("running");
    for (;; usleep(2000)) MPI_Barrier(MPI_COMM_WORLD);
}

// The last rank makes no MPI call for so many seconds, while the others wait for it.
static void compute(void) {
    double until = MPI_Wtime() + atof(words[0]);
    while (rank == size - 1 && MPI_Wtime() < until) {
        for (volatile int count = 0; count < 50000000; count++) {
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

// Rank 0 reads a line, and the last rank, whose own input is empty, prints it.
static void echo(void) {
    char line[100] = "";
    assert((fgets(line, sizeof line, stdin) != NULL) == (rank == 0));
    MPI_Bcast(line, sizeof line, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank == size - 1) fputs(line, stdout);
}

// Passes messages round the ring, of lengths on both sides of each change of protocol.
static void bulk(void) {
    static const int counts[] = {0, 1, 3073, 16384, 16385, 262144, 262145, 5000001};
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    int *out = malloc(2 * 5000001 * sizeof(int)), *in = malloc(2 * 5000001 * sizeof(int));
    MPI_Datatype types[3] = {0, MPI_INT};
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &types[2]);
    MPI_Type_commit(&types[2]);
    for (int round = 0; round < 16; round++) {
        int count = counts[round % 8], out_stride = 1 + (round > 7 && round % 2), in_stride = 1 + (round > 7 && round % 3);
        MPI_Request requests[2];
        for (int i = 0; i < count; i++) out[i * out_stride] = i * 31 + round + rank;
        MPI_Irecv(in, count, types[in_stride], previous, round, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, count, types[out_stride], next, round, MPI_COMM_WORLD, &requests[1]);
        // Data that comes while a rank is outside MPI takes another way into its memory.
        for (int done = rank % 2; !done; usleep(500)) MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < count; i++) assert(in[i * in_stride] == i * 31 + round + previous);
    }
    if (rank == 0) puts("passed");
}

static void print_digest(const char *call, const void *data, size_t bytes) {
    uint64_t digest = 0;
    for (size_t i = 0; i < bytes; i++) digest = (digest ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
    printf("rank %d %s %zu %016llx\n", rank, call, bytes, (unsigned long long)digest);
}

// Prints digests of results whose last bits depend on the order and the rounding of each step.
static void bits(void) {
    enum { MOST = 20000 };
    static double in[MOST], out[MOST];
    static float narrow[MOST];
    static long double wide[MOST];
    for (int count = 8; count <= MOST; count *= 50) {
        for (int i = 0; i < count; i++) narrow[i] = in[i] = wide[i] = (i % 3 - 0.9L) * (1 << 4 * rank) / (7 + i + rank);
        MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        print_digest("sum", out, count * sizeof *out);
        MPI_Scan(in, out, count / 2, MPI_C_DOUBLE_COMPLEX, MPI_PROD, MPI_COMM_WORLD);
        print_digest("scan", out, count * sizeof *out);
        MPI_Allreduce(MPI_IN_PLACE, narrow, count, MPI_FLOAT, MPI_PROD, MPI_COMM_WORLD);
        print_digest("product", narrow, count * sizeof *narrow);
        MPI_Allreduce(MPI_IN_PLACE, wide, count, MPI_LONG_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        print_digest("wide", wide, count * sizeof *wide);
        MPI_Reduce_scatter_block(in, out, count / size, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
        print_digest("maximum", out, count / size * sizeof *out);
        MPI_Alltoall(in, count / size, MPI_DOUBLE, out, count / size, MPI_DOUBLE, MPI_COMM_WORLD);
        print_digest("alltoall", out, count / size * size * sizeof *out);
        MPI_Sendrecv_replace(in, count, MPI_DOUBLE, (rank + 1) % size, 0, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        print_digest("shift", in, count * sizeof *in);
    }
}

SCENES(SCENE(identify), SCENE(chatter), SCENE(compute), SCENE(echo), SCENE(bulk), SCENE(bits))
