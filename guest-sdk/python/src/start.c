/* The entry point. At set-up it runs a step of `runtime/`, and the last step leaves an image of the
 * memory. A rank starts from that image, with the interpreter ready and NumPy imported. */

#include "guest.h"

#include <fcntl.h>
#include <internal/pycore_runtime.h>

void __wasm_call_ctors(void);
int __main_void(void);
/* The stack is below this, and holds nothing that an image needs. */
extern char __stack_high;

/* What a rank calls with its arguments, for its status. It is set only in an image. */
static PyObject *run_rank;

static PyObject *checked(PyObject *result) {
    if (result) return result;
    PyErr_Print();
    exit(1);
}

static int write_image(void) {
    int file = open(OUTPUT "/image", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    const char *next = &__stack_high, *end = (const char *)(__builtin_wasm_memory_size(0) << 16);
    while (next < end) {
        ssize_t written = write(file, next, end - next);
        if (written <= 0) return perror("cannot write the image"), 1;
        next += written;
    }
    return 0;
}

/* Calls the `main` of the module `step`. If that returns a function, the ranks are to run it. */
static int prepare(const char *step) {
    start_interpreter();
    PyObject *result = checked(PyObject_CallMethod(checked(PyImport_ImportModule(step)), "main", NULL));
    if (result == Py_None) return 0;
    run_rank = result;
    return write_image();
}

/* Py_Finalize would free each object of the image, and so make each rank copy all of its pages. The
 * runtime has finalized the script's own objects. This is what remains: mpi4py's MPI_Finalize. */
static void run_exit_functions(void) {
    struct _atexit_runtime_state *registered = &_PyRuntime.atexit;
    while (registered->ncallbacks > 0) registered->callbacks[--registered->ncallbacks]();
}

static int resume(int count, char **words) {
    mirror_site();
    PyObject *arguments = checked(PyTuple_New(count));
    for (int i = 0; i < count; i++) PyTuple_SET_ITEM(arguments, i, checked(PyUnicode_DecodeFSDefault(words[i])));
    int status = PyLong_AsInt(checked(PyObject_Call(run_rank, arguments, NULL)));
    run_exit_functions();
    return status;
}

int main(int count, char **words) { return run_rank ? resume(count, words) : prepare(words[count - 1]); }

/* The C library's own would run the constructors again. */
__attribute__((export_name("_start"))) void _start(void) {
    if (!run_rank) __wasm_call_ctors();
    exit(__main_void());
}
