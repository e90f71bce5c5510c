// Error classes and their texts, and the classes and codes that a program adds.
//
// The library's own codes are the classes themselves, so `code == MPI_ERR_TRUNCATE` works.
#include <stdio.h>

#include "core/errors.h"

#define CLASS(name, meaning) [MPI_ERR_##name] = "MPI_ERR_" #name ": " meaning
static const char *const class_texts[MPI_ERR_ABI + 1] = {
    [MPI_SUCCESS] = "MPI_SUCCESS: no error",
    CLASS(ABI, "the ABI's Fortran settings cannot be used"),
    CLASS(ACCESS, "no permission"),
    CLASS(AMODE, "bad file access mode"),
    CLASS(ARG, "bad argument"),
    CLASS(ASSERT, "bad assertion"),
    CLASS(BAD_FILE, "bad file name"),
    CLASS(BASE, "bad base address"),
    CLASS(BUFFER, "bad buffer"),
    CLASS(COMM, "bad communicator"),
    CLASS(CONVERSION, "a data conversion failed"),
    CLASS(COUNT, "bad count"),
    CLASS(DIMS, "bad dimensions"),
    CLASS(DISP, "bad displacement"),
    CLASS(DUP_DATAREP, "the data representation already exists"),
    CLASS(ERRHANDLER, "bad error handler"),
    CLASS(FILE, "bad file"),
    CLASS(FILE_EXISTS, "the file already exists"),
    CLASS(FILE_IN_USE, "the file is in use"),
    CLASS(GROUP, "bad group"),
    CLASS(IN_STATUS, "a request failed; its status has the error"),
    CLASS(INFO, "bad info object"),
    CLASS(INFO_KEY, "bad info key"),
    CLASS(INFO_NOKEY, "no such info key"),
    CLASS(INFO_VALUE, "bad info value"),
    CLASS(INTERN, "a fault in the MPI implementation"),
    CLASS(IO, "input or output failed"),
    CLASS(KEYVAL, "bad attribute key"),
    CLASS(LOCKTYPE, "bad lock type"),
    CLASS(NAME, "no such service name"),
    CLASS(NO_MEM, "out of memory"),
    CLASS(NO_SPACE, "out of disk space"),
    CLASS(NO_SUCH_FILE, "no such file"),
    CLASS(NOT_SAME, "ranks disagree about a collective call"),
    CLASS(OP, "bad operator"),
    CLASS(OTHER, "an error of no other class"),
    CLASS(PENDING, "the request is still pending"),
    CLASS(PORT, "bad port name"),
    CLASS(PROC_ABORTED, "a peer has aborted"),
    CLASS(QUOTA, "over quota"),
    CLASS(RANK, "bad rank"),
    CLASS(READ_ONLY, "the file is read-only"),
    CLASS(REQUEST, "bad request"),
    CLASS(RMA_ATTACH, "the memory cannot be attached"),
    CLASS(RMA_CONFLICT, "accesses to a window conflict"),
    CLASS(RMA_FLAVOR, "wrong flavour of window"),
    CLASS(RMA_RANGE, "the access is outside the window"),
    CLASS(RMA_SHARED, "the memory cannot be shared"),
    CLASS(RMA_SYNC, "wrong synchronisation of a window"),
    CLASS(ROOT, "bad root"),
    CLASS(SERVICE, "bad service name"),
    CLASS(SESSION, "bad session"),
    CLASS(SIZE, "bad size"),
    CLASS(SPAWN, "processes could not be spawned"),
    CLASS(TAG, "bad tag"),
    CLASS(TOPOLOGY, "missing or wrong topology"),
    CLASS(TRUNCATE, "the data was truncated"),
    CLASS(TYPE, "bad datatype"),
    CLASS(UNKNOWN, "unknown error"),
    CLASS(UNSUPPORTED_DATAREP, "unsupported data representation"),
    CLASS(UNSUPPORTED_OPERATION, "unsupported operation"),
    CLASS(VALUE_TOO_LARGE, "a value does not fit its type"),
    CLASS(WIN, "bad window"),
};

#define TOOL(name, meaning) [MPI_T_ERR_##name - MPI_T_ERR_CANNOT_INIT] = "MPI_T_ERR_" #name ": " meaning
static const char *const tool_texts[] = {
    TOOL(CANNOT_INIT, "the tool interface cannot start"),
    TOOL(CVAR_SET_NEVER, "the variable can no longer be set"),
    TOOL(CVAR_SET_NOT_NOW, "the variable cannot be set now"),
    TOOL(INVALID, "bad argument"),
    TOOL(INVALID_HANDLE, "bad handle"),
    TOOL(INVALID_INDEX, "bad index"),
    TOOL(INVALID_ITEM, "bad item"),
    TOOL(INVALID_NAME, "no such name"),
    TOOL(INVALID_SESSION, "bad session"),
    TOOL(MEMORY, "out of memory"),
    TOOL(NOT_ACCESSIBLE, "not accessible now"),
    TOOL(NOT_INITIALIZED, "MPI_T_init_thread has not been called"),
    TOOL(NOT_SUPPORTED, "not supported"),
    TOOL(OUT_OF_HANDLES, "no handle is left"),
    TOOL(OUT_OF_SESSIONS, "no session is left"),
    TOOL(PVAR_NO_ATOMIC, "the variable cannot be read and reset at once"),
    TOOL(PVAR_NO_STARTSTOP, "the variable cannot be started or stopped"),
    TOOL(PVAR_NO_WRITE, "the variable cannot be written"),
};

