/* Adds GNU's scandirat, and the limits that glibc's brings along. */
#ifndef WASMPI_DIRENT_H
#define WASMPI_DIRENT_H

#include_next <dirent.h>

#include <limits.h>
#include <sys/cdefs.h>

#ifdef _GNU_SOURCE
__BEGIN_DECLS
int scandirat(int, const char *, struct dirent ***, int (*)(const struct dirent *), int (*)(const struct dirent **, const struct dirent **));
__END_DECLS
#endif

#endif
