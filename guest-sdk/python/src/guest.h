/* What the parts of the Python guest share. */
#ifndef WASMPI_GUEST_H
#define WASMPI_GUEST_H

#define Py_BUILD_CORE
#include <Python.h>
#include <stdint.h>

/* Where the library seems to be. While the module is prepared, these folders are granted. */
#define HOME "/wasmpi-python"
#define LIBRARY HOME "/library"
#define RUNTIME HOME "/runtime"
#define OUTPUT HOME "/output"

/* The host takes 32-bit addresses from a guest of either width. */
#define NARROW(pointer) ((uint32_t)(uintptr_t)(pointer))
#define IMPORT(interface, name) __attribute__((import_module("wasmpi:mpi/" interface "@1.1.0"), import_name(name)))

void start_interpreter(void);
/* The module `_wasmpi`. */
PyObject *make_host_module(void);

/* Tells the host where to read the site. */
void mirror_site(void);
void set_site(const char *file, const char *function, int line);

#endif
