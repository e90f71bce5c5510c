/* The calls of Linux that a rank cannot make. They link, so that a program which can do without them
 * builds, and fail as they would in a strict sandbox. */

#include "posix.h"

#include <dlfcn.h>
#include <grp.h>
#include <pthread.h>
#include <pwd.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>
#include <wasmpi_limitation.h>

/* There are no other processes. */

static int cannot_start(void) {
    NOTE_ONCE("a process could not be started: a rank has no shell and no children");
    return fail(ENOSYS);
}

int system(const char *command) { return command ? cannot_start() : 0; }
FILE *popen(const char *, const char *) { return cannot_start(), NULL; }
pid_t fork(void) { return cannot_start(); }
pid_t _Fork(void) { return cannot_start(); }
pid_t vfork(void) { return cannot_start(); }
int daemon(int, int) { return cannot_start(); }
int clone(int (*)(void *), void *, int, void *, ...) { return cannot_start(); }
int execl(const char *, const char *, ...) { return cannot_start(); }
int execle(const char *, const char *, ...) { return cannot_start(); }
int execlp(const char *, const char *, ...) { return cannot_start(); }
int execv(const char *, char *const[]) { return cannot_start(); }
int execvp(const char *, char *const[]) { return cannot_start(); }
int execve(const char *, char *const[], char *const[]) { return cannot_start(); }
int execvpe(const char *, char *const[], char *const[]) { return cannot_start(); }
int fexecve(int, char *const[], char *const[]) { return cannot_start(); }

int pclose(FILE *) FAILS(ECHILD)
pid_t wait(int *) FAILS(ECHILD)
pid_t waitpid(pid_t, int *, int) FAILS(ECHILD)
int waitid(idtype_t, id_t, siginfo_t *, int) FAILS(ECHILD)
pid_t wait3(int *, int, struct rusage *) FAILS(ECHILD)
pid_t wait4(pid_t, int *, int, struct rusage *) FAILS(ECHILD)

/* Sandboxes share no memory. */

key_t ftok(const char *, int) FAILS(ENOSYS)
int shmget(key_t, size_t, int) FAILS(ENOSYS)
int shmctl(int, int, struct shmid_ds *) FAILS(ENOSYS)
void *shmat(int, const void *, int) { return (void *)(long)fail(ENOSYS); }
int shmdt(const void *) FAILS(ENOSYS)
int semget(key_t, int, int) FAILS(ENOSYS)
int semctl(int, int, int, ...) FAILS(ENOSYS)
int semop(int, struct sembuf *, size_t) FAILS(ENOSYS)
int semtimedop(int, struct sembuf *, size_t, const struct timespec *) FAILS(ENOSYS)
sem_t *sem_open(const char *, int, ...) GIVES_NULL(ENOSYS)
int sem_close(sem_t *) FAILS(EINVAL)
int sem_unlink(const char *) FAILS(ENOENT)

/* A rank has no privileges. */

int acct(const char *) FAILS(EPERM)
int chroot(const char *) FAILS(EPERM)
int setns(int, int) FAILS(EPERM)
int unshare(int) FAILS(EPERM)
int vhangup(void) FAILS(EPERM)
int sethostname(const char *, size_t) FAILS(EPERM)
int setdomainname(const char *, size_t) FAILS(EPERM)
int setgroups(size_t, const gid_t *) FAILS(EPERM)
int initgroups(const char *, gid_t) FAILS(EPERM)
int setpgid(pid_t, pid_t) FAILS(EPERM)
pid_t setpgrp(void) FAILS(EPERM)
pid_t setsid(void) FAILS(EPERM)

/* Nor can it control a terminal. */

char *ctermid(char *name) { return name ? *name = '\0', name : ""; }
char *getpass(const char *) GIVES_NULL(ENXIO)
int posix_openpt(int) FAILS(ENOSYS)
int grantpt(int) FAILS(EINVAL)
int unlockpt(int) FAILS(EINVAL)
char *ptsname(int) GIVES_NULL(ENOTTY)
int ptsname_r(int, char *, size_t) { return ENOTTY; }
int tcgetattr(int, struct termios *) FAILS(ENOTTY)
int tcsetattr(int, int, const struct termios *) FAILS(ENOTTY)
int tcgetwinsize(int, struct winsize *) FAILS(ENOTTY)
int tcsetwinsize(int, const struct winsize *) FAILS(ENOTTY)
int tcsendbreak(int, int) FAILS(ENOTTY)
int tcdrain(int) FAILS(ENOTTY)
int tcflush(int, int) FAILS(ENOTTY)
int tcflow(int, int) FAILS(ENOTTY)
pid_t tcgetsid(int) FAILS(ENOTTY)
pid_t tcgetpgrp(int) FAILS(ENOTTY)
int tcsetpgrp(int, pid_t) FAILS(ENOTTY)

/* Nor learn about its host. */

int getloadavg(double *, int) FAILS(ENOSYS)
int prctl(int, ...) FAILS(ENOSYS)
int brk(void *) FAILS(ENOMEM)
int sched_rr_get_interval(pid_t, struct timespec *) FAILS(ENOSYS)
unsigned long getauxval(unsigned long key) { return key == AT_PAGESZ ? PAGE_BYTES : (fail(ENOENT), 0); }
int dladdr(const void *, Dl_info *) { return 0; }
int dlinfo(void *, int, void *) FAILS(ENOSYS)
char *getusershell(void) GIVES_NULL(ENOENT)
void setusershell(void) {}
void endusershell(void) {}
struct passwd *fgetpwent(FILE *) GIVES_NULL(ENOSYS)
struct group *fgetgrent(FILE *) GIVES_NULL(ENOSYS)
int putpwent(const struct passwd *, FILE *) FAILS(ENOSYS)
int putgrent(const struct group *, FILE *) FAILS(ENOSYS)

int pthread_getattr_default_np(pthread_attr_t *attributes) { return pthread_attr_init(attributes); }
int pthread_setattr_default_np(const pthread_attr_t *) { return ENOTSUP; }
int pthread_mutex_setprioceiling(pthread_mutex_t *, int, int *) { return EINVAL; }
int pthread_mutexattr_getprioceiling(const pthread_mutexattr_t *, int *) { return ENOTSUP; }
int pthread_mutexattr_setprioceiling(pthread_mutexattr_t *, int) { return ENOTSUP; }
