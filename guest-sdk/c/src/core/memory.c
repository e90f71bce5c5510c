// Memory and text for the library's own records.
#include <stdio.h>

#include "core/errors.h"

void *wasmpi_allocate(uint64_t size) {
    void *memory = size <= SIZE_MAX ? calloc(size ?: 1, 1) : NULL;
    if (!memory) {
        char cause[64];
        snprintf(cause, sizeof cause, "the rank has no memory left for %llu bytes", (unsigned long long)size);
        wasmpi_fail("the MPI library", MPI_ERR_NO_MEM, cause);
    }
    return memory;
}

void *wasmpi_grow(void *array, uint32_t *capacity, uint32_t index, size_t item_size) {
    if (index < *capacity) return array;
    uint32_t longer = 2 * index + 4;
    void *moved = wasmpi_allocate((uint64_t)longer * item_size);
    if (array) memcpy(moved, array, *capacity * item_size);
    free(array);
    *capacity = longer;
    return moved;
}

char *wasmpi_copy_text(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    return memcpy(wasmpi_allocate(length + 1), text, length);
}

int wasmpi_put_text(char *destination, size_t room, const char *text) {
    size_t length = strnlen(text, room - 1);
    memcpy(destination, text, length);
    destination[length] = '\0';
    return length;
}

/// The length of the well-formed UTF-8 sequence at `bytes`, or 0. The C library's decoder cannot
/// be used, since it follows the program's locale.
static int sequence_length(const uint8_t *bytes) {
    uint8_t lead = bytes[0];
    if (lead < 0x80) return 1;
    if (lead < 0xc2 || lead > 0xf4) return 0;
    int length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < lowest || bytes[1] > highest) return 0;
    for (int i = 2; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80) return 0;
    return length;
}

void wasmpi_escape(char *destination, const char *text) {
    while (*text) {
        int length = sequence_length((const uint8_t *)text);
        if (length) memcpy(destination, text, length);
        destination += length ?: sprintf(destination, "\\x%02x", (uint8_t)*text);
        text += length ?: 1;
    }
    *destination = '\0';
}

imports_string_t wasmpi_host_text(const char *text) {
    // The bindings free no empty string.
    if (!*text) return LIST(imports_string_t, (const uint8_t *)"", 0);
    char *escaped = wasmpi_allocate(ESCAPED_SIZE((uint64_t)strlen(text)));
    wasmpi_escape(escaped, text);
    return LIST(imports_string_t, (uint8_t *)escaped, strlen(escaped));
}

char *wasmpi_guest_text(imports_string_t text) { return wasmpi_copy_text((const char *)ITEMS(text), text.len); }
