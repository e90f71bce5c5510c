/* All of Linux's <stdio.h>. */
#ifndef WASMPI_STDIO_H
#define WASMPI_STDIO_H

#include <wasmpi_linux_begin.h>
#include_next <stdio.h>
#include <wasmpi_linux_end.h>

#if defined(_GNU_SOURCE) || defined(_BSD_SOURCE)
__BEGIN_DECLS
int fcloseall(void);
int fpurge(FILE *);
__END_DECLS
#endif

#endif
