// Making and freeing communicators.
#include "communicators/derive.h"
#include "core/attributes.h"
#include "core/errors.h"
#include "core/info.h"
#include "core/requests.h"

static void keep_hints(MPI_Comm comm, const struct hint *pairs) {
    struct object *object = lookup(COMMUNICATOR, ID(comm));
    if (object) wasmpi_keep_hints(object, wasmpi_communicator_hints, pairs);
}

static int release(struct object *object) {
    TRY(wasmpi_flush(&((struct communicator *)object)->attachment) ?: HOST(communicators_free, object->handle));
    wasmpi_forget(COMMUNICATOR, object);
    return MPI_SUCCESS;
}

/// With no `request`, it blocks. The copy's record is made at once in either case.
static int duplicate(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm, MPI_Request *request) {
    struct communicator *original;
    wasmpi_mpi_communicators_tuple2_communicator_progress_t started;
    const struct hint *pairs;
    TRY(FIND(comm, &original) ?: PRESENT(newcomm) ?: wasmpi_read_info(info, &pairs));
    *newcomm = MPI_COMM_NULL;
    do TRY(HOST(communicators_duplicate, ID(comm), request ? NONBLOCKING : BLOCKING, &started));
    while (state_of(started.f1) == UPCALL && state_of(started.f1 = wasmpi_serve_upcalls(started.f1)) == UPCALL);
    TRY(request ? adopt_request(started.f1, OWNER(comm), NONBLOCKING, request) : error_of(started.f1));

    struct communicator *copy = wasmpi_register(COMMUNICATOR, started.f0, sizeof *copy);
    *copy = *original;
    copy->object = (struct object){started.f0, original->object.origin, .errhandler = original->object.errhandler};
    copy->attachment.present = copy->is_parent = false;
    wasmpi_keep_hints(&copy->object, wasmpi_communicator_hints, pairs);
    int error = wasmpi_copy_attributes(&original->object, &copy->object);
    if (error) return release(&copy->object) ?: error;
    *newcomm = POINTER(started.f0);
    return MPI_SUCCESS;
}

API(Comm_dup, MPI_Comm comm, MPI_Comm *newcomm) { return RAISE(comm, duplicate(comm, MPI_INFO_NULL, newcomm, NULL)); }

API(Comm_dup_with_info, MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm) {
    return RAISE(comm, duplicate(comm, info, newcomm, NULL));
}

API(Comm_idup, MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request) {
    return RAISE(comm, PRESENT(request) ?: duplicate(comm, MPI_INFO_NULL, newcomm, request));
}

API(Comm_idup_with_info, MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm, MPI_Request *request) {
    return RAISE(comm, PRESENT(request) ?: duplicate(comm, info, newcomm, request));
}

API(Comm_split, MPI_Comm comm, int color, int key, MPI_Comm *newcomm) {
    return RAISE(comm, DERIVE(comm, newcomm, communicators_split, color, key));
}

/// Colour 0 if the caller is in the process set, and otherwise none.
static int color_by_process_set(const struct communicator *record, const char *name, int *color) {
    HOST_TEXT(host_name, name);
    uint32_t group;
    wasmpi_mpi_groups_description_t description;
    // The standard gives MPI_COMM_NULL for a name that is no process set.
    if (HOST(sessions_process_set_group, record->object.origin, &host_name, &group)) return MPI_SUCCESS;
    TRY(HOST(groups_describe, group, &description));
    if (description.rank.is_some) *color = 0;
    return description.size ? HOST(groups_free, group) : MPI_SUCCESS;
}

static int color_by_type(const struct communicator *record, int type, const struct hint *pairs, int *color) {
    const char *resource = wasmpi_hint(pairs, "mpi_hw_resource_type"), *set = wasmpi_hint(pairs, "mpi_pset_name");
    bool guided = type == MPI_COMM_TYPE_HW_GUIDED || type == MPI_COMM_TYPE_RESOURCE_GUIDED;
    *color = MPI_UNDEFINED;
    if (type == MPI_COMM_TYPE_RESOURCE_GUIDED && set) return color_by_process_set(record, set, color);
    if (type == MPI_COMM_TYPE_SHARED || (guided && resource && !strcmp(resource, "mpi_shared_memory")))
        return STORE(color, wasmpi_mpi_windows_shared_domain());
    return REQUIRE(guided || type == MPI_COMM_TYPE_HW_UNGUIDED || type == MPI_UNDEFINED, MPI_ERR_ARG,
                   "the split type is %d, and must be an MPI_COMM_TYPE_ constant or MPI_UNDEFINED", type);
}

