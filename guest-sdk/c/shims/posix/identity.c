/* Who and where a rank is. The C library would give every rank the same answers, and programs seed
 * their random numbers with the process id. Each is weak, since a program may define one. */

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "imports.h"

#define WEAK __attribute__((weak))
#define IDENTITY(name)                                                                        \
    __attribute__((cleanup(wasmpi_mpi_job_identity_free))) wasmpi_mpi_job_identity_t name; \
    wasmpi_mpi_job_identify(&name)

enum { FIRST_PROCESS_ID = 1000 };

WEAK pid_t getpid(void) {
    IDENTITY(identity);
    return FIRST_PROCESS_ID + identity.rank;
}

WEAK int gethostname(char *name, size_t capacity) {
    IDENTITY(identity);
    size_t length = identity.processor.len;
    memcpy(name, (const char *)(uintptr_t)identity.processor.ptr, length < capacity ? length : capacity);
    if (length >= capacity) {
        errno = ENAMETOOLONG;
        return -1;
    }
    name[length] = '\0';
    return 0;
}

WEAK int uname(struct utsname *names) {
    *names = (struct utsname){.sysname = "wasi", .release = "0", .version = "0", .machine = "wasm32"};
    /* A longer name is cut short. */
    gethostname(names->nodename, sizeof names->nodename - 1);
    return 0;
}
