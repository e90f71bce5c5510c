// What every file of the library uses: how a call is defined, reaches the host and fails.
//
// A function that can fail returns an MPI error class, so steps chain with `?:`, which stops at the
// first failure. The call that the user made hands the result to RAISE.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "imports.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define UNUSED __attribute__((unused))
#define SPREAD(...) __VA_ARGS__

#ifdef __wasm64__
#define ARCHITECTURE "wasm64"
#else
#define ARCHITECTURE "wasm32"
#endif

// ---- Defining calls

/// Defines PMPI_name, and MPI_name as a weak alias that a profiling layer can replace.
#define API_RETURNING(type, name, ...)                                         \
    type MPI_##name(__VA_ARGS__) __attribute__((weak, alias("PMPI_" #name))); \
    type PMPI_##name(__VA_ARGS__)
#define API(name, ...) API_RETURNING(int, name, __VA_ARGS__)

/// Expands FAMILY(suffix, Count, Displacement, Bytes) for the int calls and for the _c calls.
#define BOTH_WIDTHS(FAMILY) FAMILY(, int, int, MPI_Aint) FAMILY(_c, MPI_Count, MPI_Aint, MPI_Count)

/// An array whose numbers have 32 or 64 bits, according to the form of the call.
struct numbers {
    const void *values;
    bool wide;
};
#define NUMBERS(array) ((struct numbers){array, sizeof *(array) == sizeof(int64_t)})

static inline int64_t number_at(struct numbers numbers, size_t index) {
    return numbers.wide ? ((const int64_t *)numbers.values)[index]
                        : ((const int32_t *)numbers.values)[index];
}

/// Stores a number through a pointer of either width, or MPI_UNDEFINED when it does not fit.
#define STORE(pointer, number)                                                        \
    ({                                                                                \
        int64_t number_ = (number);                                                   \
        *(pointer) = (__typeof__(*(pointer)))number_ == number_ ? number_ : MPI_UNDEFINED; \
        MPI_SUCCESS;                                                                  \
    })

// ---- Failing

/// The kinds of object that the guest keeps something about.
enum kind { COMMUNICATOR, SESSION, WINDOW, OPEN_FILE, DATATYPE, GROUP, MESSAGE, INFO, KEYVAL, KINDS };

#define KIND_OF(handle)         \
    _Generic((handle),          \
        MPI_Comm: COMMUNICATOR, \
        MPI_Session: SESSION,   \
        MPI_Win: WINDOW,        \
        MPI_File: OPEN_FILE,    \
        MPI_Datatype: DATATYPE, \
        MPI_Group: GROUP,       \
        MPI_Message: MESSAGE,   \
        MPI_Info: INFO)

/// A handle as the host knows it.
#define ID(handle) ((uint32_t)(uintptr_t)(handle))

/// The object whose error handler gets an error.
struct owner {
    enum kind kind;
    uint32_t handle;
};
#define OWNER(handle) ((struct owner){KIND_OF(handle), ID(handle)})

/// In place of an owner, for a call that concerns no communicator, session, window or file.
#define UNOWNED MPI_COMM_NULL

/// Notes the cause of an error that the guest found, and returns `error`. An error that is raised
/// without such a note came from the host, which knows the cause.
__attribute__((cold, format(printf, 2, 3))) int wasmpi_reject(int error, const char *format, ...);

/// Gives `error` to the error handler of `owner`, and returns the code for the user.
__attribute__((cold)) int wasmpi_raise(const char *call, struct owner owner, int error);

#define RAISE_ON(call, owner, ...)                               \
    ({                                                           \
        int raised_ = (__VA_ARGS__);                             \
        UNLIKELY(raised_) ? wasmpi_raise(call, owner, raised_) : 0; \
    })

/// The result of the user's call: success, or what the error handler of `handle` makes of a failure.
#define RAISE(handle, ...) RAISE_ON(__func__, OWNER(handle), __VA_ARGS__)

/// Leaves the user's call if a step fails.
#define CHECK(handle, ...)                                                         \
    do {                                                                           \
        int failure_ = (__VA_ARGS__);                                              \
        if (UNLIKELY(failure_)) return wasmpi_raise(__func__, OWNER(handle), failure_); \
    } while (0)

/// Leaves an inner function if a step fails.
#define TRY(...)                                 \
    do {                                         \
        int failure_ = (__VA_ARGS__);            \
        if (UNLIKELY(failure_)) return failure_; \
    } while (0)

#define REQUIRE(condition, error, ...) (UNLIKELY(!(condition)) ? (wasmpi_reject(error, __VA_ARGS__), (error)) : 0)

