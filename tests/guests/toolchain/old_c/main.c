/* Habits that GCC takes with a warning, and that work on 64-bit Linux. */

#include <errno.h>
#include <mpi.h>
#include <stdio.h>

extern int errno;
int shared;
/* other.c has `long negated(long)`, and `void count(int, double)`. */
int negated(int);
int count(int, double, int);

static int add(void *in, void *inout, int *length, MPI_Datatype *type) {
    *(int *)inout += *(int *)in;
    return 1;
}

static int greet(const char *name) { return printf("hello %s\n", name); }
static int larger(const void *a, const void *b) { return *(int *)b - *(int *)a; }

twice(number) { return 2 * number; }

void main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, sum, numbers[] = {1, 3, 2};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Op operator;
    MPI_Op_create((MPI_User_function *)add, 1, &operator);
    rank += 20;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, operator, MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank > 20) return;

    /* None of these is declared. */
    srand(time(NULL));
    qsort(numbers, 3, 4, larger);
    if (argc > 1) shared = atof(argv[1]);

    void (*volatile callback)(const char *) = greet;
    callback("world");
    unsigned *incompatible = &sum;
    count(5, 1.5, 9);
    printf("%u %d %d %d %d\n", *incompatible, numbers[0], twice(4), negated(-7), shared);
    printf("%d %s %ld %*d%% %lu %d\n", sizeof numbers, "bytes", -sum, sizeof sum, 1, argc, (long)sum);
}
