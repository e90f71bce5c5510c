// The world model: a session that MPI_Init opens and MPI_Finalize closes.
#include <stdio.h>

#include "core/attributes.h"

static struct session *world;
static int thread_level;

struct session *wasmpi_adopt_session(uint32_t handle) {
    // A static address is inside the guest's memory, so the host has no reason to refuse it.
    (void)HOST(requests_mirror_status, ADDRESS(&wasmpi_status));
    wasmpi_lifecycle.sessions++;
    struct session *session = wasmpi_register(SESSION, handle, sizeof *session);
    session->object.origin = handle;
    return session;
}

int wasmpi_close_session(struct session *session) {
    const struct registry *communicators = &wasmpi_registries[COMMUNICATOR];
    for (uint32_t slot = 0; slot < communicators->capacity; slot++) {
        struct communicator *communicator = (struct communicator *)communicators->slots[slot];
        if (communicator && communicator->object.origin == session->object.handle) TRY(wasmpi_flush(&communicator->attachment));
    }
    if (session == world || wasmpi_lifecycle.sessions == 1) TRY(wasmpi_flush(&wasmpi_process_attachment));
    TRY(wasmpi_flush(&session->attachment) ?: error_of(RUN(sessions_close, session->object.handle)));
    for (uint32_t slot = 0; slot < communicators->capacity; slot++) {
        struct object *object = communicators->slots[slot];
        if (object && object->origin == session->object.handle) wasmpi_forget(COMMUNICATOR, object);
    }
    wasmpi_forget(SESSION, &session->object);
    wasmpi_lifecycle.sessions--;
    return MPI_SUCCESS;
}

static int initialize(int required) {
    if (wasmpi_lifecycle.world == WORLD_FINALIZED) return wasmpi_not_running();
    TRY(REQUIRE(wasmpi_lifecycle.world == WORLD_UNBORN, MPI_ERR_OTHER, "called after MPI_Init, which may be called only once"));
    uint32_t handle;
    TRY(HOST(sessions_open_world, &handle));
    world = wasmpi_adopt_session(handle);
    wasmpi_lifecycle.world = WORLD_ACTIVE;
    thread_level = granted_thread_level(required);
    MPI_Comm made;
    return wasmpi_adopt_communicator(ID(MPI_COMM_WORLD), &world->object, &made)
        ?: wasmpi_adopt_communicator(ID(MPI_COMM_SELF), &world->object, &made);
}

API(Init, UNUSED int *argc, UNUSED char ***argv) { return RAISE(UNOWNED, initialize(MPI_THREAD_SINGLE)); }

API(Init_thread, UNUSED int *argc, UNUSED char ***argv, int required, int *provided) {
    return RAISE(UNOWNED, PRESENT(provided) ?: initialize(required) ?: STORE(provided, thread_level));
}

static void note_leak(int class, const char *cause) {
    imports_string_t host_call, host_cause;
    imports_string_set(&host_call, "MPI_Finalize");
    imports_string_set(&host_cause, cause);
    wasmpi_mpi_checking_note_error(class, &host_call, &host_cause);
}

/// Tells `wasmpi check` of the leaks of objects that the host does not know.
static void note_leaks(void) {
    bool has_operator = false, has_info = false;
    const struct callback *callback;
    for (uint32_t handle = FIRST_CALLBACK; (callback = wasmpi_callback(handle)); handle += 2)
        has_operator |= callback->role != ERRHANDLER && callback->handles;
    const struct registry *infos = &wasmpi_registries[INFO];
    for (uint32_t slot = infos->predefined; slot < infos->capacity; slot++) has_info |= infos->slots[slot] != NULL;
    if (has_operator) note_leak(MPI_ERR_OP, "an operator is not freed before MPI_Finalize");
    if (has_info) note_leak(MPI_ERR_INFO, "an info object is not freed before MPI_Finalize");
}

API(Finalize, void) {
    struct object *self, *everyone;
    CHECK(MPI_COMM_SELF, FIND(MPI_COMM_SELF, &self) ?: wasmpi_delete_attributes(self));
    CHECK(MPI_COMM_WORLD, FIND(MPI_COMM_WORLD, &everyone) ?: wasmpi_delete_attributes(everyone));
    CHECK(MPI_COMM_SELF, wasmpi_close_session(world));
    wasmpi_lifecycle.world = WORLD_FINALIZED;
    if (!wasmpi_lifecycle.sessions) note_leaks();
    return MPI_SUCCESS;
}

API(Initialized, int *flag) {
    return RAISE(UNOWNED, PRESENT(flag) ?: STORE(flag, wasmpi_lifecycle.world != WORLD_UNBORN));
}

API(Finalized, int *flag) {
    return RAISE(UNOWNED, PRESENT(flag) ?: STORE(flag, wasmpi_lifecycle.world == WORLD_FINALIZED));
}

API(Query_thread, int *provided) {
    return RAISE(UNOWNED, RUNNING() ?: PRESENT(provided)
        ?: STORE(provided, wasmpi_lifecycle.world == WORLD_ACTIVE ? thread_level : MPI_THREAD_SERIALIZED));
}

API(Is_thread_main, int *flag) { return RAISE(UNOWNED, RUNNING() ?: PRESENT(flag) ?: STORE(flag, true)); }

API(Abort, UNUSED MPI_Comm comm, int code) {
    fflush(NULL);
    wasmpi_mpi_job_abort(code);
    __builtin_trap();
}
