/* A guest cannot read its call stack, so a backtrace is empty. wasmpi prints one when a rank fails. */
#ifndef WASMPI_EXECINFO_H
#define WASMPI_EXECINFO_H

#include <sys/cdefs.h>

__BEGIN_DECLS
int backtrace(void **, int);
char **backtrace_symbols(void *const *, int);
void backtrace_symbols_fd(void *const *, int, int);
__END_DECLS

#endif
