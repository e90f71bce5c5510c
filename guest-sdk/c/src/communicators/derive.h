// Making one communicator from another.
#pragma once

#include "core/objects.h"

/// Runs an import that makes a communicator from `comm`, and stores its handle in `*made`.
#define DERIVE(comm, made, import, ...)                                                    \
    ({                                                                                     \
        struct object *parent_;                                                            \
        FIND(comm, &parent_) ?: PRESENT(made)                                              \
            ?: wasmpi_adopt_communicator(RUN(import, ID(comm), __VA_ARGS__), parent_, made); \
    })
