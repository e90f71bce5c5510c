// Error handlers, for any kind of object that has one.
#pragma once

#include "core/objects.h"

/// Ends the job for an error that nothing handles.
_Noreturn void wasmpi_fail(const char *call, int error, const char *cause);

/// Writes `text` as valid UTF-8, into at most ESCAPED_SIZE(strlen(text)) bytes.
void wasmpi_escape(char *destination, const char *text);
#define ESCAPED_SIZE(length) (4 * (length) + 1)

/// The handler that gets the errors of `owner`, which becomes the object that has that handler.
MPI_Errhandler wasmpi_errhandler_for(struct owner *owner);

/// Gives `error` to `errhandler`. Unless that ends the job, the handler and the user get `code`.
__attribute__((cold)) int wasmpi_handle(const char *call, MPI_Errhandler errhandler,
                                        struct owner owner, int error, int code);

/// For a call that is given the handler of the object that it makes.
#define RAISE_WITH(errhandler, null, ...)                                                   \
    ({                                                                                      \
        int raised_ = (__VA_ARGS__);                                                        \
        raised_ ? wasmpi_handle(__func__, errhandler, OWNER(null), raised_, raised_) : 0; \
    })

/// For each error class, the call and the cause of the latest error that was returned, or null.
extern char *wasmpi_latest_causes[MPI_ERR_ABI + 1];

/// Fails unless objects of this kind can have `errhandler`.
int wasmpi_check_errhandler(enum kind kind, MPI_Errhandler errhandler);

int wasmpi_create_errhandler(enum kind kind, void *function, MPI_Errhandler *errhandler);
int wasmpi_set_errhandler(struct owner owner, MPI_Errhandler errhandler);
int wasmpi_get_errhandler(struct owner owner, MPI_Errhandler *errhandler);
int wasmpi_call_errhandler(const char *call, struct owner owner, int code);

/// Defines MPI_Kind_create_errhandler, and its set, get and call.
#define ERRHANDLER_CALLS(Kind)                                                                     \
    API(Kind##_create_errhandler, MPI_##Kind##_errhandler_function *function, MPI_Errhandler *made) { \
        return RAISE(UNOWNED, wasmpi_create_errhandler(KIND_OF((MPI_##Kind)0), function, made));   \
    }                                                                                              \
    API(Kind##_set_errhandler, MPI_##Kind handle, MPI_Errhandler errhandler) {                     \
        return RAISE(handle, wasmpi_set_errhandler(OWNER(handle), errhandler));                    \
    }                                                                                              \
    API(Kind##_get_errhandler, MPI_##Kind handle, MPI_Errhandler *errhandler) {                    \
        return RAISE(handle, wasmpi_get_errhandler(OWNER(handle), errhandler));                    \
    }                                                                                              \
    API(Kind##_call_errhandler, MPI_##Kind handle, int code) {                                     \
        return wasmpi_call_errhandler(__func__, OWNER(handle), code);                              \
    }

/// The largest error class so far, which MPI_LASTUSEDCODE points at.
extern int wasmpi_last_used_code;

/// What the user, or failing that the library, says about an error code.
const char *wasmpi_describe_code(int code);
