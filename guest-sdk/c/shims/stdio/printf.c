/* What the whole printf family calls, as glibc has it. musl pads %p, has no "(nil)", and prints
 * nothing at all for a format with a stray percent sign or a length such as %Ld. */

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <wchar.h>

#include "output.h"

enum { MAX_NUMBERED = 128 };

/* How an argument was passed. */
enum kind { NONE, INT, WORD, LONG_LONG, DOUBLE, LONG_DOUBLE };

union value {
    uint64_t integer;
    double real;
    long double long_real;
    unsigned __int128 bits;
};

/* A directive as written. Arguments are numbered from 1; 0 is the next one, and -1 none. */
struct parsed {
    struct directive d;
    int argument, width_argument, precision_argument, integer_bytes;
    bool is_wide, is_long_double, is_too_long;
    enum kind kind;
};

static int read_number(const char **format, struct parsed *p) {
    int64_t number = 0;
    for (; **format >= '0' && **format <= '9'; ++*format)
        if ((number = number * 10 + **format - '0') > INT_MAX) number = 0, p->is_too_long = true;
    return number;
}

static int read_position(const char **format, struct parsed *p) {
    const char *end = *format;
    int position = read_number(&end, p);
    if (!position || *end != '$') return 0;
    *format = end + 1;
    p->is_too_long |= position > MAX_NUMBERED;
    return position;
}

static bool skip(const char **format, char wanted) { return **format == wanted && ++*format; }

static enum kind kind_of(const struct parsed *p) {
    switch (p->d.conversion) {
    case 'd': case 'i': case 'u': case 'o': case 'x': case 'X': case 'b': case 'B':
        return p->integer_bytes == sizeof(long long) ? LONG_LONG : INT;
    case 'e': case 'E': case 'f': case 'F': case 'g': case 'G': case 'a': case 'A':
        return p->is_long_double ? LONG_DOUBLE : DOUBLE;
    case 'c': case 'C': return INT;
    case 's': case 'S': case 'p': case 'n': return WORD;
    default: return NONE;
    }
}

/* Reads what follows a percent sign, and returns its end. */
static const char *parse(const char *format, struct parsed *p) {
    *p = (struct parsed){.d.precision = -1, .width_argument = -1, .precision_argument = -1, .integer_bytes = sizeof(int)};
    struct directive *d = &p->d;
    p->argument = read_position(&format, p);
    for (;; format++) {
        if (*format == '-') d->left = true;
        else if (*format == '+') d->plus = true;
        else if (*format == ' ') d->space = true;
        else if (*format == '#') d->alternate = true;
        else if (*format == '0') d->zeros = true;
        else if (*format != '\'' && *format != 'I') break;
    }
    if (skip(&format, '*')) p->width_argument = read_position(&format, p);
    else d->width = read_number(&format, p);
    if (skip(&format, '.')) {
        if (skip(&format, '*')) p->precision_argument = read_position(&format, p);
        else d->precision = read_number(&format, p);
    }
    switch (*format++) {
    case 'h': p->integer_bytes = skip(&format, 'h') ? sizeof(char) : sizeof(short); break;
    case 'j': p->integer_bytes = sizeof(intmax_t); break;
    case 'z': case 'Z': case 't': p->integer_bytes = sizeof(size_t); break;
    case 'l':
        p->is_wide = true, p->integer_bytes = sizeof(long);
        if (!skip(&format, 'l')) break;
        __attribute__((fallthrough));
    case 'L': case 'q': p->is_long_double = true, p->integer_bytes = sizeof(long long); break;
    default: format--;
    }
    d->conversion = *format;
    p->is_wide |= *format == 'C' || *format == 'S';
    p->kind = kind_of(p);
    return format + (*format != 0);
}

static union value next_argument(va_list *list, enum kind kind) {
    union value value = {.bits = 0};
    if (kind == WORD) value.integer = va_arg(*list, uintptr_t);
    else if (kind == LONG_LONG) value.integer = va_arg(*list, uint64_t);
    else if (kind == DOUBLE) value.real = va_arg(*list, double);
    else if (kind == LONG_DOUBLE) value.long_real = va_arg(*list, long double);
    else value.integer = va_arg(*list, int);
    return value;
}

struct arguments {
    const char *format;
    va_list rest;
    bool are_numbered;
    union value numbered[MAX_NUMBERED + 1];
};

/* An argument's place depends on the kinds of those before it, which only the whole format tells. */
static void read_numbered(struct arguments *arguments) {
    unsigned char kinds[MAX_NUMBERED + 1] = {0};
    int count = 0;
    struct parsed p;
    for (const char *format = arguments->format; (format = strchr(format, '%'));) {
        format = parse(format + 1, &p);
        if (p.is_too_long) break;
        if (p.kind) kinds[p.argument] = p.kind;
        int used[] = {p.argument, p.width_argument, p.precision_argument};
        for (int i = 0; i < 3; i++) count = used[i] > count ? used[i] : count;
    }
    for (int i = 1; i <= count; i++) arguments->numbered[i] = next_argument(&arguments->rest, kinds[i]);
    arguments->are_numbered = true;
}

static union value argument(struct arguments *arguments, int position, enum kind kind) {
    if (!position) return next_argument(&arguments->rest, kind);
    if (!arguments->are_numbered) read_numbered(arguments);
    return arguments->numbered[position];
}

