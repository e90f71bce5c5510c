/* Adds what glibc's has beyond musl's. */
#ifndef WASMPI_FCNTL_H
#define WASMPI_FCNTL_H

#include <__mode_t.h>
#include_next <fcntl.h>

#include <sys/cdefs.h>

#define O_FSYNC O_SYNC

#ifdef _GNU_SOURCE
__BEGIN_DECLS
int fallocate(int, int, off_t, off_t);
__END_DECLS
#endif

#endif