API(Comm_split_type, MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *newcomm) {
    struct communicator *record;
    const struct hint *pairs;
    int color;
    CHECK(comm, FIND(comm, &record) ?: wasmpi_read_info(info, &pairs) ?: color_by_type(record, type, pairs, &color)
        ?: DERIVE(comm, newcomm, communicators_split, color, key));
    keep_hints(*newcomm, pairs);
    return MPI_SUCCESS;
}

API(Comm_create, MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm) {
    return RAISE(comm, DERIVE(comm, newcomm, communicators_create, ID(group)));
}

API(Comm_create_group, MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm) {
    return RAISE(comm, DERIVE(comm, newcomm, communicators_create_among, ID(group), tag));
}

API(Intercomm_create, MPI_Comm local, int local_leader, MPI_Comm peer, int remote_leader, int tag, MPI_Comm *newcomm) {
    return RAISE(local, DERIVE(local, newcomm, communicators_connect, local_leader, ID(peer), remote_leader, tag));
}

API(Intercomm_merge, MPI_Comm comm, int high, MPI_Comm *newcomm) {
    return RAISE(comm, DERIVE(comm, newcomm, communicators_merge, high));
}

/// The other side of an intercommunicator that is made from groups.
struct meeting {
    int local_leader;
    MPI_Group remote;
    int remote_leader;
};

static int from_groups(MPI_Group group, const struct meeting *meeting, const char *stringtag, MPI_Info info,
                       MPI_Errhandler errhandler, MPI_Comm *newcomm) {
    const struct hint *pairs;
    TRY(RUNNING() ?: PRESENT(stringtag) ?: PRESENT(newcomm) ?: wasmpi_read_info(info, &pairs)
        ?: REQUIRE(strlen(stringtag) <= MPI_MAX_STRINGTAG_LEN, MPI_ERR_ARG,
                   "the string tag has %zu characters, and may have %d", strlen(stringtag), MPI_MAX_STRINGTAG_LEN));
    *newcomm = MPI_COMM_NULL;
    if (group == MPI_GROUP_EMPTY) return MPI_SUCCESS;
    HOST_TEXT(label, stringtag);
    progress_t progress = meeting ? RUN(communicators_connect_groups, ID(group), meeting->local_leader,
                                        ID(meeting->remote), meeting->remote_leader, &label)
                                  : RUN(communicators_from_group, ID(group), &label);
    struct object parent = {.origin = session_of_group(group), .errhandler = errhandler};
    TRY(wasmpi_adopt_communicator(progress, &parent, newcomm));
    keep_hints(*newcomm, pairs);
    return MPI_SUCCESS;
}

API(Comm_create_from_group, MPI_Group group, const char *stringtag, MPI_Info info, MPI_Errhandler errhandler,
    MPI_Comm *newcomm) {
    CHECK(UNOWNED, wasmpi_check_errhandler(COMMUNICATOR, errhandler));
    return RAISE_WITH(errhandler, MPI_COMM_NULL, from_groups(group, NULL, stringtag, info, errhandler, newcomm));
}

API(Intercomm_create_from_groups, MPI_Group local, int local_leader, MPI_Group remote, int remote_leader,
    const char *stringtag, MPI_Info info, MPI_Errhandler errhandler, MPI_Comm *newcomm) {
    CHECK(UNOWNED, wasmpi_check_errhandler(COMMUNICATOR, errhandler));
    struct meeting meeting = {local_leader, remote, remote_leader};
    return RAISE_WITH(errhandler, MPI_COMM_NULL, from_groups(local, &meeting, stringtag, info, errhandler, newcomm));
}

static int free_communicator(MPI_Comm *comm, bool together) {
    struct object *object;
    TRY(FIND(*comm, &object)
        ?: REQUIRE(ID(*comm) >= FIRST_HANDLE, MPI_ERR_COMM, "%s is predefined and cannot be freed",
                   *comm == MPI_COMM_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF")
        ?: wasmpi_delete_attributes(object)
        ?: (together ? error_of(RUN(collectives_barrier, ID(*comm), BLOCKING)) : MPI_SUCCESS) ?: release(object));
    *comm = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

API(Comm_free, MPI_Comm *comm) {
    CHECK(UNOWNED, PRESENT(comm));
    return RAISE(*comm, free_communicator(comm, false));
}

API(Comm_disconnect, MPI_Comm *comm) {
    CHECK(UNOWNED, PRESENT(comm));
    return RAISE(*comm, free_communicator(comm, true));
}
