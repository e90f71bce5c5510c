/* The alarm, and the sleeps that it interrupts. Nothing can interrupt a guest that computes. */

#include "posix.h"

#include <signal.h>
#include <stdint.h>
#include <unistd.h>
#include <wasmpi_limitation.h>

#include "signals.h"

enum { THOUSAND = 1000, MILLION = 1000000, BILLION = 1000000000 };

/* In nanoseconds of the monotonic clock. */
static const int64_t NEVER = INT64_MAX;
static int64_t due = NEVER, period;
/* Set with the alarm, so that a program that only sleeps links no signals. */
static bool (*send_signal)(int);

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * BILLION + time.tv_nsec;
}

static struct timespec as_timespec(int64_t span) { return (struct timespec){span / BILLION, span % BILLION}; }

static int64_t until(int64_t time) {
    int64_t span = time - now();
    return span > 0 ? span : 0;
}

/* Returns the time that the previous alarm had left. */
static int64_t set_alarm(int64_t delay, int64_t interval) {
    if (delay) NOTE_ONCE("an alarm rings only while its rank sleeps or pauses");
    int64_t left = due == NEVER ? 0 : until(due) ?: 1;
    due = delay ? now() + delay : NEVER;
    period = interval;
    send_signal = wasmpi_send_signal;
    return left;
}

unsigned alarm(unsigned seconds) {
    int64_t left = set_alarm((int64_t)seconds * BILLION, 0);
    return left ? (left + BILLION / 2) / BILLION ?: 1 : 0;
}

unsigned ualarm(unsigned delay, unsigned interval) {
    return set_alarm((int64_t)delay * THOUSAND, (int64_t)interval * THOUSAND) / THOUSAND;
}

int wasmpi_sleep_until_alarm(const struct timespec *span, struct timespec *left, bool is_awaited) {
    if (span && (span->tv_sec < 0 || span->tv_nsec < 0 || span->tv_nsec >= BILLION)) return fail(EINVAL);
    /* Until an alarm is set, the clock need not be read. */
    if (span && due == NEVER) return clock_nanosleep(CLOCK_MONOTONIC, 0, span, NULL) ? fail(EINVAL) : 0;
    int64_t end = span && span->tv_sec <= UINT32_MAX ? now() + span->tv_sec * BILLION + span->tv_nsec : NEVER;
    for (;;) {
        int64_t next = due < end ? due : end;
        if (next == NEVER) wasmpi_abort("this wait can never end: no alarm is set, and no signal comes from outside a rank");
        struct timespec rest = as_timespec(until(next));
        clock_nanosleep(CLOCK_MONOTONIC, 0, &rest, NULL);
        if (due > end) return 0;
        due = period ? now() + period : NEVER;
        if (send_signal(SIGALRM)) {
            if (left) *left = as_timespec(until(end));
            return fail(EINTR);
        }
        if (is_awaited) return 0;
    }
}

int pause(void) { return wasmpi_sleep_until_alarm(NULL, NULL, false); }
int nanosleep(const struct timespec *span, struct timespec *left) { return wasmpi_sleep_until_alarm(span, left, false); }

int usleep(unsigned microseconds) {
    return wasmpi_sleep_until_alarm(&(struct timespec){microseconds / MILLION, microseconds % MILLION * THOUSAND}, NULL, false);
}

unsigned sleep(unsigned seconds) {
    struct timespec left = {0};
    wasmpi_sleep_until_alarm(&(struct timespec){.tv_sec = seconds}, &left, false);
    return left.tv_sec;
}
