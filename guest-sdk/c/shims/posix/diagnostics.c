/* The calls that print a complaint: <error.h>, <err.h>, <syslog.h> and <execinfo.h>. */

#include "posix.h"

#include <err.h>
#include <error.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <wasi/api.h>

#define WITH_ARGUMENTS(last, call) ({ va_list arguments; va_start(arguments, last); call; va_end(arguments); })

char **__program_name(void) {
    static char *name;
    size_t count, bytes;
    char **words;
    if (!name && !__wasi_args_sizes_get(&count, &bytes) && (words = calloc(1, (count + 1) * sizeof *words + bytes)))
        if (!__wasi_args_get((uint8_t **)words, (uint8_t *)&words[count + 1])) name = words[0];
    name = name ?: "";
    return &name;
}

char **__program_short_name(void) {
    static char *name;
    name = name ?: basename(program_invocation_name);
    return &name;
}

static void finish_line(const char *format, va_list arguments, int error) {
    if (format) vfprintf(stderr, format, arguments);
    fprintf(stderr, "%s%s\n", error && format ? ": " : "", error ? strerror(error) : "");
}

unsigned error_message_count;
int error_one_per_line;
void (*error_print_progname)(void);

static void report(int status, int error, const char *file, unsigned line, const char *format, va_list arguments) {
    fflush(stdout);
    if (error_print_progname) error_print_progname();
    else fprintf(stderr, file ? "%s:" : "%s: ", program_invocation_name);
    if (file) fprintf(stderr, "%s:%u: ", file, line);
    finish_line(format, arguments, error);
    error_message_count++;
    if (status) exit(status);
}

void error(int status, int error, const char *format, ...) { WITH_ARGUMENTS(format, report(status, error, NULL, 0, format, arguments)); }

void error_at_line(int status, int error, const char *file, unsigned line, const char *format, ...) {
    static const char *last_file;
    static unsigned last_line;
    if (error_one_per_line && file && last_file && line == last_line && !strcmp(file, last_file)) return;
    last_file = file, last_line = line;
    WITH_ARGUMENTS(format, report(status, error, file, line, format, arguments));
}

static void warn_of(int error, const char *format, va_list arguments) {
    fprintf(stderr, "%s: ", program_invocation_short_name);
    finish_line(format, arguments, error);
}

void vwarn(const char *format, va_list arguments) { warn_of(errno, format, arguments); }
void vwarnx(const char *format, va_list arguments) { warn_of(0, format, arguments); }
void verr(int status, const char *format, va_list arguments) { warn_of(errno, format, arguments), exit(status); }
void verrx(int status, const char *format, va_list arguments) { warn_of(0, format, arguments), exit(status); }
void warn(const char *format, ...) { WITH_ARGUMENTS(format, warn_of(errno, format, arguments)); }
void warnx(const char *format, ...) { WITH_ARGUMENTS(format, warn_of(0, format, arguments)); }
void err(int status, const char *format, ...) { WITH_ARGUMENTS(format, verr(status, format, arguments)); }
void errx(int status, const char *format, ...) { WITH_ARGUMENTS(format, verrx(status, format, arguments)); }

/* A rank has no system log, so entries go to its standard error. */
static const char *log_name;
static int log_mask = 0xff;

void openlog(const char *name, int, int) { log_name = name; }
void closelog(void) { log_name = NULL; }

int setlogmask(int mask) {
    int before = log_mask;
    log_mask = mask ?: log_mask;
    return before;
}

void vsyslog(int priority, const char *format, va_list arguments) {
    char *entry;
    if (!(log_mask & LOG_MASK(LOG_PRI(priority))) || vasprintf(&entry, format, arguments) < 0) return;
    fprintf(stderr, "%s: %s%s", log_name ?: program_invocation_short_name, entry, *entry && strchr(entry, 0)[-1] == '\n' ? "" : "\n");
    free(entry);
}

void syslog(int priority, const char *format, ...) { WITH_ARGUMENTS(format, vsyslog(priority, format, arguments)); }

int backtrace(void **, int) { return 0; }
void backtrace_symbols_fd(void *const *, int, int) {}

char **backtrace_symbols(void *const *, int count) {
    char **names = calloc((size_t)count + 1, sizeof *names);
    for (int i = 0; names && i < count; i++) names[i] = "?";
    return names;
}
