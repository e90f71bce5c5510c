// Shares 9,600 tasks of 10 ms: equally, and then by the speed that each rank measures for itself.

#include <mpi.h>
#include <stdio.h>

enum { TASKS = 9600 };

static void work(double tasks) { MPIX_Charge_time(0.01 * tasks, NULL); }

static void measure(const char *name, double tasks, int rank) {
    double start = MPI_Wtime();
    work(tasks);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("%-10s %.1f s\n", name, MPI_Wtime() - start);
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    double start = MPI_Wtime(), total;
    work(1);
    double speed = 1 / (MPI_Wtime() - start);
    MPI_Allreduce(&speed, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    measure("equally", (double)TASKS / size, rank);
    measure("by speed", TASKS * speed / total, rank);
    return MPI_Finalize();
}
