/* Linux's clocks, from WASI's. */

#include "files.h"

#include <time.h>
#include <wasi/api.h>

static bool is_processor_clock(clockid_t clock) { return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID; }

/* The host refuses -1. */
static __wasi_clockid_t on_host(clockid_t clock) {
    switch (clock) {
    case CLOCK_REALTIME: case CLOCK_REALTIME_COARSE: case CLOCK_REALTIME_ALARM: case CLOCK_TAI: return __WASI_CLOCKID_REALTIME;
    case CLOCK_MONOTONIC: case CLOCK_MONOTONIC_RAW: case CLOCK_MONOTONIC_COARSE: case CLOCK_BOOTTIME:
    case CLOCK_BOOTTIME_ALARM: return __WASI_CLOCKID_MONOTONIC;
    default: return is_processor_clock(clock) ? __WASI_CLOCKID_PROCESS_CPUTIME_ID : -1;
    }
}

int __clock_gettime(clockid_t clock, struct timespec *time) {
    __wasi_timestamp_t now;
    int error = __wasi_clock_time_get(on_host(clock), 1, &now);
    return error ? fail(error) : (*time = timespec_of(now), 0);
}

/* The host counts from a rank's start if its program has this import. */
int __any_clock_gettime(clockid_t clock, struct timespec *time) {
    return is_processor_clock(clock) ? (*time = timespec_of(wasmpi_mpi_posix_processor_time()), 0) : __clock_gettime(clock, time);
}

int clock_gettime(clockid_t clock, struct timespec *time) { return __any_clock_gettime(clock, time); }

int clock_getres(clockid_t clock, struct timespec *step) {
    __wasi_timestamp_t found;
    int error = __wasi_clock_res_get(on_host(clock), &found);
    if (!error && step) *step = timespec_of(found);
    return error ? fail(error) : 0;
}

int __clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *) {
    if (!is_span(time)) return EINVAL;
    __wasi_subclockflags_t is_absolute = flags & TIMER_ABSTIME ? __WASI_SUBCLOCKFLAGS_SUBSCRIPTION_CLOCK_ABSTIME : 0;
    __wasi_subscription_t end = {.u.u.clock = {.id = on_host(clock), .timeout = in_nanoseconds(time), .flags = is_absolute}};
    __wasi_event_t event;
    return __wasi_poll_oneoff(&end, &event, 1, &(size_t){0}) ?: wasmpi_errno(event.error);
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) { return __clock_nanosleep(clock, flags, time, left); }
