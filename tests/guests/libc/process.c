/* Signals, identity, limits and the calls that must fail. An argument picks a way to end. */

#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <execinfo.h>
#include <fenv.h>
#include <grp.h>
#include <math.h>
#include <netdb.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#define FAILS(call, error) assert((call) == -1 && errno == (error))

static int handled;

static void count(int signal) { handled += signal; }
static void last_words(int signal) { printf("%s\n", strsignal(signal)), fflush(stdout); }

static void inspect(int signal, siginfo_t *info, void *context) {
    sigset_t blocked;
    (void)context;
    assert(!sigprocmask(SIG_BLOCK, NULL, &blocked) && sigismember(&blocked, signal) && sigismember(&blocked, SIGHUP));
    assert(info->si_signo == signal && info->si_pid == getpid());
    handled = info->si_value.sival_int;
}

static void signals(void) {
    sigset_t set, pending;
    assert(signal(SIGUSR1, count) == SIG_DFL && !sigemptyset(&set) && !sigaddset(&set, SIGUSR1));
    assert(!sigprocmask(SIG_BLOCK, &set, NULL) && !kill(getpid(), SIGUSR1) && !handled);
    assert(!sigpending(&pending) && sigismember(&pending, SIGUSR1));
    assert(!sigprocmask(SIG_UNBLOCK, &set, NULL) && handled == SIGUSR1);

    struct sigaction action = {.sa_sigaction = inspect, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    sigaddset(&action.sa_mask, SIGHUP);
    assert(!sigaction(SIGRTMAX, &action, NULL) && !sigqueue(getpid(), SIGRTMAX, (union sigval){77}) && handled == 77);
    assert(signal(SIGRTMAX, SIG_IGN) == SIG_DFL && !raise(SIGRTMAX) && !raise(SIGCHLD));
    FAILS(sigaction(SIGKILL, &action, NULL), EINVAL), FAILS(sigaddset(&set, NSIG), EINVAL), FAILS(kill(1, 0), EPERM);

    handled = 0, signal(SIGALRM, count);
    assert(!alarm(100) && !usleep(1000) && alarm(0) > 50 && !handled);
    assert(!ualarm(1000, 0) && sleep(100) > 50 && handled == SIGALRM);
    ualarm(1000, 0), FAILS(pause(), EINTR);
    int taken;
    assert(!sigaddset(&set, SIGALRM) && !sighold(SIGALRM) && !ualarm(1000, 0) && !sigwait(&set, &taken) && taken == SIGALRM);
    FAILS(sigtimedwait(&set, NULL, &(struct timespec){0, 1000}), EAGAIN);
}

static void identity_and_limits(void) {
    struct passwd entry, *found;
    assert(getuid() && getuid() == geteuid() && !setgid(getgid()) && syscall(SYS_gettid) == getpid());
    assert(!strcmp(getpwuid(getuid())->pw_name, getlogin()) && !getpwuid(0) && getgrgid(getgid())->gr_gid == getegid());
    assert(!getpwnam_r(getlogin(), &entry, NULL, 0, &found) && found == &entry && entry.pw_uid == getuid());
    FAILS(setuid(0), EPERM);

    struct rlimit limit;
    assert(!getrlimit(RLIMIT_STACK, &limit) && limit.rlim_cur == 8 << 20 && !setrlimit(RLIMIT_STACK, &limit));
    FAILS(setrlimit(RLIMIT_STACK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}), EPERM);
    assert(sysconf(_SC_PAGESIZE) == getpagesize() && (long long)sysconf(_SC_PHYS_PAGES) * getpagesize() == 4LL << 30);
    assert(sysconf(_SC_AVPHYS_PAGES) < sysconf(_SC_PHYS_PAGES) && sysconf(_SC_NPROCESSORS_ONLN) == 1);
    FAILS(sysconf(-5), EINVAL);
    tzset(), assert(!timezone && !strcmp(tzname[0], "UTC"));
}

static void refusals(void) {
    void *frames[4];
    FAILS(fork(), ENOSYS), FAILS(wait(NULL), ECHILD), FAILS(socket(AF_INET, SOCK_STREAM, 0), EACCES);
    assert(!WIFSTOPPED(0) && !gethostbyname("localhost") && h_errno == HOST_NOT_FOUND && !backtrace(frames, 4));
    assert(feenableexcept(FE_INVALID) == -1 && fesetround(FE_UPWARD) && fegetround() == FE_TONEAREST);
    openlog("solver", 0, LOG_USER), syslog(LOG_INFO, "step %d", 3);
}

/* Against binary128, which is exact enough to tell the nearest double. */
static void exponentials(void) {
    int misses = 0;
    for (double x = -745.5; x < 710; x += 0.7319) {
        double nearest = expl(x);
        assert(exp(x) == nearest || nextafter(exp(x), nearest) == nearest);
        misses += exp(x) != nearest;
    }
    assert(misses < 10 && exp(0) == 1 && isinf(exp(709.8)) && isnan(exp(NAN)) && !exp(-INFINITY) && exp10(22) == 1e22);
    assert(cosh(0) == 1 && isfinite(cosh(-710.4)) && tanh(-1000) == -1 && isnan(tanh(NAN)));

    long double third = 1.0L / 3;
    long double thirds[] = {logl(expl(third)), log1pl(expm1l(third)), asinhl(sinhl(third)), acoshl(coshl(third)),
                            atanhl(tanhl(third)), powl(27, -third), log10l(exp10l(third))};
    for (size_t i = 0; i < sizeof thirds / sizeof *thirds; i++) assert(fabsl(thirds[i] - third) < 1e-32L);
    assert(powl(-10, 31) == -1e31L && powl(2, -16400) == 0x1p-16400L && isinf(powl(0, -1)) && isnan(powl(-1, third)));
}

int main(int argc, char **argv) {
    const char *ending = argc > 1 ? argv[1] : "";
    if (!strcmp(ending, "terminate")) raise(SIGTERM);
    if (!strcmp(ending, "pause")) pause();
    if (!strcmp(ending, "abort")) signal(SIGABRT, last_words), abort();
    signals(), identity_and_limits(), refusals(), exponentials();
    puts(program_invocation_short_name);
}
