// Computes pi as the area under 4 / (1 + x^2) between 0 and 1. Rank 0 broadcasts the number of
// strips, every rank adds up its share, and a reduction sums the shares.
//
//     wasmpi run -n 4 examples/pi.c [STRIPS]

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);

    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int strips = 0;
    if (rank == 0) {
        strips = argc > 1 ? atoi(argv[1]) : 1000000;
        if (strips < 1) {
            fprintf(stderr, "the number of strips must be at least 1, not '%s'\n", argv[1]);
            MPI_Abort(MPI_COMM_WORLD, 2);
        }
    }
    MPI_Bcast(&strips, 1, MPI_INT, 0, MPI_COMM_WORLD);

    double width = 1.0 / strips, share = 0;
    for (long long strip = rank; strip < strips; strip += size) {
        double x = (strip + 0.5) * width;
        share += width * 4 / (1 + x * x);
    }

    double pi = 0;
    MPI_Reduce(&share, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);

    int wrong = 0;
    if (rank == 0) {
        // The midpoint rule is off by about width^2 / 12; the rest allows for rounding.
        wrong = !(fabs(pi - acos(-1.0)) < width * width + 1e-9);
        printf("pi is about %.10f: %s\n", pi, wrong ? "WRONG" : "correct");
    }

    MPI_Finalize();
    return wrong;
}