static void put_integer(struct output *out, struct directive d, uint64_t value, int bytes) {
    char letter = d.conversion | 32, text[64], *end = text + sizeof text, *start = end;
    int unused = 64 - 8 * bytes, digit_bits = letter == 'o' ? 3 : letter == 'b' ? 1 : letter == 'x' || letter == 'p' ? 4 : 0;
    bool is_signed = letter == 'd' || letter == 'i', is_negative = is_signed && (int64_t)(value << unused) < 0;
    value = (is_negative ? -value : value) << unused >> unused;
    if (digit_bits)
        for (; value; value >>= digit_bits) *--start = hexadecimal_digits(&d)[value & ((1 << digit_bits) - 1)];
    for (; value; value /= 10) *--start = '0' + value % 10;

    int64_t length = end - start, digits = d.precision < 0 ? 1 : d.precision;
    if (digits <= length) digits = length + (d.alternate && letter == 'o');
    bool names_base = letter == 'p' || (d.alternate && length && (letter == 'x' || letter == 'b'));
    char base[] = {names_base ? '0' : 0, letter == 'p' ? 'x' : d.conversion};
    if (d.precision >= 0) d.zeros = false;
    int64_t padding = start_field(out, &d, is_signed || letter == 'p' ? sign_of(&d, is_negative) : "", base, digits);
    repeat(out, '0', digits - length);
    put(out, start, length);
    repeat(out, ' ', padding);
}

static void put_string(struct output *out, const struct directive *d, const char *text) {
    if (!text) text = d->precision < 0 || d->precision >= 6 ? "(null)" : "";
    put_text(out, *d, "", text, d->precision < 0 ? strlen(text) : strnlen(text, d->precision));
}

static void put_wide_string(struct output *out, struct directive d, const wchar_t *text) {
    char bytes[MB_LEN_MAX];
    int64_t length = 0, count = 0;
    for (int more; length != d.precision && text[count]; count++, length += more) {
        if ((more = wctomb(bytes, text[count])) < 0) return flush(out), (void)(out->has_failed = true);
        if (d.precision >= 0 && length + more > d.precision) break;
    }
    d.zeros = false;
    int64_t padding = start_field(out, &d, "", "", length);
    for (int64_t i = 0; i < count; i++) put(out, bytes, wctomb(bytes, text[i]));
    repeat(out, ' ', padding);
}

static void convert(struct output *out, struct parsed *p, union value value) {
    void *pointer = (void *)(uintptr_t)value.integer;
    char letter = p->d.conversion | 32;
    if (p->kind == DOUBLE || p->kind == LONG_DOUBLE) {
        wasmpi_put_real(out, &p->d, value.bits, p->kind == LONG_DOUBLE);
    } else if (letter == 'c' && p->is_wide && value.integer) {
        p->d.precision = -1;
        put_wide_string(out, p->d, (wchar_t[]){value.integer, 0});
    } else if (letter == 'c') {
        put_text(out, p->d, "", &(char){value.integer}, 1);
    } else if (letter == 's') {
        p->is_wide && pointer ? put_wide_string(out, p->d, pointer) : put_string(out, &p->d, pointer);
    } else if (letter == 'p') {
        pointer ? put_integer(out, p->d, value.integer, sizeof pointer) : put_text(out, p->d, "", "(nil)", 5);
    } else if (letter == 'n') {
        memcpy(pointer, &out->total, p->integer_bytes);
    } else {
        put_integer(out, p->d, value.integer, p->integer_bytes);
    }
}

static void put_unknown(struct output *out, const struct directive *d) {
    char text[40];
    int length = sprintf(text, "%%%s%s%s%s%.d", d->alternate ? "#" : "", sign_of(d, false), d->left ? "-" : "",
                         d->zeros && !d->left ? "0" : "", d->width);
    if (d->precision >= 0) length += sprintf(text + length, ".%d", d->precision);
    put(out, text, length);
    put_byte(out, d->conversion);
}

/* Returns 0, or the error that stopped it. */
static int put_all(struct output *out, const char *format, struct arguments *arguments) {
    int reported_error = errno;
    while (*format && !out->has_failed) {
        if (*format != '%') {
            put_byte(out, *format++);
            continue;
        }
        struct parsed p;
        struct directive *d = &p.d;
        format = parse(format + 1, &p);
        if (p.is_too_long) return EOVERFLOW;
        if (!d->conversion) return EINVAL;
        if (p.width_argument >= 0) d->width = argument(arguments, p.width_argument, INT).integer;
        if (p.precision_argument >= 0) d->precision = argument(arguments, p.precision_argument, INT).integer;
        if (d->width == INT_MIN) return EOVERFLOW;
        if (d->width < 0) d->left = true, d->width = -d->width;

        if (p.kind) convert(out, &p, argument(arguments, p.argument, p.kind));
        else if (d->conversion == '%') put_byte(out, '%');
        else if (d->conversion == 'm') put_string(out, d, strerror(reported_error));
        else put_unknown(out, d);
    }
    return out->total > INT_MAX ? EOVERFLOW : 0;
}

static int print(FILE *stream, char *string, size_t size, const char *format, va_list list) {
    /* No initializers, which would clear the arrays. */
    struct output out;
    struct arguments arguments;
    out.stream = stream, out.string = string, out.room = size ? size - 1 : 0;
    out.has_failed = false, out.total = out.held = 0;
    arguments.format = format, arguments.are_numbered = false;
    va_copy(arguments.rest, list);
    int error = put_all(&out, format, &arguments);
    va_end(arguments.rest);
    flush(&out);
    if (size) *out.string = '\0';
    if (error) errno = error;
    return error || out.has_failed ? -1 : (int)out.total;
}

int vfprintf(FILE *stream, const char *format, va_list list) { return print(stream, NULL, 0, format, list); }

/* The string is not cleared first, so `sprintf(line, "%s more", line)` appends, as on Linux. */
int vsnprintf(char *string, size_t size, const char *format, va_list list) { return print(NULL, string, size, format, list); }
