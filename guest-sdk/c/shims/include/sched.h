/* All of Linux's <sched.h>. */
#ifndef WASMPI_SCHED_H
#define WASMPI_SCHED_H

#include <__functions_malloc.h>
#include <__functions_memcpy.h>
#include <time.h>

#include <wasmpi_linux_begin.h>
#include_next <sched.h>
#include <wasmpi_linux_end.h>

#endif
