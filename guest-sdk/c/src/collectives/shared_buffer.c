// Refusing one buffer for both sides of a collective, whose result would depend on timing.
#include "collectives/collectives.h"
#include "datatypes/datatypes.h"

int wasmpi_check_shared_buffer(const void *buffer, MPI_Count count, MPI_Datatype datatype, enum users users, int root,
                               MPI_Comm comm) {
    // The host has more exact words for these.
    if (buffer == MPI_BOTTOM || buffer == MPI_IN_PLACE || count <= 0) return MPI_SUCCESS;
    const struct communicator *record = lookup(COMMUNICATOR, ID(comm));
    bool inter = record && record->remote_size;
    if (users & ONLY_ROOT && (!record || inter || !is_root(record, root))) return MPI_SUCCESS;
    if (users & FIRST_BLOCK && record && !inter && record->rank == 0) return MPI_SUCCESS;
    struct datatype *type;
    return find_datatype(datatype, &type)
        ?: REQUIRE(!type->description.size, MPI_ERR_BUFFER,
                   "the send and receive buffers are the same: use two, or MPI_IN_PLACE where it is allowed");
}
