// Sends and receives, apart from buffered sends and those that follow a probe.
#include "point_to_point/sends.h"

#define SENDS(Name, name, completion, c, Count)                                                       \
    API(Name##c, SEND_PARAMETERS(Count)) { return RAISE(comm, error_of(SEND(completion, BLOCKING))); } \
    API(I##name##c, SEND_PARAMETERS(Count), MPI_Request *request) {                                   \
        return STARTED(comm, NONBLOCKING, START_SEND(completion));                                    \
    }                                                                                                 \
    API(Name##_init##c, SEND_PARAMETERS(Count), MPI_Request *request) {                               \
        return STARTED(comm, PERSISTENT, SEND(completion, PERSISTENT));                               \
    }

#define RECEIVE_PARAMETERS(Count) void *buffer, Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm
#define RECEIVE_ARGUMENTS BUFFER(buffer, count, datatype), source, tag, ID(comm)

#define RECEIVES(c, Count)                                                                                  \
    API(Recv##c, RECEIVE_PARAMETERS(Count), MPI_Status *status) {                                           \
        return RAISE(comm, with_status(RUN(point_to_point_receive, RECEIVE_ARGUMENTS, BLOCKING), status));  \
    }                                                                                                       \
    API(Irecv##c, RECEIVE_PARAMETERS(Count), MPI_Request *request) {                                        \
        return STARTED(comm, NONBLOCKING, wasmpi_mpi_point_to_point_start_receive(RECEIVE_ARGUMENTS));      \
    }                                                                                                       \
    API(Recv_init##c, RECEIVE_PARAMETERS(Count), MPI_Request *request) {                                    \
        return STARTED(comm, PERSISTENT, RUN(point_to_point_receive, RECEIVE_ARGUMENTS, PERSISTENT));       \
    }

#define EXCHANGE(outgoing, mode)                                                                          \
    RUN(point_to_point_exchange, outgoing, dest, sendtag, BUFFER(buffer, count, datatype), source, recvtag, \
        ID(comm), mode)

#define EXCHANGES(Name, Iname, outgoing, ...)                                                \
    API(Name, __VA_ARGS__, int source, int recvtag, MPI_Comm comm, MPI_Status *status) {  \
        return RAISE(comm, with_status(EXCHANGE(outgoing, BLOCKING), status));               \
    }                                                                                        \
    API(Iname, __VA_ARGS__, int source, int recvtag, MPI_Comm comm, MPI_Request *request) { \
        return STARTED(comm, NONBLOCKING, EXCHANGE(outgoing, NONBLOCKING));                  \
    }

#define MESSAGES(c, Count, Displacement, Bytes)                                                             \
    SENDS(Send, send, STANDARD, c, Count)                                                                   \
    SENDS(Ssend, ssend, SYNCHRONOUS, c, Count)                                                              \
    SENDS(Rsend, rsend, READY, c, Count)                                                                    \
    RECEIVES(c, Count)                                                                                      \
    EXCHANGES(Sendrecv##c, Isendrecv##c, BUFFER(sendbuf, sendcount, sendtype), const void *sendbuf,         \
              Count sendcount, MPI_Datatype sendtype, int dest, int sendtag, void *buffer, Count count,     \
              MPI_Datatype datatype)                                                                        \
    EXCHANGES(Sendrecv_replace##c, Isendrecv_replace##c, NULL, void *buffer, Count count,                   \
              MPI_Datatype datatype, int dest, int sendtag)
BOTH_WIDTHS(MESSAGES)
