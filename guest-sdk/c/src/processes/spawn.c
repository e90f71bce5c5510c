// Starting more ranks.
#include "communicators/derive.h"
#include "core/info.h"

typedef wasmpi_mpi_processes_command_t command_t;

/// What only the root's call says.
struct commands {
    int count;
    const char *const *programs;
    char ***arguments;
    const int *ranks;
    const MPI_Info *infos;
};

static int describe(const struct commands *given, int index, command_t *command) {
    const char *program = given->programs[index];
    char **arguments = given->arguments ? given->arguments[index] : NULL;
    const struct hint *pairs;
    TRY(REQUIRE(program, MPI_ERR_ARG, "command %d is a null pointer", index) ?: wasmpi_read_info(given->infos[index], &pairs));
    *command = (command_t){.program = wasmpi_host_text(program), .ranks = given->ranks[index], .info = wasmpi_host_info(pairs)};
    imports_list_string_t *list = &command->arguments;
    while (arguments && arguments[list->len]) list->len++;
    if (list->len) list->ptr = ADDRESS(wasmpi_allocate((uint64_t)list->len * sizeof *list->item));
    for (size_t i = 0; i < list->len; i++) {
        imports_string_t text = ITEMS(*list)[i] = wasmpi_host_text(arguments[i]);
        TRY(REQUIRE(text.len == strlen(arguments[i]), MPI_ERR_ARG, "the argument \"%s\" is not UTF-8, which WASI needs", arguments[i]));
    }
    return MPI_SUCCESS;
}

/// Gives each rank that the root asked for a code, by whether it was started.
static void report_ranks(const struct commands *given, bool has_failed, int errcodes[]) {
    RETURNED(imports_list_u32, started);
    if (!has_failed) wasmpi_mpi_processes_started(&started);
    for (int i = 0; i < given->count; i++)
        for (int rank = 0; rank < given->ranks[i]; rank++)
            *errcodes++ = !has_failed && (uint32_t)rank < ITEMS(started)[i] ? MPI_SUCCESS : MPI_ERR_SPAWN;
}

static int spawn(const struct commands *given, int root, MPI_Comm comm, MPI_Comm *intercomm, int errcodes[]) {
    struct communicator *record;
    RETURNED(wasmpi_mpi_processes_list_command, commands);
    TRY(FIND(comm, &record) ?: PRESENT(intercomm));
    bool is_root = record->rank == root;
    if (is_root) {
        TRY(REQUIRE(given->count > 0, MPI_ERR_ARG, "there are %d commands, and must be 1 or more", given->count)
            ?: REQUIRE(given->programs && given->ranks && given->infos, MPI_ERR_ARG,
                       "the array of commands, of their ranks or of their infos is a null pointer"));
        commands.ptr = ADDRESS(wasmpi_allocate((uint64_t)given->count * sizeof *commands.item));
        commands.len = given->count;
        for (int i = 0; i < given->count; i++) TRY(describe(given, i, &ITEMS(commands)[i]));
    }
    int error = DERIVE(comm, intercomm, processes_spawn, root, &commands);
    if (errcodes && is_root && (!error || error == MPI_ERR_SPAWN)) report_ranks(given, error, errcodes);
    // Only the root knows how long the array is. The others know of the ranks that did start.
    if (errcodes && !is_root && !error)
        memset(errcodes, 0, ((struct communicator *)lookup(COMMUNICATOR, ID(*intercomm)))->remote_size * sizeof *errcodes);
    return error;
}

API(Comm_spawn, const char *command, char *argv[], int maxprocs, MPI_Info info, int root, MPI_Comm comm,
    MPI_Comm *intercomm, int errcodes[]) {
    return RAISE(comm, spawn(&(struct commands){1, &command, &argv, &maxprocs, &info}, root, comm, intercomm, errcodes));
}

API(Comm_spawn_multiple, int count, char *commands[], char **argvs[], const int maxprocs[], const MPI_Info infos[],
    int root, MPI_Comm comm, MPI_Comm *intercomm, int errcodes[]) {
    struct commands given = {count, (const char *const *)commands, argvs, maxprocs, infos};
    return RAISE(comm, spawn(&given, root, comm, intercomm, errcodes));
}

API(Comm_get_parent, MPI_Comm *parent) {
    static uint32_t handle;
    CHECK(UNOWNED, RUNNING() ?: PRESENT(parent));
    const struct object *world = lookup(COMMUNICATOR, ID(MPI_COMM_WORLD));
    if (world && !handle) {
        CHECK(UNOWNED, HOST(processes_parent, &handle)
            ?: wasmpi_adopt_communicator(handle, &(struct object){.origin = world->origin}, parent));
        struct communicator *record = lookup(COMMUNICATOR, handle);
        if (record) {
            record->is_parent = true;
            record->object.name = wasmpi_copy_text("MPI_COMM_PARENT", MPI_MAX_OBJECT_NAME);
        }
    }
    // Once it is freed, its handle may become another's.
    const struct communicator *record = lookup(COMMUNICATOR, handle);
    *parent = record && record->is_parent ? POINTER(handle) : MPI_COMM_NULL;
    return MPI_SUCCESS;
}
