// What becomes of an exception that nothing catches, and of the destructors of `thread_local` objects.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cxxabi.h>
#include <exception>
#include <typeinfo>

#include "imports.h"

extern "C" void *__cxa_begin_catch(void *) noexcept;
extern "C" void __asan_handle_no_return();

namespace {

// The exception that began the unwinding, if one is going on.
void *unwinding;
bool is_terminating;

// Prints the mangled name of a class, or of the few other types that people throw. The whole
// demangler is large, and every program would have to load it.
void __print_type(const char *name) {
    const char *const plain[][2] = {{"i", "int"}, {"d", "double"}, {"PKc", "char const*"}};
    for (const auto &type : plain)
        if (!std::strcmp(name, type[0])) return void(std::fputs(type[1], stderr));
    const char *rest = name + (*name == 'N'), *separator = "";
    if (!std::strncmp(rest, "St", 2)) {
        std::fputs("std::", stderr);
        rest += std::strncmp(rest, "St3__1", 6) ? 2 : 6;
    }
    for (char *part; long length = std::strtol(rest, &part, 10); rest = part + length, separator = "::")
        std::fprintf(stderr, "%s%.*s", separator, int(length), part);
    if (*rest == 'I')
        std::fputs("<...>", stderr);
    else if (*rest != 'E')
        std::fputs(rest, stderr);
}

// In the words of GCC's library, which users know.
[[noreturn]] void __report_and_end() {
    is_terminating = true;
    // On Wasm a `noexcept` function terminates without catching.
    if (std::uncaught_exceptions()) __cxa_begin_catch(unwinding);
    const std::type_info *type = abi::__cxa_current_exception_type();
    if (!type) {
        std::fputs("terminate called without an active exception\n", stderr);
        std::abort();
    }
    std::fputs("terminate called after throwing an instance of '", stderr);
    __print_type(type->name());
    std::fputs("'\n", stderr);
    try {
        throw;
    } catch (const std::exception &exception) {
        std::fprintf(stderr, "  what():  %s\n", exception.what());
    } catch (...) {
    }
    wasmpi_mpi_job_fail_on_throw();
    __builtin_unreachable();
}

}  // namespace

extern "C" {

std::terminate_handler __cxa_terminate_handler = __report_and_end;

int _Unwind_RaiseException(void *exception) {
    if (std::uncaught_exceptions() == 1 && !is_terminating) {
        unwinding = exception;
        wasmpi_mpi_job_note_throw();
    }
    // The code that throws may not be built for checking, though its callers are.
    __asan_handle_no_return();
    __builtin_wasm_throw(0, exception);
}

// Wasm cannot tell beforehand that an exception has no handler, so it unwinds as far as this.
void wasmpi_terminate_on_throw(void (*program)()) noexcept { program(); }

int __cxa_atexit(void (*)(void *), void *, void *);

// The one thread ends with the program.
int __cxa_thread_atexit(void (*destructor)(void *), void *object, void *module) noexcept {
    return __cxa_atexit(destructor, object, module);
}
}
