/* Signals that a rank sends itself. None arrives from outside, and a fault is a trap. */

#include "posix.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wasmpi_limitation.h>

#include "signals.h"

#define BIT(signal) (1ull << ((signal) - 1))
#define BITS(set) ((set)->__val[0])

enum { FIRST_REAL_TIME = 34 };

static const uint64_t UNSTOPPABLE = BIT(SIGKILL) | BIT(SIGSTOP);
static const uint64_t IGNORED_BY_DEFAULT = BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH);

static struct sigaction actions[NSIG];
static union sigval values[NSIG];
static uint64_t blocked, pending;

static bool exists(int signal) { return signal > 0 && signal < NSIG; }

int __libc_current_sigrtmin(void) { return FIRST_REAL_TIME; }
int __libc_current_sigrtmax(void) { return NSIG - 1; }

static bool is_ignored(int signal) {
    sighandler_t handler = actions[signal].sa_handler;
    return handler == SIG_IGN || (handler == SIG_DFL && IGNORED_BY_DEFAULT & BIT(signal));
}

static bool is_handled(int signal) { return actions[signal].sa_handler != SIG_DFL && !is_ignored(signal); }

static siginfo_t take(int signal) {
    pending &= ~BIT(signal);
    siginfo_t info = {.si_signo = signal, .si_code = SI_USER};
    info.si_uid = USER_ID;
    info.si_pid = getpid();
    info.si_value = values[signal];
    return info;
}

/* Acts on the signals that are not blocked, and says whether a handler ran. */
static bool deliver(void) {
    bool has_run = false;
    while (pending & ~blocked) {
        int signal = __builtin_ctzll(pending & ~blocked) + 1;
        siginfo_t info = take(signal);
        if (is_ignored(signal)) continue;
        struct sigaction action = actions[signal];
        if (action.sa_handler == SIG_DFL) wasmpi_abort("ended by signal %d: %s", signal, strsignal(signal));
        if (action.sa_flags & SA_RESETHAND) actions[signal].sa_handler = SIG_DFL;
        uint64_t before = blocked;
        blocked |= (BITS(&action.sa_mask) | (action.sa_flags & SA_NODEFER ? 0 : BIT(signal))) & ~UNSTOPPABLE;
        action.sa_flags & SA_SIGINFO ? action.sa_sigaction(signal, &info, NULL) : action.sa_handler(signal);
        blocked = before;
        has_run = true;
    }
    return has_run;
}

bool wasmpi_send_signal(int signal) {
    pending |= BIT(signal);
    return deliver();
}

int raise(int signal) {
    if (signal && !exists(signal)) return fail(EINVAL);
    if (signal) wasmpi_send_signal(signal);
    return 0;
}

/* Set with the first handler, so that a program without one links nothing else of this file. */
static int (*raise_if_handled)(int);

void abort(void) {
    int (*handle)(int) = raise_if_handled;
    raise_if_handled = NULL;
    if (handle) handle(SIGABRT);
    __builtin_trap();
}

int kill(pid_t process, int signal) {
    return process == getpid() || process == -getpid() || !process ? raise(signal) : fail(process > 0 ? EPERM : ESRCH);
}

int killpg(pid_t group, int signal) { return kill(-group, signal); }
int pthread_kill(pthread_t thread, int signal) { return thread != pthread_self() ? ESRCH : raise(signal) ? errno : 0; }

int sigqueue(pid_t process, int signal, union sigval value) {
    if (exists(signal)) values[signal] = value;
    return kill(process, signal);
}

int sigaction(int signal, const struct sigaction *action, struct sigaction *previous) {
    if (!exists(signal) || (action && UNSTOPPABLE & BIT(signal))) return fail(EINVAL);
    struct sigaction before = actions[signal];
    if (action) actions[signal] = *action;
    if (previous) *previous = before;
    if (action && is_ignored(signal)) pending &= ~BIT(signal);
    raise_if_handled = is_handled(SIGABRT) ? raise : NULL;
    return 0;
}

sighandler_t signal(int signal, sighandler_t handler) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return sigaction(signal, &action, &action) ? SIG_ERR : action.sa_handler;
}

