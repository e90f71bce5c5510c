/* What the code of a `--check` build calls to poison the shadow around its variables and in its
 * vectors. The names and their meanings are those of clang's AddressSanitizer pass. */

#include <stdlib.h>
#include <wasmpi_host.h>

#include "shadow.h"

#pragma clang diagnostic ignored "-Wc23-extensions"

/* An array of variable length has this much poison before it, and at least as much after. */
enum { ARRAY_REDZONE = 32 };
/* A frame of class N has `SMALLEST_FRAME << N` bytes. */
enum { SMALLEST_FRAME = 64, FRAME_CLASSES = 11, MOST_FRAMES = 16, FEWEST_FRAMES = 2, POOL_BYTES = 32 << 10 };
/* A call takes its frame from the stack after finding so many in use. */
enum { FRAME_ATTEMPTS = 3 };

uintptr_t __asan_shadow_memory_dynamic_address;
int __asan_option_detect_stack_use_after_return;

/* The code poisons its frames in any run, so one that is not checked needs a place for that too. */
void __asan_init(void) {
    if (__asan_shadow_memory_dynamic_address) return;
    __asan_option_detect_stack_use_after_return = wasmpi_shadow != 0;
    __asan_shadow_memory_dynamic_address =
        wasmpi_shadow ?: (uintptr_t)wasmpi_heap_take_zeroed(stack_bytes() / GRANULE) - NULL_GUARD / GRANULE;
}

#define SET_SHADOW(value) \
    void __asan_set_shadow_##value(uintptr_t at, uintptr_t count) { set_shadow((uint8_t *)at, count, 0x##value); }

SET_SHADOW(00) SET_SHADOW(01) SET_SHADOW(02) SET_SHADOW(03) SET_SHADOW(04) SET_SHADOW(05) SET_SHADOW(06)
SET_SHADOW(07) SET_SHADOW(f1) SET_SHADOW(f2) SET_SHADOW(f3) SET_SHADOW(f5) SET_SHADOW(f8)

struct global {
    uintptr_t start, size, size_with_redzone, unused[5];
};

void __asan_register_globals(uintptr_t globals, uintptr_t count) {
    for (const struct global *global = (void *)globals; wasmpi_shadow && count--; global++)
        mark(global->start + global->size, global->start + global->size_with_redzone, AFTER_GLOBAL);
}

void __asan_unregister_globals(uintptr_t, uintptr_t) {}

void __asan_alloca_poison(uintptr_t start, uintptr_t size) {
    if (!wasmpi_shadow) return;
    ((struct header *)start)[-1] = (struct header){.size = size, .allocated_at = wasmpi_allocation_site(size)};
    mark(start - ARRAY_REDZONE, start, BEFORE_ARRAY);
    mark(start + size, rounded_up(start + size, ARRAY_REDZONE) + ARRAY_REDZONE, AFTER_ARRAY);
}

void __asan_allocas_unpoison(uintptr_t start, uintptr_t end) {
    if (wasmpi_shadow && start && start < end) mark(start, end & -GRANULE, 0);
}

/* An exception or a `longjmp` skips the returns that would clear their frames' poison. */
void __asan_handle_no_return(void) {
    if (!__asan_option_detect_stack_use_after_return) return;
    volatile uint8_t *at = shadow_of((uintptr_t)__builtin_frame_address(0)), *end = shadow_of((uintptr_t)&__stack_high);
    while (at < end) {
        if ((uintptr_t)at % sizeof(uint64_t) == 0 && !*(volatile uint64_t *)at) {
            at += sizeof(uint64_t);
        } else {
            *at = *at & POISON ? 0 : *at & WATCH_FLAGS;
            at++;
        }
    }
}

/* Frames are taken from these in turn, so that one stays poisoned for a while after its return. */
static struct pool {
    uintptr_t start;
    uint8_t next, is_in_use[MOST_FRAMES];
} pools[FRAME_CLASSES];

/* The last word of a frame points at its flag, which a function with a small frame clears itself. */
static uint8_t **flag_of(uintptr_t frame, size_t size) { return (uint8_t **)(frame + size) - 1; }

static inline __attribute__((always_inline)) uintptr_t take_frame(struct pool *pool, size_t size) {
    size_t count = POOL_BYTES / size;
    count = count > MOST_FRAMES ? MOST_FRAMES : count < FEWEST_FRAMES ? FEWEST_FRAMES : count;
    if (!pool->start && !(pool->start = (uintptr_t)wasmpi_heap_take_aligned(size, 0, count * size))) return 0;
    for (int attempts = FRAME_ATTEMPTS; attempts--;) {
        size_t index = pool->next = (pool->next + 1) % count;
        if (pool->is_in_use[index]) continue;
        uintptr_t frame = pool->start + index * size;
        mark(frame, frame + size, 0);
        *(*flag_of(frame, size) = &pool->is_in_use[index]) = true;
        return frame;
    }
    return 0;
}

static void give_frame_back(struct pool *pool, uintptr_t frame, size_t size) {
    pool->is_in_use[(frame - pool->start) / size] = false;
    mark(frame, frame + size, RETURNED);
}

#define FRAMES(n)                                                                                       \
    uintptr_t __asan_stack_malloc_##n(uintptr_t) { return take_frame(&pools[n], SMALLEST_FRAME << n); } \
    void __asan_stack_free_##n(uintptr_t frame, uintptr_t) { give_frame_back(&pools[n], frame, SMALLEST_FRAME << n); }

FRAMES(0) FRAMES(1) FRAMES(2) FRAMES(3) FRAMES(4) FRAMES(5) FRAMES(6) FRAMES(7) FRAMES(8) FRAMES(9) FRAMES(10)

/* Defined by each C++ file that uses vectors and is built without `--check`. Such a file changes
 * their sizes without telling. */
__attribute__((weak)) extern const char wasmpi_has_unchecked_vectors;

/* A vector's items now end at `size_end` instead of `old_size_end`. */
void __sanitizer_annotate_contiguous_container(const void *items, const void *capacity_end, const void *old_size_end,
                                               const void *size_end) {
    if (!wasmpi_shadow || &wasmpi_has_unchecked_vectors || (uintptr_t)items % GRANULE) return;
    /* A last granule that is not all the vector's is left alone. */
    uintptr_t end = (uintptr_t)capacity_end & -GRANULE, from = (uintptr_t)old_size_end, to = (uintptr_t)size_end;
    from = from < end ? from : end;
    to = to < end ? to : end;
    if (to > from) mark(from & -GRANULE, to & -GRANULE, 0);
    if (to != from) mark(to, rounded_up(to > from ? to : from, GRANULE), BEYOND_SIZE);
}

/* Deques are not checked. */
void __sanitizer_annotate_double_ended_contiguous_container(const void *, const void *, const void *, const void *,
                                                            const void *, const void *) {}
