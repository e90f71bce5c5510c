// A file of scenarios runs the one that its argument names.
//
// The comment above each says what `wasmpi check` makes of it: "N ranks: clean", or
// "N ranks: STATUS KIND: part of the message". The finding names just the lines marked "here".
#pragma once

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, size;
static struct scenario {
    const char *name;
    void (*run)(void);
} scenarios[64];
static int scenario_count;

#define SCENARIO(name)                                                \
    static void name(void);                                           \
    __attribute__((constructor)) static void add_##name(void) {       \
        scenarios[scenario_count++] = (struct scenario){#name, name}; \
    }                                                                 \
    static void name(void)

/// A scenario whose name starts with "bare" initializes and finalizes as it likes.
int main(int argc, char **argv) {
    for (int i = 0; argc > 1 && i < scenario_count; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0) continue;
        if (strncmp(argv[1], "bare", 4) == 0) {
            scenarios[i].run();
            return 0;
        }
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(WORLD, &rank);
        MPI_Comm_size(WORLD, &size);
        scenarios[i].run();
        return MPI_Finalize();
    }
    return 2;
}
