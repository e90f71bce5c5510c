/* All of Linux's <pthread.h>, for the one thread that a rank has. */
#ifndef WASMPI_PTHREAD_H
#define WASMPI_PTHREAD_H

#include <sched.h>
#include <time.h>

#include <wasmpi_linux_begin.h>
#include_next <pthread.h>
#include <wasmpi_linux_end.h>

#define PTHREAD_MUTEX_RECURSIVE_NP PTHREAD_MUTEX_RECURSIVE
#define PTHREAD_MUTEX_ERRORCHECK_NP PTHREAD_MUTEX_ERRORCHECK
#define PTHREAD_MUTEX_ADAPTIVE_NP PTHREAD_MUTEX_NORMAL
#define PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP {{{PTHREAD_MUTEX_RECURSIVE}}}
#define PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP {{{PTHREAD_MUTEX_ERRORCHECK}}}

#ifdef _GNU_SOURCE
__BEGIN_DECLS
int pthread_yield(void);
__END_DECLS
#endif

#endif
