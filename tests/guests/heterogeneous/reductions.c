// Each kind of reduction with each operator, on each size and kind of scalar, against the same
// arithmetic done here.

#include "world.h"

#include <stdbool.h>
#include <stdint.h>

enum { MOST_RANKS = 8 };

// Sets `element`, the one at `index`, to the combination of the ranks from `first` to `last`.
typedef void Expected(void *element, int index, int first, int last);

static char *filled(Expected *expected, size_t extent, int start, int count, int first, int last) {
    char *elements = calloc(count, extent);
    for (int i = 0; i < count; i++)
        expected(elements + i * extent, start + i, first, last);
    return elements;
}

static void reduce_every_way(const char *name, MPI_Datatype type, MPI_Op op, Expected *expected,
                             int count) {
    MPI_Aint lower_bound, extent;
    MPI_Type_get_extent(type, &lower_bound, &extent);
    int share = count / size, shares[MOST_RANKS];
    for (int peer = 0; peer < size; peer++)
        shares[peer] = share;

    char *own = filled(expected, extent, 0, count, rank, rank);
    for (int way = 0; way < 8; way++) {
        char *found = calloc(count, extent);
        int start = 0, length = count, last = size - 1;
        MPI_Request request;
        switch (way) {
        case 0:
            MPI_Allreduce(own, found, count, type, op, world);
            break;
        case 1:
            memcpy(found, own, count * extent);
            MPI_Iallreduce(MPI_IN_PLACE, found, count, type, op, world, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            break;
        case 2:
        case 3:
            MPI_Reduce(own, found, count, type, op, way - 1, world);
            length = rank == way - 1 ? count : 0;
            break;
        case 4:
            MPI_Scan(own, found, count, type, op, world);
            last = rank;
            break;
        case 5:
            MPI_Exscan(own, found, count, type, op, world);
            last = rank - 1;
            length = rank == 0 ? 0 : count;
            break;
        default:
            if (way == 6)
                MPI_Reduce_scatter_block(own, found, share, type, op, world);
            else
                MPI_Reduce_scatter(own, found, shares, type, op, world);
            start = rank * share;
            length = share;
        }
        char *wanted = filled(expected, extent, start, length, 0, last);
        if (memcmp(found, wanted, length * extent) != 0) {
            fprintf(stderr, "rank %d: %s of %d is wrong in way %d\n", rank, name, count, way);
            exit(1);
        }
        free(wanted);
        free(found);
    }
    free(own);
}

// From -2 to 4, so that the product over all ranks is exact in every type.
static int operand(int owner, int index) {
    return (owner * 3 + index + index / 7 * owner) % 7 - 2;
}

// An unsigned long must fit 4 bytes, so it cannot stand for a negative number.
#define OPERAND(handle, owner) (operand(owner, index) + (handle == MPI_UNSIGNED_LONG ? 2 : 0))

#define SCALAR(name, scalar, handle, op, combination)                                              \
    static void name##_##op(void *element, int index, int first, int last) {                       \
        scalar a = (scalar)OPERAND(handle, first);                                                 \
        for (int owner = first + 1; owner <= last; owner++) {                                      \
            scalar b = (scalar)OPERAND(handle, owner);                                             \
            a = (scalar)(combination);                                                             \
        }                                                                                          \
        *(scalar *)element = STORED(scalar, a);                                                    \
    }

#define ARITHMETIC(X, ...)                                                                         \
    X(__VA_ARGS__, SUM, a + b)                                                                     \
    X(__VA_ARGS__, PROD, a * b)                                                                    \
    X(__VA_ARGS__, MIN, b < a ? b : a)                                                             \
    X(__VA_ARGS__, MAX, b > a ? b : a)
#define LOGICAL(X, ...)                                                                            \
    X(__VA_ARGS__, LAND, a && b)                                                                   \
    X(__VA_ARGS__, LOR, a || b)                                                                    \
    X(__VA_ARGS__, LXOR, !a != !b)
#define INTEGER(X, ...)                                                                            \
    ARITHMETIC(X, __VA_ARGS__)                                                                     \
    LOGICAL(X, __VA_ARGS__)                                                                        \
    X(__VA_ARGS__, BAND, a & b)                                                                    \
    X(__VA_ARGS__, BOR, a | b)                                                                     \
    X(__VA_ARGS__, BXOR, a ^ b)
#define SCALARS(X)                                                                                 \
    LOGICAL(X, truth, bool, MPI_C_BOOL)                                                            \
    INTEGER(X, int8, int8_t, MPI_INT8_T)                                                           \
    INTEGER(X, short, short, MPI_SHORT)                                                            \
    INTEGER(X, int, int, MPI_INT)                                                                  \
    INTEGER(X, long, long, MPI_LONG)                                                               \
    INTEGER(X, unsigned_long, unsigned long, MPI_UNSIGNED_LONG)                                    \
    INTEGER(X, uint64, uint64_t, MPI_UINT64_T)                                                     \
    ARITHMETIC(X, float, float, MPI_FLOAT)                                                         \
    ARITHMETIC(X, double, double, MPI_DOUBLE)                                                      \
    ARITHMETIC(X, long_double, long double, MPI_LONG_DOUBLE)
