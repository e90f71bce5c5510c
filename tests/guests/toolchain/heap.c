/* Checks the allocator against a model under random use, and that it wastes little memory. */

#include <assert.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 500, STEPS = 60000, MIB = 1 << 20 };

static struct {
    unsigned char *bytes, fill;
    size_t size;
} slots[SLOTS];

static uint32_t next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 33;
}

static size_t memory_size(void) { return __builtin_wasm_memory_size(0) * 65536; }

static void expect_filled(const unsigned char *bytes, unsigned char fill, size_t size) {
    unsigned char differences = 0;
    for (size_t i = 0; i < size; i++) differences |= bytes[i] ^ fill;
    assert(!differences);
}

static void use_at_random(void) {
    for (int step = 0; step < STEPS; step++) {
        __typeof__(&slots[0]) slot = &slots[next_random() % SLOTS];
        size_t size = 1 + next_random() % (1u << next_random() % 18);
        expect_filled(slot->bytes, slot->fill, slot->size);
        unsigned action = next_random() % 4;
        if (action) free(slot->bytes);
        size_t alignment = action == 3 ? 16u << next_random() % 10 : 16;
        if (action == 0) {
            slot->bytes = realloc(slot->bytes, size);
            expect_filled(slot->bytes, slot->fill, size < slot->size ? size : slot->size);
        } else if (action == 1) {
            slot->bytes = calloc(size, 1);
            expect_filled(slot->bytes, 0, size);
        } else {
            slot->bytes = action == 2 ? malloc(size) : aligned_alloc(alignment, size);
        }
        assert(slot->bytes && (uintptr_t)slot->bytes % alignment == 0);
        assert(malloc_usable_size(slot->bytes) == size);
        slot->size = size;
        slot->fill = next_random() | 1;
        memset(slot->bytes, slot->fill, size);
        /* A program may also take pages for itself. */
        if (step % 997 == 0) memset((void *)(__builtin_wasm_memory_grow(0, 1) * 65536), 255, 65536);
    }
}

static void reuses_and_merges(void) {
    size_t before = memory_size();
    void *quarters[4];
    for (int i = 0; i < 4; i++) assert((quarters[i] = malloc(16 * MIB + 1)));
    for (int i = 0; i < 4; i++) free(quarters[i]);
    unsigned char *whole = calloc(64, MIB);
    expect_filled(whole, 0, 64 * MIB);
    assert((whole = realloc(whole, 80 * MIB)));
    assert(memory_size() - before < 81 * MIB);
    free(whole);
}

static void refuses_the_impossible(void) {
    void *kept = malloc(1), *result;
    assert(!malloc(SIZE_MAX) && errno == ENOMEM);
    assert(!calloc(65536, 65536) && !calloc(SIZE_MAX / 2 + 2, 2) && !aligned_alloc(4096, SIZE_MAX - 8));
    assert(!realloc(kept, SIZE_MAX - 8));
    assert(posix_memalign(&result, 24, 1) == EINVAL);
    size_t half = SIZE_MAX / 2 + 1;
    assert(!aligned_alloc(half, half) && !pvalloc(SIZE_MAX));
    assert(!realloc(kept, 0));
}

static void has_glibc_s_extras(void) {
    size_t before = mallinfo2().uordblks;
    void *empty = malloc(0), *page = pvalloc(1);
    assert(empty && (uintptr_t)page % 4096 == 0 && malloc_usable_size(page) == 4096);
    assert(mallinfo2().uordblks - before == 32 + 4096 + 16 && mallopt(M_MMAP_MAX, 0) == 1);
}

/* Only a 64-bit pointer difference spans such a block. */
static void allocates_over_2_gib(void) {
    size_t size = 3072u * MIB;
    char *block = calloc(size, 1);
    assert(!block == (sizeof(void *) == 4));
    if (!block) return;
    assert(!block[size - 1] && malloc_usable_size(block) == size);
    char *high = malloc(100 * MIB);
    assert(high > block + size && !malloc(1024 * MIB));
    free(block);
    free(high);
    assert(malloc(size + 500 * MIB));
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "double-free")) {
        void *volatile block = malloc(1);
        free(block);
        free(block);
    }
    use_at_random();
    reuses_and_merges();
    refuses_the_impossible();
    has_glibc_s_extras();
    allocates_over_2_gib();
    puts("correct");
    return 0;
}
