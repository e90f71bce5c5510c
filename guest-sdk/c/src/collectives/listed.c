// The v and w collectives, which list a block for each peer.
#include "collectives/collectives.h"
#include "datatypes/datatypes.h"

int wasmpi_list_blocks(const struct blocks *blocks, int peers, buffer_t list[]) {
    if (!peers) return MPI_SUCCESS;
    struct datatype *type = NULL;
    TRY(REQUIRE(blocks->counts.values, MPI_ERR_COUNT, "an array of counts is a null pointer")
        ?: REQUIRE(blocks->adjacent || blocks->displacements.values, MPI_ERR_ARG, "an array of displacements is a null pointer")
        ?: (blocks->typed_each ? REQUIRE(blocks->types, MPI_ERR_TYPE, "an array of datatypes is a null pointer")
                               : find_datatype(blocks->type, &type)));
    int64_t unit = type ? type->description.extent : 1, items_so_far = 0;
    for (int i = 0; i < peers; i++) {
        int64_t count = number_at(blocks->counts, i), offset;
        TRY(in_bytes(blocks->adjacent ? items_so_far : number_at(blocks->displacements, i), unit, &offset));
        // From a null or in-place pointer, a displacement is left out so that the host sees that pointer.
        if (blocks->base == MPI_IN_PLACE || (blocks->base == MPI_BOTTOM && type && !type->description.true_lower_bound)) offset = 0;
        // One in bytes may be a difference of addresses, and wraps as they do.
        int64_t address = type ? ADDRESS(blocks->base) + offset : ADDRESS((uintptr_t)blocks->base + offset);
        list[i] = (buffer_t){address, count, ID(type ? blocks->type : blocks->types[i])};
        items_so_far += count;
    }
    return MPI_SUCCESS;
}

static progress_t gather(buffer_t *outgoing, const struct blocks *blocks, int root, MPI_Comm comm, enum mode mode) {
    struct communicator *record;
    TRY_OR_REFUSE(FIND(comm, &record));
    LISTED(incoming, blocks, is_root(record, root) ? peers_of(record) : 0);
    return RUN(collectives_gather, outgoing, &incoming, root, ID(comm), mode);
}

static progress_t scatter(const struct blocks *blocks, buffer_t *incoming, int root, MPI_Comm comm, enum mode mode) {
    struct communicator *record;
    TRY_OR_REFUSE(FIND(comm, &record));
    LISTED(outgoing, blocks, is_root(record, root) ? peers_of(record) : 0);
    return RUN(collectives_scatter, &outgoing, incoming, root, ID(comm), mode);
}

static progress_t all_gather(buffer_t *outgoing, const struct blocks *blocks, MPI_Comm comm, enum mode mode) {
    struct communicator *record;
    TRY_OR_REFUSE(FIND(comm, &record));
    LISTED(incoming, blocks, peers_of(record));
    return RUN(collectives_all_gather, outgoing, &incoming, ID(comm), mode);
}

static progress_t all_to_all(const struct blocks *sent, const struct blocks *received, MPI_Comm comm, enum mode mode) {
    struct communicator *record;
    TRY_OR_REFUSE(FIND(comm, &record));
    LISTED(outgoing, sent, sent->base == MPI_IN_PLACE ? 0 : peers_of(record));
    LISTED(incoming, received, peers_of(record));
    return RUN(collectives_all_to_all, UNLESS_IN_PLACE(sent->base, &outgoing), &incoming, ID(comm), mode);
}

int wasmpi_find_with_degrees(MPI_Comm comm, struct communicator **record) {
    TRY(FIND(comm, record));
    if ((*record)->degrees_known) return MPI_SUCCESS;
    RETURNED(wasmpi_mpi_topologies_neighborhood, neighborhood);
    TRY(HOST(topologies_neighbors, ID(comm), &neighborhood));
    (*record)->degrees_known = true;
    (*record)->sources = neighborhood.sources.len;
    (*record)->destinations = neighborhood.destinations.len;
    return MPI_SUCCESS;
}

