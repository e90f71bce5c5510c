/* Prints a line for each of some values of each basic type: the type's name in MPI, the value's bytes
 * on the machine that this runs on, and its bytes in Wasm. The last field is worked out without the
 * machine's byte order: integers by shifts, and long doubles given as binary128 constants.
 * A line starts with "=" if both hold the same value, "<" if the machine's is Wasm's rounded, and
 * "!" if the machine's is too large for Wasm. */
#include <complex.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

static void print_native(char relation, const char *name, const void *value, size_t size)
{
    printf("%c %s ", relation, name);
    for (size_t i = 0; i < size; i++)
        printf("%02x", ((const unsigned char *)value)[i]);
    printf(" ");
}

static void print_little_endian(uint64_t bits, size_t size)
{
    for (size_t i = 0; i < size; i++)
        printf("%02x", (unsigned)(bits >> 8 * i & 0xff));
}

/* Static storage, so that the padding of an x87 value is zero. */
#define LINE(relation, name, type, value, low, low_size, high, high_size) \
    do { \
        static const type native = value; \
        print_native(relation, name, &native, sizeof native); \
        print_little_endian(low, low_size); \
        print_little_endian(high, high_size); \
        printf("\n"); \
    } while (0)

#define INTEGER(name, type, value, size) LINE('=', name, type, value, (uint64_t)(value), size, 0, 0)

#define INTEGERS(name, type, lowest, highest, size) \
    do { \
        INTEGER(name, type, lowest, size); \
        INTEGER(name, type, highest, size); \
        INTEGER(name, type, (type)(0x0102030405060708 >> (64 - 8 * size)), size); \
    } while (0)

#define FLOAT(value, bits) LINE('=', "FLOAT", float, value, bits, 4, 0, 0)
#define DOUBLE(value, bits) LINE('=', "DOUBLE", double, value, bits, 8, 0, 0)
#define LONG_DOUBLE(relation, value, high, low) \
    LINE(relation, "LONG_DOUBLE", long double, value, low, 8, high, 8)

static void print_integers(void)
{
    INTEGER("C_BOOL", bool, true, 1);
    INTEGER("CHAR", char, 'w', 1);
    INTEGER("WCHAR", wchar_t, 0x1f600, 4);
    INTEGERS("SIGNED_CHAR", signed char, SCHAR_MIN, SCHAR_MAX, 1);
    INTEGERS("UNSIGNED_CHAR", unsigned char, 0, UCHAR_MAX, 1);
    INTEGERS("SHORT", short, SHRT_MIN, SHRT_MAX, 2);
    INTEGERS("UNSIGNED_SHORT", unsigned short, 0, USHRT_MAX, 2);
    INTEGERS("INT", int, INT_MIN, INT_MAX, 4);
    INTEGERS("UNSIGNED", unsigned, 0, UINT_MAX, 4);
    INTEGERS("LONG", long, INT32_MIN, INT32_MAX, 4);
    INTEGERS("UNSIGNED_LONG", unsigned long, 0, UINT32_MAX, 4);
    INTEGERS("LONG_LONG", long long, LLONG_MIN, LLONG_MAX, 8);
    INTEGERS("UNSIGNED_LONG_LONG", unsigned long long, 0, ULLONG_MAX, 8);
    INTEGERS("AINT", intptr_t, INT32_MIN, INT32_MAX, 4);
    INTEGERS("COUNT", int64_t, INT64_MIN, INT64_MAX, 8);
    INTEGERS("OFFSET", int64_t, INT64_MIN, INT64_MAX, 8);
    INTEGERS("INT8_T", int8_t, INT8_MIN, INT8_MAX, 1);
    INTEGERS("INT16_T", int16_t, INT16_MIN, INT16_MAX, 2);
    INTEGERS("INT32_T", int32_t, INT32_MIN, INT32_MAX, 4);
    INTEGERS("INT64_T", int64_t, INT64_MIN, INT64_MAX, 8);
    INTEGERS("UINT8_T", uint8_t, 0, UINT8_MAX, 1);
    INTEGERS("UINT16_T", uint16_t, 0, UINT16_MAX, 2);
    INTEGERS("UINT32_T", uint32_t, 0, UINT32_MAX, 4);
    INTEGERS("UINT64_T", uint64_t, 0, UINT64_MAX, 8);
#if LONG_MAX > INT32_MAX
    LINE('!', "LONG", long, LONG_MIN, (uint64_t)INT32_MIN, 4, 0, 0);
    LINE('!', "LONG", long, LONG_MAX, INT32_MAX, 4, 0, 0);
    LINE('!', "UNSIGNED_LONG", unsigned long, ULONG_MAX, UINT32_MAX, 4, 0, 0);
#endif
}

