/* poll and select. No signal comes while a rank waits, so their masks have no effect. */

#include "files.h"

#include <poll.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

enum { READING = POLLIN | POLLRDNORM, WRITING = POLLOUT | POLLWRNORM, THOUSAND = 1000, MILLION = 1000000 };

int ppoll(struct pollfd *files, nfds_t count, const struct timespec *limit, const sigset_t *) {
    if (count > FD_SETSIZE || (limit && !is_span(limit))) return fail(EINVAL);
    __wasi_subscription_t awaited[2 * count + 1];
    size_t asked = 0, happened;
    for (nfds_t index = 0; index < count; index++) {
        struct pollfd *file = &files[index];
        file->revents = 0;
        for (int kind = __WASI_EVENTTYPE_FD_READ; kind <= __WASI_EVENTTYPE_FD_WRITE; kind++)
            if (file->fd >= 0 && file->events & (kind == __WASI_EVENTTYPE_FD_READ ? READING : WRITING))
                awaited[asked++] = (__wasi_subscription_t){index, {kind, {.fd_read = {file->fd}}}};
    }
    if (!asked) return limit ? nanosleep(limit, NULL) : pause();
    if (limit) awaited[asked++] = (__wasi_subscription_t){.u.u.clock = {.id = __WASI_CLOCKID_MONOTONIC, .timeout = in_nanoseconds(limit)}};

    __wasi_event_t events[asked];
    int error = __wasi_poll_oneoff(awaited, events, asked, &happened), ready = 0;
    if (error) return fail(error);
    for (const __wasi_event_t *event = events; event < events + happened; event++) {
        if (event->type == __WASI_EVENTTYPE_CLOCK) continue;
        struct pollfd *file = &files[event->userdata];
        ready += !file->revents;
        file->revents |= event->error ? POLLNVAL : file->events & (event->type == __WASI_EVENTTYPE_FD_READ ? READING : WRITING);
    }
    return ready;
}

int poll(struct pollfd *files, nfds_t count, int milliseconds) {
    struct timespec limit = {milliseconds / THOUSAND, milliseconds % THOUSAND * MILLION};
    return ppoll(files, count, milliseconds < 0 ? NULL : &limit, NULL);
}

/* Keeps `file` in `set` if it `is_ready`, and returns how many that makes. */
static int keep(fd_set *set, int file, bool is_ready) {
    if (set && !is_ready) FD_CLR(file, set);
    return is_ready;
}

int pselect(int count, fd_set *readable, fd_set *writable, fd_set *urgent, const struct timespec *limit, const sigset_t *mask) {
    if (count < 0) return fail(EINVAL);
    if (count > FD_SETSIZE) count = FD_SETSIZE;
    struct pollfd files[count + 1];
    for (int file = 0; file < count; file++)
        files[file] = (struct pollfd){file, (readable && FD_ISSET(file, readable) ? POLLIN : 0) | (writable && FD_ISSET(file, writable) ? POLLOUT : 0), 0};
    if (ppoll(files, count, limit, mask) < 0) return -1;
    for (int file = 0; file < count; file++)
        if (files[file].revents & POLLNVAL) return fail(EBADF);
    int ready = 0;
    for (int file = 0; file < count; file++)
        ready += keep(readable, file, files[file].revents & POLLIN) + keep(writable, file, files[file].revents & POLLOUT) + keep(urgent, file, false);
    return ready;
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return in_nanoseconds(&time);
}

/* As on Linux, it leaves in `limit` the time that was not used. */
int select(int count, fd_set *readable, fd_set *writable, fd_set *urgent, struct timeval *limit) {
    if (!limit) return pselect(count, readable, writable, urgent, NULL, NULL);
    struct timespec span = {limit->tv_sec + limit->tv_usec / MILLION, limit->tv_usec % MILLION * THOUSAND};
    if (!is_span(&span)) return fail(EINVAL);
    uint64_t start = now(), allowed = in_nanoseconds(&span);
    int ready = pselect(count, readable, writable, urgent, &span, NULL);
    uint64_t used = now() - start;
    span = timespec_of(ready && used < allowed ? allowed - used : 0);
    *limit = (struct timeval){span.tv_sec, span.tv_nsec / THOUSAND};
    return ready;
}
