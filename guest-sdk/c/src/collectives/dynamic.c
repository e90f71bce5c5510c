// The scalable vector (dv) and dynamically sized collectives.
#include "collectives/receivers.h"
#include "datatypes/datatypes.h"

// In the functions below, a null `request` means the blocking form.
#define MODE (request ? NONBLOCKING : BLOCKING)

static int broadcast(const struct wishes *wishes, int root, MPI_Comm comm, MPI_Request *request) {
    struct communicator *record;
    struct receiver *receiver;
    TRY(FIND(comm, &record));
    bool sends = is_root(record, root);
    buffer_t outgoing = *BUFFER(NULL, 0, MPI_BYTE);
    if (sends) {
        const int *count = wishes->count;
        void *const *baseptr = wishes->target == ALLOCATED ? wishes->buffer : &wishes->buffer;
        TRY(PRESENT(count) ?: PRESENT(baseptr));
        outgoing = *BUFFER(*baseptr, *count, wishes->datatype);
    }
    TRY(wasmpi_open_receiver(sends || root == MPI_PROC_NULL ? NULL : wishes, record, &receiver));
    progress_t progress = RUN(dynamic_collectives_broadcast, &outgoing, &receiver->sink, root, ID(comm), MODE);
    return wasmpi_conclude(receiver, progress, comm, request);
}

static int gather(buffer_t *outgoing, const struct wishes *wishes, int root, MPI_Comm comm, MPI_Request *request) {
    struct communicator *record;
    struct receiver *receiver;
    TRY(FIND(comm, &record) ?: wasmpi_open_receiver(is_root(record, root) ? wishes : NULL, record, &receiver));
    progress_t progress = RUN(dynamic_collectives_gather, outgoing, &receiver->sink, root, ID(comm), MODE);
    return wasmpi_conclude(receiver, progress, comm, request);
}

static int all_gather(buffer_t *outgoing, const struct wishes *wishes, MPI_Comm comm, MPI_Request *request) {
    struct communicator *record;
    struct receiver *receiver;
    TRY(FIND(comm, &record) ?: wasmpi_open_receiver(wishes, record, &receiver));
    progress_t progress = RUN(dynamic_collectives_all_gather, outgoing, &receiver->sink, ID(comm), MODE);
    return wasmpi_conclude(receiver, progress, comm, request);
}

static int scatter(const struct blocks *blocks, const struct wishes *wishes, int root, MPI_Comm comm, MPI_Request *request) {
    struct communicator *record;
    struct receiver *receiver;
    TRY(FIND(comm, &record));
    int peers = is_root(record, root) ? peers_of(record) : 0;
    bool receives = !record->remote_size || (root != MPI_ROOT && root != MPI_PROC_NULL);
    SCRATCH(buffer_t, list, peers);
    TRY(wasmpi_list_blocks(blocks, peers, list) ?: wasmpi_open_receiver(receives ? wishes : NULL, record, &receiver));
    __auto_type outgoing = LIST(wasmpi_mpi_dynamic_collectives_list_buffer_t, list, peers);
    progress_t progress = RUN(dynamic_collectives_scatter, &outgoing, &receiver->sink, root, ID(comm), MODE);
    return wasmpi_conclude(receiver, progress, comm, request);
}

static int all_to_all(const struct blocks *blocks, int ndests, const int dests[], const struct wishes *wishes,
                      MPI_Comm comm, MPI_Request *request) {
    struct communicator *record;
    struct receiver *receiver;
    TRY(FIND(comm, &record) ?: ARRAY(dests, ndests));
    SCRATCH(buffer_t, list, ndests);
    SCRATCH(wasmpi_mpi_dynamic_collectives_addressed_t, addressed, ndests);
    TRY(wasmpi_list_blocks(blocks, ndests, list) ?: wasmpi_open_receiver(wishes, record, &receiver));
    for (int i = 0; i < ndests; i++) addressed[i] = (wasmpi_mpi_dynamic_collectives_addressed_t){dests[i], list[i]};
    __auto_type outgoing = LIST(wasmpi_mpi_dynamic_collectives_list_addressed_t, addressed, ndests);
    progress_t progress = RUN(dynamic_collectives_all_to_all, &outgoing, &receiver->sink, ID(comm), MODE);
    return wasmpi_conclude(receiver, progress, comm, request);
}

/// For an operation with no outputs but its buffer.
static int plain(progress_t progress, MPI_Comm comm, MPI_Request *request) {
    return request ? adopt_request(progress, OWNER(comm), NONBLOCKING, request) : error_of(progress);
}

