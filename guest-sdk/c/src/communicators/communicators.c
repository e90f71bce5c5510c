// The record of a communicator, and the questions that it answers without the host.
#include "core/objects.h"

int wasmpi_adopt_communicator(progress_t progress, const struct object *parent, MPI_Comm *made) {
    *made = MPI_COMM_NULL;
    uint32_t handle = value_of(progress);
    if (error_of(progress) || handle == ID(MPI_COMM_NULL)) return error_of(progress);
    wasmpi_mpi_communicators_description_t description;
    TRY(HOST(communicators_describe, handle, &description));
    struct communicator *record = wasmpi_register(COMMUNICATOR, handle, sizeof *record);
    record->object.origin = parent->origin;
    record->object.errhandler = parent->errhandler;
    record->rank = description.rank;
    record->size = description.size;
    record->remote_size = description.remote_size;
    record->heterogeneous = description.heterogeneous;
    *made = POINTER(handle);
    return MPI_SUCCESS;
}

API(Comm_rank, MPI_Comm comm, int *rank) {
    struct communicator *record;
    return RAISE(comm, FIND(comm, &record) ?: PRESENT(rank) ?: STORE(rank, record->rank));
}

API(Comm_size, MPI_Comm comm, int *size) {
    struct communicator *record;
    return RAISE(comm, FIND(comm, &record) ?: PRESENT(size) ?: STORE(size, record->size));
}

API(Comm_remote_size, MPI_Comm comm, int *size) {
    struct communicator *record;
    return RAISE(comm, FIND(comm, &record) ?: PRESENT(size)
        ?: REQUIRE(record->remote_size, MPI_ERR_COMM, "an intracommunicator has no remote group")
        ?: STORE(size, record->remote_size));
}

API(Comm_test_inter, MPI_Comm comm, int *flag) {
    struct communicator *record;
    return RAISE(comm, FIND(comm, &record) ?: PRESENT(flag) ?: STORE(flag, record->remote_size != 0));
}

int MPIX_Comm_is_heterogeneous(MPI_Comm comm, int *flag) {
    struct communicator *record;
    return RAISE(comm, FIND(comm, &record) ?: PRESENT(flag) ?: STORE(flag, record->heterogeneous));
}
