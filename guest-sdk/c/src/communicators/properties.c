// A communicator's groups, representations, hints, name and attributes.
#include <limits.h>

#include "communicators/similarity.h"
#include "core/attributes.h"
#include "core/errors.h"
#include "core/info.h"

#define GROUP_OF(Name, import)                                                           \
    API(Name, MPI_Comm comm, MPI_Group *group) {                                         \
        struct object *object;                                                           \
        uint32_t made;                                                                   \
        CHECK(comm, FIND(comm, &object) ?: PRESENT(group) ?: HOST(import, ID(comm), &made)); \
        *group = wasmpi_adopt_group(made, object->origin);                               \
        return MPI_SUCCESS;                                                              \
    }
GROUP_OF(Comm_group, communicators_local_group)
GROUP_OF(Comm_remote_group, communicators_remote_group)

API(Comm_compare, MPI_Comm first, MPI_Comm second, int *result) {
    wasmpi_mpi_groups_similarity_t similarity;
    return RAISE(first, HOST(communicators_compare, ID(first), ID(second), &similarity)
        ?: PRESENT(result) ?: STORE(result, comparison_result(similarity)));
}

int MPIX_Comm_get_representation(MPI_Comm comm, int rank, MPI_Info *info) {
    RETURNED(imports_list_tuple2_string_string, pairs);
    CHECK(comm, PRESENT(info) ?: HOST(communicators_representation, ID(comm), rank, &pairs));
    struct object *object = wasmpi_new_info(NULL, info);
    for (size_t i = 0; i < pairs.len; i++) {
        char *key = wasmpi_guest_text(ITEMS(pairs)[i].f0);
        char *value = wasmpi_guest_text(ITEMS(pairs)[i].f1);
        wasmpi_set_hint(object, key, value);
        free(key);
        free(value);
    }
    return MPI_SUCCESS;
}

const struct known_hint wasmpi_communicator_hints[] = {
    {.key = "mpi_assert_no_any_tag", .initial = "false"},
    {.key = "mpi_assert_no_any_source", .initial = "false"},
    {.key = "mpi_assert_exact_length", .initial = "false"},
    {.key = "mpi_assert_allow_overtaking", .initial = "false"},
    {.key = "mpi_assert_strict_persistent_collective_ordering", .initial = "false"},
    {.key = "mpi_assert_memory_alloc_kinds"},
    {.key = "mpi_memory_alloc_kinds", .initial = MEMORY_KINDS, .fixed = true},
    {0},
};

API(Comm_set_info, MPI_Comm comm, MPI_Info info) {
    struct object *object;
    const struct hint *pairs;
    CHECK(comm, FIND(comm, &object) ?: wasmpi_read_info(info, &pairs));
    wasmpi_keep_hints(object, wasmpi_communicator_hints, pairs);
    return MPI_SUCCESS;
}

API(Comm_get_info, MPI_Comm comm, MPI_Info *info) {
    struct object *object;
    CHECK(comm, FIND(comm, &object) ?: PRESENT(info));
    wasmpi_report_hints(object, wasmpi_communicator_hints, info);
    return MPI_SUCCESS;
}

API(Comm_set_name, MPI_Comm comm, const char *name) {
    struct object *object;
    CHECK(comm, FIND(comm, &object) ?: wasmpi_set_name(object, name));
    HOST_TEXT(host_name, object->name);
    return RAISE(comm, HOST(communicators_set_name, ID(comm), &host_name));
}

API(Comm_get_name, MPI_Comm comm, char *name, int *length) {
    const char *initial = comm == MPI_COMM_WORLD  ? "MPI_COMM_WORLD"
                          : comm == MPI_COMM_SELF ? "MPI_COMM_SELF"
                          : comm == MPI_COMM_NULL ? "MPI_COMM_NULL"
                                                  : "";
    // The null handle has a name too.
    struct object *object = &(struct object){0};
    if (comm != MPI_COMM_NULL) CHECK(comm, FIND(comm, &object));
    return RAISE(comm, wasmpi_get_name(object, initial, name, length));
}

static int *from_identity(int key) {
    static int application, universe_size;
    RETURNED(wasmpi_mpi_job_identity, identity);
    wasmpi_mpi_job_identify(&identity);
    application = identity.application;
    universe_size = wasmpi_mpi_processes_universe_size();
    return key == MPI_APPNUM ? &application : &universe_size;
}

static int *predefined_attribute(struct communicator *record, int key) {
    // Each node has its own clock.
    static int tag_ub = INT_MAX, host = MPI_PROC_NULL, io = MPI_ANY_SOURCE, wtime_is_global = false;
    switch (key) {
    case MPI_TAG_UB: return &tag_ub;
    case MPI_HOST: return &host;
    case MPI_IO: return &io;
    case MPI_WTIME_IS_GLOBAL: return &wtime_is_global;
    case MPI_LASTUSEDCODE: return &wasmpi_last_used_code;
    case MPI_APPNUM:
    case MPI_UNIVERSE_SIZE: return from_identity(key);
    case MPIX_HETEROGENEOUS: return &record->heterogeneous;
    default: return NULL;
    }
}

ATTRIBUTE_CALLS(Comm, MPI_Comm, struct communicator, FIND, predefined_attribute)
NAMED_ATTRIBUTE_CALLS(Comm, MPI_Comm, struct communicator, FIND, predefined_attribute, Keyval_create,
                      Keyval_free, Attr_put, Attr_get, Attr_delete)
