/* The rest of <omp.h>: queries, settings, locks, time and memory. */

#include "runtime.h"

#include <time.h>

int omp_get_num_threads(void) { return 1; }
int omp_get_max_threads(void) { return 1; }
int omp_get_thread_limit(void) { return 1; }
int omp_get_thread_num(void) { return 0; }
int omp_get_num_procs(void) { return 1; }
/* A region of one thread is not active. */
int omp_in_parallel(void) { return false; }
int omp_get_active_level(void) { return 0; }
int omp_get_cancellation(void) { return false; }
int omp_get_max_task_priority(void) { return 0; }

omp_proc_bind_t omp_get_proc_bind(void) { return omp_proc_bind_false; }
int omp_get_num_places(void) { return 0; }
int omp_get_place_num(void) { return -1; }
int omp_get_place_num_procs(int) { return 0; }
void omp_get_place_proc_ids(int, int *) {}
int omp_get_partition_num_places(void) { return 0; }
void omp_get_partition_place_nums(int *) {}

void omp_set_num_teams(int) {}
int omp_get_num_teams(void) { return 1; }
int omp_get_max_teams(void) { return 1; }
int omp_get_team_num(void) { return 0; }
int omp_get_num_devices(void) { return 0; }
int omp_get_device_num(void) { return 0; }
int omp_get_initial_device(void) { return 0; }
int omp_is_initial_device(void) { return true; }

/* Settings are kept for the program to read back. */
enum { SUPPORTED_LEVELS = 255 };
static int is_dynamic, active_levels = 1, default_device, chunk_size = 1;
static omp_sched_t schedule = omp_sched_dynamic;

void omp_set_dynamic(int wanted) { is_dynamic = !!wanted; }
int omp_get_dynamic(void) { return is_dynamic; }
void omp_set_nested(int wanted) { active_levels = wanted ? SUPPORTED_LEVELS : 1; }
int omp_get_nested(void) { return active_levels > 1; }
void omp_set_max_active_levels(int levels) { active_levels = levels < 0 ? active_levels : levels < SUPPORTED_LEVELS ? levels : SUPPORTED_LEVELS; }
int omp_get_max_active_levels(void) { return active_levels; }
int omp_get_supported_active_levels(void) { return SUPPORTED_LEVELS; }
void omp_set_default_device(int device) { default_device = device; }
int omp_get_default_device(void) { return default_device; }
void omp_set_schedule(omp_sched_t kind, int chunk) { schedule = kind, chunk_size = chunk > 0 ? chunk : kind != omp_sched_static; }
void omp_get_schedule(omp_sched_t *kind, int *chunk) { *kind = schedule, *chunk = chunk_size; }

void omp_init_lock(omp_lock_t *lock) { lock->__depth = 0; }
void omp_init_lock_with_hint(omp_lock_t *lock, omp_sync_hint_t) { lock->__depth = 0; }
void omp_destroy_lock(omp_lock_t *) {}
void omp_unset_lock(omp_lock_t *lock) { lock->__depth = 0; }
int omp_test_lock(omp_lock_t *lock) { return lock->__depth ? false : ++lock->__depth; }

void omp_set_lock(omp_lock_t *lock) {
    if (!omp_test_lock(lock)) WAIT_FOREVER(__func__, "a lock that the caller holds");
}

void omp_init_nest_lock(omp_nest_lock_t *lock) { lock->__depth = 0; }
void omp_init_nest_lock_with_hint(omp_nest_lock_t *lock, omp_sync_hint_t) { lock->__depth = 0; }
void omp_destroy_nest_lock(omp_nest_lock_t *) {}
void omp_set_nest_lock(omp_nest_lock_t *lock) { lock->__depth++; }
void omp_unset_nest_lock(omp_nest_lock_t *lock) { lock->__depth--; }
int omp_test_nest_lock(omp_nest_lock_t *lock) { return ++lock->__depth; }

static double in_seconds(struct timespec time) { return time.tv_sec + time.tv_nsec * 1e-9; }

double omp_get_wtime(void) {
    struct timespec now;
    return clock_gettime(CLOCK_MONOTONIC, &now), in_seconds(now);
}

double omp_get_wtick(void) {
    struct timespec step;
    return clock_getres(CLOCK_MONOTONIC, &step), in_seconds(step);
}

void *omp_alloc(size_t size, omp_allocator_handle_t) { return size ? malloc(size) : NULL; }
void *omp_aligned_alloc(size_t alignment, size_t size, omp_allocator_handle_t) { return size ? aligned_alloc(alignment, size) : NULL; }
void *omp_calloc(size_t count, size_t size, omp_allocator_handle_t) { return count && size ? calloc(count, size) : NULL; }
void omp_free(void *pointer, omp_allocator_handle_t) { free(pointer); }

void *__kmpc_alloc(int, size_t size, void *) { return ALLOCATED(malloc(size)); }
void *__kmpc_aligned_alloc(int, size_t alignment, size_t size, void *) { return ALLOCATED(aligned_alloc(alignment, size)); }
void __kmpc_free(int, void *pointer, void *) { free(pointer); }
