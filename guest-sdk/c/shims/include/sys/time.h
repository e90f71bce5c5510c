/* Declares the interval timers, which WASI leaves out. They always fail. */
#ifndef WASMPI_SYS_TIME_H
#define WASMPI_SYS_TIME_H

#include_next <sys/time.h>

#include <sys/cdefs.h>

#define ITIMER_REAL 0
#define ITIMER_VIRTUAL 1
#define ITIMER_PROF 2

struct itimerval {
    struct timeval it_interval, it_value;
};

__BEGIN_DECLS
int getitimer(int, struct itimerval *);
int setitimer(int, const struct itimerval *, struct itimerval *);
__END_DECLS

#endif
