/* Adds the time zone, and keeps a program from paying for a clock that it does not read. */
#ifndef WASMPI_TIME_H
#define WASMPI_TIME_H

#include_next <time.h>

#include <sys/cdefs.h>

__BEGIN_DECLS

#ifdef CLOCK_REALTIME
/* The host counts processor time, at a cost to each turn, in a program that links the second of these. */
int __clock_gettime(clockid_t, struct timespec *);
int __any_clock_gettime(clockid_t, struct timespec *);

extern __inline __attribute__((__gnu_inline__, __always_inline__, __nodebug__)) int clock_gettime(clockid_t __clock, struct timespec *__time) {
    return __builtin_constant_p(__clock) && __clock != CLOCK_PROCESS_CPUTIME_ID && __clock != CLOCK_THREAD_CPUTIME_ID
               ? __clock_gettime(__clock, __time)
               : __any_clock_gettime(__clock, __time);
}
#endif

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
