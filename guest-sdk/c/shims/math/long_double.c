/* The exponential family for binary128. musl computes it in double, which is less than x86-64 gives;
 * zig's runtime has exact exponentials and logarithms, from which the rest follows. */

#define _GNU_SOURCE
#include <math.h>
#include <stdbool.h>

long double expf128(long double), exp2f128(long double), logf128(long double), log2f128(long double), log10f128(long double);

long double expl(long double x) { return expf128(x); }
long double logl(long double x) { return logf128(x); }
long double log2l(long double x) { return log2f128(x); }
long double log10l(long double x) { return log10f128(x); }

/* In both, the same rounding error enters a quotient twice, and cancels. */
long double expm1l(long double x) {
    long double power = expf128(x);
    return power == 1 ? x : fabsl(x) > 1 ? power - 1 : (power - 1) * x / logf128(power);
}

long double log1pl(long double x) {
    long double sum = 1 + x;
    return sum == 1 ? x : x > 1 ? logf128(sum) : logf128(sum) * (x / (sum - 1));
}

long double powl(long double base, long double power) {
    /* The special cases are those of a double with the same sign, parity and side of 1. */
    if (!base || !isfinite(base)) return pow(base, isfinite(power) && fabsl(power) > 0x1p52L ? copysignl(2 + fmodl(fabsl(power), 2), power) : power);
    if (!isfinite(power)) return pow(fabsl(base) < 1 ? 0.5 : fabsl(base) > 1 ? 2 : base, power);
    bool is_whole = truncl(power) == power;
    if (base < 0 && !is_whole) return -NAN;
    long double scale = power * log2f128(fabsl(base));
    if (!is_whole || fabsl(power) > 1 << 15 || fabsl(scale) > 16000) return base < 0 && fmodl(power, 2) ? -exp2f128(scale) : exp2f128(scale);
    /* By squaring, so that a result which fits is exact. */
    long double product = 1;
    for (int left = fabsl(power); left; left /= 2, base *= base)
        if (left % 2) product *= base;
    return power < 0 ? 1 / product : product;
}

long double exp10l(long double x) { return powl(10, x); }
long double pow10l(long double x) { return powl(10, x); }

/* Past this, e^-x is nothing beside e^x. */
#define FAR 64

static long double half_of_exp(long double x) {
    long double root = expf128(x / 2);
    return root / 2 * root;
}

long double sinhl(long double x) {
    long double rise = expm1l(fabsl(x));
    return copysignl(fabsl(x) > FAR ? half_of_exp(fabsl(x)) : (rise + rise / (rise + 1)) / 2, x);
}

long double coshl(long double x) { return fabsl(x) > FAR ? half_of_exp(fabsl(x)) : (expf128(x) + expf128(-x)) / 2; }

long double tanhl(long double x) {
    long double fall = expm1l(-2 * fabsl(x));
    return copysignl(-fall / (fall + 2), x);
}

long double asinhl(long double x) {
    long double size = fabsl(x);
    return copysignl(size > 0x1p64L ? logf128(size) + logf128(2) : log1pl(size + x * x / (1 + sqrtl(1 + x * x))), x);
}

long double acoshl(long double x) {
    return x < 1 ? -NAN : x > 0x1p64L ? logf128(x) + logf128(2) : log1pl(x - 1 + sqrtl((x - 1) * (x + 1)));
}
