/* What a rank has used: its own time on a core, and the size of its memory, which never shrinks. */

#include "files.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

enum { KIB_PER_PAGE = 64, MICROSECONDS = 1000000 };

static clock_t ticks_used(long per_second) { return wasmpi_mpi_posix_processor_time() / (NANOSECONDS / per_second); }

clock_t clock(void) { return ticks_used(CLOCKS_PER_SEC); }

clock_t times(struct tms *used) {
    long per_second = sysconf(_SC_CLK_TCK);
    if (used) *used = (struct tms){.tms_utime = ticks_used(per_second)};
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * per_second + now.tv_nsec / (NANOSECONDS / per_second);
}

int getrusage(int who, struct rusage *usage) {
    if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN) return fail(EINVAL);
    *usage = (struct rusage){0};
    if (who == RUSAGE_CHILDREN) return 0;
    clock_t used = ticks_used(MICROSECONDS);
    usage->ru_utime = (struct timeval){used / MICROSECONDS, used % MICROSECONDS};
    usage->ru_maxrss = __builtin_wasm_memory_size(0) * KIB_PER_PAGE - NULL_GUARD / 1024;
    return 0;
}

/* A timer would have to interrupt the program. */
int getitimer(int, struct itimerval *) FAILS(ENOSYS)
int setitimer(int, const struct itimerval *, struct itimerval *) FAILS(ENOSYS)
