// Neither toolchain can unwind, so a throw ends the rank, with a message that says what was thrown.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <typeinfo>

namespace {

// The Itanium ABI's description of a class with one public base at its start.
struct DerivedClass {
    const void *vtable;
    const char *name;
    const std::type_info *base;
};

bool is_standard_exception(const std::type_info *type) {
    while (std::strstr(typeid(*type).name(), "__si_class_type_info"))
        type = reinterpret_cast<const DerivedClass *>(type)->base;
    return *type == typeid(std::exception);
}

[[noreturn]] void end_rank(const char *description) {
    std::fprintf(stderr, "a C++ exception was thrown, and wasmpi cannot catch exceptions: %s\n",
                 description);
    std::abort();
}

}  // namespace

extern "C" {

void *__cxa_allocate_exception(std::size_t size) noexcept {
    void *object = std::malloc(size);
    if (!object) end_rank("out of memory");
    return object;
}

[[noreturn]] void __cxa_throw(void *object, std::type_info *type, void *(*)(void *)) {
    end_rank(is_standard_exception(type) ? static_cast<std::exception *>(object)->what()
                                         : "it is not a std::exception");
}

[[noreturn]] void __cxa_rethrow() { end_rank("nothing had been caught to throw again"); }
}