SCALARS(SCALAR)

#define COMPLEX(name, scalar, handle, op, real_part, imaginary_part)                               \
    static void name##_##op(void *element, int index, int first, int last) {                       \
        scalar a = operand(first, index), b = 0.5;                                                 \
        for (int owner = first + 1; owner <= last; owner++) {                                      \
            scalar c = operand(owner, index), d = 0.5, real = real_part;                           \
            b = imaginary_part;                                                                    \
            a = real;                                                                              \
        }                                                                                          \
        ((scalar *)element)[0] = STORED(scalar, a);                                                \
        ((scalar *)element)[1] = STORED(scalar, b);                                                \
    }
#define COMPLEXES(X)                                                                               \
    X(float_complex, float, MPI_C_FLOAT_COMPLEX, SUM, a + c, b + d)                                \
    X(double_complex, double, MPI_C_DOUBLE_COMPLEX, PROD, a * c - b * d, a * d + b * c)            \
    X(long_double_complex, long double, MPI_C_LONG_DOUBLE_COMPLEX, SUM, a + c, b + d)
COMPLEXES(COMPLEX)

// Indices fall with the rank, and differ in more than one byte, so ties test their byte order.
#define PAIR(name, scalar, handle, op, beats)                                                      \
    static void name##_##op(void *element, int index, int first, int last) {                       \
        struct {                                                                                   \
            scalar value;                                                                          \
            int index;                                                                             \
        } *pair = element;                                                                         \
        int best = first;                                                                          \
        for (int owner = first; owner <= last; owner++)                                            \
            best = operand(owner, index) beats operand(best, index) ? owner : best;                \
        pair->value = STORED(scalar, (scalar)operand(best, index));                                \
        pair->index = STORED(int, 2000 - 200 * best);                                              \
    }
#define LOCATING(X, ...) X(__VA_ARGS__, MINLOC, <=) X(__VA_ARGS__, MAXLOC, >=)
#define PAIRS(X)                                                                                   \
    LOCATING(X, short_int, short, MPI_SHORT_INT)                                                   \
    LOCATING(X, two_int, int, MPI_2INT)                                                            \
    LOCATING(X, long_int, long, MPI_LONG_INT)                                                      \
    LOCATING(X, float_int, float, MPI_FLOAT_INT)                                                   \
    LOCATING(X, double_int, double, MPI_DOUBLE_INT)                                                \
    LOCATING(X, long_double_int, long double, MPI_LONG_DOUBLE_INT)
PAIRS(PAIR)

// Writes the digits of one number after another's, which is associative but not commutative.
typedef struct {
    long digits, scale;
} Numeral;

static void concatenate(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)type;
    const Numeral *left = in;
    Numeral *right = inout;
    for (int i = 0; i < *count; i++) {
        long scale = STORED(long, right[i].scale);
        long digits = STORED(long, left[i].digits) * scale + STORED(long, right[i].digits);
        scale *= STORED(long, left[i].scale);
        right[i] = (Numeral){STORED(long, digits), STORED(long, scale)};
    }
}

static void concatenated(void *element, int index, int first, int last) {
    long digits = 0, scale = 1;
    for (int owner = first; owner <= last; owner++, scale *= 10)
        digits = 10 * digits + (owner + index) % 10;
    *(Numeral *)element = (Numeral){STORED(long, digits), STORED(long, scale)};
}

