/* What the code of a `--check` build calls when an operation on signed integers has no result. The
 * names and the layouts are those of clang's UndefinedBehaviorSanitizer. */

#include "imports.h"
#include "shadow.h"

struct type {
    uint16_t kind, log_bits_and_is_signed;
};

struct operation {
    const char *file;
    uint32_t line, column;
    const struct type *type;
};

/* A number that is wider than a pointer comes by its address. */
static int64_t operand(uintptr_t handle, unsigned bits) {
    if (bits > 8 * sizeof handle) return *(const int64_t *)handle;
    return (int64_t)((uint64_t)handle << (64 - bits)) >> (64 - bits);
}

/* Tells of each operation once, since a loop may repeat it for ever. */
static void note(struct operation *operation, char symbol, const uintptr_t *left, uintptr_t right) {
    if (!wasmpi_shadow || !operation->line) return;
    operation->line = 0;
    unsigned bits = 1u << (operation->type->log_bits_and_is_signed >> 1);
    wasmpi_mpi_checking_note_overflow(symbol, left ? operand(*left, bits) : 0, operand(right, bits), bits);
}

#define BINARY(name, symbol)                                                                          \
    void __ubsan_handle_##name##_overflow(struct operation *operation, uintptr_t left, uintptr_t right) { \
        note(operation, symbol, &left, right);                                                        \
    }

BINARY(add, '+')
BINARY(sub, '-')
BINARY(mul, '*')
BINARY(divrem, '/')

void __ubsan_handle_negate_overflow(struct operation *operation, uintptr_t value) { note(operation, '-', NULL, value); }
