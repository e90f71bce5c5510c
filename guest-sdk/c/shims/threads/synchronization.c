/* Locks, conditions, barriers and semaphores for one thread. A wait that only another thread could
 * end lasts until its deadline, and is reported if it has none. */

#include "one_thread.h"

#include <limits.h>
#include <semaphore.h>

#define WORD(object, index) ((object)->__u.__i[index])
#define KIND(mutex) WORD(mutex, 0)
#define DEPTH(mutex) WORD(mutex, 1)
#define HELD_LOCK "a lock that the caller holds"

int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes) {
    *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return attributes ? pthread_mutexattr_gettype(attributes, &KIND(mutex)) : 0;
}

int pthread_mutex_destroy(pthread_mutex_t *mutex) { return DEPTH(mutex) ? EBUSY : 0; }

int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    if (DEPTH(mutex) && KIND(mutex) != PTHREAD_MUTEX_RECURSIVE) return EBUSY;
    return DEPTH(mutex) == INT_MAX ? EAGAIN : (DEPTH(mutex)++, 0);
}

int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline) {
    int error = pthread_mutex_trylock(mutex);
    if (error != EBUSY) return error;
    if (KIND(mutex) == PTHREAD_MUTEX_ERRORCHECK) return EDEADLK;
    if (!deadline) WAIT_FOREVER("pthread_mutex_lock", HELD_LOCK);
    return time_out(CLOCK_REALTIME, deadline);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) { return pthread_mutex_timedlock(mutex, NULL); }

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    return DEPTH(mutex) ? DEPTH(mutex)--, 0 : KIND(mutex) == PTHREAD_MUTEX_NORMAL ? 0 : EPERM;
}

int pthread_spin_init(pthread_spinlock_t *lock, int) { return *lock = 0; }
int pthread_spin_trylock(pthread_spinlock_t *lock) { return *lock ? EBUSY : (*lock = 1, 0); }
int pthread_spin_unlock(pthread_spinlock_t *lock) { return *lock = 0; }

int pthread_spin_lock(pthread_spinlock_t *lock) {
    if (pthread_spin_trylock(lock)) WAIT_FOREVER(__func__, HELD_LOCK);
    return 0;
}

#define READERS(lock) WORD(lock, 0)
#define IS_WRITTEN(lock) WORD(lock, 1)

int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *) { return READERS(lock) = IS_WRITTEN(lock) = 0; }
int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock) { return IS_WRITTEN(lock) ? EBUSY : (READERS(lock)++, 0); }
int pthread_rwlock_trywrlock(pthread_rwlock_t *lock) { return IS_WRITTEN(lock) || READERS(lock) ? EBUSY : (IS_WRITTEN(lock) = 1, 0); }
int pthread_rwlock_rdlock(pthread_rwlock_t *lock) { return pthread_rwlock_tryrdlock(lock) ? EDEADLK : 0; }
int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *) { return pthread_rwlock_rdlock(lock); }
int pthread_rwlock_unlock(pthread_rwlock_t *lock) { return IS_WRITTEN(lock) ? IS_WRITTEN(lock) = 0 : READERS(lock) ? READERS(lock)--, 0 : EPERM; }

int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *deadline) {
    if (!pthread_rwlock_trywrlock(lock)) return 0;
    if (IS_WRITTEN(lock)) return EDEADLK;
    if (!deadline) WAIT_FOREVER("pthread_rwlock_wrlock", HELD_LOCK);
    return time_out(CLOCK_REALTIME, deadline);
}

int pthread_rwlock_wrlock(pthread_rwlock_t *lock) { return pthread_rwlock_timedwrlock(lock, NULL); }

/* The lowest bit of a condition's attributes says whether its clock is the monotonic one. */
int pthread_condattr_setclock(pthread_condattr_t *attributes, clockid_t clock) {
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) return EINVAL;
    attributes->__attr = (attributes->__attr & ~1u) | (clock == CLOCK_MONOTONIC);
    return 0;
}

int pthread_condattr_getclock(const pthread_condattr_t *attributes, clockid_t *clock) {
    *clock = attributes->__attr & 1 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    return 0;
}

int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes) {
    WORD(condition, 0) = attributes && attributes->__attr & 1;
    return 0;
}

int pthread_cond_wait(pthread_cond_t *, pthread_mutex_t *) { WAIT_FOREVER(__func__, "another thread's signal"); }

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *, const struct timespec *deadline) {
    return time_out(WORD(condition, 0) ? CLOCK_MONOTONIC : CLOCK_REALTIME, deadline);
}

int pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *, unsigned count) {
    return (WORD(barrier, 0) = count) ? 0 : EINVAL;
}

int pthread_barrier_wait(pthread_barrier_t *barrier) {
    if (WORD(barrier, 0) != 1) WAIT_FOREVER(__func__, "other threads");
    return PTHREAD_BARRIER_SERIAL_THREAD;
}

#define COUNT(semaphore) ((semaphore)->__val[0])

static int fail(int error) { return errno = error, -1; }

int sem_init(sem_t *semaphore, int, unsigned count) { return count > INT_MAX ? fail(EINVAL) : (COUNT(semaphore) = count, 0); }
int sem_destroy(sem_t *) { return 0; }
int sem_getvalue(sem_t *semaphore, int *count) { return *count = COUNT(semaphore), 0; }
int sem_post(sem_t *semaphore) { return COUNT(semaphore) == INT_MAX ? fail(EOVERFLOW) : (COUNT(semaphore)++, 0); }
int sem_trywait(sem_t *semaphore) { return COUNT(semaphore) ? COUNT(semaphore)--, 0 : fail(EAGAIN); }
int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) { return sem_trywait(semaphore) ? fail(time_out(CLOCK_REALTIME, deadline)) : 0; }

int sem_wait(sem_t *semaphore) {
    if (sem_trywait(semaphore)) WAIT_FOREVER(__func__, "another thread's post");
    return 0;
}
