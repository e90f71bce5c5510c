/* Worksharing loops. Under every schedule the one thread gets all iterations, in order. */

#include "runtime.h"

enum { STATIC_CHUNKED = 33, STATIC_BALANCED_CHUNKED = 45, DISTRIBUTE_CHUNKED = 91, SCHEDULE_BITS = 0xff };

/* A loop takes its whole range at once, before any inner loop starts, so one place serves them all. */
static struct {
    bool is_untaken;
    uint64_t first, last;
    int64_t step;
} range;

static bool has_chunks(int32_t schedule) {
    schedule &= SCHEDULE_BITS;
    return schedule == STATIC_CHUNKED || schedule == STATIC_BALANCED_CHUNKED || schedule == DISTRIBUTE_CHUNKED;
}

/* clang counts every loop up from 0 in steps of 1. It may walk a chunked one by the stride alone. */
#define LOOPS(suffix, index, signed_index)                                                                           \
    void __kmpc_for_static_init_##suffix(CALLER, int32_t schedule, int32_t *has_last, index *first, index *last,     \
                                         signed_index *stride, signed_index, signed_index chunk) {                   \
        *has_last = true;                                                                                            \
        if (has_chunks(schedule) && chunk > 0 && *last >= *first && (index)chunk <= *last - *first) *last = *first + chunk - 1; \
        *stride = *last - *first + 1;                                                                                \
    }                                                                                                                \
    void __kmpc_dispatch_init_##suffix(CALLER, int32_t, index first, index last, signed_index step, signed_index) {  \
        range.is_untaken = step > 0 ? first <= last : first >= last;                                                 \
        range.first = first, range.last = last, range.step = step;                                                   \
    }                                                                                                                \
    int32_t __kmpc_dispatch_next_##suffix(CALLER, int32_t *has_last, index *first, index *last, signed_index *step) { \
        if (!range.is_untaken) return false;                                                                         \
        range.is_untaken = false;                                                                                    \
        *first = range.first, *last = range.last, *step = range.step;                                                \
        return *has_last = true;                                                                                     \
    }                                                                                                                \
    void __kmpc_dispatch_fini_##suffix(CALLER) {}

LOOPS(4, int32_t, int32_t)
LOOPS(4u, uint32_t, int32_t)
LOOPS(8, int64_t, int64_t)
LOOPS(8u, uint64_t, int64_t)

void __kmpc_for_static_fini(CALLER) {}
void __kmpc_dispatch_deinit(CALLER) {}
void __kmpc_ordered(CALLER) {}
void __kmpc_end_ordered(CALLER) {}
void __kmpc_doacross_init(CALLER, int32_t, const void *) {}
void __kmpc_doacross_wait(CALLER, const int64_t *) {}
void __kmpc_doacross_post(CALLER, const int64_t *) {}
void __kmpc_doacross_fini(CALLER) {}
