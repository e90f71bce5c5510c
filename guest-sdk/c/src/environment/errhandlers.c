// Making, setting and calling error handlers.
#include "core/errors.h"

static bool is_predefined(MPI_Errhandler errhandler) {
    return errhandler == MPI_ERRORS_ARE_FATAL || errhandler == MPI_ERRORS_ABORT || errhandler == MPI_ERRORS_RETURN;
}

static int find_errhandler(MPI_Errhandler errhandler, struct callback **callback) {
    *callback = wasmpi_callback(ID(errhandler));
    return REQUIRE(errhandler != MPI_ERRHANDLER_NULL, MPI_ERR_ERRHANDLER, "the error handler is MPI_ERRHANDLER_NULL")
        ?: REQUIRE(*callback && (*callback)->role == ERRHANDLER, MPI_ERR_ERRHANDLER,
                   "%#x is no error handler", ID(errhandler));
}

int wasmpi_check_errhandler(enum kind kind, MPI_Errhandler errhandler) {
    if (is_predefined(errhandler)) return MPI_SUCCESS;
    struct callback *callback;
    return find_errhandler(errhandler, &callback)
        ?: REQUIRE(callback->kind == kind, MPI_ERR_ERRHANDLER, "the error handler was made for a %s, not a %s",
                   wasmpi_noun(callback->kind), wasmpi_noun(kind));
}

int wasmpi_create_errhandler(enum kind kind, void *function, MPI_Errhandler *errhandler) {
    TRY(PRESENT(function) ?: PRESENT(errhandler));
    *errhandler = POINTER(wasmpi_intern((struct callback){.function = function, .role = ERRHANDLER, .kind = kind}));
    return MPI_SUCCESS;
}

static int find_owner(struct owner owner, struct object **object) {
    *object = lookup(owner.kind, owner.handle);
    if (!*object && owner.kind == OPEN_FILE && owner.handle == ID(MPI_FILE_NULL))
        *object = wasmpi_register(OPEN_FILE, owner.handle, sizeof **object);
    return *object ? MPI_SUCCESS : wasmpi_not_found(owner.kind, owner.handle);
}

int wasmpi_set_errhandler(struct owner owner, MPI_Errhandler errhandler) {
    struct object *object;
    TRY(find_owner(owner, &object) ?: wasmpi_check_errhandler(owner.kind, errhandler));
    object->errhandler = errhandler;
    return MPI_SUCCESS;
}

int wasmpi_get_errhandler(struct owner owner, MPI_Errhandler *errhandler) {
    struct object *object;
    TRY(find_owner(owner, &object) ?: PRESENT(errhandler));
    *errhandler = wasmpi_errhandler_for(&owner);
    struct callback *callback = wasmpi_callback(ID(*errhandler));
    if (callback) callback->handles++;
    return MPI_SUCCESS;
}

int wasmpi_call_errhandler(const char *call, struct owner owner, int code) {
    struct object *object;
    TRY(RAISE_ON(call, owner, find_owner(owner, &object)));
    wasmpi_reject(code, "the program raised error %d: %s", code, wasmpi_describe_code(code) ?: "no such code");
    wasmpi_raise(call, owner, code);
    return MPI_SUCCESS;
}

ERRHANDLER_CALLS(Comm)
ERRHANDLER_CALLS(Session)

API(Errhandler_free, MPI_Errhandler *errhandler) {
    CHECK(UNOWNED, PRESENT(errhandler));
    if (!is_predefined(*errhandler)) {
        struct callback *callback;
        CHECK(UNOWNED, find_errhandler(*errhandler, &callback)
            ?: REQUIRE(callback->handles, MPI_ERR_ERRHANDLER, "the error handler is already freed"));
        callback->handles--;
    }
    *errhandler = MPI_ERRHANDLER_NULL;
    return MPI_SUCCESS;
}
