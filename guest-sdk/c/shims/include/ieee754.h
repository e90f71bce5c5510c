/* The fields of a float and a double. Those of a long double are left out, since they are not x86's. */
#ifndef WASMPI_IEEE754_H
#define WASMPI_IEEE754_H

#include <endian.h>

#define IEEE754_FLOAT_BIAS 127
#define IEEE754_DOUBLE_BIAS 1023

union ieee754_float {
    float f;
    struct { unsigned mantissa : 23, exponent : 8, negative : 1; } ieee;
    struct { unsigned mantissa : 22, quiet_nan : 1, exponent : 8, negative : 1; } ieee_nan;
};

union ieee754_double {
    double d;
    struct { unsigned mantissa1 : 32, mantissa0 : 20, exponent : 11, negative : 1; } ieee;
    struct { unsigned mantissa1 : 32, mantissa0 : 19, quiet_nan : 1, exponent : 11, negative : 1; } ieee_nan;
};

#endif
