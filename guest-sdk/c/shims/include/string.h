/* Adds GNU's versions of basename and strerror_r, for programs that ask for them. */
#ifndef WASMPI_STRING_H
#define WASMPI_STRING_H

#include <features.h>
#include <sys/cdefs.h>

#ifdef _GNU_SOURCE
#define strerror_r __xpg_strerror_r
#endif
#include_next <string.h>
#undef strerror_r

#ifdef _GNU_SOURCE
__BEGIN_DECLS
char *strerror_r(int, char *, size_t) __asm__("__gnu_strerror_r");
#ifndef basename
char *basename(const char *) __asm__("__gnu_basename");
#endif
void *rawmemchr(const void *, int);
__END_DECLS

#define strndupa(text, most) \
    (__extension__({ const char *__text = (text); size_t __length = strnlen(__text, most); \
                     char *__copy = (char *)__builtin_alloca(__length + 1); \
                     __copy[__length] = 0; (char *)memcpy(__copy, __text, __length); }))
#endif

#endif
