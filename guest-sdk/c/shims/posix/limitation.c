#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wasmpi_limitation.h>

void wasmpi_abort(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    __builtin_trap();
}

void wasmpi_note(bool *is_said, const char *text) {
    /* Every program that allocates links this, and need not link printf for it. */
    if (!*is_said) writev(STDERR_FILENO, (struct iovec[]){{"note: ", 6}, {(char *)text, strlen(text)}, {"\n", 1}}, 3);
    *is_said = true;
}
