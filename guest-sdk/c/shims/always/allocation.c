/* The rest of malloc's family, in terms of the heap's few functions. */

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <wasmpi_heap.h>

enum { LINUX_PAGE = 4096 };

int posix_memalign(void **result, size_t alignment, size_t request) {
    if (alignment < sizeof(void *)) return EINVAL;
    void *pointer = aligned_alloc(alignment, request);
    if (!pointer) return errno;
    *result = pointer;
    return 0;
}

void *reallocarray(void *pointer, size_t count, size_t size) {
    return realloc(pointer, saturating_product(count, size));
}

void *memalign(size_t alignment, size_t request) { return aligned_alloc(alignment, request); }
void *valloc(size_t request) { return aligned_alloc(LINUX_PAGE, request); }

void *pvalloc(size_t request) {
    return valloc(saturating_product(request / LINUX_PAGE + (request % LINUX_PAGE != 0), LINUX_PAGE));
}

/* The names by which the C library allocates for itself. */
void *__libc_malloc(size_t request) { return malloc(request); }
void *__libc_calloc(size_t count, size_t size) { return calloc(count, size); }
void __libc_free(void *pointer) { free(pointer); }
