// What the kernels share. They only compute, so they time the compiler and the C library.

#pragma once

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#include "../harness/bench.h"
#ifdef __cplusplus
}
#endif

// A kernel's SIZE is its number of items. `in` and `out` have `arrays` doubles for each.
#define KERNEL(name, prepare, arrays) CASE(name, .set_up = prepare, .tear_down = NULL, .blocks = arrays, \
    .blocks_per_rank = 0, .operations = 0, .counted = true, .once = false, .alone = false, .next = NULL)

// The same well-mixed number for an index on every system.
static inline uint32_t scrambled(uint32_t index) {
    index = (index ^ index >> 16) * 0x45d9f3b;
    index = (index ^ index >> 16) * 0x45d9f3b;
    return index ^ index >> 16;
}
