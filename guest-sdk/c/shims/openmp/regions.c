/* Parallel regions and what synchronizes them. A team is the calling thread. */

#include "runtime.h"

#include <stdarg.h>

enum { MAX_CAPTURES = 128 };

static int level;

/* A region's body takes two thread numbers and a word for each variable that it captures. Every
 * count needs a call of its own type. CALLS_n makes the n cases that follow the given arguments. */
#define TYPE(index) , uintptr_t
#define VALUE(index) , words[index]
#define EACH_1(item, first) item(first)
#define EACH_2(item, first) EACH_1(item, first) EACH_1(item, first + 1)
#define EACH_4(item, first) EACH_2(item, first) EACH_2(item, first + 2)
#define EACH_8(item, first) EACH_4(item, first) EACH_4(item, first + 4)
#define EACH_16(item, first) EACH_8(item, first) EACH_8(item, first + 8)
#define EACH_32(item, first) EACH_16(item, first) EACH_16(item, first + 16)
#define EACH_64(item, first) EACH_32(item, first) EACH_32(item, first + 32)
#define OPEN(...) __VA_ARGS__
#define CALLS_1(count, types, values) \
    case count: return ((void (*)(int32_t *, int32_t * OPEN types))body)(&thread, &thread OPEN values);
#define CALLS_2(count, types, values) \
    CALLS_1(count, types, values) CALLS_1(count + 1, (OPEN types EACH_1(TYPE, count)), (OPEN values EACH_1(VALUE, count)))
#define CALLS_4(count, types, values) \
    CALLS_2(count, types, values) CALLS_2(count + 2, (OPEN types EACH_2(TYPE, count)), (OPEN values EACH_2(VALUE, count)))
#define CALLS_8(count, types, values) \
    CALLS_4(count, types, values) CALLS_4(count + 4, (OPEN types EACH_4(TYPE, count)), (OPEN values EACH_4(VALUE, count)))
#define CALLS_16(count, types, values) \
    CALLS_8(count, types, values) CALLS_8(count + 8, (OPEN types EACH_8(TYPE, count)), (OPEN values EACH_8(VALUE, count)))
#define CALLS_32(count, types, values) \
    CALLS_16(count, types, values) CALLS_16(count + 16, (OPEN types EACH_16(TYPE, count)), (OPEN values EACH_16(VALUE, count)))
#define CALLS_64(count, types, values) \
    CALLS_32(count, types, values) CALLS_32(count + 32, (OPEN types EACH_32(TYPE, count)), (OPEN values EACH_32(VALUE, count)))
#define CALLS_128(count, types, values) \
    CALLS_64(count, types, values) CALLS_64(count + 64, (OPEN types EACH_64(TYPE, count)), (OPEN values EACH_64(VALUE, count)))

static void run_body(void (*body)(void), int32_t count, va_list captures) {
    if (count >= MAX_CAPTURES) wasmpi_abort("this OpenMP region uses %d outer variables, and at most %d can be passed", count, MAX_CAPTURES - 1);
    uintptr_t words[MAX_CAPTURES];
    for (int i = 0; i < count; i++) words[i] = va_arg(captures, uintptr_t);
    int32_t thread = 0;
    switch (count) { CALLS_128(0, (), ()) }
}

void __kmpc_fork_call(const void *, int32_t count, void (*body)(void), ...) {
    va_list captures;
    va_start(captures, body);
    level++;
    run_body(body, count, captures);
    level--;
    va_end(captures);
}

void __kmpc_fork_teams(const void *, int32_t count, void (*body)(void), ...) {
    va_list captures;
    va_start(captures, body);
    run_body(body, count, captures);
    va_end(captures);
}

void __kmpc_serialized_parallel(CALLER) { level++; }
void __kmpc_end_serialized_parallel(CALLER) { level--; }
int32_t __kmpc_global_thread_num(const void *) { return 0; }

int omp_get_level(void) { return level; }
int omp_get_ancestor_thread_num(int ancestor) { return ancestor >= 0 && ancestor <= level ? 0 : -1; }
int omp_get_team_size(int ancestor) { return ancestor >= 0 && ancestor <= level ? 1 : -1; }

/* A program that shares out its work by the number that it asked for would skip most of it. */
void omp_set_num_threads(int count) {
    if (count > 1) NOTE_ONCE("the program asks OpenMP for more threads, and a rank has only one");
}

void __kmpc_push_num_threads(CALLER, int32_t count) { omp_set_num_threads(count); }
void __kmpc_push_num_teams(CALLER, int32_t, int32_t) {}
void __kmpc_push_proc_bind(CALLER, int) {}
void __kmpc_set_thread_limit(CALLER, int32_t) {}

void __kmpc_barrier(CALLER) {}
void __kmpc_flush(const void *) {}
int32_t __kmpc_master(CALLER) { return true; }
void __kmpc_end_master(CALLER) {}
int32_t __kmpc_masked(CALLER, int32_t filter) { return filter == 0; }
void __kmpc_end_masked(CALLER) {}
int32_t __kmpc_single(CALLER) { return true; }
void __kmpc_end_single(CALLER) {}
void __kmpc_copyprivate(CALLER, size_t, void *, void *, int32_t) {}

/* Cancellation is off, as it is by default everywhere. */
int32_t __kmpc_cancel(CALLER, int32_t) { return false; }
int32_t __kmpc_cancel_barrier(CALLER) { return false; }
int32_t __kmpc_cancellationpoint(CALLER, int32_t) { return false; }

/* Tells the caller to combine its copy into the original itself. */
int32_t __kmpc_reduce(CALLER, int32_t, size_t, void *, void *, void *) { return 1; }
int32_t __kmpc_reduce_nowait(CALLER, int32_t, size_t, void *, void *, void *) { return 1; }
void __kmpc_end_reduce(CALLER, void *) {}
void __kmpc_end_reduce_nowait(CALLER, void *) {}

static void enter(int32_t *is_entered) {
    if (*is_entered) WAIT_FOREVER("omp critical", "a section that the caller is in");
    *is_entered = true;
}

void __kmpc_critical(CALLER, int32_t *name) { enter(name); }
void __kmpc_critical_with_hint(CALLER, int32_t *name, uint32_t) { enter(name); }
void __kmpc_end_critical(CALLER, int32_t *name) { *name = false; }

/* The one thread's copy of a variable is the original. */
void *__kmpc_threadprivate_cached(CALLER, void *original, size_t, void *) { return original; }
void __kmpc_threadprivate_register(const void *, void *, void *, void *, void *) {}

void __kmpc_error(const void *, int32_t severity, const char *message) {
    enum { WARNING = 1 };
    if (severity != WARNING) wasmpi_abort("omp error: %s", message ?: "");
    wasmpi_note(&(bool){false}, message ?: "omp error");
}
