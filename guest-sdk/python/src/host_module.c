/* The module `_wasmpi`: what `runtime/` needs of the host. */

#include "guest.h"

#include <wasi/api.h>

IMPORT("job", "resource-size") uint64_t host_resource_size(uint32_t name, uint32_t name_length);
IMPORT("job", "read-resource")
void host_read_resource(uint32_t name, uint32_t name_length, uint64_t offset, uint32_t length, uint32_t list);

static PyObject *resource_size(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s", &name)) return NULL;
    return PyLong_FromUnsignedLongLong(host_resource_size(NARROW(name), strlen(name)));
}

static PyObject *read_resource(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    unsigned long long offset;
    unsigned length;
    if (!PyArg_ParseTuple(arguments, "sKI", &name, &offset, &length)) return NULL;
    struct { uint32_t start, length; } list;
    host_read_resource(NARROW(name), strlen(name), offset, length, NARROW(&list));
    char *start = (char *)(uintptr_t)list.start;
    PyObject *bytes = PyBytes_FromStringAndSize(start, list.length);
    if (list.length) free(start);
    return bytes;
}

/* The C library has read the variables of the set-up, not those of this job. */
static PyObject *environment(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    size_t count, size;
    if (__wasi_environ_sizes_get(&count, &size)) abort();
    uint8_t **variables = PyMem_Calloc(count + 1, sizeof *variables);
    PyObject *bytes = variables ? PyBytes_FromStringAndSize(NULL, size) : PyErr_NoMemory();
    if (bytes && size && __wasi_environ_get(variables, (uint8_t *)PyBytes_AS_STRING(bytes))) abort();
    PyMem_Free(variables);
    return bytes;
}

static PyObject *make_temporary_folder(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    char path[] = "/tmp/XXXXXX";
    return mkdtemp(path) ? PyUnicode_FromString(path) : PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *fail_at(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *file, *function;
    int line;
    if (!PyArg_ParseTuple(arguments, "zzi", &file, &function, &line)) return NULL;
    set_site(file, function, line);
    exit(1);
}

static PyMethodDef functions[] = {
    {"resource_size", resource_size, METH_VARARGS, NULL},
    {"read_resource", read_resource, METH_VARARGS, NULL},
    {"environment", environment, METH_NOARGS, NULL},
    {"make_temporary_folder", make_temporary_folder, METH_NOARGS, NULL},
    {"fail_at", fail_at, METH_VARARGS, NULL},
    {0},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_wasmpi", .m_methods = functions};

PyObject *make_host_module(void) { return PyModuleDef_Init(&definition); }
