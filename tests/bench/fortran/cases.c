// Offers the kernels of kernels.f90 to the harness.

#include "../kernels/kernels.h"

#define IN_FORTRAN(name)      \
    bool fortran_##name(int); \
    KERNEL(name, NULL, 0) { require(fortran_##name(count)); }

IN_FORTRAN(assumed_shape)
IN_FORTRAN(array_syntax)
IN_FORTRAN(matrix_product)
IN_FORTRAN(small_blocks)
IN_FORTRAN(gaussians)
IN_FORTRAN(fourier)
IN_FORTRAN(particles)
IN_FORTRAN(formats)
