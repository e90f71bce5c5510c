// Sessions and their process sets.
#include "core/errors.h"
#include "core/info.h"

static const struct known_hint session_hints[] = {
    {.key = "thread_level", .initial = "MPI_THREAD_SERIALIZED"},
    {.key = "byte_order", .initial = "little"},
    {.key = "pset_versions", .initial = "all"},
    {.key = "mpi_memory_alloc_kinds", .initial = MEMORY_KINDS, .fixed = true},
    {0},
};

/// A rank has one thread, so every level holds.
static int check_thread_level(const char *wanted) {
    static const char *const levels[] = {"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"};
    for (size_t i = 0; i < LENGTH(levels); i++)
        if (!wanted || !strcmp(wanted, levels[i])) return MPI_SUCCESS;
    return wasmpi_reject(MPI_ERR_INFO_VALUE,
                         "thread_level is \"%s\", and must be MPI_THREAD_SINGLE, _FUNNELED, _SERIALIZED or _MULTIPLE", wanted);
}

static int open_on_host(const struct hint *pairs, uint32_t *handle) {
    RETURNED(imports_list_tuple2_string_string, info);
    info = wasmpi_host_info(pairs);
    return HOST(sessions_open, &info, handle);
}

static int open_session(MPI_Info info, MPI_Errhandler errhandler, MPI_Session *session) {
    const struct hint *pairs;
    uint32_t handle;
    TRY(PRESENT(session) ?: wasmpi_read_info(info, &pairs)
        ?: check_thread_level(wasmpi_hint(pairs, "thread_level")) ?: open_on_host(pairs, &handle));
    struct object *object = &wasmpi_adopt_session(handle)->object;
    object->errhandler = errhandler;
    wasmpi_keep_hints(object, session_hints, pairs);
    *session = POINTER(handle);
    return MPI_SUCCESS;
}

API(Session_init, MPI_Info info, MPI_Errhandler errhandler, MPI_Session *session) {
    CHECK(UNOWNED, wasmpi_check_errhandler(SESSION, errhandler));
    return RAISE_WITH(errhandler, MPI_SESSION_NULL, open_session(info, errhandler, session));
}

API(Session_finalize, MPI_Session *session) {
    struct session *record;
    CHECK(UNOWNED, PRESENT(session));
    CHECK(*session, FIND(*session, &record) ?: wasmpi_close_session(record));
    *session = MPI_SESSION_NULL;
    return MPI_SUCCESS;
}

API(Session_get_info, MPI_Session session, MPI_Info *info) {
    struct object *object;
    CHECK(session, FIND(session, &object) ?: PRESENT(info));
    wasmpi_report_hints(object, session_hints, info);
    return MPI_SUCCESS;
}

API(Session_get_num_psets, MPI_Session session, MPI_Info info, int *count) {
    RETURNED(imports_list_string, names);
    return RAISE(session, VALID_INFO(info) ?: PRESENT(count)
        ?: HOST(sessions_process_sets, ID(session), &names) ?: STORE(count, names.len));
}

API(Session_get_nth_pset, MPI_Session session, MPI_Info info, int n, int *length, char *name) {
    RETURNED(imports_list_string, names);
    CHECK(session, VALID_INFO(info) ?: PRESENT(length) ?: ARRAY(name, *length)
        ?: HOST(sessions_process_sets, ID(session), &names)
        ?: REQUIRE(n >= 0 && (size_t)n < names.len, MPI_ERR_ARG,
                   "there is no process set %d: the session lists 0 to %u", n, names.len - 1));
    char *whole = wasmpi_guest_text(ITEMS(names)[n]);
    if (*length) wasmpi_put_text(name, *length, whole);
    *length = strlen(whole) + 1;
    free(whole);
    return MPI_SUCCESS;
}

static int members_of(MPI_Session session, const char *name, uint32_t *group) {
    TRY(PRESENT(name));
    HOST_TEXT(host_name, name);
    return HOST(sessions_process_set_group, ID(session), &host_name, group);
}

API(Session_get_pset_info, MPI_Session session, const char *name, MPI_Info *info) {
    uint32_t group;
    wasmpi_mpi_groups_description_t description;
    CHECK(session, PRESENT(info) ?: members_of(session, name, &group) ?: HOST(groups_describe, group, &description)
        ?: (description.size ? HOST(groups_free, group) : MPI_SUCCESS));
    wasmpi_set_number_hint(wasmpi_new_info(NULL, info), "mpi_size", description.size);
    return MPI_SUCCESS;
}

API(Group_from_session_pset, MPI_Session session, const char *name, MPI_Group *group) {
    uint32_t members;
    CHECK(session, PRESENT(group) ?: members_of(session, name, &members));
    *group = wasmpi_adopt_group(members, ID(session));
    return MPI_SUCCESS;
}

int MPIX_Session_publish_pset(MPI_Session session, const char *name, MPI_Group group, int *version) {
    CHECK(session, PRESENT(name) ?: PRESENT(version));
    HOST_TEXT(host_name, name);
    progress_t progress = RUN(sessions_publish, ID(session), &host_name, ID(group));
    return RAISE(session, error_of(progress) ?: STORE(version, value_of(progress)));
}
