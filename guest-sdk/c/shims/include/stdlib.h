/* POSIX has the macros of <sys/wait.h> here too, and glibc has `uint` and its kin. */
#include_next <stdlib.h>

#include <sys/wait.h>
#if defined(_GNU_SOURCE) || defined(_BSD_SOURCE)
#include <sys/types.h>
#endif
