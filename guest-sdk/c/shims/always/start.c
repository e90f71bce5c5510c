/* The entry point. Left to the linker, constructors and exit handlers would run around every
 * export, so around each allocation that the host asks for. */

#include <stdlib.h>
#include <wasmpi_heap.h>

void __wasm_call_ctors(void);
void __wasm_call_dtors(void);
/* A main without parameters, or else entry/main_arguments.c. */
int __main_void(void);
/* In C++ programs only. */
__attribute__((weak)) void wasmpi_terminate_on_throw(void (*program)(void));

static void __wasmpi_run(void) {
    wasmpi_find_shadow();
    __wasm_call_ctors();
    int status = __main_void();
    __wasm_call_dtors();
    if (status) _Exit(status);
}

__attribute__((export_name("_start"))) void _start(void) {
    if (wasmpi_terminate_on_throw)
        wasmpi_terminate_on_throw(__wasmpi_run);
    else
        __wasmpi_run();
}
