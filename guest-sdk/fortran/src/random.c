// RANDOM_NUMBER and its seeds, with gfortran's numbers. flang's own generator has 31 bits, and starts
// every rank on the same stream.
#include <string.h>
#include <unistd.h>

#include "descriptor.h"

#pragma clang diagnostic ignored "-Wc23-extensions"

enum { WORDS = 4, SEED_SIZE = 8 };

/// Of xoshiro256**. A seed is stored with these bits flipped, so that a poor one still mixes well.
static uint64_t state[WORDS];
static const uint64_t flipped[WORDS] = {0xbd0c5b6e50c2df49, 0xd46061cd46e1df38, 0xbb4f4d4ed6103544, 0x114a583d0756ad39};
static bool is_seeded;

static uint64_t next(void) {
    uint64_t result = __builtin_rotateleft64(state[1] * 5, 7) * 9, shifted = state[1] << 17;
    state[2] ^= state[0];
    state[3] ^= state[1];
    state[1] ^= state[2];
    state[0] ^= state[3];
    state[2] ^= shifted;
    state[3] = __builtin_rotateleft64(state[3], 45);
    return result;
}

static int64_t length_of(const struct descriptor *array) {
    int64_t length = 1;
    for (int i = 0; i < array->rank; i++) length *= array->dimensions[i].extent;
    return length;
}

static void *element(const struct descriptor *array, int64_t index) {
    char *address = array->base;
    for (int i = 0; i < array->rank; index /= array->dimensions[i++].extent)
        address += index % array->dimensions[i].extent * array->dimensions[i].stride;
    return address;
}

static bool is_present(const struct descriptor *argument) { return argument && argument->base; }

void _FortranARandomSeedDefaultPut(void) { is_seeded = !getentropy(state, sizeof state); }

void _FortranARandomInit(bool is_repeatable, bool) {
    memcpy(state, flipped, sizeof state);
    is_seeded = is_repeatable;
}

void _FortranARandomNumber(const struct descriptor *harvest, const char *, int) {
    if (!is_seeded) _FortranARandomSeedDefaultPut();
    bool is_scattered = has_gaps(harvest);
    for (int64_t i = 0, length = length_of(harvest); i < length; i++) {
        void *number = is_scattered ? element(harvest, i) : harvest->base + i * harvest->element_bytes;
        if (harvest->element_bytes == sizeof(double)) *(double *)number = (int64_t)(next() >> 11) * 0x1p-53;
        else *(float *)number = (int32_t)(next() >> 40) * 0x1p-24f;
    }
}

/// Copies a seed, whose integers are the state's in reverse order. One that is too short ends in zeros.
static void exchange(const struct descriptor *seed, bool is_put) {
    uint64_t words[WORDS];
    for (int i = 0; i < WORDS; i++) words[i] = is_put ? 0 : state[i] ^ flipped[i];
    size_t bytes = seed->element_bytes;
    for (size_t i = 0; i < sizeof words / bytes && (int64_t)i < length_of(seed); i++) {
        char *own = (char *)words + sizeof words - (i + 1) * bytes;
        memcpy(is_put ? own : element(seed, i), is_put ? element(seed, i) : own, bytes);
    }
    for (int i = 0; i < WORDS; i++) state[i] = words[i] ^ flipped[i];
    is_seeded = true;
}

void _FortranARandomSeed(const struct descriptor *size, const struct descriptor *put, const struct descriptor *get, const char *, int) {
    if (is_present(size)) return (void)memcpy(size->base, &(int64_t){SEED_SIZE}, size->element_bytes);
    if (is_present(put)) return exchange(put, true);
    if (!is_seeded || !is_present(get)) _FortranARandomSeedDefaultPut();
    if (is_present(get)) exchange(get, false);
}

void _FortranARandomSeedSize(const struct descriptor *size, const char *file, int line) { _FortranARandomSeed(size, NULL, NULL, file, line); }
void _FortranARandomSeedPut(const struct descriptor *put, const char *file, int line) { _FortranARandomSeed(NULL, put, NULL, file, line); }
void _FortranARandomSeedGet(const struct descriptor *get, const char *file, int line) { _FortranARandomSeed(NULL, NULL, get, file, line); }
