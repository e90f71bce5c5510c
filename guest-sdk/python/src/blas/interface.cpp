// The part of CBLAS that NumPy calls, and the matrix product of the LAPACK that NumPy brings.

#include "products.h"

enum Order { ROW_MAJOR = 101, COLUMN_MAJOR };
enum Form { PLAIN = 111, TRANSPOSED, ADJOINT };

template <class T> static Matrix<T> matrix(Order order, Form form, T *first, long leading) {
    Matrix<T> by_rows{first, leading, 1, form == ADJOINT};
    return (order == ROW_MAJOR) == (form == PLAIN) ? by_rows : by_rows.transposed();
}

template <class T>
static void gemm(Order order, Form a_form, Form b_form, int m, int n, int k, T alpha, T *a, int lda, T *b, int ldb, T beta, T *c, int ldc) {
    order == ROW_MAJOR ? scale<T>(m, n, beta, {c, ldc, 1}) : scale<T>(n, m, beta, {c, ldc, 1});
    Product<T>::add(m, n, k, alpha, matrix(order, a_form, a, lda), matrix(order, b_form, b, ldb), matrix(order, PLAIN, c, ldc));
}

/// NumPy asks for no adjoint here, and gives no negative step.
template <class T> static void gemv(Order order, Form form, int m, int n, T alpha, T *a, int lda, T *x, long x_step, T beta, T *y, long y_step) {
    long rows = form == PLAIN ? m : n, columns = form == PLAIN ? n : m;
    Matrix<T> left = matrix(order, form, a, lda);
    auto scaled = [=](T value) { return alpha == T(1) ? value : alpha * value; };
    scale<T>(1, rows, beta, {y, 0, y_step});
    if (left.column_step == 1)
        for (long row = 0; row < rows; row++) y[row * y_step] += scaled(dot(columns, left.at(row, 0), 1, x, x_step));
    else
        for (long column = 0; column < columns; column++) add_multiple(rows, scaled(x[column * x_step]), left.at(0, column), 1, y, y_step);
}

/// It fills both triangles. NumPy wants both, and copies one over the other.
template <class T> static void syrk(Order order, Form form, int n, int k, T alpha, T *a, int lda, T beta, T *c, int ldc) {
    gemm(order, form, form == PLAIN ? TRANSPOSED : PLAIN, n, n, k, alpha, a, lda, a, lda, beta, c, ldc);
}

static Form form_named(char letter) { return (letter | ' ') == 'n' ? PLAIN : (letter | ' ') == 't' ? TRANSPOSED : ADJOINT; }

/// CBLAS passes a real by value and a complex number by address: `BY` is nothing, or `*`.
#define PRODUCTS(prefix, T, BY)                                                                                                          \
    void cblas_##prefix##axpy(int n, T BY alpha, T *x, int x_step, T *y, int y_step) { add_multiple(n, BY alpha, x, x_step, y, y_step); } \
    void cblas_##prefix##gemv(Order order, Form form, int m, int n, T BY alpha, T *a, int lda, T *x, int x_step, T BY beta, T *y,        \
                              int y_step) {                                                                                              \
        gemv(order, form, m, n, BY alpha, a, lda, x, x_step, BY beta, y, y_step);                                                        \
    }                                                                                                                                    \
    void cblas_##prefix##gemm(Order order, Form a_form, Form b_form, int m, int n, int k, T BY alpha, T *a, int lda, T *b, int ldb,      \
                              T BY beta, T *c, int ldc) {                                                                                \
        gemm(order, a_form, b_form, m, n, k, BY alpha, a, lda, b, ldb, BY beta, c, ldc);                                                 \
    }                                                                                                                                    \
    void cblas_##prefix##syrk(Order order, int, Form form, int n, int k, T BY alpha, T *a, int lda, T BY beta, T *c, int ldc) {          \
        syrk(order, form, n, k, BY alpha, a, lda, BY beta, c, ldc);                                                                      \
    }                                                                                                                                    \
    int __wrap_##prefix##gemm_(char *a_form, char *b_form, int *m, int *n, int *k, T *alpha, T *a, int *lda, T *b, int *ldb, T *beta,    \
                               T *c, int *ldc) {                                                                                         \
        gemm(COLUMN_MAJOR, form_named(*a_form), form_named(*b_form), *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc);              \
        return 0;                                                                                                                        \
    }

#define REAL(prefix, T) \
    PRODUCTS(prefix, T, ) \
    T cblas_##prefix##dot(int n, T *x, int x_step, T *y, int y_step) { return dot(n, x, x_step, y, y_step); }

#define COMPLEX(prefix, T)                                                                                                     \
    PRODUCTS(prefix, T, *)                                                                                                     \
    void cblas_##prefix##dotu_sub(int n, T *x, int x_step, T *y, int y_step, T *sum) { *sum = dot(n, x, x_step, y, y_step); } \
    void cblas_##prefix##dotc_sub(int n, T *x, int x_step, T *y, int y_step, T *sum) { *sum = dot(n, x, x_step, y, y_step, true); }

extern "C" {
REAL(s, float)
REAL(d, double)
COMPLEX(c, _Complex float)
COMPLEX(z, _Complex double)
}
