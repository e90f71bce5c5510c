/* exp within 0.52 ulp, as glibc's is, and the functions that follow from it. zig's own is an older
 * routine that misses the nearest double for one argument in ten, but zig ships the better one's
 * table, for pow. */

#define _GNU_SOURCE
#include <math.h>
#include <stdint.h>

#define REINTERPRET(type, value) ((union { __typeof__(value) from; type to; }){value}.to)

enum { TABLE_BITS = 7, STEPS = 1 << TABLE_BITS, FRACTION_BITS = 52 };

extern const struct {
    double steps_per_unit, rounder, minus_step_high, minus_step_low;
    /* From the square up. */
    double coefficients[4];
    double for_exp2[6];
    /* For 2^(i/STEPS): its relative error, and its bits less i's share of the exponent. */
    struct {
        double error;
        uint64_t bits;
    } powers[STEPS];
} __exp_data;

/* e^x / 2^shift, as the nearest power of 2^(1/STEPS) times a polynomial in what is left. */
static inline __attribute__((always_inline)) double shifted_exp(double x, int64_t shift) {
    __auto_type table = &__exp_data;
    double rounded = x * table->steps_per_unit + table->rounder, steps = rounded - table->rounder;
    uint64_t index = REINTERPRET(uint64_t, rounded);
    double rest = x + steps * table->minus_step_high + steps * table->minus_step_low, square = rest * rest;
    __auto_type entry = &table->powers[index % STEPS];
    double power = REINTERPRET(double, entry->bits + ((index - shift * STEPS) << (FRACTION_BITS - TABLE_BITS)));
    const double *c = table->coefficients;
    return power + power * (entry->error + rest + square * (c[0] + rest * c[1]) + square * square * (c[2] + rest * c[3]));
}

static double exponential(double x) {
    if (__builtin_fabs(x) < 512) return shifted_exp(x, 0);
    if (x > 0) return x > 710 ? INFINITY : shifted_exp(x, 512) * 0x1p512;
    return x < -746 ? 0 : x < 0 ? shifted_exp(x, -512) * 0x1p-512 : x;
}

double exp(double x) { return exponential(x); }
double exp10(double x) { return pow(10, x); }
double pow10(double x) { return pow(10, x); }

double cosh(double x) {
    x = __builtin_fabs(x);
    if (x < M_LN2 / 2) {
        double rise = expm1(x);
        return 1 + rise * rise / (2 * (1 + rise));
    }
    double power = exponential(x < 709 ? x : x / 2);
    return x < 709 ? 0.5 * power + 0.5 / power : 0.5 * power * power;
}

double tanh(double x) {
    double size = __builtin_fabs(x), rise = expm1(size < 1 ? -2 * size : 2 * size);
    return __builtin_copysign(size < 1 ? -rise / (rise + 2) : 1 - 2 / (rise + 2), x);
}

/* A double result rounds to the nearest float nearly always, as glibc's float routines do. */
float expf(float x) { return exponential(x); }
float exp10f(float x) { return pow(10, x); }
float pow10f(float x) { return pow(10, x); }
float logf(float x) { return log(x); }
float log2f(float x) { return log2(x); }
