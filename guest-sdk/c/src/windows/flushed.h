// An access that the host completes at once saves the flush after it a call to the host.
#pragma once

#include "core/library.h"

/// The target of the last call on any window, if that was such an access. Otherwise `win` is null.
extern struct flushed {
    MPI_Win win;
    int target;
} wasmpi_flushed;
