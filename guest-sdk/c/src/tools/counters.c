// Sessions of the tool interface, and their handles on performance variables.
#include "tools/tools.h"

struct MPI_T_pvar_handle_t {
    MPI_T_pvar_handle next;
    MPI_Comm comm;
    enum variable variable;
    bool is_started;
    uint64_t value;
    /// The host's count when `value` was last brought up to date.
    uint64_t seen;
};

static struct MPI_T_pvar_session_t {
    MPI_T_pvar_session next;
    MPI_T_pvar_handle handles;
} *sessions;

/// The link of a list that points at `wanted`, or at null. A stale handle is so never followed.
#define LINK_TO(first, wanted)                                        \
    ({                                                                \
        __auto_type link_ = &(first);                                 \
        while (*link_ && *link_ != (wanted)) link_ = &(*link_)->next; \
        link_;                                                        \
    })
#define VALID_SESSION(session) (READY() ?: UNLESS(*LINK_TO(sessions, session), INVALID_SESSION))
#define VALID_HANDLE(session, handle) (VALID_SESSION(session) ?: UNLESS(*LINK_TO((session)->handles, handle), INVALID_HANDLE))

/// Adds what came since the last call, if the handle is started. False if its communicator is gone.
static bool update(MPI_T_pvar_handle handle) {
    wasmpi_mpi_communicators_counters_t counters;
    if (HOST(communicators_traffic, ID(handle->comm), &counters)) return false;
    uint64_t count = (uint64_t[VARIABLES]){counters.messages, counters.bytes, counters.converted_bytes}[handle->variable];
    if (handle->is_started) handle->value += count - handle->seen;
    handle->seen = count;
    return true;
}

/// A stopped handle keeps its value after its communicator is freed.
static int refresh(MPI_T_pvar_handle handle) { return UNLESS(update(handle) || !handle->is_started, INVALID_HANDLE); }

API(T_pvar_session_create, MPI_T_pvar_session *session) {
    TRY(READY() ?: GIVE(session, wasmpi_allocate(sizeof **session)));
    (*session)->next = sessions;
    sessions = *session;
    return MPI_SUCCESS;
}

API(T_pvar_session_free, MPI_T_pvar_session *session) {
    TRY(READY() ?: UNLESS(session, INVALID) ?: VALID_SESSION(*session));
    *LINK_TO(sessions, *session) = (*session)->next;
    for (MPI_T_pvar_handle handle = (*session)->handles, next; handle; handle = next) {
        next = handle->next;
        free(handle);
    }
    free(*session);
    *session = MPI_T_PVAR_SESSION_NULL;
    return MPI_SUCCESS;
}

API(T_pvar_handle_alloc, MPI_T_pvar_session session, int which, void *object, MPI_T_pvar_handle *handle, int *count) {
    TRY(VALID_SESSION(session) ?: VARIABLE(which) ?: UNLESS(object && handle, INVALID) ?: GIVE(count, 1));
    struct MPI_T_pvar_handle_t made = {.next = session->handles, .comm = *(MPI_Comm *)object, .variable = which};
    TRY(UNLESS(update(&made), INVALID));
    *handle = session->handles = memcpy(wasmpi_allocate(sizeof made), &made, sizeof made);
    return MPI_SUCCESS;
}

API(T_pvar_handle_free, MPI_T_pvar_session session, MPI_T_pvar_handle *handle) {
    TRY(VALID_SESSION(session) ?: UNLESS(handle, INVALID) ?: VALID_HANDLE(session, *handle));
    *LINK_TO(session->handles, *handle) = (*handle)->next;
    free(*handle);
    *handle = MPI_T_PVAR_HANDLE_NULL;
    return MPI_SUCCESS;
}

enum change { START, STOP, RESET };

/// Changes one handle, or with MPI_T_PVAR_ALL_HANDLES every one of the session.
static int apply(enum change change, MPI_T_pvar_session session, MPI_T_pvar_handle wanted) {
    TRY(wanted == MPI_T_PVAR_ALL_HANDLES ? VALID_SESSION(session) : VALID_HANDLE(session, wanted));
    int error = MPI_SUCCESS;
    for (MPI_T_pvar_handle handle = session->handles; handle; handle = handle->next) {
        if (wanted != MPI_T_PVAR_ALL_HANDLES && wanted != handle) continue;
        error = refresh(handle) ?: error;
        if (change == RESET) handle->value = 0;
        else handle->is_started = change == START;
    }
    return error;
}

API(T_pvar_start, MPI_T_pvar_session session, MPI_T_pvar_handle handle) { return apply(START, session, handle); }

API(T_pvar_stop, MPI_T_pvar_session session, MPI_T_pvar_handle handle) { return apply(STOP, session, handle); }

API(T_pvar_reset, MPI_T_pvar_session session, MPI_T_pvar_handle handle) { return apply(RESET, session, handle); }

API(T_pvar_read, MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *value) {
    return VALID_HANDLE(session, handle) ?: refresh(handle) ?: GIVE((unsigned long long *)value, handle->value);
}

API(T_pvar_readreset, MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *value) {
    TRY(PMPI_T_pvar_read(session, handle, value));
    handle->value = 0;
    return MPI_SUCCESS;
}

API(T_pvar_write, MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *value) {
    TRY(VALID_HANDLE(session, handle) ?: UNLESS(value, INVALID) ?: refresh(handle));
    handle->value = *(const unsigned long long *)value;
    return MPI_SUCCESS;
}
