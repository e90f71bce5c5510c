// The calls and the constants that only Fortran has.
#include "entry.h"

__typeof__(wasmpi_addresses_) wasmpi_addresses_;

void mpi_sizeof_(const struct descriptor *x, int *size, int *ierror) {
    *size = x->element_bytes;
    finish(ierror, MPI_SUCCESS);
}

/// The compiler must assume that this reads and writes its argument.
void mpi_f_sync_reg_(void *) {}
