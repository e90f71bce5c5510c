/* What the library must know of the host and the linker. */
#ifndef WASMPI_HOST_H
#define WASMPI_HOST_H

#include <stdint.h>

/* Linux's number for an error that the host gave as WASI numbers it. */
int wasmpi_errno(int);

/* The linker's stack reaches down to address 0, and the host keeps this much of it closed. */
enum { NULL_GUARD = 16 << 20 };

extern char __stack_high;

static inline uintptr_t stack_bytes(void) { return (uintptr_t)&__stack_high - NULL_GUARD; }

#endif
