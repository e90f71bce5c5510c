/* All of Linux's <sys/resource.h>. */
#ifndef WASMPI_SYS_RESOURCE_H
#define WASMPI_SYS_RESOURCE_H

#include <sys/time.h>

#include <wasmpi_linux_begin.h>
#include_next <sys/resource.h>
#include <wasmpi_linux_end.h>

#endif
