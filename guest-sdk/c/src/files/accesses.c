// Every form of reading and writing.
#include "files/files.h"

typedef wasmpi_mpi_files_position_t position_t;

struct access {
    enum direction direction;
    MPI_File fh;
    position_t position;
    buffer_t data;
    bool is_collective;
};

static progress_t run(struct access access, enum mode mode) {
    return access.direction == READ ? RUN(files_read, ID(access.fh), &access.position, &access.data, access.is_collective, mode)
                                    : RUN(files_write, ID(access.fh), &access.position, &access.data, access.is_collective, mode);
}

/// Takes part in a collective with no data, so that the other ranks finish.
static void abstain(struct access access, enum mode mode) {
    access.data = *BUFFER(NULL, 0, MPI_BYTE);
    progress_t progress = run(access, mode);
    if (state_of(progress) == PENDING) (void)HOST(requests_free, value_of(progress));
}

/// Starts an access. It has a hook if its data goes through a conversion of the user's.
static progress_t start(struct access access, enum mode mode, struct hook **hook) {
    struct file *file;
    *hook = NULL;
    TRY_OR_REFUSE(find_file(access.fh, &file));
    if (file->datarep->conversions[access.direction] && access.data.count > 0) {
        int error = wasmpi_begin_conversion(file->datarep, access.direction, &access.data, hook);
        if (error && access.is_collective) abstain(access, mode);
        TRY_OR_REFUSE(error);
    }
    progress_t progress = run(access, mode);
    if (*hook && state_of(progress) == REFUSED) (*hook)->functions->release(*hook);
    return progress;
}

static int blocking(struct access access, MPI_Status *status) {
    struct hook *hook;
    progress_t progress = start(access, BLOCKING, &hook);
    if (state_of(progress) == REFUSED) empty_status(status);
    int error = with_status(progress, status);
    if (!hook || state_of(progress) == REFUSED) return error;
    host_status_t outcome = wasmpi_status;
    error = hook->functions->done(hook, &outcome, status);
    return hook->functions->release(hook) ?: error;
}

static int nonblocking(struct access access, MPI_Request *request) {
    struct hook *hook;
    TRY(PRESENT(request) ?: adopt_request(start(access, NONBLOCKING, &hook), OWNER(access.fh), NONBLOCKING, request));
    request_record(*request)->hook = hook;
    return MPI_SUCCESS;
}

static int begin(struct access access, const char *name) {
    struct file *file;
    TRY(find_file(access.fh, &file)
        ?: REQUIRE(!file->split, MPI_ERR_IO, "MPI_File_%s_end has not been called, and a file has one split collective at a time", file->split)
        ?: nonblocking(access, &file->split_request));
    file->split = name;
    return MPI_SUCCESS;
}

static int end(const char *call, MPI_File fh, const char *name, MPI_Status *status) {
    struct file *file;
    int error = find_file(fh, &file)
        ?: REQUIRE(file->split && !strcmp(file->split, name), MPI_ERR_IO, "MPI_File_%s_begin has not been called", name);
    if (error) return wasmpi_raise(call, OWNER(fh), error);
    file->split = NULL;
    return wasmpi_wait(call, &file->split_request, status);
}

#define POSITION_AT {WASMPI_MPI_FILES_POSITION_AT, {offset}}
#define POSITION_INDIVIDUAL {.tag = WASMPI_MPI_FILES_POSITION_INDIVIDUAL}
#define POSITION_SHARED {.tag = WASMPI_MPI_FILES_POSITION_SHARED}
#define OFFSET_AT MPI_Offset offset,
#define OFFSET_INDIVIDUAL
#define OFFSET_SHARED

/// One call, by its name, the function that does its form and that one's last argument and parameter.
#define CALL(name, direction, Buffer, Count, WHERE, is_collective, form, last, ...)                               \
    API(name, MPI_File fh, OFFSET_##WHERE Buffer *buf, Count count, MPI_Datatype datatype, ##__VA_ARGS__) {       \
        return RAISE(fh, form((struct access){direction, fh, POSITION_##WHERE, *BUFFER(buf, count, datatype), is_collective}, last)); \
    }
#define WAITING(name, c, ...) CALL(File_##name##c, __VA_ARGS__, blocking, status, MPI_Status *status)
#define IMMEDIATE(name, c, ...) CALL(File_i##name##c, __VA_ARGS__, nonblocking, request, MPI_Request *request)
#define SPLIT(name, c, ...) CALL(File_##name##_begin##c, __VA_ARGS__, begin, #name)
#define INDEPENDENT(...) WAITING(__VA_ARGS__, false) IMMEDIATE(__VA_ARGS__, false)
#define ORDERED(...) WAITING(__VA_ARGS__, true) SPLIT(__VA_ARGS__, true)
#define COLLECTIVE(...) ORDERED(__VA_ARGS__) IMMEDIATE(__VA_ARGS__, true)

#define FORMS(verb, c, ...)                               \
    INDEPENDENT(verb, c, __VA_ARGS__, INDIVIDUAL)         \
    INDEPENDENT(verb##_at, c, __VA_ARGS__, AT)            \
    INDEPENDENT(verb##_shared, c, __VA_ARGS__, SHARED)    \
    COLLECTIVE(verb##_all, c, __VA_ARGS__, INDIVIDUAL)    \
    COLLECTIVE(verb##_at_all, c, __VA_ARGS__, AT)         \
    ORDERED(verb##_ordered, c, __VA_ARGS__, SHARED)
#define ACCESSES(c, Count, Displacement, Bytes) FORMS(read, c, READ, void, Count) FORMS(write, c, WRITE, const void, Count)
BOTH_WIDTHS(ACCESSES)

#define END(name, Buffer) \
    API(File_##name##_end, MPI_File fh, UNUSED Buffer *buf, MPI_Status *status) { return end(__func__, fh, #name, status); }
#define ENDS(verb, Buffer) END(verb##_all, Buffer) END(verb##_at_all, Buffer) END(verb##_ordered, Buffer)
ENDS(read, void)
ENDS(write, const void)
