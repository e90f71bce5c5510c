// Collectives that move blocks of one size.
#include "collectives/collectives.h"

MODES(API, Barrier, Ibarrier, Barrier_init, (MPI_Comm comm), RUN(collectives_barrier, ID(comm), mode))

#define EVEN_COLLECTIVES(c, Count, Displacement, Bytes)                                                        \
    COLLECTIVE(Bcast, bcast, c, (INCOMING(Count), int root),                                                   \
               RUN(collectives_broadcast, RECEIVED, root, ID(comm), mode))                                     \
    COLLECTIVE(Gather, gather, c, (OUTGOING(Count), INCOMING(Count), int root),                                \
               RUN(collectives_gather, UNLESS_IN_PLACE(sendbuf, SENT), EVEN(RECEIVED), root, ID(comm), mode))  \
    COLLECTIVE(Scatter, scatter, c, (OUTGOING(Count), INCOMING(Count), int root),                              \
               RUN(collectives_scatter, EVEN(SENT), UNLESS_IN_PLACE(recvbuf, RECEIVED), root, ID(comm), mode)) \
    COLLECTIVE(Allgather, allgather, c, (OUTGOING(Count), INCOMING(Count)),                                    \
               RUN(collectives_all_gather, UNLESS_IN_PLACE(sendbuf, SENT), EVEN(RECEIVED), ID(comm), mode))    \
    COLLECTIVE(Alltoall, alltoall, c, (OUTGOING(Count), INCOMING(Count)),                                      \
               RUN(collectives_all_to_all, UNLESS_IN_PLACE(sendbuf, EVEN(SENT)), EVEN(RECEIVED), ID(comm), mode)) \
    COLLECTIVE(Neighbor_allgather, neighbor_allgather, c, (OUTGOING(Count), INCOMING(Count)),                  \
               RUN(collectives_neighbor_all_gather, SENT, EVEN(RECEIVED), ID(comm), mode))                     \
    COLLECTIVE(Neighbor_alltoall, neighbor_alltoall, c, (OUTGOING(Count), INCOMING(Count)),                    \
               RUN(collectives_neighbor_all_to_all, EVEN(SENT), EVEN(RECEIVED), ID(comm), mode))
BOTH_WIDTHS(EVEN_COLLECTIVES)