static void print_floats(void)
{
    FLOAT(0.1f, 0x3dcccccd);
    FLOAT(-0.0f, 0x80000000);
    FLOAT(FLT_MAX, 0x7f7fffff);
    FLOAT(FLT_MIN, 0x00800000);
    FLOAT(FLT_TRUE_MIN, 1);
    FLOAT(-INFINITY, 0xff800000);
    FLOAT(NAN, 0x7fc00000);
    DOUBLE(0.1, 0x3fb999999999999a);
    DOUBLE(-0.0, 0x8000000000000000);
    DOUBLE(DBL_MAX, 0x7fefffffffffffff);
    DOUBLE(DBL_MIN, 0x0010000000000000);
    DOUBLE(DBL_TRUE_MIN, 1);
    DOUBLE(-INFINITY, 0xfff0000000000000);
    DOUBLE(NAN, 0x7ff8000000000000);
    LINE('=', "C_FLOAT_COMPLEX", float complex, CMPLXF(1, -2), 0x3f800000, 4, 0xc0000000, 4);
    LINE('=', "C_DOUBLE_COMPLEX", double complex, CMPLX(1, -2), 0x3ff0000000000000, 8,
         0xc000000000000000, 8);
}

static void print_long_doubles(void)
{
    LONG_DOUBLE('=', -1.5L, 0xbfff800000000000, 0);
    LONG_DOUBLE('=', -0.0L, 0x8000000000000000, 0);
    LONG_DOUBLE('=', INFINITY, 0x7fff000000000000, 0);
    LONG_DOUBLE('=', -INFINITY, 0xffff000000000000, 0);
    LONG_DOUBLE('=', NAN, 0x7fff800000000000, 0);
    LONG_DOUBLE('=', DBL_MAX, 0x43feffffffffffff, 0xf000000000000000);
    LONG_DOUBLE('=', DBL_TRUE_MIN, 0x3bcd000000000000, 0);
#if LDBL_MANT_DIG == 64
    LONG_DOUBLE('=', LDBL_MAX, 0x7ffeffffffffffff, 0xfffe000000000000);
    LONG_DOUBLE('=', LDBL_TRUE_MIN, 0, 0x0002000000000000);
#endif
    LONG_DOUBLE('<', 0.1L, 0x3ffb999999999999, 0x999999999999999a);
    /* Ties in binary64 and in x87, then values just past them. */
    LONG_DOUBLE('<', 0x1.00000000000008p0L, 0x3fff000000000000, 0x0800000000000000);
    LONG_DOUBLE('<', 0x1.00000000000018p0L, 0x3fff000000000000, 0x1800000000000000);
    LONG_DOUBLE('<', 0x1.0000000000000001p0L, 0x3fff000000000000, 0x0001000000000000);
    LONG_DOUBLE('<', 0x1.0000000000000003p0L, 0x3fff000000000000, 0x0003000000000000);
    LONG_DOUBLE('<', 0x1.0000000000000800000000000001p0L, 0x3fff000000000000, 0x0800000000000001);
    LONG_DOUBLE('<', 0x1.0000000000000001000000000001p0L, 0x3fff000000000000, 0x0001000000000001);
    LONG_DOUBLE('<', 0x1.8p-1074L, 0x3bcd800000000000, 0);
    /* The extremes of binary128, which narrower formats round to zero and infinity. */
#pragma GCC diagnostic ignored "-Woverflow"
    LONG_DOUBLE('<', 0x1p-16382L, 0x0001000000000000, 0);
    LONG_DOUBLE('<', 0x1p-16494L, 0, 1);
    LONG_DOUBLE('<', 0x1.ffffffffffffffffffffffffffffp16383L, 0x7ffeffffffffffff, UINT64_MAX);

    static const long double complex both = CMPLXL(1, -2);
    print_native('=', "C_LONG_DOUBLE_COMPLEX", &both, sizeof both);
    printf("0000000000000000000000000000ff3f000000000000000000000000000000c0\n");
}

int main(void)
{
    print_integers();
    print_floats();
    print_long_doubles();
    return 0;
}
