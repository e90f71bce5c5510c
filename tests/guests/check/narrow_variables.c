// Buffers that fit their datatypes only where long has 8 bytes. Built with --check and -m32.
#include <stdint.h>

#include "scenarios.h"

// 1 ranks: 120 buffer-type: MPI_LONG have 4 bytes here
SCENARIO(int64_as_long) {
    int64_t value = 1;
    MPI_Bcast(&value, 1, MPI_LONG, 0, WORLD); // here
}

// 1 ranks: 120 buffer-type: MPI_LONG have 4 bytes here
SCENARIO(size_as_uint64) {
    size_t values[2] = {0};
    MPI_Bcast(values, 1, MPI_UINT64_T, 0, WORLD); // here
}
