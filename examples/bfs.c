// Breadth-first search of a graph that is spread over the ranks. At each level a rank tells only
// the owners of the vertices that it reached, and does not know who will write to it.
//
//     wasmpi run -n 16 examples/bfs.c
//
// The graph is a torus, so the right distances are known.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 64, VERTICES = SIDE * SIDE, DEGREE = 4, UNREACHED = -1 };

static int neighbor(int vertex, int edge) {
    static const int steps[DEGREE][2] = {{1, 0}, {SIDE - 1, 0}, {0, 1}, {0, SIDE - 1}};
    return (vertex / SIDE + steps[edge][0]) % SIDE * SIDE + (vertex + steps[edge][1]) % SIDE;
}

static int true_distance(int vertex) {
    int row = vertex / SIDE, column = vertex % SIDE;
    return (row < SIDE - row ? row : SIDE - row) + (column < SIDE - column ? column : SIDE - column);
}

// A rank's share of the search: the vertices from `first`, and those that it reached last.
struct search {
    int first, level;
    int *distances, *frontier, frontier_size;
};

// Called once for each rank that has reached some of our vertices.
static void visit(int source, const void *block, int count, void *state) {
    (void)source;
    struct search *search = state;
    for (const int *vertex = block; count--; vertex++) {
        if (search->distances[*vertex - search->first] != UNREACHED) continue;
        search->distances[*vertex - search->first] = search->level;
        search->frontier[search->frontier_size++] = *vertex;
    }
}

static int ascending(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int share = (VERTICES + size - 1) / size;
    int distances[share], frontier[share];
    struct search search = {.first = rank * share, .distances = distances, .frontier = frontier};
    for (int i = 0; i < share; i++) distances[i] = UNREACHED;
    if (rank == 0) visit(0, &(int){0}, 1, &search);

    for (int active = 1; active;) {
        int reached[DEGREE * share], count = 0;
        for (int i = 0; i < search.frontier_size; i++)
            for (int edge = 0; edge < DEGREE; edge++) reached[count++] = neighbor(frontier[i], edge);

        // Sorted, the vertices of each owner form one block. No array has an entry per rank.
        qsort(reached, count, sizeof *reached, ascending);
        int owners[DEGREE * share], counts[DEGREE * share], starts[DEGREE * share], blocks = 0;
        for (int i = 0; i < count; i++) {
            if (blocks == 0 || owners[blocks - 1] != reached[i] / share) {
                owners[blocks] = reached[i] / share;
                starts[blocks] = i;
                counts[blocks++] = 0;
            }
            counts[blocks - 1]++;
        }

        search.level++;
        search.frontier_size = 0;
        MPIX_Alltoalldv_each(reached, blocks, owners, counts, starts, MPI_INT, MPI_INT, visit, &search,
                             MPI_COMM_WORLD);
        MPI_Allreduce(&search.frontier_size, &active, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }

    int wrong = 0;
    for (int i = 0; i < share && search.first + i < VERTICES; i++)
        wrong |= distances[i] != true_distance(search.first + i);
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    if (rank == 0)
        printf("The farthest of %d vertices is %d steps away: %s\n", VERTICES, search.level - 1,
               wrong ? "WRONG" : "correct");

    MPI_Finalize();
    return wrong;
}