/// A class or a code that the program added. A class is its own class, and 0 marks a vacancy.
static struct added {
    int class;
    char *text;
} *added;
static uint32_t added_capacity;

enum { FIRST_ADDED = MPI_ERR_LASTCODE + 1 };

int wasmpi_last_used_code = MPI_ERR_LASTCODE;

static bool is_predefined(int code) { return code >= 0 && (size_t)code < LENGTH(class_texts); }

static struct added *added_code(int code) {
    uint32_t index = (uint32_t)code - FIRST_ADDED;
    return index < added_capacity && added[index].class ? &added[index] : NULL;
}

const char *wasmpi_describe_code(int code) {
    if (is_predefined(code)) return class_texts[code];
    if (code >= MPI_T_ERR_CANNOT_INIT && code <= MPI_T_ERR_PVAR_NO_ATOMIC) return tool_texts[code - MPI_T_ERR_CANNOT_INIT];
    if (code == MPI_ERR_LASTCODE) return "MPI_ERR_LASTCODE: the last predefined code";
    const struct added *entry = added_code(code);
    return entry ? entry->text ?: "" : NULL;
}

static int check_code(int code) {
    return REQUIRE(wasmpi_describe_code(code), MPI_ERR_ARG, "%d is no error code", code);
}

static int find_added(int code, struct added **entry) {
    return REQUIRE((*entry = added_code(code)), MPI_ERR_ARG, "%d is no error code that the program added", code);
}

static int class_of(int code) { return added_code(code) ? added_code(code)->class : code; }

/// Adds a code of `class`, or a new class if that is 0.
static int add(int class) {
    int code = FIRST_ADDED;
    while (added_code(code)) code++;
    added = wasmpi_grow(added, &added_capacity, code - FIRST_ADDED, sizeof *added);
    added[code - FIRST_ADDED].class = class ?: code;
    if (!class && code > wasmpi_last_used_code) wasmpi_last_used_code = code;
    return code;
}

static int remove_added(int code, bool is_class) {
    struct added *entry;
    TRY(find_added(code, &entry)
        ?: REQUIRE((entry->class == code) == is_class, MPI_ERR_ARG, "%d is %s error class", code, is_class ? "no" : "an")
        ?: REQUIRE(!entry->text, MPI_ERR_OTHER, "%d still has an error string", code));
    for (uint32_t i = 0; i < added_capacity; i++)
        TRY(REQUIRE(added[i].class != code || &added[i] == entry, MPI_ERR_OTHER,
                    "class %d still has the code %d", code, FIRST_ADDED + (int)i));
    entry->class = 0;
    while (wasmpi_last_used_code > MPI_ERR_LASTCODE &&
           !(added_code(wasmpi_last_used_code) && class_of(wasmpi_last_used_code) == wasmpi_last_used_code))
        wasmpi_last_used_code--;
    return MPI_SUCCESS;
}

API(Error_class, int code, int *class) {
    return RAISE(UNOWNED, check_code(code) ?: PRESENT(class) ?: STORE(class, class_of(code)));
}

API(Error_string, int code, char *text, int *length) {
    CHECK(UNOWNED, check_code(code) ?: PRESENT(text) ?: PRESENT(length));
    const char *cause = code && is_predefined(code) ? wasmpi_latest_causes[code] : NULL;
    snprintf(text, MPI_MAX_ERROR_STRING, "%s%s%s", wasmpi_describe_code(code), cause ? "; last from " : "", cause ?: "");
    return STORE(length, strlen(text));
}

API(Add_error_class, int *class) { return RAISE(UNOWNED, PRESENT(class) ?: STORE(class, add(0))); }

API(Add_error_code, int class, int *code) {
    return RAISE(UNOWNED, check_code(class) ?: PRESENT(code)
        ?: REQUIRE(class && class_of(class) == class, MPI_ERR_ARG, "%d is no error class", class)
        ?: STORE(code, add(class)));
}

API(Add_error_string, int code, const char *text) {
    struct added *entry;
    CHECK(UNOWNED, find_added(code, &entry) ?: PRESENT(text));
    free(entry->text);
    entry->text = wasmpi_copy_text(text, MPI_MAX_ERROR_STRING - 1);
    return MPI_SUCCESS;
}

API(Remove_error_string, int code) {
    struct added *entry;
    CHECK(UNOWNED, find_added(code, &entry) ?: REQUIRE(entry->text, MPI_ERR_OTHER, "%d has no error string", code));
    free(entry->text);
    entry->text = NULL;
    return MPI_SUCCESS;
}

API(Remove_error_code, int code) { return RAISE(UNOWNED, remove_added(code, false)); }

API(Remove_error_class, int class) { return RAISE(UNOWNED, remove_added(class, true)); }
