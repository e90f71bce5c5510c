/* Adds the errors of Linux that programs name and WASI lacks, and the program's name. */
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

#define ENOTBLK 100
#define ENODATA 101
#define ETIME 102
#define ENOSR 103
#define ENOSTR 104
#define EUSERS 105
#define ESOCKTNOSUPPORT 106
#define EPFNOSUPPORT 107
#define ESHUTDOWN 108
#define ETOOMANYREFS 109
#define EHOSTDOWN 110
#define EREMOTE 111
#define EREMOTEIO 112
#define EBADE 113
#define EBADR 114
#define EBADFD 115
#define ECOMM 116
#define ENOMEDIUM 117
#define EDEADLOCK EDEADLK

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