/// A null pointer is an error that names its argument, not a trap.
#define PRESENT(pointer) REQUIRE((pointer) != NULL, MPI_ERR_ARG, "`%s` is a null pointer", #pointer)
#define PRESENT_IF(needed, pointer) ((needed) ? PRESENT(pointer) : 0)
#define NOT_NEGATIVE(number, error) \
    REQUIRE((number) >= 0, error, "`%s` is %lld, and must be 0 or more", #number, (long long)(number))

/// An array of `length` items, which may be null only when it is empty.
#define ARRAY(array, length) (NOT_NEGATIVE(length, MPI_ERR_ARG) ?: PRESENT_IF((length) > 0, array))

/// Which of MPI's two models are in use.
extern struct lifecycle {
    enum { WORLD_UNBORN, WORLD_ACTIVE, WORLD_FINALIZED } world;
    /// Open sessions, counting the world's.
    int sessions;
} wasmpi_lifecycle;

__attribute__((cold)) int wasmpi_not_running(void);
#define RUNNING() (UNLIKELY(!wasmpi_lifecycle.sessions) ? (wasmpi_not_running(), MPI_ERR_OTHER) : 0)

/// A rank has one thread, so every level holds. A number between two levels gets the higher.
static inline int granted_thread_level(int required) {
    return required <= MPI_THREAD_SINGLE       ? MPI_THREAD_SINGLE
           : required <= MPI_THREAD_FUNNELED   ? MPI_THREAD_FUNNELED
           : required <= MPI_THREAD_SERIALIZED ? MPI_THREAD_SERIALIZED
                                               : MPI_THREAD_MULTIPLE;
}

// ---- Memory

/// Zeroed memory for the library's own records. Ends the job when there is none.
void *wasmpi_allocate(uint64_t size);

/// Makes an array of `*capacity` items long enough to hold `index`. New items are zero.
void *wasmpi_grow(void *array, uint32_t *capacity, uint32_t index, size_t item_size);

/// A copy of the first `limit` bytes of `text`.
char *wasmpi_copy_text(const char *text, size_t limit);

/// Copies as much of `text` as fits `room` bytes, terminated, and returns its length there.
int wasmpi_put_text(char *destination, size_t room, const char *text);

static inline void free_pointed_to(void *pointer) {
    if (UNLIKELY(*(void **)pointer)) free(*(void **)pointer);
}

/// Declares an uninitialised array that lasts to the end of the block: on the stack unless huge.
#define SCRATCH(type, name, length)                                              \
    uint64_t name##_size = (uint64_t)(length) * sizeof(type);                    \
    __attribute__((cleanup(free_pointed_to))) void *name##_heap =                \
        UNLIKELY(name##_size > 256 * 1024) ? wasmpi_allocate(name##_size) : NULL; \
    type *name = name##_heap ?: __builtin_alloca(name##_size)

// ---- Reaching the host

/// Calls an import that returns a `result`, whose value goes to the last argument, if it has one.
#define HOST(function, ...)                                                   \
    ({                                                                        \
        wasmpi_mpi_types_error_t refusal_;                                    \
        wasmpi_mpi_##function(__VA_ARGS__, &refusal_) ? 0 : (int)refusal_;    \
    })

/// A WIT list or string holds a 32-bit address, whatever the size of a pointer.
#define ITEMS(list) ((__typeof__(*(list).item) *)POINTER((list).ptr))
#define LIST(type, array, length) \
    ((type){.ptr = ADDRESS((const __typeof__(*(type){0}.item) *){array}), .len = (length)})

/// Declares a variable for a list or string from the host, freed at the end of the block.
#define RETURNED(type, name) __attribute__((cleanup(type##_free))) type##_t name = {0}

/// The user's text as a WIT string, with each byte that is not part of valid UTF-8 written as \xNN.
imports_string_t wasmpi_host_text(const char *text);
#define HOST_TEXT(name, text) \
    __attribute__((cleanup(imports_string_free))) imports_string_t name = wasmpi_host_text(text)

/// A terminated copy of a WIT string, which the caller frees.
char *wasmpi_guest_text(imports_string_t text);

typedef wasmpi_mpi_types_buffer_t buffer_t;
typedef wasmpi_mpi_types_status_t host_status_t;
typedef wasmpi_mpi_types_progress_t progress_t;

enum mode {
    BLOCKING = WASMPI_MPI_TYPES_MODE_BLOCKING,
    NONBLOCKING = WASMPI_MPI_TYPES_MODE_NONBLOCKING,
    PERSISTENT = WASMPI_MPI_TYPES_MODE_PERSISTENT,
};

#define ADDRESS(pointer) ((int64_t)(uintptr_t)(pointer))
#define POINTER(address) ((void *)(uintptr_t)(address))
#define BUFFER(pointer, count, datatype) (&(buffer_t){ADDRESS(pointer), count, ID(datatype)})

enum state { DONE, PENDING, UPCALL, REFUSED };

static inline uint32_t value_of(progress_t progress) { return (uint32_t)progress; }
static inline enum state state_of(progress_t progress) { return (uint8_t)(progress >> 32); }
static inline int error_of(progress_t progress) { return (int)(progress >> 40); }
static inline progress_t refusal(int error) { return (uint64_t)error << 40 | (uint64_t)REFUSED << 32; }

/// Leaves a function that returns progress if a step fails.
#define TRY_OR_REFUSE(...)                                \
    do {                                                  \
        int failure_ = (__VA_ARGS__);                     \
        if (UNLIKELY(failure_)) return refusal(failure_); \
    } while (0)

/// Where the host leaves the status of the operation that was last done.
extern host_status_t wasmpi_status;

/// Serves upcalls and resumes the operation. Returns UPCALL only if the call must be made again.
progress_t wasmpi_serve_upcalls(progress_t progress);

/// Calls an import that returns progress, serving upcalls until it has another answer.
#define RUN(function, ...)                                                    \
    ({                                                                        \
        progress_t progress_;                                                 \
        do progress_ = wasmpi_mpi_##function(__VA_ARGS__);                    \
        while (UNLIKELY(state_of(progress_) == UPCALL) &&                     \
               state_of(progress_ = wasmpi_serve_upcalls(progress_)) == UPCALL); \
        progress_;                                                            \
    })
