/* glibc's calls that tune the heap and report on it. */

#include <malloc.h>
#include <stdio.h>
#include <wasmpi_heap.h>

/* The settings are hints, and Wasm memory cannot be given back. */
int mallopt(int setting, int value) {
    (void)setting, (void)value;
    return 1;
}

int malloc_trim(size_t kept) {
    (void)kept;
    return 0;
}

#define REPORT(name)                                                       \
    struct name name(void) {                                               \
        struct wasmpi_heap_usage usage = wasmpi_heap_usage();              \
        return (struct name){.arena = usage.total,                         \
                             .ordblks = usage.free_blocks,                 \
                             .uordblks = usage.total - usage.free,         \
                             .fordblks = usage.free};                      \
    }

REPORT(mallinfo)
REPORT(mallinfo2)

void malloc_stats(void) {
    struct mallinfo2 usage = mallinfo2();
    fprintf(stderr, "system bytes     = %10zu\nin use bytes     = %10zu\n", usage.arena, usage.uordblks);
}