int sigprocmask(int how, const sigset_t *set, sigset_t *previous) {
    if (set && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) return fail(EINVAL);
    uint64_t before = blocked;
    if (set) blocked = (how == SIG_UNBLOCK ? blocked & ~BITS(set) : how == SIG_BLOCK ? blocked | BITS(set) : BITS(set)) & ~UNSTOPPABLE;
    if (previous) *previous = (sigset_t){{before}};
    deliver();
    return 0;
}

int pthread_sigmask(int how, const sigset_t *set, sigset_t *previous) { return sigprocmask(how, set, previous) ? errno : 0; }
int sigpending(sigset_t *set) { return *set = (sigset_t){{pending}}, 0; }

int sigsuspend(const sigset_t *mask) {
    uint64_t before = blocked;
    blocked = BITS(mask) & ~UNSTOPPABLE;
    if (!deliver()) pause();
    blocked = before;
    deliver();
    return fail(EINTR);
}

int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout) {
    if (!(pending & BITS(set)) && wasmpi_sleep_until_alarm(timeout, NULL, BITS(set) & BIT(SIGALRM))) return -1;
    if (!(pending & BITS(set))) return fail(EAGAIN);
    siginfo_t taken = take(__builtin_ctzll(pending & BITS(set)) + 1);
    if (info) *info = taken;
    return taken.si_signo;
}

int sigwaitinfo(const sigset_t *set, siginfo_t *info) { return sigtimedwait(set, info, NULL); }

int sigwait(const sigset_t *set, int *signal) {
    while ((*signal = sigwaitinfo(set, NULL)) < 0) {}
    return 0;
}

int sigemptyset(sigset_t *set) { return *set = (sigset_t){{0}}, 0; }
int sigfillset(sigset_t *set) { return *set = (sigset_t){{UINT64_MAX}}, 0; }
int sigaddset(sigset_t *set, int signal) { return exists(signal) ? BITS(set) |= BIT(signal), 0 : fail(EINVAL); }
int sigdelset(sigset_t *set, int signal) { return exists(signal) ? BITS(set) &= ~BIT(signal), 0 : fail(EINVAL); }
int sigismember(const sigset_t *set, int signal) { return exists(signal) ? !!(BITS(set) & BIT(signal)) : fail(EINVAL); }
int sigisemptyset(const sigset_t *set) { return !BITS(set); }
int sigorset(sigset_t *set, const sigset_t *first, const sigset_t *second) { return BITS(set) = BITS(first) | BITS(second), 0; }
int sigandset(sigset_t *set, const sigset_t *first, const sigset_t *second) { return BITS(set) = BITS(first) & BITS(second), 0; }

/* Handlers run on the rank's stack, whose overflow is a trap. */
int sigaltstack(const stack_t *stack, stack_t *previous) {
    static stack_t kept = {.ss_flags = SS_DISABLE};
    stack_t before = kept;
    if (stack) kept = *stack;
    if (previous) *previous = before;
    return 0;
}

void psiginfo(const siginfo_t *info, const char *prefix) { psignal(info->si_signo, prefix); }

/* The calls of System V and BSD. */

static int mask_one(int how, int signal) { return exists(signal) ? sigprocmask(how, &(sigset_t){{BIT(signal)}}, NULL) : fail(EINVAL); }
int sighold(int signal) { return mask_one(SIG_BLOCK, signal); }
int sigrelse(int signal) { return mask_one(SIG_UNBLOCK, signal); }
int sigignore(int number) { return signal(number, SIG_IGN) == SIG_ERR ? -1 : 0; }
int sigpause(int signal) { return exists(signal) ? sigsuspend(&(sigset_t){{blocked & ~BIT(signal)}}) : fail(EINVAL); }
int siginterrupt(int signal, int) { return sigaction(signal, NULL, NULL); }
sighandler_t bsd_signal(int number, sighandler_t handler) { return signal(number, handler); }

sighandler_t sigset(int number, sighandler_t handler) {
    struct sigaction action = {.sa_handler = handler};
    if (sigaction(number, handler == SIG_HOLD ? NULL : &action, &action)) return SIG_ERR;
    bool was_blocked = blocked & BIT(number);
    mask_one(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, number);
    return was_blocked ? SIG_HOLD : action.sa_handler;
}
