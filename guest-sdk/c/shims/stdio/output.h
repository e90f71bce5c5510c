/* What printf's conversions share: a directive, and the text that is on its way to a stream or a string. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct directive {
    bool left, plus, space, alternate, zeros;
    /* A precision is negative if there is none. */
    int width, precision;
    char conversion;
};

/* Gathers pieces, so that an unbuffered stream gets a line in one write. */
struct output {
    /* Null for a string, of which `room` bytes are left at `string`. */
    FILE *stream;
    char *string;
    size_t room;
    bool has_failed;
    uint64_t total;
    size_t held;
    char bytes[1024];
};

static inline void flush(struct output *out) {
    if (!out->stream) {
        size_t length = out->held < out->room ? out->held : out->room;
        memcpy(out->string, out->bytes, length);
        out->string += length, out->room -= length;
    } else if (!out->has_failed) {
        out->has_failed = fwrite(out->bytes, 1, out->held, out->stream) < out->held;
    }
    out->held = 0;
}

static inline void put_byte(struct output *out, char byte) {
    if (out->held == sizeof out->bytes) flush(out);
    out->bytes[out->held++] = byte;
    out->total++;
}

static inline void put(struct output *out, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) put_byte(out, text[i]);
}

static inline void repeat(struct output *out, char byte, int64_t count) {
    while (count-- > 0) put_byte(out, byte);
}

static inline const char *sign_of(const struct directive *d, bool is_negative) {
    return is_negative ? "-" : d->plus ? "+" : d->space ? " " : "";
}

static inline const char *hexadecimal_digits(const struct directive *d) {
    return d->conversion < 'a' ? "0123456789ABCDEF" : "0123456789abcdef";
}

/* Writes what comes before `length` bytes of a field, and returns how many spaces must follow them. */
static inline int64_t start_field(struct output *out, const struct directive *d, const char *sign, const char *base, int64_t length) {
    int64_t padding = d->width - length - (*sign ? 1 : 0) - (*base ? 2 : 0);
    if (!d->left && !d->zeros) repeat(out, ' ', padding);
    put(out, sign, *sign ? 1 : 0);
    put(out, base, *base ? 2 : 0);
    if (!d->left && d->zeros) repeat(out, '0', padding);
    return d->left ? padding : 0;
}

static inline void put_text(struct output *out, struct directive d, const char *sign, const char *text, size_t length) {
    d.zeros = false;
    int64_t padding = start_field(out, &d, sign, "", length);
    put(out, text, length);
    repeat(out, ' ', padding);
}

/* `bits` is an IEEE binary64 or binary128 number. */
void wasmpi_put_real(struct output *, const struct directive *, unsigned __int128 bits, bool is_binary128);
