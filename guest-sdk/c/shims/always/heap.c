/* The heap: malloc and its family, as a two-level segregated fit with boundary tags.
 *
 * The default toolchain's allocator rounds every block up to a power of two and never merges
 * neighbours, so a rank could use only half of its memory limit, and large arrays would all start
 * on the same cache sets. This one takes constant time, and knows each block's size, so that a bad
 * free or a buffer shorter than its count can be told. Blocks are as large as glibc's, so a
 * program that overruns one into its padding behaves as on Linux.
 *
 * Memory ends below 4 GiB, so blocks hold 32-bit words whatever a pointer's size, and the checker
 * reads one layout. */

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <wasmpi_heap.h>
#include <wasmpi_limitation.h>

enum { GRAIN = 16, HEADER = 8, LEAST_BLOCK = 32, PAGE = 65536, MAX_PAGES = 65535 };
enum { IN_USE = 1, FOLLOWS_FREE = 2, FLAGS = GRAIN - 1 };
/* Each power of two is divided into 16 bins. */
enum { BIN_BITS = 4, BINS = 400, BIN_WORDS = BINS / 32 + 1 };
/* How many blocks of its own bin, which may be too small, a request tries. */
enum { FIT_ATTEMPTS = 8 };

/* WASI's adapter takes two pages at once. Growing for each would touch three ends of the heap. */
enum { FIRST_PAGES = 3 };

/* A difference of pointers must fit, and so must the block in memory. */
static const uint64_t MAX_REQUEST = sizeof(void *) == 4 ? INT32_MAX : (uint64_t)MAX_PAGES * PAGE;
static const uint64_t LINUX_MOST = sizeof(void *) == 4 ? INT32_MAX : 1ull << 44;

/* A free block also keeps its size in its last word. A region ends with an empty block in use. */
typedef struct block {
    uint32_t size_and_flags;
    union {
        uint32_t sealed_request;
        uint32_t previous;
    };
    uint32_t next;
} block;

extern char __heap_base, __heap_end;

static uint32_t bins[BINS];
static uint32_t filled_bins[BIN_WORDS], filled_words;
static uintptr_t region_end;
static size_t region_bytes;
/* From here up memory is still zero, but for the last word of the last block. */
static uintptr_t untouched;

static size_t size_of(const block *b) { return b->size_and_flags & ~(size_t)FLAGS; }
static block *at(const void *base, size_t offset) { return (block *)((uintptr_t)base + offset); }
static block *after(const block *b) { return at(b, size_of(b)); }
static uint32_t link_to(const block *b) { return (uintptr_t)b; }
static block *linked(uint32_t link) { return (block *)(uintptr_t)link; }
static uint32_t *word_before(const block *b) { return (uint32_t *)b - 1; }
static block *free_before(const block *b) { return linked(link_to(b) - *word_before(b)); }
static uint32_t seal(const block *b) { return link_to(b) * 0x9e3779b1u; }

static size_t size_for(size_t request) {
    size_t size = (request + HEADER + FLAGS) & ~(size_t)FLAGS;
    return size < LEAST_BLOCK ? LEAST_BLOCK : size;
}

static unsigned bin_of(size_t size) {
    size_t grains = size / GRAIN;
    if (grains < 1u << BIN_BITS) return grains;
    unsigned shift = 31 - __builtin_clz(grains) - BIN_BITS;
    return (shift << BIN_BITS) + (grains >> shift);
}

static void add_free(block *b, size_t size) {
    unsigned bin = bin_of(size);
    *b = (block){.size_and_flags = size, .next = bins[bin]};
    if (b->next) linked(b->next)->previous = link_to(b);
    bins[bin] = link_to(b);
    filled_bins[bin / 32] |= 1u << bin % 32;
    filled_words |= 1u << bin / 32;
    *word_before(at(b, size)) = size;
    at(b, size)->size_and_flags |= FOLLOWS_FREE;
}

static void remove_free(block *b) {
    if (b->next) linked(b->next)->previous = b->previous;
    if (b->previous) {
        linked(b->previous)->next = b->next;
        return;
    }
    unsigned bin = bin_of(size_of(b));
    bins[bin] = b->next;
    if (b->next) return;
    filled_bins[bin / 32] &= ~(1u << bin % 32);
    if (!filled_bins[bin / 32]) filled_words &= ~(1u << bin / 32);
}

