/* POSIX has the macros of <sys/wait.h> here too. */
#include_next <stdlib.h>

#include <sys/wait.h>
