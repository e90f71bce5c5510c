/* Process calls that WASI lacks. Each is weak, since a program may define one and use another. */

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#define WEAK __attribute__((weak))

WEAK int getpagesize(void) { return 65536; }

/* There is no shell. */
WEAK int system(const char *command) {
    if (!command) return 0;
    errno = ENOSYS;
    return -1;
}

WEAK FILE *popen(const char *command, const char *mode) {
    (void)command, (void)mode;
    errno = ENOSYS;
    return NULL;
}

WEAK int pclose(FILE *pipe) {
    (void)pipe;
    errno = ECHILD;
    return -1;
}

/* The host places ranks on cores. Each rank sees one processor, and binding has no effect. */
WEAK int sched_getcpu(void) { return 0; }

WEAK int sched_getaffinity(pid_t process, size_t size, cpu_set_t *set) {
    (void)process;
    memset(set, 0, size);
    CPU_SET(0, set);
    return 0;
}

WEAK int sched_setaffinity(pid_t process, size_t size, const cpu_set_t *set) {
    (void)process, (void)size, (void)set;
    return 0;
}
