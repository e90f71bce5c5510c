/* WASI's headers are musl's, with what WASI lacks behind this macro. A header that is included
 * between this file and wasmpi_linux_end.h declares it all. What it includes must come before. */
#include <features.h>
#include <sys/cdefs.h>

/* These structures stay WASI's. */
#ifdef __wasilibc___struct_timeval_h
#define __DEFINED_struct_timeval
#endif
#ifdef __wasilibc___struct_timespec_h
#define __DEFINED_struct_timespec
#endif
#ifdef __wasilibc___struct_iovec_h
#define __DEFINED_struct_iovec
#endif

#define __wasilibc_unmodified_upstream
