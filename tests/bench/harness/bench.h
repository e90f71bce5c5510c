// What a case needs from the harness. A case is one step, which every rank runs over and over:
// rewrite what it sends, communicate, read what it received.

#ifndef BENCH_H
#define BENCH_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

struct bench_case {
    const char *name;
    void (*step)(void);
    void (*set_up)(void), (*tear_down)(void); // optional, and never timed
    int blocks, blocks_per_rank;              // each buffer's length, in blocks of `count` doubles
    int operations;                           // the time of a step is divided by this, if given
    bool counted;                             // the size is a number of things, not of bytes
    bool once;                                // the step is long: run it one time
    bool alone;                               // only rank 0 runs the step
    struct bench_case *next;
};

void enrol(struct bench_case *new_case);

// Defines a case. Linking its file is all it takes to offer it.
#define CASE(step_name, ...)                                                                      \
    static void step_name(void);                                                                  \
    __attribute__((constructor)) static void enrol_##step_name(void) {                            \
        static struct bench_case entry = {.name = #step_name, .step = step_name, __VA_ARGS__};    \
        enrol(&entry);                                                                            \
    }                                                                                             \
    static void step_name(void)

// What a rank does if a case has spawned it.
extern void (*spawned_main)(MPI_Comm parent);

extern const char *program;
extern MPI_Comm comm;
extern int rank, ranks;
extern int left, right; // neighbours on a ring; with two ranks, both are the other rank
extern int count;       // doubles in a block, or the number that a counted case was given
extern int stamp;       // numbers the steps; the same on every rank
extern int root;        // moves on by one rank with each step
extern bool checking;   // this step is untimed, and compares every element that arrives
extern double *out, *in;

// The data. Element i of a rank's `out` tells the rank, and either i or, in the first word of each
// cache line, the step.

enum { LINE = 64 / sizeof(double) };

void allocate_buffers(size_t length);
void fill(double *buffer, size_t length);
// Stores to each cache line, so that the data has to leave this core's cache again.
void rewrite(double *buffer, size_t length);
// Loads from each cache line, so that the data has to reach this core's cache.
void read_lines(const double *buffer, size_t length);

// Fails the case unless `holds`.
void require(bool holds);
// Requires the sum of the `out` buffers of ranks `first` to `end - 1`, from element `offset` on.
void expect_sum(const double *got, int length, int first, int end, size_t offset);
void swap_bytes(double *buffer, int length);

static inline void expect(const double *got, int length, int source, size_t offset) {
    expect_sum(got, length, source, source + 1, offset);
}

static inline void received_sum(const double *got, int length, int first, int end, size_t offset) {
    read_lines(got, length);
    if (checking)
        expect_sum(got, length, first, end, offset);
}

static inline void received(const double *got, int length, int source, size_t offset) {
    received_sum(got, length, source, source + 1, offset);
}

// `in` holds one block from each rank, each taken from element `offset` of its `out`.
static inline void received_from_all(size_t offset) {
    read_lines(in, (size_t)ranks * count);
    for (int source = 0; checking && source < ranks; source++)
        expect(in + source * count, count, source, offset);
}

// One round trip between the two ranks of `pair`, from `out` to `in`.
static inline void round_trip(int elements, MPI_Datatype type, MPI_Comm pair) {
    if (rank == 0)
        MPI_Send(out, elements, type, 1, 0, pair);
    MPI_Recv(in, elements, type, 1 - rank, 0, pair, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(out, elements, type, 0, 0, pair);
}

#endif
