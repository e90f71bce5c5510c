/* All of Linux's <dlfcn.h>. No library can be opened. */
#ifndef WASMPI_DLFCN_H
#define WASMPI_DLFCN_H

#include <wasmpi_linux_begin.h>
#include_next <dlfcn.h>
#include <wasmpi_linux_end.h>

#endif
