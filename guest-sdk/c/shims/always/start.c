/* The entry point. Older C libraries leave constructors to the linker, which then runs them and the
 * exit handlers around every export, so around each allocation that the host asks for. */

#include <stdlib.h>

void __wasm_call_ctors(void);
void __wasm_call_dtors(void);
/* A main without parameters, or else posix/main_arguments.c. */
int __main_void(void);

__attribute__((export_name("_start"))) void _start(void) {
    __wasm_call_ctors();
    int status = __main_void();
    __wasm_call_dtors();
    if (status) _Exit(status);
}
