// What upcalls need to know about the operation that they serve.
#pragma once

#include "core/library.h"

/// Where the blocks of a dynamic collective go. Its address is the token that the host passes back.
struct recipient {
    /// What an `allocate` upcall was answered with.
    void *memory;
    MPIX_Block_function *function;
    void *state;
};
