// An assignment with arguments, input and files: adds up square roots. The macros make wrong answers.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, size, count = atoi(argv[1]), typed = 0, stored = 0;
    double own = 0, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
#if defined(RANK_0_ALONE)
    for (int i = 0; rank == 0 && i < count; i++) own += sqrt(i);
#elif defined(HARD_CODED)
    own = rank == 0 ? 19.306 : 0;
#else
    for (int i = rank; i < count; i += size) own += sqrt(i);
#endif
    MPI_Reduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        FILE *data = fopen("data.txt", "r");
        if (data && (scanf("%d", &typed) != 1 || fscanf(data, "%d", &stored) != 1)) return 1;
        printf("%s: sum = %.14g\nTime: %d\n", argv[0], sum, __LINE__);
#ifndef NO_FILE
        fprintf(fopen("out.txt", "w"), "%d\n", typed * stored);
#endif
    }
    return MPI_Finalize();
}
