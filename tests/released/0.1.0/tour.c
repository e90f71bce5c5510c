// Messages, datatypes, a user operator, a window, the standard streams, files and clocks. With the
// argument "stuck", a deadlock.
#include <assert.h>
#include <dirent.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int rank, size;

static void multiply(void *in, void *inout, int *count, MPI_Datatype *type) {
    assert(*type == MPI_LONG);
    for (int i = 0; i < *count; i++) ((long *)inout)[i] *= ((long *)in)[i];
}

static void messages(void) {
    struct item {
        char letter;
        long number;
        double half;
    } out = {(char)('a' + rank), -rank, rank / 2.0}, in = {0};
    MPI_Aint places[] = {0, offsetof(struct item, number), offsetof(struct item, half)};
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, places, (MPI_Datatype[]){MPI_CHAR, MPI_LONG, MPI_DOUBLE}, &type);
    MPI_Type_commit(&type);
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(&in, 1, type, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    MPI_Ssend(&out, 1, type, (rank + 1) % size, 40 + rank, MPI_COMM_WORLD);
    MPI_Wait(&request, &status);
    MPI_Type_free(&type);
    if (rank == 0) printf("%c %ld %.1f from %d, tag %d\n", in.letter, in.number, in.half, status.MPI_SOURCE, status.MPI_TAG);

    MPI_Op operation;
    MPI_Comm others;
    long factor = rank + 2, product = 0;
    MPI_Op_create(multiply, 1, &operation);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &others);
    MPI_Allreduce(&factor, &product, 1, MPI_LONG, operation, others);
    MPI_Comm_free(&others);
    MPI_Op_free(&operation);
    if (rank == 0) printf("product %ld of %zu-byte longs\n", product, sizeof(long));
}

static void window(void) {
    int *counter, own = rank + 1;
    MPI_Win window;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &counter, &window);
    *counter = 0;
    MPI_Win_fence(0, window);
    MPI_Accumulate(&own, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (rank == 0) printf("counter %d\n", *counter);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Get(&own, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_unlock(0, window);
    assert(own == size * (size + 1) / 2);
    MPI_Win_free(&window);
}

static void files(void) {
    int given, typed, entries = 0;
    FILE *file = fopen("input.txt", "r");
    assert(file && fscanf(file, "%d", &given) == 1 && scanf("%d", &typed) == 1 && !fclose(file));
    assert(!fopen("absent.txt", "r") && !mkdir("results", 0777));
    file = fopen("./results/partial", "w");
    assert(file && fprintf(file, "%d\n", given + typed) > 0 && !fclose(file));
    assert(!rename("results/partial", "results/sum.txt"));
    struct stat facts;
    DIR *folder = opendir("results");
    assert(folder && !stat("results/sum.txt", &facts));
    for (struct dirent *entry; (entry = readdir(folder));) entries += entry->d_name[0] != '.';
    closedir(folder);
    printf("%d file of %d bytes\n", entries, (int)facts.st_size);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    messages();
    if (!strcmp(argv[1], "stuck")) MPI_Recv(&argc, 1, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    window();
    if (rank == 0) {
        files();
        double start = MPI_Wtime();
        usleep(2000);
        assert(MPI_Wtime() - start > 0.001 && time(NULL) > 1500000000 && clock() != (clock_t)-1);
        fprintf(stderr, "%s %s\n", argv[1], getenv("NAME"));
    }
    return MPI_Finalize();
}
