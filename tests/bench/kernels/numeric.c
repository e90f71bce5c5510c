// The inner loops of simulations.

#include "kernels.h"

#include <math.h>

static void ones(void) {
    for (int i = 0; i < count; i++)
        out[i] = 1;
}

static int side(void) { return (int)sqrt(count); }

KERNEL(triad, ones, 1) {
    for (int i = 0; i < count; i++)
        in[i] = out[i] + stamp * out[count - 1 - i];
    require(in[count / 2] == 1 + stamp);
}

KERNEL(stencil, ones, 1) {
    int n = side();
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            in[i * n + j] = 0.25 * (out[(i - 1) * n + j] + out[(i + 1) * n + j] + out[i * n + j - 1] + out[i * n + j + 1]);
    require(in[n + 1] == 1);
}

KERNEL(dense_product, ones, 1) {
    int n = side();
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += out[i * n + k] * out[k * n + j];
            in[i * n + j] = sum;
        }
    }
    require(in[n * n - 1] == n);
}

// A matrix in compressed rows, whose entries are all 1.
enum { MOST_ROWS = 1 << 16, ROW_LENGTH = 9 };
static int row_start[MOST_ROWS + 1], column[MOST_ROWS * ROW_LENGTH];
static double entry[MOST_ROWS * ROW_LENGTH];

static void make_matrix(void) {
    ones();
    for (int row = 0; row <= count; row++)
        row_start[row] = row * ROW_LENGTH;
    for (int k = 0; k < count * ROW_LENGTH; k++)
        column[k] = (k / ROW_LENGTH + scrambled(k) % 500) % count, entry[k] = 1;
}

KERNEL(sparse_product, make_matrix, 1) {
    for (int row = 0; row < count; row++) {
        double sum = 0;
        for (int k = row_start[row]; k < row_start[row + 1]; k++)
            sum += entry[k] * out[column[k]];
        in[row] = sum;
    }
    require(in[count - 1] == ROW_LENGTH);
}

struct vector {
    double x, y, z;
};

static void scatter_bodies(void) {
    for (int i = 0; i < 3 * count; i++)
        out[i] = scrambled(i) * 0x1p-32;
}

// Forces come in opposite pairs, so they add up to nothing.
KERNEL(bodies, scatter_bodies, 3) {
    const struct vector *position = (const struct vector *)out;
    struct vector *force = (struct vector *)in;
    double total = 0;
    for (int i = 0; i < count; i++) {
        struct vector sum = {0, 0, 0};
        for (int j = 0; j < count; j++) {
            struct vector d = {position[j].x - position[i].x, position[j].y - position[i].y, position[j].z - position[i].z};
            double square = d.x * d.x + d.y * d.y + d.z * d.z + 0.01, scale = 1 / (square * sqrt(square));
            sum.x += d.x * scale, sum.y += d.y * scale, sum.z += d.z * scale;
        }
        force[i] = sum;
        total += sum.x;
    }
    require(fabs(total) < 1e-6);
}

KERNEL(trigonometry, NULL, 0) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += pow(sin(i * 0.01), 2) + pow(cos(i * 0.01), 2);
    require(fabs(sum / count - 1) < 1e-9);
}

KERNEL(powers, NULL, 0) {
    double sum = 0;
    for (int i = 1; i <= count; i++)
        sum += exp(log(i) * 1.5) / pow(i, 1.5);
    require(fabs(sum / count - 1) < 1e-9);
}
