// Partitioned sends and receives.
#include "core/info.h"
#include "core/requests.h"

#define PARTITIONED(Name, Buffer, import)                                                                   \
    API(Name, Buffer *buffer, int partitions, MPI_Count count, MPI_Datatype datatype, int peer, int tag,    \
        MPI_Comm comm, MPI_Info info, MPI_Request *request) {                                               \
        uint32_t handle;                                                                                    \
        CHECK(comm, VALID_INFO(info) ?: PRESENT(request)                                                    \
            ?: HOST(import, BUFFER(buffer, count, datatype), partitions, peer, tag, ID(comm), &handle));    \
        *request = record_request(handle, OWNER(comm), PERSISTENT, NULL);                                   \
        return MPI_SUCCESS;                                                                                 \
    }
PARTITIONED(Psend_init, const void, persistent_partitioned_send)
PARTITIONED(Precv_init, void, persistent_partitioned_receive)

API(Pready, int partition, MPI_Request request) {
    return RAISE_ON_REQUEST(request, HOST(persistent_mark_ready, ID(request), partition, partition));
}

API(Pready_range, int first, int last, MPI_Request request) {
    return RAISE_ON_REQUEST(request, HOST(persistent_mark_ready, ID(request), first, last));
}

API(Pready_list, int length, const int partitions[], MPI_Request request) {
    int error = ARRAY(partitions, length);
    for (int i = 0; i < length && !error; i++)
        error = HOST(persistent_mark_ready, ID(request), partitions[i], partitions[i]);
    return RAISE_ON_REQUEST(request, error);
}

static int has_arrived(MPI_Request request, int partition, int *flag) {
    bool arrived = true;
    if (request != MPI_REQUEST_NULL) {
        progress_t progress = RUN(requests_complete, ID(request), WASMPI_MPI_REQUESTS_MANNER_PEEK);
        TRY(state_of(progress) == REFUSED ? error_of(progress) : HOST(persistent_has_arrived, ID(request), partition, &arrived));
    }
    return STORE(flag, arrived);
}

API(Parrived, MPI_Request request, int partition, int *flag) {
    return RAISE_ON_REQUEST(request, PRESENT(flag) ?: has_arrived(request, partition, flag));
}
