/* Reads integers from text. zig's versions stop inside a number that is too large, and its atoi
 * saturates where glibc's wraps round. */

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>

enum { MAX_BASE = 36 };

static int digit_of(unsigned char character) {
    return isdigit(character) ? character - '0' : isalpha(character) ? (character | 32) - 'a' + 10 : MAX_BASE;
}

/* The number in two's complement, or else the nearest value of a type that reaches up to `most`. */
static uint64_t parse(const char *text, char **end, int base, uint64_t most, bool is_signed) {
    if (end) *end = (char *)text;
    if (base < 0 || base == 1 || base > MAX_BASE) {
        errno = EINVAL;
        return 0;
    }
    while (isspace((unsigned char)*text)) text++;
    bool is_negative = *text == '-', overflowed = false;
    if (is_negative || *text == '+') text++;
    if ((!base || base == 16) && text[0] == '0' && (text[1] | 32) == 'x' && digit_of(text[2]) < 16) text += 2, base = 16;
    if (!base) base = *text == '0' ? 8 : 10;
    if (digit_of(*text) >= base) return 0;

    uint64_t value = 0, limit = most + (is_signed && is_negative), safe = limit / base;
    for (int digit; (digit = digit_of(*text)) < base; text++) {
        overflowed |= value > safe || value * base > limit - digit;
        value = value * base + digit;
    }
    if (end) *end = (char *)text;
    if (!overflowed) return is_negative ? -value : value;
    errno = ERANGE;
    return limit;
}

#define PARSER(type, name, most) \
    type name(const char *text, char **end, int base) { return parse(text, end, base, most, (type)-1 < 1); }

PARSER(long, strtol, LONG_MAX)
PARSER(long long, strtoll, LLONG_MAX)
PARSER(intmax_t, strtoimax, INTMAX_MAX)
PARSER(unsigned long, strtoul, ULONG_MAX)
PARSER(unsigned long long, strtoull, ULLONG_MAX)
PARSER(uintmax_t, strtoumax, UINTMAX_MAX)

int atoi(const char *text) { return parse(text, NULL, 10, LONG_MAX, true); }
