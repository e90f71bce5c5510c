/* What the heap can tell the rest of the library, and what `wasmpi check` puts on top of it. */
#ifndef WASMPI_HEAP_H
#define WASMPI_HEAP_H

#include <stddef.h>
#include <stdint.h>

static inline size_t saturating_product(size_t count, size_t size) {
    size_t product;
    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

/* Bare blocks, without redzones. The address of an aligned one is `skew` short of a multiple. */
void *wasmpi_heap_take_aligned(size_t alignment, size_t skew, size_t request);
void *wasmpi_heap_take_zeroed(size_t request);
void wasmpi_heap_give_back(void *block);
/* How many bytes one has, which is a multiple of 8 and no fewer than were asked for. */
size_t wasmpi_heap_room(const void *block);

struct wasmpi_heap_usage {
    size_t total, free, free_blocks;
};

struct wasmpi_heap_usage wasmpi_heap_usage(void);

/* The address of the shadow, once it is found; 0 in a run that is not checked. */
extern uintptr_t wasmpi_shadow;
void wasmpi_find_shadow(void);

/* What `malloc` and its family do when there is a shadow. No pointer is null. */
void *wasmpi_guarded_allocate(size_t alignment, size_t size);
void *wasmpi_guarded_zeroed(size_t size);
void *wasmpi_guarded_resize(void *pointer, size_t size);
void wasmpi_guarded_free(void *pointer);
size_t wasmpi_guarded_size(void *pointer);

#endif
