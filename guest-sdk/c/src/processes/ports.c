// Ports, their published names, and the connections that are made at them.
#include "communicators/derive.h"
#include "core/info.h"

static int store_port(imports_string_t port, char *port_name) {
    char *text = wasmpi_guest_text(port);
    wasmpi_put_text(port_name, MPI_MAX_PORT_NAME, text);
    free(text);
    return MPI_SUCCESS;
}

API(Open_port, MPI_Info info, char *port_name) {
    RETURNED(imports_string, port);
    return RAISE(UNOWNED, RUNNING() ?: VALID_INFO(info) ?: PRESENT(port_name) ?: HOST(processes_open_port, &port)
        ?: store_port(port, port_name));
}

API(Close_port, const char *port_name) {
    CHECK(UNOWNED, RUNNING() ?: PRESENT(port_name));
    HOST_TEXT(port, port_name);
    return RAISE(UNOWNED, HOST(processes_close_port, &port));
}

/// Only the root's port and hints are read.
static int read_port(MPI_Comm comm, int root, const char **port_name, MPI_Info info, const struct hint **hints) {
    struct communicator *record;
    TRY(FIND(comm, &record));
    if (record->rank != root) *port_name = "", info = MPI_INFO_NULL;
    return REQUIRE(*port_name, MPI_ERR_ARG, "`port_name` is a null pointer") ?: wasmpi_read_info(info, hints);
}

API(Comm_accept, const char *port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *newcomm) {
    CHECK(comm, read_port(comm, root, &port_name, info, NULL));
    HOST_TEXT(port, port_name);
    return RAISE(comm, DERIVE(comm, newcomm, processes_accept, root, &port));
}

static int read_timeout(const char *text, uint64_t *nanoseconds) {
    char *end;
    double seconds = strtod(text, &end);
    TRY(REQUIRE(end > text && !*end && seconds >= 0, MPI_ERR_INFO_VALUE, "`timeout` is \"%s\", and must be a number of seconds", text));
    *nanoseconds = seconds * 1e9 < 0x1p64 ? (uint64_t)(seconds * 1e9) : UINT64_MAX;
    return MPI_SUCCESS;
}

API(Comm_connect, const char *port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *newcomm) {
    const struct hint *hints;
    uint64_t nanoseconds;
    CHECK(comm, read_port(comm, root, &port_name, info, &hints));
    const char *timeout = wasmpi_hint(hints, "timeout");
    if (timeout) CHECK(comm, read_timeout(timeout, &nanoseconds));
    HOST_TEXT(port, port_name);
    return RAISE(comm, DERIVE(comm, newcomm, processes_connect, root, &port, timeout ? &nanoseconds : NULL));
}

API(Comm_join, UNUSED int fd, MPI_Comm *intercomm) {
    CHECK(UNOWNED, RUNNING() ?: PRESENT(intercomm));
    *intercomm = MPI_COMM_NULL;
    return RAISE(UNOWNED, wasmpi_reject(MPI_ERR_UNSUPPORTED_OPERATION,
        "it needs a socket, and a rank has none; use MPI_Comm_accept and MPI_Comm_connect"));
}

#define CHANGE_NAME(Name, import)                                                                     \
    API(Name, const char *service_name, MPI_Info info, const char *port_name) {                       \
        CHECK(UNOWNED, RUNNING() ?: PRESENT(service_name) ?: VALID_INFO(info) ?: PRESENT(port_name)); \
        HOST_TEXT(service, service_name);                                                             \
        HOST_TEXT(port, port_name);                                                                   \
        return RAISE(UNOWNED, HOST(import, &service, &port));                                         \
    }
CHANGE_NAME(Publish_name, processes_publish_name)
CHANGE_NAME(Unpublish_name, processes_unpublish_name)

API(Lookup_name, const char *service_name, MPI_Info info, char *port_name) {
    CHECK(UNOWNED, RUNNING() ?: PRESENT(service_name) ?: VALID_INFO(info) ?: PRESENT(port_name));
    HOST_TEXT(service, service_name);
    RETURNED(imports_string, port);
    return RAISE(UNOWNED, HOST(processes_lookup_name, &service, &port) ?: store_port(port, port_name));
}
