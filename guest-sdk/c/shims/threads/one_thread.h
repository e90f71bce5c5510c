/* What the files of this folder share. Include it first. */
#pragma once

#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <wasmpi_limitation.h>

/* Many calls have nothing to do with some of their arguments, which then have no names. */
#pragma clang diagnostic ignored "-Wc23-extensions"

/* No other thread will end a wait, so it lasts until its deadline. */
static inline int time_out(clockid_t clock, const struct timespec *deadline) {
    if (deadline->tv_nsec < 0 || deadline->tv_nsec >= 1000000000) return EINVAL;
    if (deadline->tv_sec >= 0) clock_nanosleep(clock, TIMER_ABSTIME, deadline, NULL);
    return ETIMEDOUT;
}
