/* Searches and comparisons of strings. zig's searches measure the whole string first, so parsing a
 * long one takes quadratic time, and its comparisons do not give glibc's difference of bytes. */

#define _GNU_SOURCE
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

int strncmp(const char *first, const char *second, size_t most) {
    for (size_t i = 0; i < most; i++)
        if (first[i] != second[i] || !first[i]) return (unsigned char)first[i] - (unsigned char)second[i];
    return 0;
}

int strcmp(const char *first, const char *second) {
    while (*first && *first == *second) first++, second++;
    return (unsigned char)*first - (unsigned char)*second;
}

static char *character_or_end(const char *text, char wanted) {
    while (*text && *text != wanted) text++;
    return (char *)text;
}

char *strchrnul(const char *text, int wanted) { return character_or_end(text, wanted); }

char *strchr(const char *text, int wanted) {
    char *found = character_or_end(text, wanted);
    return *found == (char)wanted ? found : NULL;
}

/* The length of the start of `text` whose bytes are all in `set`, or all outside it. */
static size_t span(const char *text, const char *set, bool inside) {
    uint32_t members[8] = {0};
    for (const unsigned char *byte = (const void *)set; *byte; byte++) members[*byte / 32] |= 1u << *byte % 32;
    const unsigned char *byte = (const void *)text;
    while (*byte && (members[*byte / 32] >> *byte % 32 & 1) == inside) byte++;
    return (const char *)byte - text;
}

size_t strspn(const char *text, const char *set) { return span(text, set, true); }
size_t strcspn(const char *text, const char *set) { return span(text, set, false); }

char *strpbrk(const char *text, const char *set) {
    text += span(text, set, false);
    return *text ? (char *)text : NULL;
}

/* Ends the token at `start`, and returns what follows its separator, if it has one. */
static char *cut(char *start, const char *separators) {
    char *end = start + span(start, separators, false);
    if (!*end) return NULL;
    *end = '\0';
    return end + 1;
}

char *strsep(char **rest, const char *separators) {
    char *token = *rest;
    if (token) *rest = cut(token, separators);
    return token;
}

static char *next_token(char *text, const char *separators, char **rest) {
    if (!text && !(text = *rest)) return NULL;
    *rest = text += span(text, separators, true);
    if (!*text) return NULL;
    *rest = cut(text, separators) ?: text + strlen(text);
    return text;
}

char *strtok_r(char *text, const char *separators, char **rest) { return next_token(text, separators, rest); }

char *strtok(char *text, const char *separators) {
    static char *rest;
    return next_token(text, separators, &rest);
}

/* Searches windows that double in length, so that it reads little past the match. */
char *strstr(const char *text, const char *wanted) {
    size_t length = strlen(wanted);
    for (size_t window = 2 * length + 64;; window *= 2) {
        size_t seen = strnlen(text, window);
        char *found = memmem(text, seen, wanted, length);
        if (found || seen < window) return found;
        text += seen - length;
    }
}

char *strcasestr(const char *text, const char *wanted) {
    for (size_t length = strlen(wanted); strncasecmp(text, wanted, length); text++)
        if (!*text) return NULL;
    return (char *)text;
}

/* zig's leaves out the last byte, and never returns null. */
void *memccpy(void *target, const void *source, int last, size_t most) {
    const char *found = memchr(source, last, most);
    size_t length = found ? (size_t)(found - (const char *)source) + 1 : most;
    memcpy(target, source, length);
    return found ? (char *)target + length : NULL;
}

void *rawmemchr(const void *bytes, int wanted) { return memchr(bytes, wanted, SIZE_MAX); }

/* GNU's basename, which <string.h> declares: it never writes to the path. */
char *__gnu_basename(const char *path) {
    const char *slash = strrchr(path, '/');
    return (char *)(slash ? slash + 1 : path);
}
