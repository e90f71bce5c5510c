/* As in glibc, POSIX's basename wins over the one in <string.h>, whichever header comes first. */
#ifndef WASMPI_LIBGEN_H
#define WASMPI_LIBGEN_H

#include <sys/cdefs.h>

__BEGIN_DECLS
char *dirname(char *);
char *__xpg_basename(char *);
__END_DECLS

#define basename __xpg_basename

#endif
