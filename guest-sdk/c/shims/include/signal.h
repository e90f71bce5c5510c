/* All of Linux's <signal.h>. No function has the address 1, so SIG_IGN is as on Linux. */
#ifndef WASMPI_SIGNAL_H
#define WASMPI_SIGNAL_H

#define __NEED_time_t
#define __NEED_clock_t
#include <__struct_timespec.h>
#include <bits/alltypes.h>

#include <wasmpi_linux_begin.h>
#include_next <signal.h>
#include <wasmpi_linux_end.h>

#if defined(_POSIX_SOURCE) || defined(_POSIX_C_SOURCE) || defined(_XOPEN_SOURCE) || defined(_GNU_SOURCE) || defined(_BSD_SOURCE)
#define SA_NOCLDSTOP 1
#define SA_NOCLDWAIT 2
#define SA_SIGINFO 4
#define SA_ONSTACK 0x08000000
#define SA_RESTART 0x10000000
#define SA_NODEFER 0x40000000
#define SA_RESETHAND 0x80000000

#define MINSIGSTKSZ 2048
#define SIGSTKSZ 8192

struct sigaltstack {
    void *ss_sp;
    int ss_flags;
    size_t ss_size;
};

/* Handlers cast their third argument to this. Here that is null. */
typedef struct ucontext_t ucontext_t;
typedef union sigval sigval_t;
#endif

#define SIGCLD SIGCHLD

/* Programs rely on what glibc's brings along. */
#ifdef _GNU_SOURCE
#include <unistd.h>
#endif

typedef void (*__sighandler_t)(int);

#endif
