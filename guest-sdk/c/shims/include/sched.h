/* Adds the CPU affinity calls, which WASI leaves out. They have no effect. */
#ifndef WASMPI_SCHED_H
#define WASMPI_SCHED_H

#include_next <sched.h>

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CPU_SETSIZE 1024

typedef struct cpu_set_t {
    unsigned char __member[CPU_SETSIZE];
} cpu_set_t;

static __inline int __wasmpi_cpu_count(const cpu_set_t *__set) {
    int __count = 0, __cpu;
    for (__cpu = 0; __cpu < CPU_SETSIZE; __cpu++) __count += __set->__member[__cpu];
    return __count;
}

#define CPU_ZERO(set) ((void)__builtin_memset(set, 0, sizeof(cpu_set_t)))
#define CPU_SET(cpu, set) ((void)((set)->__member[(size_t)(cpu) % CPU_SETSIZE] = 1))
#define CPU_CLR(cpu, set) ((void)((set)->__member[(size_t)(cpu) % CPU_SETSIZE] = 0))
#define CPU_ISSET(cpu, set) ((int)(set)->__member[(size_t)(cpu) % CPU_SETSIZE])
#define CPU_COUNT(set) __wasmpi_cpu_count(set)

int sched_getcpu(void);
int sched_getaffinity(pid_t, size_t, cpu_set_t *);
int sched_setaffinity(pid_t, size_t, const cpu_set_t *);

#ifdef __cplusplus
}
#endif

#endif
