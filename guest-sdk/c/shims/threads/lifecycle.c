/* The one thread that a rank has: its name, its keys and its end. */

#include "one_thread.h"

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wasmpi_host.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *, void *(*)(void *), void *) {
    NOTE_ONCE("a thread could not be started: a rank has only one");
    *thread = PTHREAD_NULL;
    return EAGAIN;
}

static int if_self(pthread_t thread, int result) { return thread == pthread_self() ? result : ESRCH; }

int pthread_join(pthread_t thread, void **) { return if_self(thread, EDEADLK); }
int pthread_tryjoin_np(pthread_t thread, void **) { return if_self(thread, EDEADLK); }
int pthread_timedjoin_np(pthread_t thread, void **, const struct timespec *) { return if_self(thread, EDEADLK); }
int pthread_detach(pthread_t thread) { return if_self(thread, 0); }
int pthread_cancel(pthread_t thread) { return if_self(thread, ENOSYS); }
int pthread_yield(void) { return sched_yield(); }
int pthread_atfork(void (*)(void), void (*)(void), void (*)(void)) { return 0; }
int pthread_getconcurrency(void) { return 0; }
int pthread_setconcurrency(int level) { return level < 0 ? EINVAL : 0; }
int pthread_getcpuclockid(pthread_t thread, clockid_t *clock) { return *clock = CLOCK_THREAD_CPUTIME_ID, if_self(thread, 0); }
int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *set) { return if_self(thread, sched_getaffinity(0, size, set) ? errno : 0); }
int pthread_setaffinity_np(pthread_t thread, size_t, const cpu_set_t *) { return if_self(thread, 0); }
int pthread_setschedprio(pthread_t thread, int priority) { return if_self(thread, priority ? EINVAL : 0); }
int pthread_setschedparam(pthread_t thread, int policy, const struct sched_param *) { return if_self(thread, policy == SCHED_OTHER ? 0 : EPERM); }

int pthread_getschedparam(pthread_t thread, int *policy, struct sched_param *parameters) {
    *policy = SCHED_OTHER;
    return if_self(thread, sched_getparam(0, parameters));
}

int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) {
    pthread_attr_init(attributes);
    return if_self(thread, pthread_attr_setstack(attributes, (void *)NULL_GUARD, stack_bytes()));
}

/* How threads that cannot start would be scheduled. */
int pthread_attr_setscope(pthread_attr_t *, int scope) { return scope == PTHREAD_SCOPE_SYSTEM ? 0 : ENOTSUP; }
int pthread_attr_getscope(const pthread_attr_t *, int *scope) { return *scope = PTHREAD_SCOPE_SYSTEM, 0; }
int pthread_attr_setschedpolicy(pthread_attr_t *, int policy) { return policy == SCHED_OTHER ? 0 : ENOTSUP; }
int pthread_attr_getschedpolicy(const pthread_attr_t *, int *policy) { return *policy = SCHED_OTHER, 0; }
int pthread_attr_setinheritsched(pthread_attr_t *, int how) { return how == PTHREAD_INHERIT_SCHED ? 0 : ENOTSUP; }
int pthread_attr_getinheritsched(const pthread_attr_t *, int *how) { return *how = PTHREAD_INHERIT_SCHED, 0; }

static char own_name[16];

int pthread_setname_np(pthread_t thread, const char *name) {
    return if_self(thread, strlen(name) < sizeof own_name ? 0 : ERANGE) ?: (strcpy(own_name, name), 0);
}

int pthread_getname_np(pthread_t thread, char *name, size_t size) {
    return if_self(thread, size < sizeof own_name ? ERANGE : 0) ?: (strcpy(name, own_name), 0);
}

static struct key {
    bool exists;
    void (*destroy)(void *);
    void *value;
} keys[PTHREAD_KEYS_MAX];

static bool exists(pthread_key_t key) { return key < PTHREAD_KEYS_MAX && keys[key].exists; }

int pthread_key_create(pthread_key_t *key, void (*destroy)(void *)) {
    pthread_key_t unused = 0;
    while (exists(unused)) unused++;
    if (unused == PTHREAD_KEYS_MAX) return EAGAIN;
    keys[*key = unused] = (struct key){true, destroy, NULL};
    return 0;
}

int pthread_key_delete(pthread_key_t key) { return exists(key) ? keys[key] = (struct key){0}, 0 : EINVAL; }
int pthread_setspecific(pthread_key_t key, const void *value) { return exists(key) ? keys[key].value = (void *)value, 0 : EINVAL; }
void *pthread_getspecific(pthread_key_t key) { return exists(key) ? keys[key].value : NULL; }

static struct __ptcb *cleanups;

void _pthread_cleanup_push(struct __ptcb *cleanup, void (*routine)(void *), void *argument) {
    *cleanup = (struct __ptcb){routine, argument, cleanups};
    cleanups = cleanup;
}

void _pthread_cleanup_pop(struct __ptcb *cleanup, int runs) {
    cleanups = cleanup->__next;
    if (runs) cleanup->__f(cleanup->__x);
}

/* A process exits with 0 when its last thread ends. */
void pthread_exit(void *) {
    while (cleanups) _pthread_cleanup_pop(cleanups, true);
    for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; round++)
        for (struct key *key = keys; key < keys + PTHREAD_KEYS_MAX; key++) {
            void *value = key->value;
            key->value = NULL;
            if (value && key->destroy) key->destroy(value);
        }
    exit(0);
}