/* Frees `b`, merged with its free neighbours. */
static void release(block *b) {
    size_t size = size_of(b);
    block *following = after(b);
    b->size_and_flags &= ~(size_t)IN_USE;
    if (!(following->size_and_flags & IN_USE)) {
        remove_free(following);
        size += size_of(following);
    }
    if (b->size_and_flags & FOLLOWS_FREE) {
        b = free_before(b);
        remove_free(b);
        size += size_of(b);
    }
    add_free(b, size);
}

static block *find_free(size_t size) {
    unsigned bin = bin_of(size), attempts = FIT_ATTEMPTS;
    for (block *b = linked(bins[bin]); b && attempts--; b = linked(b->next))
        if (size_of(b) >= size) return b;
    unsigned word = ++bin / 32;
    uint32_t larger = filled_bins[word] & ~0u << bin % 32;
    if (!larger) {
        uint32_t words = filled_words & ~1u << word;
        if (!words) return NULL;
        word = __builtin_ctz(words);
        larger = filled_bins[word];
    }
    return linked(bins[word * 32 + __builtin_ctz(larger)]);
}

static void add_region(uintptr_t start, uintptr_t end) {
    block *b = (block *)(start - HEADER);
    size_t size = end - start;
    if (start != region_end) {
        b = at(b, GRAIN);
        size -= GRAIN;
        untouched = (uintptr_t)b + GRAIN;
    } else if (b->size_and_flags & FOLLOWS_FREE) {
        block *old_end = b;
        b = free_before(old_end);
        remove_free(b);
        size += size_of(b);
        *word_before(old_end) = old_end->size_and_flags = 0;
    }
    region_end = end;
    region_bytes += end - start;
    at(b, size)->size_and_flags = IN_USE;
    add_free(b, size);
}

/* The free block that ends the heap, if there is one. */
static block *free_tail(void) {
    block *end = (block *)(region_end - HEADER);
    return region_end && end->size_and_flags & FOLLOWS_FREE ? free_before(end) : NULL;
}

/* Grows memory by no more than it takes to end the heap with a free block of `size` bytes. */
static block *grow(size_t size) {
    if (!region_end) {
        uintptr_t start = ((uintptr_t)&__heap_base + FLAGS) & ~(uintptr_t)FLAGS;
        uintptr_t end = (uintptr_t)&__heap_end;
        if (end == __builtin_wasm_memory_size(0) * PAGE && __builtin_wasm_memory_grow(0, FIRST_PAGES) != SIZE_MAX)
            end += FIRST_PAGES * PAGE;
        if (start + 2 * GRAIN <= end) add_region(start, end);
    }
    block *tail = free_tail();
    if (tail && size_of(tail) >= size) return tail;
    size_t first = __builtin_wasm_memory_size(0);
    bool adjoins = first * PAGE == region_end;
    size_t missing = !adjoins ? size + GRAIN : tail ? size - size_of(tail) : size;
    size_t pages = (missing + PAGE - 1) / PAGE;
    if (first + pages > MAX_PAGES || __builtin_wasm_memory_grow(0, pages) == SIZE_MAX) return NULL;
    add_region(first * PAGE, (first + pages) * PAGE);
    return free_tail();
}

/* Hands out the start of `b`, which is in no bin and is followed by a block in use. */
static void *carve(block *b, size_t request) {
    size_t size = size_for(request), spare = size_of(b) - size;
    b->size_and_flags = size | IN_USE | (b->size_and_flags & FOLLOWS_FREE);
    b->sealed_request = request ^ seal(b);
    block *rest = after(b);
    if (spare)
        add_free(rest, spare);
    else
        rest->size_and_flags &= ~(size_t)FOLLOWS_FREE;
    if (untouched < (uintptr_t)rest + GRAIN) untouched = (uintptr_t)rest + GRAIN;
    return at(b, HEADER);
}

/* Takes a free block with room for `request` bytes out of its bin. */
static block *take(size_t request) {
    block *b = NULL;
    if (request <= MAX_REQUEST && !(b = find_free(size_for(request)))) b = grow(size_for(request));
    if (b) return remove_free(b), b;
    /* Linux might have given it, and a null pointer plus a large index can reach other data. */
    if (request < LINUX_MOST) NOTE_ONCE("an allocation failed: a rank has at most 4 GiB of memory");
    errno = ENOMEM;
    return NULL;
}

