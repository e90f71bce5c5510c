/* What a rank has used: its elapsed time, and the size of its memory, which never shrinks. */

#include <errno.h>
#include <sys/resource.h>
#include <time.h>

enum { KIB_PER_PAGE = 64 };

__attribute__((weak)) int getrusage(int who, struct rusage *usage) {
    *usage = (struct rusage){0};
    if (who == RUSAGE_CHILDREN) return 0;
    if (who != RUSAGE_SELF && who != RUSAGE_THREAD) {
        errno = EINVAL;
        return -1;
    }
    clock_t ticks = clock();
    usage->ru_utime.tv_sec = ticks / CLOCKS_PER_SEC;
    usage->ru_utime.tv_usec = ticks % CLOCKS_PER_SEC * 1000000 / CLOCKS_PER_SEC;
    usage->ru_maxrss = __builtin_wasm_memory_size(0) * KIB_PER_PAGE;
    return 0;
}
