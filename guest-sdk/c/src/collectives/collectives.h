// How a collective is defined in its three modes, and how its buffers reach the host.
#pragma once

#include "core/info.h"
#include "core/requests.h"

typedef wasmpi_mpi_collectives_layout_t layout_t;
typedef wasmpi_mpi_collectives_operands_t operands_t;

/// Defines a collective's three calls, whose own `parameters` come before the communicator. Each
/// evaluates `operation`, which gives progress and may use `comm` and `mode`.
#define MODES(DEFINE, Blocking, Nonblocking, Persistent, parameters, operation)                  \
    DEFINE(Blocking, SPREAD parameters) {                                                        \
        const enum mode mode = BLOCKING;                                                         \
        return RAISE(comm, error_of(operation));                                                 \
    }                                                                                            \
    DEFINE(Nonblocking, SPREAD parameters, MPI_Request *request) {                               \
        const enum mode mode = NONBLOCKING;                                                      \
        return STARTED(comm, mode, operation);                                                   \
    }                                                                                            \
    DEFINE(Persistent, SPREAD parameters, MPI_Info info, MPI_Request *request) {                 \
        const enum mode mode = PERSISTENT;                                                       \
        CHECK(comm, VALID_INFO(info));                                                           \
        return STARTED(comm, mode, operation);                                                   \
    }

/// COLLECTIVE(Bcast, bcast, _c, ...) defines MPI_Bcast_c, MPI_Ibcast_c and MPI_Bcast_init_c.
#define COLLECTIVE(Name, name, c, parameters, operation) \
    MODES(API, Name##c, I##name##c, Name##_init##c, (SPREAD parameters, MPI_Comm comm), operation)

#define EXTENSION(name, ...) int MPIX_##name(__VA_ARGS__)

// The parameters that most collectives have, and their values for the host.
#define OUTGOING(Count) const void *sendbuf, Count sendcount, MPI_Datatype sendtype
#define INCOMING(Count) void *recvbuf, Count recvcount, MPI_Datatype recvtype
#define SENT BUFFER(sendbuf, sendcount, sendtype)
#define RECEIVED BUFFER(recvbuf, recvcount, recvtype)
#define EVEN(buffer) (&(layout_t){WASMPI_MPI_COLLECTIVES_LAYOUT_EVEN, {.even = *(buffer)}})
#define UNLESS_IN_PLACE(pointer, value) ((pointer) == MPI_IN_PLACE ? NULL : (value))

/// The ranks that both read `sendbuf` and write `recvbuf`. Where those hold a block for each rank,
/// the FIRST_BLOCK is rank 0's own, and copying it onto itself does no harm.
enum users { EVERY_RANK = 0, ONLY_ROOT = 1, FIRST_BLOCK = 2 };

/// Fails if a rank would overwrite the `count` items at `buffer` while others still read them.
__attribute__((cold)) int wasmpi_check_shared_buffer(const void *buffer, MPI_Count count, MPI_Datatype datatype,
                                                     enum users users, int root, MPI_Comm comm);
#define DISTINCT(same_type, ...) \
    (UNLIKELY(sendbuf == recvbuf) && (same_type) ? wasmpi_check_shared_buffer(sendbuf, __VA_ARGS__) : 0)

/// The progress of `operation`, unless `check` fails.
#define PROVIDED(check, operation)                     \
    ({                                                 \
        int bad_ = (check);                            \
        UNLIKELY(bad_) ? refusal(bad_) : (operation);  \
    })

#define OPERANDS(Count) const void *sendbuf, void *recvbuf, Count count, MPI_Datatype datatype, MPI_Op op
#define COMBINED (&(operands_t){{sendbuf != MPI_IN_PLACE, ADDRESS(sendbuf)}, ADDRESS(recvbuf), ID(datatype), ID(op)})

/// Fails unless the user holds this operator. The host checks predefined ones.
int wasmpi_check_user_operator(MPI_Op op);

/// Runs a reduction of the operands that OPERANDS names, whose result `users` get.
#define REDUCTION_FOR(users, root, import, ...)                               \
    PROVIDED((ID(op) >= FIRST_CALLBACK ? wasmpi_check_user_operator(op) : 0)  \
                 ?: DISTINCT(true, count, datatype, users, root, comm),       \
             RUN(import, COMBINED, __VA_ARGS__))
#define REDUCTION(...) REDUCTION_FOR(EVERY_RANK, 0, __VA_ARGS__)

/// One block per peer, as the v and w forms describe them.
struct blocks {
    const void *base;
    struct numbers counts;
    /// In extents of `type`, or in bytes with `types`. With `adjacent`, there are none.
    struct numbers displacements;
    MPI_Datatype type;
    const MPI_Datatype *types;
    bool typed_each;
    bool adjacent;
};

int wasmpi_list_blocks(const struct blocks *blocks, int peers, buffer_t list[]);

/// Declares `name`, the layout of the first `peers` blocks, in a function that returns progress.
#define LISTED(name, blocks, peers)                                    \
    int name##_peers = (peers);                                        \
    SCRATCH(buffer_t, name##_list, name##_peers);                      \
    TRY_OR_REFUSE(wasmpi_list_blocks(blocks, name##_peers, name##_list)); \
    layout_t name = {WASMPI_MPI_COLLECTIVES_LAYOUT_LISTED,            \
                     {.listed = LIST(wasmpi_mpi_collectives_list_buffer_t, name##_list, name##_peers)}}
