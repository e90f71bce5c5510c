// One guest plays many scenes, so that the tests compile few programs.
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;
// The arguments after the scene's name.
static char **words;

static inline void compute_for_ever(void) {
    for (volatile unsigned count = 0;; count++) {
    }
}

#define SCENE(name) {#name, name}

#define SCENES(...)                                                                  \
    int main(int argc, char **argv) {                                                \
        static const struct {                                                        \
            const char *name;                                                        \
            void (*play)(void);                                                      \
        } scenes[] = {__VA_ARGS__};                                                  \
        MPI_Init(&argc, &argv);                                                      \
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);                                        \
        MPI_Comm_size(MPI_COMM_WORLD, &size);                                        \
        words = argv + 2;                                                            \
        for (size_t index = 0; index < sizeof scenes / sizeof *scenes; index++) {    \
            if (argc < 2 || strcmp(argv[1], scenes[index].name) != 0) continue;      \
            scenes[index].play();                                                    \
            return MPI_Finalize();                                                   \
        }                                                                            \
        return 99;                                                                   \
    }
