/* What the heap can tell the rest of the library. */
#ifndef WASMPI_HEAP_H
#define WASMPI_HEAP_H

#include <stdbool.h>
#include <stddef.h>

/* Whether `pointer` is the start of a live block from malloc or its family. If so, `*size` is the
 * number of bytes that were asked for. Any pointer may be passed. */
bool wasmpi_heap_block_size(const void *pointer, size_t *size);

struct wasmpi_heap_usage {
    size_t total, free, free_blocks;
};

struct wasmpi_heap_usage wasmpi_heap_usage(void);

#endif
