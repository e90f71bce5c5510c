// The way from a failure to an error handler.
#include "core/errors.h"

#include <stdarg.h>
#include <stdio.h>

struct lifecycle wasmpi_lifecycle;
char *wasmpi_latest_causes[MPI_ERR_ABI + 1];

/// The error that the guest last found and has not raised yet, or 0, and its cause.
static int rejected;
static char rejection[MPI_MAX_ERROR_STRING];

int wasmpi_reject(int error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(rejection, sizeof rejection, format, arguments);
    va_end(arguments);
    return rejected = error;
}

int wasmpi_not_running(void) {
    return wasmpi_reject(MPI_ERR_OTHER, "called %s",
                         wasmpi_lifecycle.world == WORLD_FINALIZED ? "after MPI_Finalize" : "before MPI_Init");
}

/// Gives an error to one of the two imports that take one.
static void tell_host(__typeof__(wasmpi_mpi_job_fail) *import, const char *call, int error, const char *cause) {
    // Not on the heap, which may be what failed.
    char escaped[ESCAPED_SIZE(strlen(cause))];
    wasmpi_escape(escaped, cause);
    imports_string_t host_call, host_cause;
    imports_string_set(&host_call, call);
    imports_string_set(&host_cause, escaped);
    import(error, &host_call, &host_cause);
}

_Noreturn void wasmpi_fail(const char *call, int error, const char *cause) {
    fflush(NULL);
    tell_host(wasmpi_mpi_job_fail, call, error, cause);
    __builtin_trap();
}

MPI_Errhandler wasmpi_errhandler_for(struct owner *owner) {
    const struct object *object = owner->kind == DATATYPE ? NULL : lookup(owner->kind, owner->handle);
    if (owner->kind == OPEN_FILE) {
        // The null handle holds the handler that files start with.
        if (!object) object = lookup(OPEN_FILE, owner->handle = ID(MPI_FILE_NULL));
        return object && object->errhandler ? object->errhandler : MPI_ERRORS_RETURN;
    }
    if (!object) {
        // MPI 4.0 moved errors that have no owner from MPI_COMM_WORLD to MPI_COMM_SELF. A program
        // that sets no handler on the latter gets what older ones expect.
        object = lookup(COMMUNICATOR, ID(MPI_COMM_SELF));
        if (object && !object->errhandler) object = lookup(COMMUNICATOR, ID(MPI_COMM_WORLD));
        if (object) *owner = (struct owner){COMMUNICATOR, object->handle};
    }
    return object && object->errhandler ? object->errhandler : MPI_ERRORS_ARE_FATAL;
}

/// The cause of `error`, which the caller frees.
static char *take_cause(int error) {
    bool found_here = rejected == error;
    rejected = MPI_SUCCESS;
    if (found_here) return wasmpi_copy_text(rejection, sizeof rejection);
    RETURNED(imports_string, cause);
    wasmpi_mpi_job_last_error(&cause);
    return wasmpi_guest_text(cause);
}

static void remember(int code, const char *call, const char *cause) {
    if (code < 0 || (size_t)code >= LENGTH(wasmpi_latest_causes)) return;
    char **latest = &wasmpi_latest_causes[code];
    if (!*latest) *latest = wasmpi_allocate(MPI_MAX_ERROR_STRING);
    snprintf(*latest, MPI_MAX_ERROR_STRING, "%s: %s", call, cause);
}

int wasmpi_handle(const char *call, MPI_Errhandler errhandler, struct owner owner, int error, int code) {
    if (*call == 'P') call++;
    char *cause = take_cause(error);
    const struct callback *callback = wasmpi_callback(ID(errhandler));
    if (callback && callback->role != ERRHANDLER) callback = NULL;
    if (!callback && errhandler != MPI_ERRORS_RETURN) wasmpi_fail(call, error, cause);
    if (!callback) tell_host(wasmpi_mpi_checking_note_error, call, error, cause);
    remember(error, call, cause);
    remember(code, call, cause);
    free(cause);
    if (callback) {
        // The handlers of all kinds have one signature in Wasm.
        MPI_Comm handle = POINTER(owner.handle);
        int passed = code;
        // C's is variadic, and so has a third parameter. Clang would merge the two calls all the same.
        if (callback->is_fortran) __attribute__((nomerge)) ((void (*)(MPI_Comm *, int *))callback->function)(&handle, &passed);
        else ((MPI_Comm_errhandler_function *)callback->function)(&handle, &passed);
        // A file's handler may change the code, as it may in MPICH and Open MPI.
        if (owner.kind == OPEN_FILE) code = passed;
    }
    return code;
}

/// Whether a call failed because what it names does not exist at this point of the program.
static bool is_out_of_time(struct owner owner, int error) {
    if (owner.handle == ID(MPI_COMM_WORLD) || owner.handle == ID(MPI_COMM_SELF))
        return wasmpi_lifecycle.world != WORLD_ACTIVE;
    return !wasmpi_lifecycle.sessions && (error == MPI_ERR_COMM || error == MPI_ERR_REQUEST);
}

int wasmpi_raise(const char *call, struct owner owner, int error) {
    if (is_out_of_time(owner, error)) error = wasmpi_not_running();
    MPI_Errhandler errhandler = wasmpi_errhandler_for(&owner);
    return wasmpi_handle(call, errhandler, owner, error, error);
}