static void user_operator(int count) {
    MPI_Datatype type;
    MPI_Op op;
    MPI_Type_contiguous(2, MPI_LONG, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(concatenate, 0, &op);
    reduce_every_way("concatenate", type, op, concatenated, count);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
}

// 0.1 is rounded on its way out of some machines, and every rank must still get the same sum.
static void same_result_everywhere(void) {
    long double own = STORED(long double, 0.1L * (rank + 1)), sum, sums[MOST_RANKS];
    MPI_Allreduce(&own, &sum, 1, MPI_LONG_DOUBLE, MPI_SUM, world);
    sum = STORED(long double, sum);
    MPI_Allgather(&sum, sizeof sum, MPI_BYTE, sums, sizeof sum, MPI_BYTE, world);
    for (int peer = 0; peer < size; peer++)
        EXPECT(sums[peer] == sum);
    EXPECT(__builtin_fabsl(sum - 0.05L * size * (size + 1)) < 1e-15L);
}

// Each operand fits 4 bytes, and their sum does not. A job of only 32-bit guests wraps it, as C does.
static void no_sum_wraps_unseen_for_a_64_bit_guest(void) {
    const long long each = 2000000000;
    long own = STORED(long, each), sum;
    int is_wide = sizeof(long) == 8, any_wide, any_narrow, any_failed;
    MPI_Allreduce(&is_wide, &any_wide, 1, MPI_INT, MPI_LOR, world);
    MPI_Allreduce(&(int){!is_wide}, &any_narrow, 1, MPI_INT, MPI_LOR, world);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    int error = error_class(MPI_Allreduce(&own, &sum, 1, MPI_LONG, MPI_SUM, world));
    MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
    MPI_Allreduce(&error, &any_failed, 1, MPI_INT, MPI_LOR, world);
    EXPECT(error == MPI_SUCCESS || error == MPI_ERR_VALUE_TOO_LARGE);
    EXPECT(any_wide && any_narrow ? any_failed : !any_failed);
    EXPECT(error || STORED(long, sum) == (any_wide ? each * size : (long)(each * size)));
}

// One rank has a `long` that not every machine holds. Each gets the right result or an error, and none waits.
static void a_value_that_does_not_fit_fails_all_who_need_it(int giver, int count) {
    long long large = sizeof(long) == 8 ? 1LL << 40 : 1;
    MPI_Bcast(&large, sizeof large, MPI_BYTE, giver, world);
    long *own = calloc(count * size, sizeof *own), *result = calloc(count * size, sizeof *result);
    for (int i = 0; i < count * size; i++) own[i] = STORED(long, rank == giver ? large : 1);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
#define GIVES(call, has_result, index, value)                                                      \
    do {                                                                                           \
        memset(result, 0, count * size * sizeof *result);                                          \
        int error = error_class(call);                                                             \
        EXPECT(error ? error == MPI_ERR_VALUE_TOO_LARGE : !(has_result) || STORED(long, result[index]) == (value)); \
    } while (0)
    const long long sum = large + size - 1;
    GIVES(MPI_Allreduce(own, result, count, MPI_LONG, MPI_SUM, world), 1, count - 1, sum);
    GIVES(MPI_Reduce(own, result, count, MPI_LONG, MPI_SUM, 1, world), rank == 1, count - 1, sum);
    GIVES(MPI_Reduce_scatter_block(own, result, count, MPI_LONG, MPI_SUM, world), 1, count - 1, sum);
    GIVES(MPI_Scan(own, result, count, MPI_LONG, MPI_SUM, world), 1, 0, rank + (rank < giver ? 1 : large));
    GIVES(MPI_Exscan(own, result, count, MPI_LONG, MPI_SUM, world), rank > 0, 0, rank - 1 + (rank <= giver ? 1 : large));
    GIVES(MPI_Bcast(rank == giver ? own : result, count, MPI_LONG, giver, world), rank != giver, 0, large);
    GIVES(MPI_Gather(own, count, MPI_LONG, result, count, MPI_LONG, 1, world), rank == 1, giver * count, large);
    GIVES(MPI_Scatter(own, count, MPI_LONG, result, count, MPI_LONG, giver, world), 1, 0, large);
    GIVES(MPI_Allgather(own, count, MPI_LONG, result, count, MPI_LONG, world), 1, giver * count, large);
    GIVES(MPI_Alltoall(own, count, MPI_LONG, result, count, MPI_LONG, world), 1, giver * count, large);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
    free(own);
    free(result);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    open_world(argv);
    EXPECT(size >= 3 && size <= MOST_RANKS);

#define RUN(name, scalar, handle, op, ...)                                                         \
    reduce_every_way(#name " " #op, handle, MPI_##op, name##_##op, 10 * size);
    SCALARS(RUN)
    COMPLEXES(RUN)
    PAIRS(RUN)
    for (int count = 1; count <= 10000; count *= 100) {
        reduce_every_way("double SUM", MPI_DOUBLE, MPI_SUM, double_SUM, count);
        reduce_every_way("long MIN", MPI_LONG, MPI_MIN, long_MIN, count);
        reduce_every_way("short_int MAXLOC", MPI_SHORT_INT, MPI_MAXLOC, short_int_MAXLOC, count);
        user_operator(count);
    }
    same_result_everywhere();
    no_sum_wraps_unseen_for_a_64_bit_guest();
    for (int giver = 0; giver < size; giver++)
        for (int count = 1; count <= 10000; count *= 10000) a_value_that_does_not_fit_fails_all_who_need_it(giver, count);

    // It has no communicator, so its buffers are in Wasm's order on every rank.
    double addend = 1.5, sum = 2.5;
    MPI_Reduce_local(&addend, &sum, 1, MPI_DOUBLE, MPI_SUM);
    EXPECT(sum == 4);
    return close_world();
}
