/* The searches and comparisons that everything else rests on, 16 bytes at a time. */

#include <stdint.h>
#include <string.h>
#include <strings.h>
#include <wasm_simd128.h>

enum { LANES = 16 };

/* A bit for each byte of the aligned block that equals `wanted`. Memory ends with a whole block, so
 * all of one can be read if any can. */
static unsigned matches(uintptr_t block, v128_t wanted) {
    return wasm_i8x16_bitmask(wasm_i8x16_eq(wasm_v128_load((const void *)block), wanted));
}

/* The offset of the first `byte`, or at least `most` if there is none before that. */
static inline __attribute__((always_inline)) size_t find(const void *bytes, char byte, size_t most) {
    if (!most) return 0;
    uintptr_t start = (uintptr_t)bytes, skipped = start % LANES;
    v128_t wanted = wasm_i8x16_splat(byte);
    unsigned found = matches(start - skipped, wanted) >> skipped;
    if (found) return __builtin_ctz(found);
    for (size_t offset = LANES - skipped; offset < most; offset += LANES)
        if ((found = matches(start + offset, wanted))) return offset + __builtin_ctz(found);
    return most;
}

size_t strlen(const char *text) { return find(text, '\0', SIZE_MAX); }

size_t strnlen(const char *text, size_t most) {
    size_t length = find(text, '\0', most);
    return length < most ? length : most;
}

void *memchr(const void *bytes, int byte, size_t most) {
    size_t offset = find(bytes, byte, most);
    return offset < most ? (char *)bytes + offset : NULL;
}

static int compare(const unsigned char *first, const unsigned char *second, size_t length) {
    size_t i = 0;
    for (; length - i >= LANES; i += LANES) {
        unsigned differences = wasm_i8x16_bitmask(wasm_i8x16_ne(wasm_v128_load(first + i), wasm_v128_load(second + i)));
        if (differences) return i += __builtin_ctz(differences), first[i] - second[i];
    }
    for (; i < length; i++)
        if (first[i] != second[i]) return first[i] - second[i];
    return 0;
}

int memcmp(const void *first, const void *second, size_t length) { return compare(first, second, length); }
int bcmp(const void *first, const void *second, size_t length) { return compare(first, second, length); }
