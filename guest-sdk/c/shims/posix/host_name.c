/* The host name is the name of the rank's node. */

#include <errno.h>
#include <string.h>

#include "imports.h"

int gethostname(char *name, size_t capacity) {
    wasmpi_mpi_job_identity_t identity;
    wasmpi_mpi_job_identify(&identity);
    size_t length = identity.processor.len;
    bool fits = length < capacity;
    memcpy(name, identity.processor.ptr, fits ? length : capacity);
    wasmpi_mpi_job_identity_free(&identity);
    if (!fits) {
        errno = ENAMETOOLONG;
        return -1;
    }
    name[length] = '\0';
    return 0;
}
