/* What a rank has: one processor, which the host chooses, and the memory that Wasm can address. */

#include "posix.h"

#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>
#include <wasmpi_host.h>

enum { WASM_PAGE = 65536, PAGES = (1ull << 32) / PAGE_BYTES, OPEN_FILES = 1024, CACHE_LINE = 64 };

int getpagesize(void) { return PAGE_BYTES; }
int getdtablesize(void) { return OPEN_FILES; }

long sysconf(int name) {
    switch (name) {
    case _SC_NPROCESSORS_CONF: case _SC_NPROCESSORS_ONLN: case _SC_THREAD_THREADS_MAX: case _SC_NGROUPS_MAX: return 1;
    case _SC_PAGESIZE: return PAGE_BYTES;
    case _SC_PHYS_PAGES: return PAGES;
    case _SC_AVPHYS_PAGES: return PAGES - __builtin_wasm_memory_size(0) * (WASM_PAGE / PAGE_BYTES);
    case _SC_OPEN_MAX: return OPEN_FILES;
    case _SC_STREAM_MAX: return 16;
    case _SC_CLK_TCK: return 100;
    case _SC_ARG_MAX: return ARG_MAX;
    case _SC_HOST_NAME_MAX: return HOST_NAME_MAX;
    case _SC_IOV_MAX: return IOV_MAX;
    case _SC_LINE_MAX: return LINE_MAX;
    case _SC_LOGIN_NAME_MAX: return LOGIN_NAME_MAX;
    case _SC_TTY_NAME_MAX: return TTY_NAME_MAX;
    case _SC_GETPW_R_SIZE_MAX: case _SC_GETGR_R_SIZE_MAX: return 1024;
    case _SC_SEM_VALUE_MAX: case _SC_ATEXIT_MAX: return INT_MAX;
    case _SC_THREAD_KEYS_MAX: return PTHREAD_KEYS_MAX;
    case _SC_THREAD_STACK_MIN: return PTHREAD_STACK_MIN;
    case _SC_MINSIGSTKSZ: return 2048;
    case _SC_SIGSTKSZ: return 8192;
    case _SC_VERSION: case _SC_2_VERSION: case _SC_TIMERS: case _SC_MONOTONIC_CLOCK: case _SC_CPUTIME: case _SC_THREAD_CPUTIME:
    case _SC_THREADS: case _SC_SEMAPHORES: case _SC_FSYNC: case _SC_MAPPED_FILES: return _POSIX_VERSION;
    case _SC_CHILD_MAX: return 0;
    case _SC_LEVEL1_ICACHE_LINESIZE: case _SC_LEVEL1_DCACHE_LINESIZE: case _SC_LEVEL2_CACHE_LINESIZE:
    case _SC_LEVEL3_CACHE_LINESIZE: return CACHE_LINE;
    }
    /* As in glibc: 0 is a cache of unknown size, and -1 with no error is an absent option or limit. */
    if (name >= _SC_LEVEL1_ICACHE_SIZE && name <= _SC_LEVEL4_CACHE_LINESIZE) return 0;
    return name >= 0 && name <= _SC_SIGSTKSZ ? -1 : fail(EINVAL);
}

int sysinfo(struct sysinfo *info) {
    *info = (struct sysinfo){.totalram = PAGES, .freeram = sysconf(_SC_AVPHYS_PAGES), .procs = 1, .mem_unit = PAGE_BYTES};
    /* Programs forget the unit, which is a byte on 64-bit Linux. */
    if (sizeof(long) == 8) info->totalram *= PAGE_BYTES, info->freeram *= PAGE_BYTES, info->mem_unit = 1;
    return 0;
}

static rlim_t limit_of(int resource) {
    switch (resource) {
    case RLIMIT_STACK: return stack_bytes();
    case RLIMIT_AS: return (rlim_t)PAGES * PAGE_BYTES;
    case RLIMIT_NOFILE: return OPEN_FILES;
    case RLIMIT_NPROC: return 1;
    case RLIMIT_CORE: case RLIMIT_NICE: case RLIMIT_RTPRIO: return 0;
    default: return RLIM_INFINITY;
    }
}

/* Limits are the host's, so they can only be set to what they are. */
int prlimit(pid_t process, int resource, const struct rlimit *wanted, struct rlimit *current) {
    if (process && process != getpid()) return fail(ESRCH);
    if (resource < 0 || resource >= RLIM_NLIMITS || (wanted && wanted->rlim_cur > wanted->rlim_max)) return fail(EINVAL);
    rlim_t limit = limit_of(resource);
    if (wanted && wanted->rlim_cur != limit) return fail(EPERM);
    if (current) *current = (struct rlimit){limit, limit};
    return 0;
}

int getrlimit(int resource, struct rlimit *limit) { return prlimit(0, resource, NULL, limit); }
int setrlimit(int resource, const struct rlimit *limit) { return prlimit(0, resource, limit, NULL); }

/* Memory grows by whole Wasm pages, and never shrinks. */
void *sbrk(intptr_t bytes) {
    size_t before = bytes < 0 ? SIZE_MAX : __builtin_wasm_memory_grow(0, ((size_t)bytes + WASM_PAGE - 1) / WASM_PAGE);
    return (void *)(before == SIZE_MAX ? fail(ENOMEM) : (intptr_t)(before * WASM_PAGE));
}

/* Priorities and binding are hints, which the host does not take. */
int getpriority(int, id_t) { return 0; }
int setpriority(int, id_t, int priority) { return priority < 0 ? fail(EACCES) : 0; }
int nice(int change) { return change < 0 ? fail(EPERM) : 0; }
int sched_getscheduler(pid_t) { return SCHED_OTHER; }
int sched_setscheduler(pid_t, int policy, const struct sched_param *) { return policy == SCHED_OTHER ? 0 : fail(EPERM); }
int sched_getparam(pid_t, struct sched_param *parameters) { return parameters->sched_priority = 0; }
int sched_setparam(pid_t, const struct sched_param *parameters) { return parameters->sched_priority ? fail(EINVAL) : 0; }
int sched_get_priority_min(int policy) { return policy == SCHED_FIFO || policy == SCHED_RR; }
int sched_get_priority_max(int policy) { return sched_get_priority_min(policy) ? 99 : 0; }
int sched_getcpu(void) { return 0; }
int sched_setaffinity(pid_t, size_t, const cpu_set_t *) { return 0; }

int sched_getaffinity(pid_t, size_t size, cpu_set_t *set) {
    if (size < sizeof(long)) return fail(EINVAL);
    CPU_ZERO_S(size, set);
    CPU_SET_S(0, size, set);
    return 0;
}

int __sched_cpucount(size_t size, const cpu_set_t *set) {
    int count = 0;
    for (size_t i = 0; i < size; i++) count += __builtin_popcount(((const unsigned char *)set)[i]);
    return count;
}

long syscall(long number, ...) {
    if (number == SYS_getpid || number == SYS_gettid) return getpid();
    if (number != SYS_getcpu) return fail(ENOSYS);
    va_list arguments;
    va_start(arguments, number);
    unsigned *processor = va_arg(arguments, unsigned *), *node = va_arg(arguments, unsigned *);
    va_end(arguments);
    if (processor) *processor = 0;
    if (node) *node = 0;
    return 0;
}
