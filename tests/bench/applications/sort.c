// A sample sort of `count` keys from each rank.

#include "../harness/bench.h"

#include <stdlib.h>

static int ascending(const void *first, const void *second) {
    return (*(const int *)first > *(const int *)second) - (*(const int *)first < *(const int *)second);
}

static long long total(const int *keys, int length) {
    long long sum = 0;
    for (int i = 0; i < length; i++) sum += keys[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG_LONG, MPI_SUM, comm);
    return sum;
}

CASE(sample_sort, .counted = true, .once = true) {
    int *keys = malloc(count * sizeof *keys), samples[ranks * ranks];
    srand(rank + 1);
    for (int i = 0; i < count; i++) keys[i] = rand();
    qsort(keys, count, sizeof *keys, ascending);

    for (int i = 0; i < ranks; i++) samples[rank * ranks + i] = keys[count / ranks * i];
    MPI_Allgather(MPI_IN_PLACE, ranks, MPI_INT, samples, ranks, MPI_INT, comm);
    qsort(samples, ranks * ranks, sizeof *samples, ascending);

    int sent[ranks], sent_from[ranks], got[ranks], got_at[ranks], length = 0;
    for (int to = 0, end = 0; to < ranks; to++) {
        sent_from[to] = end;
        while (end < count && (to == ranks - 1 || keys[end] < samples[(to + 1) * ranks])) end++;
        sent[to] = end - sent_from[to];
    }
    MPI_Alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, comm);
    for (int from = 0; from < ranks; length += got[from++]) got_at[from] = length;
    int *mine = malloc(length * sizeof *mine);
    MPI_Alltoallv(keys, sent, sent_from, MPI_INT, mine, got, got_at, MPI_INT, comm);
    qsort(mine, length, sizeof *mine, ascending);

    require(total(keys, count) == total(mine, length));
    require(length > 0 && mine[0] >= samples[rank * ranks]);
    require(rank == ranks - 1 || mine[length - 1] < samples[(rank + 1) * ranks]);
    free(keys);
    free(mine);
}
