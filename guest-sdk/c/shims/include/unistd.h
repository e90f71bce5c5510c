/* All of Linux's <unistd.h>. */
#ifndef WASMPI_UNISTD_H
#define WASMPI_UNISTD_H

#include <__header_unistd.h>
#include <wasmpi_linux_begin.h>
#include_next <unistd.h>
#include <wasmpi_linux_end.h>

/* These options are absent. */
#undef _POSIX_ASYNCHRONOUS_IO
#undef _POSIX_MESSAGE_PASSING

#define _SC_LEVEL1_ICACHE_SIZE 185
#define _SC_LEVEL1_ICACHE_ASSOC 186
#define _SC_LEVEL1_ICACHE_LINESIZE 187
#define _SC_LEVEL1_DCACHE_SIZE 188
#define _SC_LEVEL1_DCACHE_ASSOC 189
#define _SC_LEVEL1_DCACHE_LINESIZE 190
#define _SC_LEVEL2_CACHE_SIZE 191
#define _SC_LEVEL2_CACHE_ASSOC 192
#define _SC_LEVEL2_CACHE_LINESIZE 193
#define _SC_LEVEL3_CACHE_SIZE 194
#define _SC_LEVEL3_CACHE_ASSOC 195
#define _SC_LEVEL3_CACHE_LINESIZE 196
#define _SC_LEVEL4_CACHE_SIZE 197
#define _SC_LEVEL4_CACHE_ASSOC 198
#define _SC_LEVEL4_CACHE_LINESIZE 199

#ifdef _GNU_SOURCE
#define TEMP_FAILURE_RETRY(call) \
    (__extension__({ long __result; do __result = (long)(call); while (__result == -1 && errno == EINTR); __result; }))
#endif

#endif