/// Defines MPIX_Name and MPIX_Iname. Each evaluates `operation`, which may use `comm` and `request`.
#define DYNAMIC(Name, name, parameters, operation)                              \
    EXTENSION(Name, SPREAD parameters, MPI_Comm comm) {                         \
        MPI_Request *const request = NULL;                                      \
        return RAISE(comm, operation);                                          \
    }                                                                           \
    EXTENSION(I##name, SPREAD parameters, MPI_Comm comm, MPI_Request *request) { \
        return RAISE(comm, PRESENT(request) ?: operation);                      \
    }

#define WISHES(target, ...) (&(struct wishes){target, recvbuf, .datatype = recvtype, __VA_ARGS__})

DYNAMIC(Gatherdv, gatherdv, (OUTGOING(int), INCOMING(int), int root),
        gather(SENT, WISHES(EXACT, .bound = recvcount), root, comm, request))
DYNAMIC(Allgatherdv, allgatherdv, (OUTGOING(int), INCOMING(int)),
        all_gather(SENT, WISHES(EXACT, .bound = recvcount), comm, request))
DYNAMIC(Scatterdv, scatterdv, (OUTGOING(int), INCOMING(int), int root),
        plain(RUN(dynamic_collectives_scatter_requested, SENT, RECEIVED, root, ID(comm), MODE), comm, request))
DYNAMIC(Reduce_scatterdv, reduce_scatterdv, (OPERANDS(int)),
        plain(REDUCTION(dynamic_collectives_reduce_scatter_requested, count, -1, ID(comm), MODE), comm, request))

#define ADDRESSED \
    const void *sendbuf, int ndests, const int dests[], const int scounts[], const int sdispls[], MPI_Datatype sendtype
#define ALL_TO_ALL(wishes) \
    all_to_all(&(struct blocks){sendbuf, NUMBERS(scounts), NUMBERS(sdispls), .type = sendtype}, ndests, dests, wishes, comm, request)

DYNAMIC(Alltoalldv, alltoalldv, (ADDRESSED, INCOMING(int), int maxsources, int *nsources, int sources[], int rcounts[]),
        ALL_TO_ALL(WISHES(BOUNDED, .bound = recvcount, .sparse = true, nsources, maxsources, sources, rcounts)))
DYNAMIC(Alltoalldv_alloc, alltoalldv_alloc,
        (ADDRESSED, void *recvbuf, MPI_Datatype recvtype, int *nsources, int **sources, int **rcounts),
        ALL_TO_ALL(WISHES(ALLOCATED, .sparse = true, nsources, .new_sources = sources, .new_rcounts = rcounts)))
DYNAMIC(Alltoalldv_each, alltoalldv_each, (ADDRESSED, MPI_Datatype recvtype, MPIX_Block_function *function, void *state),
        ALL_TO_ALL((&(struct wishes){EACH, .datatype = recvtype, .function = function, .state = state})))

/// The four dynamically sized collectives, for one way to receive.
#define SIZED(suffix, receiving, target, limit)                                                                 \
    DYNAMIC(Bcast##suffix, bcast##suffix, (SPREAD receiving, int *count, int root),                             \
            broadcast(COUNTED(target, limit, NULL), root, comm, request))                                       \
    DYNAMIC(Gather##suffix, gather##suffix, (OUTGOING(int), SPREAD receiving, int *count, int rcounts[], int root), \
            gather(SENT, COUNTED(target, limit, rcounts), root, comm, request))                                 \
    DYNAMIC(Allgather##suffix, allgather##suffix, (OUTGOING(int), SPREAD receiving, int *count, int rcounts[]), \
            all_gather(SENT, COUNTED(target, limit, rcounts), comm, request))                                   \
    DYNAMIC(Scatter##suffix, scatter##suffix,                                                                   \
            (const void *sendbuf, const int scounts[], MPI_Datatype sendtype, SPREAD receiving, int *count, int root), \
            scatter(&(struct blocks){sendbuf, NUMBERS(scounts), .type = sendtype, .adjacent = true},            \
                    COUNTED(target, limit, NULL), root, comm, request))
#define COUNTED(target, limit, rcounts) \
    WISHES(target, .bound = limit, .counted = true, .count = count, .counts_by_rank = rcounts)
SIZED(_dyn, (INCOMING(int)), BOUNDED, recvcount)
SIZED(_alloc, (void *recvbuf, MPI_Datatype recvtype), ALLOCATED, 0)
