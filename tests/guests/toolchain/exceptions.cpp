// Exceptions and longjmp reach their handlers, and one that has none is explained.

#include <csetjmp>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

namespace solver {
struct Diverged {};
}  // namespace solver

struct Guard {
    ~Guard() {
        try {
            throw 1;
        } catch (int) {
            std::printf("unwound, ");
        }
    }
};

[[gnu::noinline]] static void fail(const std::string &how) {
    Guard guard;
    if (how == "class") throw solver::Diverged();
    throw std::out_of_range("no such cell");
}

static void promise(const std::string &how) noexcept { fail(how); }

static std::jmp_buf place;
[[gnu::noinline]] static void jump(int depth) {
    if (depth) jump(depth - 1);
    std::longjmp(place, 7);
}

static int after_jump() {
    int value = setjmp(place);
    if (!value) jump(3);
    return value;
}

int main(int argc, char **argv) {
    if (argc > 2) promise(argv[1]);
    if (argc > 1) fail(argv[1]);
    std::exception_ptr kept;
    try {
        fail("");
    } catch (const std::runtime_error &) {
        std::printf("the wrong handler, ");
    } catch (...) {
        kept = std::current_exception();
    }
    try {
        std::rethrow_exception(kept);
    } catch (const std::logic_error &error) {
        std::printf("%s, ", error.what());
    }
    try {
        argc = std::stoi("x");
    } catch (const std::invalid_argument &) {
        std::printf("not a number, ");
    }
    std::printf("jumped %d\n", after_jump());
}
