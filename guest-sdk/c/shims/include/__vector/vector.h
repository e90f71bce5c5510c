// `wasmpi check` knows a vector's size only if every file that may change it tells.
#pragma once

#if !__has_feature(address_sanitizer)
extern "C" {
extern const char wasmpi_has_unchecked_vectors;
__attribute__((weak)) const char wasmpi_has_unchecked_vectors = 1;
}
#endif

#include_next <__vector/vector.h>