/* The size that the block at `pointer` was asked to have. Ends the rank if there is no such block. */
static size_t request_of(const void *pointer) {
    uintptr_t address = (uintptr_t)pointer;
    if (address % GRAIN == 0 && address > (uintptr_t)&__heap_base && address < region_end) {
        const block *b = at(pointer, -HEADER);
        size_t request = b->sealed_request ^ seal(b);
        if (b->size_and_flags & IN_USE && size_for(request) == size_of(b)) return request;
    }
    fputs("free or realloc of a pointer that is not from malloc, was already freed, "
          "or follows a block that overflowed\n",
          stderr);
    __builtin_trap();
}

static void *take_plain(size_t request) {
    block *b = take(request);
    return b ? carve(b, request) : NULL;
}

void *malloc(size_t request) { return wasmpi_shadow ? wasmpi_guarded_allocate(GRAIN, request) : take_plain(request); }

void wasmpi_heap_give_back(void *pointer) {
    request_of(pointer);
    release(at(pointer, -HEADER));
}

size_t wasmpi_heap_room(const void *pointer) { return size_of(at(pointer, -HEADER)) - HEADER; }

void free(void *pointer) {
    if (pointer) wasmpi_shadow ? wasmpi_guarded_free(pointer) : wasmpi_heap_give_back(pointer);
}

/* Leaves untouched pages alone, so that they cost the host nothing until they are used. */
void *wasmpi_heap_take_zeroed(size_t request) {
    block *b = take(request);
    if (!b) return NULL;
    uintptr_t start = (uintptr_t)b + HEADER;
    size_t dirty = untouched > start ? untouched - start : 0;
    void *pointer = carve(b, request);
    *word_before(after(b)) = 0;
    return memset(pointer, 0, dirty < request ? dirty : request);
}

void *calloc(size_t count, size_t size) {
    size_t request = saturating_product(count, size);
    return wasmpi_shadow ? wasmpi_guarded_zeroed(request) : wasmpi_heap_take_zeroed(request);
}

void *realloc(void *pointer, size_t request) {
    if (!pointer) return malloc(request);
    if (!request) {
        free(pointer);
        return NULL;
    }
    if (wasmpi_shadow) return wasmpi_guarded_resize(pointer, request);
    size_t old_request = request_of(pointer);
    block *b = at(pointer, -HEADER), *following = after(b);
    if (request <= MAX_REQUEST) {
        size_t size = size_for(request);
        bool is_last = following == free_tail() || (uintptr_t)following + HEADER == region_end;
        if (is_last && size > size_of(b)) grow(size - size_of(b));
        size_t room = following->size_and_flags & IN_USE ? 0 : size_of(following);
        if (size <= size_of(b) + room) {
            if (room) remove_free(following);
            b->size_and_flags += room;
            return carve(b, request);
        }
    }
    void *moved = malloc(request);
    if (!moved) return NULL;
    memcpy(moved, pointer, old_request);
    release(b);
    return moved;
}

void *wasmpi_heap_take_aligned(size_t alignment, size_t skew, size_t request) {
    if (alignment <= GRAIN) return take_plain(request);
    bool could_fit = request <= MAX_REQUEST && alignment <= MAX_REQUEST;
    block *b = take(could_fit ? size_for(request) + alignment : SIZE_MAX);
    if (!b) return NULL;
    size_t lead = -((uintptr_t)b + HEADER + skew) & (alignment - 1);
    if (lead) {
        at(b, lead)->size_and_flags = size_of(b) - lead;
        add_free(b, lead);
    }
    return carve(at(b, lead), request);
}

void *aligned_alloc(size_t alignment, size_t request) {
    if (alignment & (alignment - 1)) {
        errno = EINVAL;
        return NULL;
    }
    if (alignment <= GRAIN) return malloc(request);
    return wasmpi_shadow ? wasmpi_guarded_allocate(alignment, request) : wasmpi_heap_take_aligned(alignment, 0, request);
}

size_t malloc_usable_size(void *pointer) {
    return !pointer ? 0 : wasmpi_shadow ? wasmpi_guarded_size(pointer) : request_of(pointer);
}

struct wasmpi_heap_usage wasmpi_heap_usage(void) {
    struct wasmpi_heap_usage usage = {.total = region_bytes};
    for (unsigned bin = 0; bin < BINS; bin++)
        for (block *b = linked(bins[bin]); b; b = linked(b->next)) usage.free += size_of(b), usage.free_blocks++;
    return usage;
}
