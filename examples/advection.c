// A wind carries a wave round a periodic domain. The fourth-order scheme leans upwind: a cell needs
// three cells on one side and one on the other. With two cells a rank, that reaches two ranks one
// way and one the other, which a Cartesian communicator cannot say but MPIX_Cart_to_graph can.
//
//     wasmpi run -n 32 examples/advection.c

#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { CELLS = 2, UPWIND = 3, DOWNWIND = 1, STEPS = 40 };
static const double COURANT = 0.4;

// The weight of the cell `offset` away in the quartic through all five, at the point that the wind
// brings here in one step.
static double weight(int offset) {
    double product = 1;
    for (int other = -UPWIND; other <= DOWNWIND; other++)
        if (other != offset) product *= (-COURANT - other) / (offset - other);
    return product;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm ring, stencil;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){1}, 0, &ring);
    MPI_Comm_rank(ring, &rank);

    // Slot k is sent to the rank at +offsets[k], and received from the one at -offsets[k].
    const int offsets[] = {2, 1, -1};
    MPIX_Cart_to_graph(ring, 3, offsets, MPI_INFO_NULL, &stencil);

    // The slots are: our last cell, both our cells, and our first cell.
    double cells[CELLS], window[UPWIND + CELLS + DOWNWIND];
    const int counts[] = {1, CELLS, 1}, from[] = {CELLS - 1, 0, 0}, into[] = {0, 1, UPWIND + CELLS};
    MPI_Request halo;
    MPI_Neighbor_alltoallv_init(cells, counts, from, MPI_DOUBLE, window, counts, into, MPI_DOUBLE,
                                stencil, MPI_INFO_NULL, &halo);

    double wavenumber = 2 * M_PI / (CELLS * size);
    for (int i = 0; i < CELLS; i++) cells[i] = cos(wavenumber * (rank * CELLS + i));

    for (int step = 0; step < STEPS; step++) {
        MPI_Start(&halo);
        MPI_Wait(&halo, MPI_STATUS_IGNORE);
        for (int i = 0; i < CELLS; i++) window[UPWIND + i] = cells[i];
        for (int i = 0; i < CELLS; i++) {
            cells[i] = 0;
            for (int offset = -UPWIND; offset <= DOWNWIND; offset++)
                cells[i] += weight(offset) * window[UPWIND + i + offset];
        }
    }

    // Each step multiplies a wave by one complex number, which gives the scheme's exact result.
    double real = 0, imaginary = 0;
    for (int offset = -UPWIND; offset <= DOWNWIND; offset++) {
        real += weight(offset) * cos(wavenumber * offset);
        imaginary += weight(offset) * sin(wavenumber * offset);
    }
    double height = pow(hypot(real, imaginary), STEPS), phase = atan2(imaginary, real) * STEPS;
    int wrong = 0;
    for (int i = 0; i < CELLS; i++)
        wrong |= fabs(cells[i] - height * cos(wavenumber * (rank * CELLS + i) + phase)) > 1e-12;
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_LOR, ring);
    if (rank == 0)
        printf("On %d cells the wave kept %.6f of its height: %s\n", CELLS * size, height,
               wrong ? "WRONG" : "correct");

    MPI_Request_free(&halo);
    MPI_Comm_free(&stencil);
    MPI_Comm_free(&ring);
    MPI_Finalize();
    return wrong;
}
