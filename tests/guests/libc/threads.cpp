// What a program with one thread can use of C++'s and POSIX's threads. An argument picks a wait
// that can never end.

#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <cassert>
#include <condition_variable>
#include <cstdio>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <string_view>
#include <thread>

using namespace std::chrono_literals;

void wait_forever(std::string_view how) {
    std::mutex mutex;
    std::unique_lock held(mutex);
    sem_t empty;
    sem_init(&empty, 0, 0);
    if (how == "mutex") mutex.lock();
    if (how == "condition") std::condition_variable().wait(held);
    if (how == "future") std::promise<int>().get_future().wait();
#if __cplusplus >= 202002L
    if (how == "atomic") std::atomic<int>(0).wait(0);
#endif
    if (how == "semaphore") sem_wait(&empty);
}

void standard_library() {
    std::mutex plain;
    std::recursive_mutex recursive;
    std::shared_mutex shared;
    std::unique_lock held(plain);
    std::scoped_lock once(recursive), twice(recursive);
    std::shared_lock reading(shared);
    assert(!plain.try_lock() && !shared.try_lock() && shared.try_lock_shared());

    auto start = std::chrono::steady_clock::now();
    assert(!std::condition_variable().wait_for(held, 5ms, [] { return false; }));
    std::this_thread::sleep_for(5ms);
    assert(std::chrono::steady_clock::now() - start >= 10ms);

    std::once_flag flag;
    std::atomic<int> calls = 0;
    for (int i = 0; i < 2; i++) std::call_once(flag, [&] { calls++; });
    assert(calls == 1 && std::thread::hardware_concurrency() == 1);
    assert(std::async([] { return 7; }).get() == 7);
    try {
        std::thread([] {}).join();
    } catch (const std::system_error &error) {
        std::puts(error.code().message().c_str());
    }
}

void say(void *text) { std::puts(static_cast<const char *>(text)); }

void posix() {
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    assert(pthread_mutex_unlock(&checked) == EPERM && !pthread_mutex_lock(&checked));
    assert(pthread_mutex_lock(&checked) == EDEADLK && pthread_mutex_destroy(&checked) == EBUSY);

    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    assert(!pthread_rwlock_rdlock(&lock) && pthread_rwlock_trywrlock(&lock) == EBUSY && !pthread_rwlock_unlock(&lock));
    assert(!pthread_rwlock_wrlock(&lock) && pthread_rwlock_rdlock(&lock) == EDEADLK);

    sem_t one;
    timespec past = {1, 0};
    assert(!sem_init(&one, 0, 1) && !sem_wait(&one) && sem_timedwait(&one, &past) == -1 && errno == ETIMEDOUT);

    pthread_t thread;
    assert(pthread_create(&thread, nullptr, nullptr, nullptr) == EAGAIN && pthread_join(thread, nullptr) == ESRCH);

    pthread_key_t key;
    assert(!pthread_key_create(&key, say) && !pthread_setspecific(key, "deleted") && !pthread_key_delete(key));
    assert(!pthread_key_create(&key, say) && !pthread_getspecific(key) && !pthread_setspecific(key, "destructor"));
    pthread_cleanup_push(say, const_cast<char *>("cleanup"));
    pthread_exit(nullptr);
    pthread_cleanup_pop(0);
}

int main(int argc, char **argv) {
    if (argc > 1) wait_forever(argv[1]);
    standard_library();
    posix();
    return 1;
}
