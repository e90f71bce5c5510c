// Buffered sends and attached buffers.
//
// The host keeps a copy of each message, and puts it in the attached buffer only if it is short of
// memory. So a buffer is mostly empty, and only `wasmpi check` minds how much is sent through it.
#include "datatypes/datatypes.h"
#include "point_to_point/sends.h"

struct attachment wasmpi_process_attachment;

/// The buffer of the communicator, or else of its session, or else of the process.
static const struct attachment *attachment_for(MPI_Comm comm) {
    const struct communicator *communicator = lookup(COMMUNICATOR, ID(comm));
    if (!communicator) return &wasmpi_process_attachment;
    if (communicator->attachment.present) return &communicator->attachment;
    const struct session *session = lookup(SESSION, communicator->object.origin);
    return session && session->attachment.present ? &session->attachment : &wasmpi_process_attachment;
}

static int64_t start_of(const struct attachment *attachment) {
    return attachment->present && attachment->address != MPI_BUFFER_AUTOMATIC ? ADDRESS(attachment->address) : 0;
}

int wasmpi_flush(const struct attachment *attachment) {
    if (!start_of(attachment)) return MPI_SUCCESS;
    return error_of(RUN(point_to_point_flush_buffer, start_of(attachment), BLOCKING));
}

/// A buffered send, and the hook of a persistent one: its room is checked at each start.
struct buffered {
    struct hook hook;
    MPI_Comm comm;
    bool has_destination;
    int64_t bytes;
};

static int measure(MPI_Count count, MPI_Datatype datatype, int dest, MPI_Comm comm, struct buffered *send) {
    struct object *communicator;
    struct datatype *type;
    *send = (struct buffered){.comm = comm, .has_destination = dest != MPI_PROC_NULL};
    return FIND(comm, &communicator) ?: NOT_NEGATIVE(count, MPI_ERR_COUNT) ?: find_datatype(datatype, &type)
        ?: in_bytes(count, type->description.size, &send->bytes);
}

static int check_room(struct hook *hook) {
    const struct buffered *send = (struct buffered *)hook;
    const struct attachment *attachment = attachment_for(send->comm);
    if (!send->has_destination) return MPI_SUCCESS;
    return REQUIRE(attachment->present, MPI_ERR_BUFFER, "no buffer is attached: call MPI_Buffer_attach first")
        ?: REQUIRE(attachment->address == MPI_BUFFER_AUTOMATIC || send->bytes <= attachment->size, MPI_ERR_BUFFER,
                   "the message has %lld bytes, but the attached buffer only %lld", (long long)send->bytes,
                   (long long)attachment->size)
        ?: HOST(point_to_point_use_buffer, ID(send->comm), start_of(attachment), attachment->size);
}

static int release(struct hook *hook) {
    free(hook);
    return MPI_SUCCESS;
}

static void check_at_each_start(MPI_Request request, struct buffered send) {
    static const struct hook_functions functions = {.start = check_room, .release = release};
    send.hook.functions = &functions;
    request_record(request)->hook = memcpy(wasmpi_allocate(sizeof send), &send, sizeof send);
}

static int attach(struct attachment *attachment, void *buffer, MPI_Count size) {
    if (buffer == MPI_BUFFER_AUTOMATIC) size = 0;
    TRY(NOT_NEGATIVE(size, MPI_ERR_ARG) ?: REQUIRE(buffer || !size, MPI_ERR_BUFFER, "the buffer is a null pointer")
        ?: REQUIRE(!attachment->present, MPI_ERR_BUFFER, "a buffer is already attached: detach it first"));
    *attachment = (struct attachment){true, buffer, size};
    return MPI_SUCCESS;
}

/// With no buffer attached it gives a null one, which libraries rely on to save and restore it.
static MPI_Count detach(struct attachment *attachment, void *buffer_addr) {
    struct attachment old = attachment->present ? *attachment : (struct attachment){0};
    attachment->present = false;
    *(void **)buffer_addr = old.address;
    return old.size;
}

