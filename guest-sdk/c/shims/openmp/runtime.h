/* What the files of this folder share. The __kmpc_ functions are those that clang calls for OpenMP's
 * directives. Wasm checks the type of each call, so their parameters must be exactly clang's. */
#pragma once

#include <omp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <wasmpi_limitation.h>

/* One thread has no use for most arguments, which then have no names. */
#pragma clang diagnostic ignored "-Wc23-extensions"

/* Most calls start with their place in the source and the number of the calling thread. */
#define CALLER const void *, int32_t

#define ALLOCATED(pointer) ((pointer) ?: (wasmpi_abort("OpenMP ran out of memory"), NULL))
