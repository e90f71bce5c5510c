/* How the C library says that a program needs what a rank does not have. */
#ifndef WASMPI_LIMITATION_H
#define WASMPI_LIMITATION_H

#include <stdbool.h>
#include <sys/cdefs.h>

__BEGIN_DECLS

/* Prints a line and traps, so that the host names the program's line. */
__attribute__((noreturn, format(printf, 1, 2))) void wasmpi_abort(const char *format, ...);

void wasmpi_note(bool *is_said, const char *text);

__END_DECLS

/* Programs seldom check results, so a refusal that could change their answer is also printed, once. */
#define NOTE_ONCE(text) ({ static bool is_said; wasmpi_note(&is_said, text); })

#define WAIT_FOREVER(call, what) wasmpi_abort("%s can never return: it waits for %s, and a rank has one thread", call, what)

#endif