#define DETACH(attachment) \
    (PRESENT(buffer_addr) ?: PRESENT(size) ?: wasmpi_flush(attachment) ?: STORE(size, detach(attachment, buffer_addr)))

#define START_FLUSH(attachment) RUN(point_to_point_flush_buffer, start_of(attachment), NONBLOCKING)

#define ATTACHMENTS(Kind, Record, c, Count)                                                     \
    API(Kind##_attach_buffer##c, MPI_##Kind handle, void *buffer, Count size) {                 \
        Record *record;                                                                         \
        return RAISE(handle, FIND(handle, &record) ?: attach(&record->attachment, buffer, size)); \
    }                                                                                           \
    API(Kind##_detach_buffer##c, MPI_##Kind handle, void *buffer_addr, Count *size) {           \
        Record *record;                                                                         \
        return RAISE(handle, FIND(handle, &record) ?: DETACH(&record->attachment));             \
    }

#define BUFFERED_CALLS(c, Count, Displacement, Bytes)                                                       \
    API(Bsend##c, SEND_PARAMETERS(Count)) {                                                                 \
        struct buffered send;                                                                               \
        CHECK(comm, measure(count, datatype, dest, comm, &send) ?: check_room(&send.hook));                 \
        return RAISE(comm, error_of(SEND(BUFFERED, BLOCKING)));                                             \
    }                                                                                                       \
    API(Ibsend##c, SEND_PARAMETERS(Count), MPI_Request *request) {                                          \
        struct buffered send;                                                                               \
        CHECK(comm, measure(count, datatype, dest, comm, &send) ?: check_room(&send.hook));                 \
        return STARTED(comm, NONBLOCKING, START_SEND(BUFFERED));                                            \
    }                                                                                                       \
    API(Bsend_init##c, SEND_PARAMETERS(Count), MPI_Request *request) {                                      \
        struct buffered send;                                                                               \
        CHECK(comm, measure(count, datatype, dest, comm, &send));                                           \
        TRY(STARTED(comm, PERSISTENT, SEND(BUFFERED, PERSISTENT)));                                         \
        check_at_each_start(*request, send);                                                                \
        return MPI_SUCCESS;                                                                                 \
    }                                                                                                       \
    API(Buffer_attach##c, void *buffer, Count size) {                                                       \
        return RAISE(UNOWNED, RUNNING() ?: attach(&wasmpi_process_attachment, buffer, size));               \
    }                                                                                                       \
    API(Buffer_detach##c, void *buffer_addr, Count *size) {                                                 \
        return RAISE(UNOWNED, RUNNING() ?: DETACH(&wasmpi_process_attachment));                             \
    }                                                                                                       \
    ATTACHMENTS(Comm, struct communicator, c, Count)                                                        \
    ATTACHMENTS(Session, struct session, c, Count)
BOTH_WIDTHS(BUFFERED_CALLS)

API(Buffer_flush, void) { return RAISE(UNOWNED, RUNNING() ?: wasmpi_flush(&wasmpi_process_attachment)); }

API(Buffer_iflush, MPI_Request *request) {
    CHECK(UNOWNED, RUNNING());
    return STARTED(UNOWNED, NONBLOCKING, START_FLUSH(&wasmpi_process_attachment));
}

#define FLUSHES(Kind, Record)                                                             \
    API(Kind##_flush_buffer, MPI_##Kind handle) {                                         \
        Record *record;                                                                   \
        return RAISE(handle, FIND(handle, &record) ?: wasmpi_flush(&record->attachment)); \
    }                                                                                     \
    API(Kind##_iflush_buffer, MPI_##Kind handle, MPI_Request *request) {                  \
        Record *record;                                                                   \
        CHECK(handle, FIND(handle, &record));                                             \
        return STARTED(handle, NONBLOCKING, START_FLUSH(&record->attachment));            \
    }
FLUSHES(Comm, struct communicator)
FLUSHES(Session, struct session)
