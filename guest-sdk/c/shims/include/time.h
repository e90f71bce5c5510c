/* Adds Linux's clocks and the time zone. */
#ifndef WASMPI_TIME_H
#define WASMPI_TIME_H

#include_next <time.h>

#include <sys/cdefs.h>

#undef CLOCKS_PER_SEC
#define CLOCKS_PER_SEC ((clock_t)1000000)

#define CLOCK_PROCESS_CPUTIME_ID (&_CLOCK_PROCESS_CPUTIME_ID)
#define CLOCK_THREAD_CPUTIME_ID CLOCK_PROCESS_CPUTIME_ID
#define CLOCK_MONOTONIC_RAW CLOCK_MONOTONIC
#define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC
#define CLOCK_BOOTTIME CLOCK_MONOTONIC
#define CLOCK_REALTIME_COARSE CLOCK_REALTIME

__BEGIN_DECLS

extern const struct __clockid _CLOCK_PROCESS_CPUTIME_ID;

#if defined(_GNU_SOURCE) || defined(_BSD_SOURCE) || defined(_XOPEN_SOURCE) || defined(_POSIX_C_SOURCE)
void tzset(void);
extern char *tzname[2];
#endif

#if defined(_GNU_SOURCE) || defined(_BSD_SOURCE) || defined(_XOPEN_SOURCE)
extern long timezone;
extern int daylight;
#endif

__END_DECLS

#endif
