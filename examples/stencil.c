// Heat spreads over a grid that wraps round at its edges. Each rank owns one tile, and before
// every step it copies the outermost cells of its four neighbours into a halo round that tile.
//
//     wasmpi run -n 6 examples/stencil.c

#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { N = 32, STEPS = 100 };
static const double DIFFUSION = 0.2;

// Rows and columns 1 to N are this rank's; 0 and N + 1 are the halo.
static double heat[N + 2][N + 2], change[N + 2][N + 2];

// Sends one edge of the tile to the rank `step` places along `axis`, and fills the halo on the
// opposite side from the rank as far the other way.
static void shift(MPI_Comm grid, int axis, int step, MPI_Datatype line, const double *edge,
                  double *halo) {
    int from, to;
    MPI_Cart_shift(grid, axis, step, &from, &to);
    MPI_Sendrecv(edge, 1, line, to, 0, halo, 1, line, from, 0, grid, MPI_STATUS_IGNORE);
}

static void diffuse(void) {
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++)
            change[i][j] =
                heat[i - 1][j] + heat[i + 1][j] + heat[i][j - 1] + heat[i][j + 1] - 4 * heat[i][j];
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++)
            heat[i][j] += DIFFUSION * change[i][j];
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);

    int rank, size, tiles[2] = {0, 0}, wraps[2] = {1, 1}, tile[2];
    MPI_Comm grid;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 2, tiles);
    MPI_Cart_create(MPI_COMM_WORLD, 2, tiles, wraps, 1, &grid);
    MPI_Comm_rank(grid, &rank);
    MPI_Cart_coords(grid, rank, 2, tile);

    // A row is contiguous; the cells of a column lie a whole row apart.
    MPI_Datatype row, column;
    MPI_Type_contiguous(N, MPI_DOUBLE, &row);
    MPI_Type_vector(N, 1, N + 2, MPI_DOUBLE, &column);
    MPI_Type_commit(&row);
    MPI_Type_commit(&column);

    // Start with one sine wave across the grid. It keeps its shape and fades at a known rate.
    double down = 2 * acos(-1.0) / (tiles[0] * N), across = 2 * acos(-1.0) / (tiles[1] * N);
    double fade = pow(1 + DIFFUSION * (2 * cos(down) + 2 * cos(across) - 4), STEPS);
    static double wave[N + 2][N + 2];
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++)
            heat[i][j] = wave[i][j] = sin(down * (tile[0] * N + i) + across * (tile[1] * N + j));

    for (int step = 0; step < STEPS; step++) {
        shift(grid, 0, +1, row, &heat[N][1], &heat[0][1]);
        shift(grid, 0, -1, row, &heat[1][1], &heat[N + 1][1]);
        shift(grid, 1, +1, column, &heat[1][N], &heat[1][0]);
        shift(grid, 1, -1, column, &heat[1][1], &heat[1][N + 1]);
        diffuse();
    }

    double error = 0;
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++)
            error += fabs(heat[i][j] - fade * wave[i][j]);
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_SUM, grid);
    int wrong = !(error / size < 1e-9);
    if (rank == 0)
        printf("On %d x %d tiles the wave faded to %.6f: %s\n", tiles[0], tiles[1], fade,
               wrong ? "WRONG" : "correct");

    MPI_Type_free(&row);
    MPI_Type_free(&column);
    MPI_Comm_free(&grid);
    MPI_Finalize();
    return wrong;
}
