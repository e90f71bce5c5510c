/* Functions that must do less here than they do in CPython or the C library. */

#include "guest.h"

#include <fenv.h>

/* The compiler opens a script again to quote a bad line, and the script's file is not granted. */
FILE *__wrap__Py_fopen_obj(PyObject *path, const char *mode) {
    (void)mode;
    errno = ENOENT;
    PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, path);
    return NULL;
}

/* NumPy raises flags itself, as for a singular matrix, and tests them after each operation. The C
 * library would print a note on the first test. */
static int raised;

int feclearexcept(int flags) { return raised &= ~flags, 0; }
int feraiseexcept(int flags) { return raised |= flags, 0; }
int fetestexcept(int flags) { return raised & flags; }
