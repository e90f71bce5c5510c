// Where the macros of mpi_checked.h pass on what the compiler knew about a buffer.
#include "core/library.h"

void *wasmpi_describe_buffer(const volatile void *start, size_t size, const volatile void *witness) {
    wasmpi_mpi_checking_describe_buffer(ADDRESS(start), size == SIZE_MAX ? NULL : &(uint64_t){size}, ADDRESS(witness));
    return (void *)start;
}
