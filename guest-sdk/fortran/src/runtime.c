// What retargeted code calls in place of what would fail on Wasm, or fail in silence.
#include <stdlib.h>
#include <wasmpi_limitation.h>

/// Takes the place of `malloc`, whose result flang does not look at.
void *wasmpi_allocate_or_stop(size_t bytes) {
    void *memory = malloc(bytes ?: 1);
    if (!memory) wasmpi_abort("cannot allocate an array of %zu bytes", bytes);
    return memory;
}

/// A long local array, with the values that the last call left in it.
void *wasmpi_take_local(void **shelf, size_t bytes) {
    void *array = *shelf ?: calloc(1, bytes);
    *shelf = NULL;
    return array ?: wasmpi_allocate_or_stop(bytes);
}

void wasmpi_keep_local(void **shelf, void *array) {
    free(*shelf);
    *shelf = array;
}

/// As LLVM numbers the modes of rounding.
enum { TO_NEAREST = 1 };

int wasmpi_get_rounding(void) { return TO_NEAREST; }

void wasmpi_set_rounding(int mode) {
    if (mode != TO_NEAREST) wasmpi_abort("IEEE_SET_ROUNDING_MODE: WebAssembly rounds only to the nearest");
}
