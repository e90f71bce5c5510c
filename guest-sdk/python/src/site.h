/* Keeps the host told of the user's line of Python, which no backtrace of C functions shows. */
#ifndef WASMPI_PYTHON_SITE_H
#define WASMPI_PYTHON_SITE_H

/* The MPI function `call`, or with NULL something else, is about to be called. */
void enter_site(const char *call);
/* That is over. Returns `result`. */
int leave_site(int result);

#define AT_SITE(name, call) (enter_site(name), leave_site(call))

#endif
