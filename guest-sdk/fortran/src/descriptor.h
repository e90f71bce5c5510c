// Arrays as flang passes them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// The standard's CFI_cdesc_t, as flang lays it out.
struct descriptor {
    char *base;
    size_t element_bytes;
    int version;
    uint8_t rank, type, attribute, extra;
    struct dimension {
        int64_t lower_bound, extent, stride;
    } dimensions[];
};

static inline bool has_gaps(const struct descriptor *array) {
    bool found = false;
    int64_t bytes = array->element_bytes;
    for (const struct dimension *dimension = array->dimensions; dimension < &array->dimensions[array->rank]; dimension++) {
        found |= dimension->extent > 1 && dimension->stride != bytes;
        bytes *= dimension->extent;
    }
    return found && bytes > 0;
}
