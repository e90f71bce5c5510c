/* Tasks. Each runs as soon as it is made, which meets every dependence, so no wait has work to do. */

#include "runtime.h"

#include <string.h>

enum { FINAL = 2, HAS_DESTRUCTOR = 8 };

/* How clang's part starts. Its private variables follow, and then the addresses of the shared ones. */
struct task {
    void *shared;
    int32_t (*body)(int32_t thread, struct task *);
    int32_t part;
    int32_t (*destroy)(int32_t thread, struct task *);
};

/* What precedes a task. */
struct header {
    _Alignas(16) size_t size;
    bool has_destructor, is_final, was_in_final, is_running, has_next_part;
};

static bool is_in_final;

static struct header *header_of(struct task *task) { return (struct header *)task - 1; }

int omp_in_final(void) { return is_in_final; }

struct task *__kmpc_omp_task_alloc(CALLER, int32_t flags, size_t size, size_t shared_size, int32_t (*body)(int32_t, struct task *)) {
    size += -size % sizeof(void *);
    struct header *header = ALLOCATED(malloc(sizeof *header + size + shared_size));
    *header = (struct header){.size = size, .has_destructor = flags & HAS_DESTRUCTOR, .is_final = flags & FINAL || is_in_final};
    struct task *task = (struct task *)(header + 1);
    *task = (struct task){.shared = (char *)task + size, .body = body};
    return task;
}

struct task *__kmpc_omp_target_task_alloc(CALLER, int32_t flags, size_t size, size_t shared_size, int32_t (*body)(int32_t, struct task *), int64_t) {
    return __kmpc_omp_task_alloc(NULL, 0, flags, size, shared_size, body);
}

static void discard(struct task *task) {
    if (header_of(task)->has_destructor) task->destroy(0, task);
    free(header_of(task));
}

void __kmpc_omp_task_begin_if0(CALLER, struct task *task) {
    struct header *header = header_of(task);
    header->is_running = true;
    header->was_in_final = is_in_final;
    is_in_final = header->is_final;
}

void __kmpc_omp_task_complete_if0(CALLER, struct task *task) {
    struct header *header = header_of(task);
    while (header->has_next_part) {
        header->has_next_part = false;
        task->body(0, task);
    }
    is_in_final = header->was_in_final;
    discard(task);
}

/* An untied task runs in parts, each of which ends by submitting the task again. */
int32_t __kmpc_omp_task(CALLER, struct task *task) {
    header_of(task)->has_next_part = true;
    if (header_of(task)->is_running) return 0;
    __kmpc_omp_task_begin_if0(NULL, 0, task);
    __kmpc_omp_task_complete_if0(NULL, 0, task);
    return 0;
}

int32_t __kmpc_omp_task_with_deps(CALLER, struct task *task, int32_t, void *, int32_t, void *) { return __kmpc_omp_task(NULL, 0, task); }

/* One copy of the pattern runs all iterations. */
void __kmpc_taskloop(CALLER, struct task *pattern, int32_t, uint64_t *, uint64_t *, int64_t, int32_t, int32_t, uint64_t,
                     void (*initialize)(struct task *copy, struct task *pattern, int32_t has_last)) {
    size_t size = sizeof(struct header) + header_of(pattern)->size;
    struct header *header = memcpy(ALLOCATED(malloc(size)), header_of(pattern), size);
    struct task *copy = (struct task *)(header + 1);
    if (initialize) initialize(copy, pattern, true);
    __kmpc_omp_task(NULL, 0, copy);
    discard(pattern);
}

void __kmpc_taskloop_5(CALLER, struct task *pattern, int32_t, uint64_t *, uint64_t *, int64_t, int32_t, int32_t, uint64_t, int32_t,
                       void (*initialize)(struct task *, struct task *, int32_t)) {
    __kmpc_taskloop(NULL, 0, pattern, 0, NULL, NULL, 0, 0, 0, 0, initialize);
}

int32_t __kmpc_omp_taskwait(CALLER) { return 0; }
int32_t __kmpc_omp_taskyield(CALLER, int) { return 0; }
void __kmpc_omp_taskwait_deps_51(CALLER, int32_t, void *, int32_t, void *, int32_t) {}
int32_t __kmpc_omp_reg_task_with_affinity(CALLER, struct task *, int32_t, void *) { return 0; }
void __kmpc_taskgroup(CALLER) {}
void __kmpc_end_taskgroup(CALLER) {}

/* Tasks reduce straight into the original. */
void *__kmpc_taskred_init(int, int, void *) { return NULL; }
void *__kmpc_taskred_modifier_init(CALLER, int, int, void *) { return NULL; }
void __kmpc_task_reduction_modifier_fini(CALLER, int) {}
void *__kmpc_task_reduction_get_th_data(int, void *, void *original) { return original; }
