/* The shadow that `wasmpi check` gives a guest: a byte for each granule of memory, which says how
 * much of it may be used. `wit/checking.wit` has the values, and the layout of a header. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <wasmpi_heap.h>

enum { GRANULE = 8, POISON = 0x80, WATCH_FLAGS = 0x78 };
enum {
    BEFORE_ARRAY = 0xca,
    AFTER_ARRAY = 0xcb,
    RETURNED = 0xf5,
    AFTER_GLOBAL = 0xf9,
    BEFORE_BLOCK = 0xfa,
    AFTER_BLOCK = 0xfb,
    BEYOND_SIZE = 0xfc,
    FREED = 0xfd,
};

/* Lies just before a block, or an array of variable length. */
struct header {
    uint32_t size;
    /* 0 until it is freed, and then the next in the quarantine, or `LAST_FREED`. */
    uint32_t next;
    uint32_t allocated_at, freed_at;
};

static inline uintptr_t rounded_up(uintptr_t value, uintptr_t unit) { return (value + unit - 1) & -unit; }

static inline volatile uint8_t *shadow_of(uintptr_t address) { return (uint8_t *)(wasmpi_shadow + address / GRANULE); }

/* `memset` would refuse, since the shadow lies past the memory's end. */
static inline void set_shadow(volatile uint8_t *at, size_t count, uint8_t value) {
    typedef uint64_t __attribute__((aligned(1))) word;
    for (; count >= sizeof(word); at += sizeof(word), count -= sizeof(word))
        *(volatile word *)at = value * (UINT64_MAX / UINT8_MAX);
    while (count--) *at++ = value;
}

/* Gives `value` to the bytes from `start` to `end`, which ends a granule. The bytes before `start`
 * in its granule become usable. */
static inline void mark(uintptr_t start, uintptr_t end, uint8_t value) {
    if (start % GRANULE) *shadow_of(start) = value ? start % GRANULE : 0;
    start = rounded_up(start, GRANULE);
    set_shadow(shadow_of(start), (end - start) / GRANULE, value);
}

/* The caller's site for an object of `size` bytes, or 0 if too many of that size have had one. */
uint32_t wasmpi_allocation_site(size_t size);
