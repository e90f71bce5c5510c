/* What the heap can tell the MPI library about a buffer. */
#ifndef WASMPI_HEAP_H
#define WASMPI_HEAP_H

#include <stdbool.h>
#include <stddef.h>

/* Whether `pointer` is the start of a live block from malloc or its family. If so, `*size` is the
 * number of bytes that were asked for. Any pointer may be passed. */
bool wasmpi_heap_block_size(const void *pointer, size_t *size);

#endif
