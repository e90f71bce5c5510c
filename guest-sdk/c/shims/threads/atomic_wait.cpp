// Where libc++ blocks for an atomic, a latch or a semaphore, once polling has shown no change.

#include <atomic>
#include <wasmpi_limitation.h>

_LIBCPP_BEGIN_NAMESPACE_STD

void __atomic_wait_global_table(const void *, __cxx_contention_t) noexcept {
    WAIT_FOREVER("an atomic wait", "another thread's store");
}

_LIBCPP_END_NAMESPACE_STD
