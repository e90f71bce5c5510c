/* Adds duplicates, locks, and Linux's flags that only ask for speed. */
#ifndef WASMPI_FCNTL_H
#define WASMPI_FCNTL_H

#include_next <fcntl.h>

#include <sys/cdefs.h>

#define F_DUPFD 0
#define F_DUPFD_CLOEXEC 1030
#define F_GETLK 5
#define F_SETLK 6
#define F_SETLKW 7
#define F_OFD_GETLK F_GETLK
#define F_OFD_SETLK F_SETLK
#define F_OFD_SETLKW F_SETLKW

#define F_RDLCK 0
#define F_WRLCK 1
#define F_UNLCK 2

#define O_NDELAY O_NONBLOCK
#define O_LARGEFILE 0

#ifdef _GNU_SOURCE
#define O_DIRECT 0
#define O_NOATIME 0

__BEGIN_DECLS
int fallocate(int, int, off_t, off_t);
__END_DECLS
#endif

#endif
