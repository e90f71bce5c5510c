#include <stdarg.h>
#include <stdio.h>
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
    if (!*is_said) fprintf(stderr, "note: %s\n", text);
    *is_said = true;
}
