/* GNU's calls that print an error, and may exit. */
#ifndef WASMPI_ERROR_H
#define WASMPI_ERROR_H

#include <sys/cdefs.h>

__BEGIN_DECLS
extern unsigned error_message_count;
extern int error_one_per_line;
extern void (*error_print_progname)(void);

void error(int, int, const char *, ...) __attribute__((__format__(__printf__, 3, 4)));
void error_at_line(int, int, const char *, unsigned, const char *, ...) __attribute__((__format__(__printf__, 5, 6)));
__END_DECLS

#endif
