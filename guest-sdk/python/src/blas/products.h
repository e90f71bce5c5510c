// Products of vectors and matrices, with any strides.
#pragma once

#include <algorithm>
#include <type_traits>

// As in any BLAS, a complex product does not try to recover an infinity from a NaN.
#pragma STDC CX_LIMITED_RANGE ON

template <class T> constexpr bool IS_REAL = std::is_floating_point_v<T>;

template <class T> T conjugate_if(bool is_wanted, T value) {
    if constexpr (IS_REAL<T>) return value;
    else return is_wanted ? ~value : value;
}

/// What one instruction computes with: several reals, or one complex number.
template <class T> struct Lanes { using Type = T; };
template <> struct Lanes<float> { typedef float Type __attribute__((vector_size(16), aligned(1))); };
template <> struct Lanes<double> { typedef double Type __attribute__((vector_size(16), aligned(1))); };
template <class T> constexpr long LANES = sizeof(typename Lanes<T>::Type) / sizeof(T);

template <class T> typename Lanes<T>::Type load(const T *first) {
    typename Lanes<T>::Type lanes;
    __builtin_memcpy(&lanes, first, sizeof lanes);
    return lanes;
}

template <class T> struct Matrix {
    T *first;
    long row_step, column_step;
    bool is_conjugated = false;

    T *at(long row, long column) const { return first + row * row_step + column * column_step; }
    T value(long row, long column) const { return conjugate_if(is_conjugated, *at(row, column)); }
    Matrix from(long row, long column) const { return {at(row, column), row_step, column_step, is_conjugated}; }
    Matrix transposed() const { return {first, column_step, row_step, is_conjugated}; }
};

template <class T> T dot(long count, const T *x, long x_step, const T *y, long y_step, bool conjugates_x = false) {
    T sum = 0;
    if constexpr (IS_REAL<T>) {
        // With one sum, each addition would wait for the last.
        constexpr long SUMS = 4, STRIDE = SUMS * LANES<T>;
        if (x_step == 1 && y_step == 1 && count >= STRIDE) {
            typename Lanes<T>::Type sums[SUMS] = {};
            for (; count >= STRIDE; count -= STRIDE, x += STRIDE, y += STRIDE)
                for (long i = 0; i < SUMS; i++) sums[i] += load(x + i * LANES<T>) * load(y + i * LANES<T>);
            auto total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
            for (long lane = 0; lane < LANES<T>; lane++) sum += total[lane];
        }
    }
    for (long i = 0; i < count; i++) sum += conjugate_if(conjugates_x, x[i * x_step]) * y[i * y_step];
    return sum;
}

template <class T> void add_multiple(long count, T factor, const T *x, long x_step, T *y, long y_step) {
    if (x_step == 1 && y_step == 1)
        for (long i = 0; i < count; i++) y[i] += factor * x[i];
    else
        for (long i = 0; i < count; i++) y[i * y_step] += factor * x[i * x_step];
}

/// A factor of 0 also clears what is not a number, since the matrix may have no values yet.
template <class T> void scale(long rows, long columns, T factor, Matrix<T> matrix) {
    if (factor == T(1)) return;
    for (long row = 0; row < rows; row++)
        for (long column = 0; column < columns; column++)
            *matrix.at(row, column) = factor == T(0) ? T(0) : factor * *matrix.at(row, column);
}

/// Goto's method. Blocks of both factors are copied into the order in which they are read, and each
/// tile of the result is summed in registers, of which x86-64 has 16.
template <class T> class Product {
    static constexpr long TILE_ROWS = IS_REAL<T> ? 4 : 2, TILE_VECTORS = 2, TILE_COLUMNS = TILE_VECTORS * LANES<T>;
    /// The left block then has 256 KiB, for the second cache.
    static constexpr long BLOCK_DEPTH = 256, BLOCK_ROWS = 1024 / sizeof(T);

    /// Copies `rows` rows, column by column, and pads each column to `HEIGHT` with zeros.
    template <long HEIGHT> static void pack(long rows, long depth, Matrix<T> matrix, T *packed) {
        for (long row = 0; row < HEIGHT; row++)
            for (long k = 0; k < depth; k++) packed[k * HEIGHT + row] = row < rows ? matrix.value(row, k) : T(0);
    }

    static void add_tile(long rows, long columns, long depth, T factor, const T *left, const T *right, Matrix<T> result) {
        typename Lanes<T>::Type sums[TILE_ROWS][TILE_VECTORS] = {};
        for (const T *end = left + depth * TILE_ROWS; left != end; left += TILE_ROWS, right += TILE_COLUMNS)
            for (long row = 0; row < TILE_ROWS; row++)
                for (long i = 0; i < TILE_VECTORS; i++) sums[row][i] += left[row] * load(right + i * LANES<T>);
        T tile[TILE_ROWS][TILE_COLUMNS];
        __builtin_memcpy(tile, sums, sizeof tile);
        for (long row = 0; row < rows; row++)
            for (long column = 0; column < columns; column++)
                *result.at(row, column) += factor == T(1) ? tile[row][column] : factor * tile[row][column];
    }

    static void add_block(long rows, long columns, long depth, T factor, Matrix<T> left, Matrix<T> right, Matrix<T> result) {
        T lefts[BLOCK_ROWS * BLOCK_DEPTH], rights[TILE_COLUMNS * BLOCK_DEPTH];
        for (long row = 0; row < rows; row += TILE_ROWS) pack<TILE_ROWS>(rows - row, depth, left.from(row, 0), lefts + row * depth);
        for (long column = 0; column < columns; column += TILE_COLUMNS) {
            long width = std::min(TILE_COLUMNS, columns - column);
            pack<TILE_COLUMNS>(width, depth, right.from(0, column).transposed(), rights);
            for (long row = 0; row < rows; row += TILE_ROWS)
                add_tile(std::min(TILE_ROWS, rows - row), width, depth, factor, lefts + row * depth, rights, result.from(row, column));
        }
    }

public:
    /// `result += factor * left * right`, where `left` has `depth` columns.
    static void add(long rows, long columns, long depth, T factor, Matrix<T> left, Matrix<T> right, Matrix<T> result) {
        for (long k = 0; k < depth; k += BLOCK_DEPTH)
            for (long row = 0; row < rows; row += BLOCK_ROWS)
                add_block(std::min(BLOCK_ROWS, rows - row), columns, std::min(BLOCK_DEPTH, depth - k), factor, left.from(row, k),
                          right.from(k, 0), result.from(row, 0));
    }
};
