// The data that cases send: writing it, reading it and checking it. The two timed loops are scalar
// and touch one word a cache line, so they cost the same in Wasm and in native code.

#include "bench.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096 };

// Above any rank, and small enough that sums over all ranks are exact.
static const double RANK_RANGE = 16384;

double *out, *in;
static volatile uint64_t sink;

static double without_rank(size_t index) {
    return RANK_RANGE * (index % LINE ? (int)index : -stamp);
}

static double *allocate(size_t length) {
    size_t bytes = length * sizeof(double);
    void *buffer;
    // Aligning small buffers to pages would show in the memory of 10,000 ranks.
    if (posix_memalign(&buffer, bytes < PAGE ? LINE * sizeof(double) : PAGE, bytes) != 0)
        abort();
    return buffer;
}

void allocate_buffers(size_t length) {
    out = allocate(length);
    in = allocate(length);
    fill(out, length);
    // Otherwise each new root of a gather would take its page faults while it is timed.
    fill(in, length);
}

void fill(double *buffer, size_t length) {
    for (size_t i = 0; i < length; i++)
        buffer[i] = without_rank(i) + rank;
}

void rewrite(double *buffer, size_t length) {
    double value = without_rank(0) + rank;
    for (size_t i = 0; i < length; i += LINE)
        buffer[i] = value;
}

void read_lines(const double *buffer, size_t length) {
    uint64_t mix = 0, word;
    for (size_t i = 0; i < length; i += LINE) {
        memcpy(&word, &buffer[i], sizeof word);
        mix ^= word;
    }
    sink = mix;
}

void expect_sum(const double *got, int length, int first, int end, size_t offset) {
    double terms = end - first, sum_of_ranks = terms * (first + end - 1) / 2;
    bool same = true;
    for (int i = 0; i < length; i++)
        same &= got[i] == terms * without_rank(offset + i) + sum_of_ranks;
    require(same);
}

void swap_bytes(double *buffer, int length) {
    for (int i = 0; i < length; i++) {
        uint64_t word;
        memcpy(&word, &buffer[i], sizeof word);
        word = __builtin_bswap64(word);
        memcpy(&buffer[i], &word, sizeof word);
    }
}
