// The receiving side of a collective whose sizes the receiver does not know.
#pragma once

#include "collectives/collectives.h"
#include "core/upcalls.h"

typedef wasmpi_mpi_dynamic_collectives_sink_t sink_t;

/// Where the user wants the blocks, and what is known about them once they have come.
struct wishes {
    enum target {
        EXACT = WASMPI_MPI_DYNAMIC_COLLECTIVES_TARGET_EXACT,
        BOUNDED = WASMPI_MPI_DYNAMIC_COLLECTIVES_TARGET_BOUNDED,
        ALLOCATED = WASMPI_MPI_DYNAMIC_COLLECTIVES_TARGET_ALLOCATED,
        EACH = WASMPI_MPI_DYNAMIC_COLLECTIVES_TARGET_EACH,
    } target;
    /// The buffer or, when ALLOCATED, where its address goes.
    void *buffer;
    int bound;
    MPI_Datatype datatype;
    MPIX_Block_function *function;
    void *state;

    /// Whether the total goes to `count`.
    bool counted;
    int *count;
    /// If not null, gets one count for each peer.
    int *counts_by_rank;

    /// Whether the sources are listed: in arrays of the user's, or in new ones when ALLOCATED.
    bool sparse;
    int *nsources;
    int maxsources;
    int *sources, *rcounts;
    int **new_sources, **new_rcounts;
};

struct receiver {
    struct hook hook;
    struct recipient recipient;
    struct wishes wishes;
    sink_t sink;
    int peers;
    uint64_t item_size;
    /// The outputs are written once, when the operation is first seen done, with this result.
    bool reported;
    int error;
};

/// Checks `wishes` and prepares to receive. With null `wishes`, this rank receives nothing.
int wasmpi_open_receiver(const struct wishes *wishes, const struct communicator *communicator, struct receiver **receiver);

/// Takes over from the call that started the operation: writes the outputs of a blocking one, or
/// ties the receiver to the `request` of a nonblocking one.
int wasmpi_conclude(struct receiver *receiver, progress_t progress, MPI_Comm comm, MPI_Request *request);
