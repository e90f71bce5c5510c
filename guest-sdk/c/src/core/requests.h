// What the guest keeps about requests, and how a host status becomes an MPI_Status.
#pragma once

#include "core/objects.h"

/// Guest work that belongs to a request. It is the first member of a larger record.
struct hook {
    const struct hook_functions *functions;
};

/// Any of these may be null.
struct hook_functions {
    /// Before a persistent request starts.
    int (*start)(struct hook *);
    /// Each time the operation is seen to be done. Returns its error; `status` may be null.
    int (*done)(struct hook *, const host_status_t *, MPI_Status *status);
    /// When the request's handle is gone.
    int (*release)(struct hook *);
    /// In place of the host's MPI_Cancel and MPI_Request_free.
    int (*cancel)(struct hook *);
    int (*free)(struct hook *, MPI_Request);
};

struct request {
    uint32_t handle;
    uint32_t owner;
    uint8_t owner_kind;
    bool persistent;
    struct hook *hook;
};

/// Records by index. One whose handle is gone stays until the index is reused, without its hook.
extern struct request_table {
    struct request *records;
    uint32_t capacity;
} wasmpi_requests;

/// The record of a request, or null. Starting another request may move it.
static inline struct request *request_record(MPI_Request request) {
    uint32_t index = index_of(ID(request));
    if (index >= wasmpi_requests.capacity) return NULL;
    struct request *record = &wasmpi_requests.records[index];
    return record->handle == ID(request) ? record : NULL;
}

/// Declares `name`, an array of requests as the host reads them: 32 bits each.
#define HOST_REQUESTS(name, requests, count) \
    SCRATCH(uint32_t, name, count);          \
    for (int i_ = 0; i_ < (count); i_++) name[i_] = ID((requests)[i_])

struct owner wasmpi_owner_of(MPI_Request request);
#define RAISE_ON_REQUEST(request, ...) RAISE_ON(__func__, wasmpi_owner_of(request), __VA_ARGS__)

void wasmpi_make_room_for_request(uint32_t index);

/// Records a request that the host made, and returns its handle.
static inline MPI_Request record_request(uint32_t handle, struct owner owner, enum mode mode, struct hook *hook) {
    uint32_t index = index_of(handle);
    if (UNLIKELY(index >= wasmpi_requests.capacity)) wasmpi_make_room_for_request(index);
    wasmpi_requests.records[index] = (struct request){handle, owner.handle, owner.kind, mode == PERSISTENT, hook};
    return POINTER(handle);
}

/// Records the request that `progress` started, or returns why it started none.
static inline int adopt_request(progress_t progress, struct owner owner, enum mode mode, MPI_Request *request) {
    if (UNLIKELY(state_of(progress) == REFUSED)) {
        *request = MPI_REQUEST_NULL;
        return error_of(progress);
    }
    *request = record_request(value_of(progress), owner, mode, NULL);
    return MPI_SUCCESS;
}

/// The body of a call that starts `operation` on `handle` and stores its request in `request`.
#define STARTED(handle, mode, operation) \
    RAISE(handle, PRESENT(request) ?: adopt_request(operation, OWNER(handle), mode, request))

/// MPI_Wait, as a part of the user's `call`.
int wasmpi_wait(const char *call, MPI_Request *request, MPI_Status *status);

/// Drops the hook of a request whose handle is gone.
int wasmpi_release_hook(struct request *record);

/// The meaning of MPI_Status.MPI_internal.
enum { STATUS_BYTES_LOW, STATUS_BYTES_HIGH, STATUS_ENCODING, STATUS_CANCELLED };

static inline void set_status_bytes(MPI_Status *status, uint64_t bytes, uint8_t encoding) {
    memcpy(&status->MPI_internal[STATUS_BYTES_LOW], &bytes, sizeof bytes);
    status->MPI_internal[STATUS_ENCODING] = encoding;
}

/// Leaves MPI_ERROR alone, as the standard asks.
static inline void export_status(const host_status_t *from, MPI_Status *status) {
    if (status == MPI_STATUS_IGNORE) return;
    status->MPI_SOURCE = from->source;
    status->MPI_TAG = from->tag;
    set_status_bytes(status, from->bytes, from->encoding);
    status->MPI_internal[STATUS_CANCELLED] = from->cancelled;
}

static inline void empty_status(MPI_Status *status) {
    if (status != MPI_STATUS_IGNORE) *status = (MPI_Status){.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};
}

/// The result of a blocking call that has a status.
static inline int with_status(progress_t progress, MPI_Status *status) {
    if (state_of(progress) == DONE) export_status(&wasmpi_status, status);
    return error_of(progress);
}
