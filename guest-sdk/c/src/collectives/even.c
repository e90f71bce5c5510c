// Collectives that move blocks of one size.
#include "collectives/collectives.h"

MODES(API, Barrier, Ibarrier, Barrier_init, (MPI_Comm comm), RUN(collectives_barrier, ID(comm), mode))

/// With two types, one address can stand for separate data.
#define MOVE(users, root, import, ...)                                                                     \
    PROVIDED(DISTINCT(sendtype == recvtype, sendcount < recvcount ? sendcount : recvcount, sendtype, users, root, comm), \
             RUN(collectives_##import, __VA_ARGS__, ID(comm), mode))

#define EVEN_COLLECTIVES(c, Count, Displacement, Bytes)                                                          \
    COLLECTIVE(Bcast, bcast, c, (INCOMING(Count), int root),                                                     \
               RUN(collectives_broadcast, RECEIVED, root, ID(comm), mode))                                       \
    COLLECTIVE(Gather, gather, c, (OUTGOING(Count), INCOMING(Count), int root),                                  \
               MOVE(ONLY_ROOT | FIRST_BLOCK, root, gather, UNLESS_IN_PLACE(sendbuf, SENT), EVEN(RECEIVED), root))  \
    COLLECTIVE(Scatter, scatter, c, (OUTGOING(Count), INCOMING(Count), int root),                                \
               MOVE(ONLY_ROOT | FIRST_BLOCK, root, scatter, EVEN(SENT), UNLESS_IN_PLACE(recvbuf, RECEIVED), root)) \
    COLLECTIVE(Allgather, allgather, c, (OUTGOING(Count), INCOMING(Count)),                                      \
               MOVE(FIRST_BLOCK, 0, all_gather, UNLESS_IN_PLACE(sendbuf, SENT), EVEN(RECEIVED)))                 \
    COLLECTIVE(Alltoall, alltoall, c, (OUTGOING(Count), INCOMING(Count)),                                        \
               MOVE(EVERY_RANK, 0, all_to_all, UNLESS_IN_PLACE(sendbuf, EVEN(SENT)), EVEN(RECEIVED)))            \
    COLLECTIVE(Neighbor_allgather, neighbor_allgather, c, (OUTGOING(Count), INCOMING(Count)),                    \
               MOVE(EVERY_RANK, 0, neighbor_all_gather, SENT, EVEN(RECEIVED)))                                   \
    COLLECTIVE(Neighbor_alltoall, neighbor_alltoall, c, (OUTGOING(Count), INCOMING(Count)),                      \
               MOVE(EVERY_RANK, 0, neighbor_all_to_all, EVEN(SENT), EVEN(RECEIVED)))
BOTH_WIDTHS(EVEN_COLLECTIVES)
