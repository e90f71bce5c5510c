/* C11's <threads.h>, on POSIX's. */

#include "one_thread.h"

#include <threads.h>

static int outcome(int error) {
    return !error ? thrd_success : error == EBUSY ? thrd_busy : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

int thrd_create(thrd_t *thread, thrd_start_t, void *) { return outcome(pthread_create(thread, NULL, NULL, NULL)); }
int thrd_join(thrd_t thread, int *) { return outcome(pthread_join(thread, NULL)); }
int thrd_detach(thrd_t thread) { return outcome(pthread_detach(thread)); }
void thrd_exit(int) { pthread_exit(NULL); }
void thrd_yield(void) { sched_yield(); }
void call_once(once_flag *flag, void (*routine)(void)) { pthread_once(flag, routine); }

int mtx_init(mtx_t *mutex, int kind) {
    *(pthread_mutex_t *)mutex = (pthread_mutex_t){{{kind & mtx_recursive ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_NORMAL}}};
    return thrd_success;
}

void mtx_destroy(mtx_t *) {}
int mtx_lock(mtx_t *mutex) { return outcome(pthread_mutex_lock((void *)mutex)); }
int mtx_trylock(mtx_t *mutex) { return outcome(pthread_mutex_trylock((void *)mutex)); }
int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline) { return outcome(pthread_mutex_timedlock((void *)mutex, deadline)); }
int mtx_unlock(mtx_t *mutex) { return outcome(pthread_mutex_unlock((void *)mutex)); }

int cnd_init(cnd_t *) { return thrd_success; }
void cnd_destroy(cnd_t *) {}
int cnd_signal(cnd_t *) { return thrd_success; }
int cnd_broadcast(cnd_t *) { return thrd_success; }
int cnd_wait(cnd_t *, mtx_t *) { WAIT_FOREVER(__func__, "another thread's signal"); }
int cnd_timedwait(cnd_t *, mtx_t *, const struct timespec *deadline) { return outcome(time_out(CLOCK_REALTIME, deadline)); }

int tss_create(tss_t *key, tss_dtor_t destroy) { return outcome(pthread_key_create(key, destroy)); }
void tss_delete(tss_t key) { pthread_key_delete(key); }
int tss_set(tss_t key, void *value) { return outcome(pthread_setspecific(key, value)); }
void *tss_get(tss_t key) { return pthread_getspecific(key); }
