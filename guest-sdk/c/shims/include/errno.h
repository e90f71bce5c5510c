/* Adds the program's name, and glibc's way to `errno`. */
#ifndef WASMPI_ERRNO_H
#define WASMPI_ERRNO_H

#include <sys/cdefs.h>
#include_next <errno.h>

/* As a call, so that an old program's `extern int errno;` is harmless. */
__BEGIN_DECLS
int *__errno_location(void) __attribute__((__const__));
__END_DECLS
#undef errno
#define errno (*__errno_location())

#ifdef _GNU_SOURCE
typedef int error_t;

__BEGIN_DECLS
char **__program_name(void);
char **__program_short_name(void);
__END_DECLS

#define program_invocation_name (*__program_name())
#define program_invocation_short_name (*__program_short_name())
#endif

#endif