static progress_t neighbor_all_gather(buffer_t *outgoing, const struct blocks *blocks, MPI_Comm comm, enum mode mode) {
    struct communicator *record;
    TRY_OR_REFUSE(wasmpi_find_with_degrees(comm, &record));
    LISTED(incoming, blocks, record->sources);
    return RUN(collectives_neighbor_all_gather, outgoing, &incoming, ID(comm), mode);
}

static progress_t neighbor_all_to_all(const struct blocks *sent, const struct blocks *received, MPI_Comm comm, enum mode mode) {
    struct communicator *record;
    TRY_OR_REFUSE(wasmpi_find_with_degrees(comm, &record));
    LISTED(outgoing, sent, record->destinations);
    LISTED(incoming, received, record->sources);
    return RUN(collectives_neighbor_all_to_all, &outgoing, &incoming, ID(comm), mode);
}

// The parameters of one side, `send` or `recv`, and the blocks that they describe.
#define V(side, Count, Displacement) \
    void *side##buf, const Count side##counts[], const Displacement side##displs[], MPI_Datatype side##type
#define W(side, Count, Displacement) \
    void *side##buf, const Count side##counts[], const Displacement side##displs[], const MPI_Datatype side##types[]
#define BLOCKS(side, ...) (&(struct blocks){side##buf, NUMBERS(side##counts), NUMBERS(side##displs), __VA_ARGS__})
#define V_BLOCKS(side) BLOCKS(side, .type = side##type)
#define W_BLOCKS(side) BLOCKS(side, .types = side##types, .typed_each = true)

#define LISTED_COLLECTIVES(c, Count, Displacement, Bytes)                                                       \
    COLLECTIVE(Gatherv, gatherv, c, (OUTGOING(Count), V(recv, Count, Displacement), int root),                  \
               gather(UNLESS_IN_PLACE(sendbuf, SENT), V_BLOCKS(recv), root, comm, mode))                        \
    COLLECTIVE(Scatterv, scatterv, c, (const V(send, Count, Displacement), INCOMING(Count), int root),          \
               scatter(V_BLOCKS(send), UNLESS_IN_PLACE(recvbuf, RECEIVED), root, comm, mode))                   \
    COLLECTIVE(Allgatherv, allgatherv, c, (OUTGOING(Count), V(recv, Count, Displacement)),                      \
               all_gather(UNLESS_IN_PLACE(sendbuf, SENT), V_BLOCKS(recv), comm, mode))                          \
    COLLECTIVE(Alltoallv, alltoallv, c, (const V(send, Count, Displacement), V(recv, Count, Displacement)),     \
               all_to_all(V_BLOCKS(send), V_BLOCKS(recv), comm, mode))                                          \
    COLLECTIVE(Alltoallw, alltoallw, c, (const W(send, Count, Displacement), W(recv, Count, Displacement)),     \
               all_to_all(W_BLOCKS(send), W_BLOCKS(recv), comm, mode))                                          \
    COLLECTIVE(Neighbor_allgatherv, neighbor_allgatherv, c, (OUTGOING(Count), V(recv, Count, Displacement)),    \
               neighbor_all_gather(SENT, V_BLOCKS(recv), comm, mode))                                           \
    COLLECTIVE(Neighbor_alltoallv, neighbor_alltoallv, c,                                                       \
               (const V(send, Count, Displacement), V(recv, Count, Displacement)),                              \
               neighbor_all_to_all(V_BLOCKS(send), V_BLOCKS(recv), comm, mode))                                 \
    COLLECTIVE(Neighbor_alltoallw, neighbor_alltoallw, c,                                                       \
               (const W(send, Count, MPI_Aint), W(recv, Count, MPI_Aint)),                                      \
               neighbor_all_to_all(W_BLOCKS(send), W_BLOCKS(recv), comm, mode))
BOTH_WIDTHS(LISTED_COLLECTIVES)
