// Probes, and receiving the messages that they take.
#include "core/requests.h"

/// It waits when there is no `flag`, and takes the message when there is a `message`.
static int probe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status) {
    progress_t progress = RUN(point_to_point_probe, source, tag, ID(comm), !flag, message != NULL);
    TRY(with_status(progress, status));
    bool found = state_of(progress) == DONE;
    if (flag) *flag = found;
    if (!message) return MPI_SUCCESS;
    *message = found ? POINTER(value_of(progress)) : MPI_MESSAGE_NULL;
    if (ID(*message) >= FIRST_HANDLE) {
        struct object *object = wasmpi_register(MESSAGE, ID(*message), sizeof *object);
        object->origin = ID(comm);
    }
    return MPI_SUCCESS;
}

API(Probe, int source, int tag, MPI_Comm comm, MPI_Status *status) {
    return RAISE(comm, probe(source, tag, comm, NULL, NULL, status));
}

API(Iprobe, int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status) {
    return RAISE(comm, PRESENT(flag) ?: probe(source, tag, comm, flag, NULL, status));
}

API(Mprobe, int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status) {
    return RAISE(comm, PRESENT(message) ?: probe(source, tag, comm, NULL, message, status));
}

API(Improbe, int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status) {
    return RAISE(comm, PRESENT(flag) ?: PRESENT(message) ?: probe(source, tag, comm, flag, message, status));
}

static MPI_Comm communicator_of(const MPI_Message *message) {
    const struct object *object = message ? lookup(MESSAGE, ID(*message)) : NULL;
    return object ? POINTER(object->origin) : UNOWNED;
}

static progress_t receive_taken(buffer_t *data, MPI_Message *message, enum mode mode) {
    TRY_OR_REFUSE(PRESENT(message));
    progress_t progress = RUN(point_to_point_receive_taken, data, ID(*message), mode);
    if (state_of(progress) == REFUSED) return progress;
    struct object *object = lookup(MESSAGE, ID(*message));
    if (object) wasmpi_forget(MESSAGE, object);
    *message = MPI_MESSAGE_NULL;
    return progress;
}

#define MATCHED_RECEIVES(c, Count, Displacement, Bytes)                                                       \
    API(Mrecv##c, void *buffer, Count count, MPI_Datatype datatype, MPI_Message *message, MPI_Status *status) { \
        MPI_Comm comm = communicator_of(message);                                                             \
        return RAISE(comm, with_status(receive_taken(BUFFER(buffer, count, datatype), message, BLOCKING), status)); \
    }                                                                                                         \
    API(Imrecv##c, void *buffer, Count count, MPI_Datatype datatype, MPI_Message *message, MPI_Request *request) { \
        MPI_Comm comm = communicator_of(message);                                                             \
        return STARTED(comm, NONBLOCKING, receive_taken(BUFFER(buffer, count, datatype), message, NONBLOCKING)); \
    }
BOTH_WIDTHS(MATCHED_RECEIVES)
