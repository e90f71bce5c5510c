/* Starts a main that takes arguments. The C library's own version refers to main weakly, so a
 * program without one would link and then trap. */

#include <stdlib.h>
#include <wasi/api.h>

/* What the compiler calls a main with two parameters. */
int __main_argc_argv(int argc, char **argv);

int __main_void(void) {
    size_t count, bytes;
    if (__wasi_args_sizes_get(&count, &bytes)) abort();
    char **arguments = calloc(1, (count + 1) * sizeof(char *) + bytes);
    if (!arguments || __wasi_args_get((uint8_t **)arguments, (uint8_t *)&arguments[count + 1]))
        abort();
    return __main_argc_argv((int)count, arguments);
}
