// Two solvers on a periodic grid, of which each rank has `count` rows of `count` cells. In a field,
// a halo row comes before those and one after.

#include "../harness/bench.h"

#include <math.h>
#include <stdlib.h>

enum { STEPS = 100 };
static const double DIFFUSION = 0.2, STIFFNESS = 50;

static size_t cells(void) { return (size_t)count * count; }

// Points at its first own row.
static double *new_field(void) { return (double *)calloc(cells() + 2 * count, sizeof(double)) + count; }

static void free_field(double *field) { free(field - count); }

static void exchange_halos(double *field) {
    MPI_Request requests[4];
    MPI_Irecv(field - count, count, MPI_DOUBLE, left, 0, comm, &requests[0]);
    MPI_Irecv(field + cells(), count, MPI_DOUBLE, right, 1, comm, &requests[1]);
    MPI_Isend(field + cells() - count, count, MPI_DOUBLE, right, 0, comm, &requests[2]);
    MPI_Isend(field, count, MPI_DOUBLE, left, 1, comm, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

// to = from + factor times the Laplacian of from.
static void apply(double factor, double *from, double *to) {
    int side = count;
    exchange_halos(from);
    for (int row = 0; row < side; row++, from += side, to += side) {
        for (int i = 1; i < side - 1; i++)
            to[i] = from[i] + factor * (from[i - side] + from[i + side] + from[i - 1] + from[i + 1] - 4 * from[i]);
        for (int i = 0; i < side; i += side - 1) {
            double beside = from[(i + side - 1) % side] + from[(i + 1) % side];
            to[i] = from[i] + factor * (from[i - side] + from[i + side] + beside - 4 * from[i]);
        }
    }
}

static double dot(const double *first, const double *second) {
    double sum = 0;
    for (size_t i = 0; i < cells(); i++) sum += first[i] * second[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
    return sum;
}

// A sine wave fades at a known rate.
CASE(heat, .counted = true, .once = true) {
    double *now = new_field(), *next = new_field(), angle = 2 * M_PI / (ranks * count);
    for (int row = 0; row < count; row++) {
        double height = sin(angle * (rank * count + row));
        for (int i = 0; i < count; i++) now[row * count + i] = height;
    }
    double before = dot(now, now);
    for (int step = 0; step < STEPS; step += 2) {
        apply(DIFFUSION, now, next);
        apply(DIFFUSION, next, now);
    }
    double fade = pow(1 + DIFFUSION * (2 * cos(angle) - 2), 2 * STEPS);
    require(fabs(dot(now, now) / before - fade) < 1e-9);
    free_field(now);
    free_field(next);
}

// One implicit step of the same equation, from noise.
CASE(conjugate_gradients, .counted = true, .once = true) {
    double *solution = new_field(), *residual = new_field(), *direction = new_field(), *image = new_field();
    srand(rank + 1);
    for (size_t i = 0; i < cells(); i++) residual[i] = direction[i] = rand() % 201 - 100;
    double first = dot(residual, residual), square = first;
    for (int step = 0; step < STEPS; step++) {
        apply(-STIFFNESS, direction, image);
        double length = square / dot(direction, image), old_square = square;
        for (size_t i = 0; i < cells(); i++) {
            solution[i] += length * direction[i];
            residual[i] -= length * image[i];
        }
        square = dot(residual, residual);
        double kept = square / old_square;
        for (size_t i = 0; i < cells(); i++) direction[i] = residual[i] + kept * direction[i];
    }
    require(square < 1e-6 * first && dot(solution, solution) > 0);
    free_field(solution);
    free_field(residual);
    free_field(direction);
    free_field(image);
}
