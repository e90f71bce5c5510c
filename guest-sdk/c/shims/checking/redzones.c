/* The heap under `wasmpi check`: each block lies between poisoned redzones, starts with a pattern
 * that tells it was never written, and waits in a quarantine once it is freed. */

#include <string.h>

#include "imports.h"
#include "shadow.h"

enum { HEADER = sizeof(struct header), LAST_FREED = 1 };
/* A page that the program never touches costs nothing, so long blocks are done only in part. */
enum { LONGEST_FILLED = 1 << 20, FILLED_END = 64 << 10, LONGEST_POISONED = 8 << 20 };
/* The quarantine holds this much, and a part of what is live. */
enum { LEAST_QUARANTINE = 256 << 10, PARTS_OF_LIVE = 4 };
/* A site costs a backtrace, which takes as long as a hundred small allocations. */
enum { SIZE_CLASSES = 61, SITES_IN_A_CLASS = 500, ALWAYS_SITED = 64 << 10 };

static const uint32_t UNWRITTEN = 0x7ffbadad;

uintptr_t wasmpi_shadow;

static struct header *oldest_freed, *latest_freed;
static size_t live_bytes, quarantined_bytes;

void wasmpi_find_shadow(void) { wasmpi_shadow = wasmpi_mpi_checking_shadow(); }

uint32_t wasmpi_allocation_site(size_t size) {
    static uint16_t counts[SIZE_CLASSES];
    uint16_t *count = &counts[size % SIZE_CLASSES];
    if (size < ALWAYS_SITED && *count == SITES_IN_A_CLASS) return 0;
    *count += size < ALWAYS_SITED;
    return wasmpi_mpi_checking_site();
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }
static uintptr_t start_of(const struct header *header) { return (uintptr_t)(header + 1); }

/* Not even this file can touch a header while it is poisoned. */
static struct header *opened(struct header *header) {
    set_shadow(shadow_of((uintptr_t)header), HEADER / GRANULE, 0);
    return header;
}

static void close_header(struct header *header) { set_shadow(shadow_of((uintptr_t)header), HEADER / GRANULE, BEFORE_BLOCK); }

/* Where the redzone after a block ends. */
static uintptr_t end_of(const struct header *header) { return (uintptr_t)header + wasmpi_heap_room(header); }

/* Long enough for one more item of a likely array. */
static size_t redzone_after(size_t size) { return size <= 32 ? GRANULE : 32 + least(size / 16, 2048); }

static void fill_words(uint32_t *words, size_t count) {
    size_t done = least(count, 32);
    for (size_t i = 0; i < done; i++) words[i] = UNWRITTEN;
    for (; done < count; done *= 2) memcpy(words + done, words, least(done, count - done) * sizeof *words);
}

static void fill(uintptr_t start, uintptr_t end) {
    uint32_t *first = (uint32_t *)rounded_up(start, sizeof *first), *last = (uint32_t *)(end & -sizeof *last);
    if (first >= last) return;
    if (end - start <= LONGEST_FILLED) return fill_words(first, last - first);
    fill_words(first, FILLED_END / sizeof *first);
    fill_words(last - FILLED_END / sizeof *last, FILLED_END / sizeof *last);
}

static uintptr_t poisoned_end(const struct header *header) {
    return start_of(header) + rounded_up(least(header->size, LONGEST_POISONED), GRANULE);
}

/* Done only when memory is wanted, so that even the longest block is poisoned until then. */
static void shorten_quarantine(void) {
    while (quarantined_bytes > LEAST_QUARANTINE + live_bytes / PARTS_OF_LIVE && oldest_freed) {
        struct header *header = opened(oldest_freed);
        oldest_freed = header->next == LAST_FREED ? NULL : (struct header *)(uintptr_t)header->next;
        quarantined_bytes -= HEADER + header->size;
        mark(start_of(header), poisoned_end(header), 0);
        mark(start_of(header) + header->size, end_of(header), 0);
        wasmpi_heap_give_back(header);
    }
}

static void *allocate(size_t alignment, size_t size, size_t spare, bool is_zeroed) {
    shorten_quarantine();
    size_t whole;
    if (__builtin_add_overflow(size, HEADER + redzone_after(size) + spare, &whole)) whole = SIZE_MAX;
    struct header *header = is_zeroed ? wasmpi_heap_take_zeroed(whole) : wasmpi_heap_take_aligned(alignment, HEADER, whole);
    if (!header) return NULL;
    *header = (struct header){.size = size, .allocated_at = wasmpi_allocation_site(size)};
    uintptr_t start = start_of(header);
    if (!is_zeroed) fill(start, start + size);
    mark(start + size, end_of(header), AFTER_BLOCK);
    close_header(header);
    live_bytes += size;
    return (void *)start;
}

void *wasmpi_guarded_allocate(size_t alignment, size_t size) { return allocate(alignment, size, 0, false); }
void *wasmpi_guarded_zeroed(size_t size) { return allocate(1, size, 0, true); }

/* The opened header of the live block at `pointer`. Tells the checker if there is none. */
static struct header *live_header(void *pointer) {
    uintptr_t start = (uintptr_t)pointer;
    bool is_in_memory = start >= HEADER && start / 65536 < __builtin_wasm_memory_size(0);
    if (is_in_memory && start % HEADER == 0 && *shadow_of(start - 1) == BEFORE_BLOCK && *shadow_of(start) != BEFORE_BLOCK) {
        struct header *header = opened((struct header *)pointer - 1);
        if (!header->next) return header;
        close_header(header);
    }
    wasmpi_mpi_checking_note_bad_free(start);
    return NULL;
}

void wasmpi_guarded_free(void *pointer) {
    struct header *header = live_header(pointer);
    if (!header) return;
    header->next = LAST_FREED;
    header->freed_at = header->allocated_at ? wasmpi_mpi_checking_site() : 0;
    live_bytes -= header->size;
    quarantined_bytes += HEADER + header->size;
    mark(start_of(header), poisoned_end(header), FREED);
    close_header(header);
    if (oldest_freed) {
        opened(latest_freed)->next = (uintptr_t)header;
        close_header(latest_freed);
    } else {
        oldest_freed = header;
    }
    latest_freed = header;
}

size_t wasmpi_guarded_size(void *pointer) {
    struct header *header = live_header(pointer);
    if (!header) return 0;
    size_t size = header->size;
    close_header(header);
    return size;
}

/* A block that grows a little at a time gets room to spare, or it would be copied at every step. */
void *wasmpi_guarded_resize(void *pointer, size_t size) {
    struct header *header = live_header(pointer);
    if (!header) return NULL;
    uintptr_t start = start_of(header);
    size_t old_size = header->size;
    bool stays = size >= old_size && size <= end_of(header) - start - GRANULE;
    if (stays) {
        header->size = size;
        live_bytes += size - old_size;
        mark(start + old_size, rounded_up(start + size, GRANULE), 0);
        mark(start + size, rounded_up(start + size, GRANULE), AFTER_BLOCK);
        fill(start + old_size, start + size);
    }
    close_header(header);
    if (stays) return pointer;
    void *moved = allocate(1, size, size > old_size && size - old_size < size / 8 ? size / 8 : 0, false);
    if (!moved) return NULL;
    memcpy(moved, pointer, least(size, old_size));
    wasmpi_guarded_free(pointer);
    return moved;
}
