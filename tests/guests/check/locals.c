// Mistakes with variables and with integers, which only a `--check` build shows.
#include <limits.h>
#include <setjmp.h>

#include "scenarios.h"

// These keep the optimiser from dropping what is never used.
static void *volatile kept;
static volatile int sink;

// 1 ranks: 120 invalid-access: writes past the end of the local variable `items`
SCENARIO(past_a_local_array) {
    int items[10];                                       // here
    for (int i = 0; i < 10 + size; i++) items[i] = rank; // here
    MPI_Bcast(items, 10, MPI_INT, 0, WORLD);
}

// 1 ranks: 120 invalid-access: reads 8 bytes at offset -8
SCENARIO(before_an_array_of_variable_length) {
    double items[size + 2]; // here
    kept = items;
    sink = items[rank - 1]; // here
}

// 2 ranks: 120 invalid-access: past the end of the global variable `counts`
SCENARIO(past_a_global) {
    static int counts[3]; // here
    kept = counts;
    counts[rank + 2] = 1; // here
}

// 1 ranks: 120 invalid-access: `value`, whose scope has ended
SCENARIO(after_its_scope) {
    for (int i = 0; i < size; i++) {
        int value = i; // here
        kept = &value;
    }
    sink = *(int *)kept; // here
}

// 1 ranks: 120 buffer-modified: goes out of scope while its operation is under way
SCENARIO(sent_from_a_block_that_ends) {
    MPI_Request request;
    int got = 0;
    if (rank == 0) {
        int value = 1;                                        // here
        MPI_Isend(&value, 1, MPI_INT, 0, 0, WORLD, &request); // here
    }
    MPI_Recv(&got, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Wait(&request, IGNORE);
}

// 1 ranks: 120 buffer-modified: a buffer is read while
SCENARIO(variable_read_before_the_wait) {
    MPI_Request request;
    int got = 0;
    MPI_Irecv(&got, 1, MPI_INT, 0, 0, WORLD, &request); // here
    MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
    sink = got; // here
    MPI_Wait(&request, IGNORE);
}

// 2 ranks: 120 unwritten-data: data is reduced
SCENARIO(sum_starts_unwritten) {
    double sum, total = 0; // here
    kept = &sum;
    sum += rank;
    MPI_Reduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, 0, WORLD); // here
}

// 2 ranks: clean
SCENARIO(values_like_the_patterns_are_data) {
    unsigned mask = 0xaaaaaaaa;
    int minus_one = -1;
    double *sentinels = memset(malloc(16), 0xff, 16);
    MPI_Bcast(&mask, 1, MPI_UNSIGNED, 0, WORLD);
    MPI_Bcast(&minus_one, 1, MPI_INT, 0, WORLD);
    MPI_Bcast(sentinels, 2, MPI_DOUBLE, 0, WORLD);
}

// 2 ranks: 120 arithmetic: 2147483647 + 1
SCENARIO(overflow) {
    sink = INT_MAX + rank; // here
}

// 1 ranks: 120 arithmetic: 64 bits overflows
SCENARIO(long_overflow) {
    volatile long long large = -5000000000;
    large = large * large; // here
}

// 1 ranks: 120 arithmetic: divided by zero
SCENARIO(division_by_zero) {
    sink = 100 / (size - 1); // here
}

static jmp_buf place;

static __attribute__((noinline)) void descend(int depth) {
    char own[100], varying[depth + 1];
    kept = own, kept = varying;
    if (depth == 0) longjmp(place, 1);
    if (depth > 0) descend(depth - 1);
}

static __attribute__((noinline)) void use_the_stack(void) {
    char all[100000];
    kept = memset(all, 0, sizeof all);
}

// 1 ranks: clean
SCENARIO(a_jump_leaves_no_poison_behind) {
    if (!setjmp(place)) descend(100);
    use_the_stack();
}
