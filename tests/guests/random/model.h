// What every rank knows about a random program, since all draw it from the same seed.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 16, MOST_COMMUNICATORS = 8, STEPS = 48, RUNS = 2 };
enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

static int rank, size;
static unsigned seed;
/// The first gives every rank the same numbers. The second is for choices that are a rank's own.
static uint64_t common, own;

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (condition) break;                                                                      \
        fprintf(stderr, "seed %u, rank %d: %s:%d: %s\n", seed, rank, __FILE__, __LINE__, #condition); \
        MPI_Abort(MPI_COMM_WORLD, 1);                                                              \
    } while (0)

static uint64_t mix(uint64_t first, uint64_t second) {
    uint64_t bits = (first + 0x9e3779b97f4a7c15u) * 0xd6e8feb86659fd93u + second;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93u;
    return bits ^ bits >> 32;
}

static int below(uint64_t *state, int limit) { return (int)((*state = mix(*state, 1)) % (unsigned)limit); }

/// A count of words: mostly short, and on both sides of each length at which the path changes.
static int length(uint64_t name) {
    static const int lengths[] = {0, 1, 1, 2, 6, 7, 14, 15, 33, 70, 300, 2048, 2049, 5000, 17000, 33000};
    int one = mix(name, 2) % 16, other = mix(name, 3) % 16;
    return lengths[one < other ? one : other];
}

/// The word at `index` of the data that goes by `name`.
static unsigned word(uint64_t name, int index) { return (unsigned)name * (2u * index + 1) + (unsigned)(name >> 32); }

struct communicator {
    MPI_Comm handle;
    /// The caller's rank in it, or -1.
    int rank;
    int size;
    int members[MOST_RANKS];
    uint64_t name;
};

/// One rank's part in an operation. A persistent one runs `RUNS` times, with other data each time.
struct operation {
    MPI_Request request;
    bool is_persistent;
    int run, count, kind, root, partitions, source, tag;
    uint64_t name;
    const struct communicator *on;
    unsigned *input, *output;
    void (*fill)(struct operation *);
    void (*verify)(const struct operation *, const MPI_Status *);
};

/// Each step starts at most two, and leaves at most one to be started when the round ends.
static struct operation operations[3 * STEPS];
static int operation_count;

static struct operation *add_operation(struct operation operation, int input_words, int output_words) {
    operation.request = MPI_REQUEST_NULL;
    operation.input = calloc(input_words + 1, sizeof(unsigned));
    operation.output = calloc(output_words + 1, sizeof(unsigned));
    operations[operation_count] = operation;
    if (operation.fill) operation.fill(&operations[operation_count]);
    return &operations[operation_count++];
}

static void start(struct operation *operation) {
    operation->is_persistent = true;
    MPI_Start(&operation->request);
    int first = operation->partitions ? below(&own, operation->partitions) : 0;
    for (int i = 0; i < operation->partitions; i++) MPI_Pready((first + i) % operation->partitions, operation->request);
}
