/* Who and where a rank is. Programs seed their random numbers with the process id, so each rank has
 * its own. Nothing tells of the user who runs the job. */

#include "posix.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "imports.h"

#define IDENTITY(name)                                                                        \
    __attribute__((cleanup(wasmpi_mpi_job_identity_free))) wasmpi_mpi_job_identity_t name; \
    wasmpi_mpi_job_identify(&name)

#define USER_NAME "user"

enum { LAUNCHER_ID = 999, FIRST_PROCESS_ID = 1000 };

pid_t getpid(void) { return FIRST_PROCESS_ID + wasmpi_mpi_posix_process_number(); }

pid_t gettid(void) { return getpid(); }
pid_t getppid(void) { return LAUNCHER_ID; }

/* A rank leads a group and a session of its own. */
pid_t getpgrp(void) { return getpid(); }
pid_t getpgid(pid_t process) { return !process || process == getpid() ? getpid() : fail(ESRCH); }
pid_t getsid(pid_t process) { return getpgid(process); }

int gethostname(char *name, size_t capacity) {
    IDENTITY(identity);
    size_t length = identity.processor.len;
    memcpy(name, (const char *)(uintptr_t)identity.processor.ptr, length < capacity ? length : capacity);
    if (length >= capacity) return fail(ENAMETOOLONG);
    name[length] = '\0';
    return 0;
}

int uname(struct utsname *names) {
    *names = (struct utsname){.sysname = "wasi", .release = "0", .version = "0"};
    strcpy(names->machine, sizeof(void *) == 8 ? "wasm64" : "wasm32");
    /* A longer name is cut short. */
    gethostname(names->nodename, sizeof names->nodename - 1);
    return 0;
}

uid_t getuid(void) { return USER_ID; }
uid_t geteuid(void) { return USER_ID; }
gid_t getgid(void) { return GROUP_ID; }
gid_t getegid(void) { return GROUP_ID; }
int getresuid(uid_t *real, uid_t *effective, uid_t *saved) { return *real = *effective = *saved = USER_ID, 0; }
int getresgid(gid_t *real, gid_t *effective, gid_t *saved) { return *real = *effective = *saved = GROUP_ID, 0; }
int getgroups(int capacity, gid_t groups[]) { return capacity < 0 ? fail(EINVAL) : capacity ? groups[0] = GROUP_ID, 1 : 1; }
int issetugid(void) { return 0; }
char *secure_getenv(const char *name) { return getenv(name); }

/* An id can only be set to what it is. All ones leaves it alone. */
static int keep(unsigned id, unsigned wanted) { return wanted == id || wanted == -1u ? 0 : fail(EPERM); }
int setuid(uid_t user) { return keep(USER_ID, user); }
int seteuid(uid_t user) { return keep(USER_ID, user); }
int setreuid(uid_t real, uid_t effective) { return keep(USER_ID, real) ?: keep(USER_ID, effective); }
int setresuid(uid_t real, uid_t effective, uid_t saved) { return setreuid(real, effective) ?: keep(USER_ID, saved); }
int setgid(gid_t group) { return keep(GROUP_ID, group); }
int setegid(gid_t group) { return keep(GROUP_ID, group); }
int setregid(gid_t real, gid_t effective) { return keep(GROUP_ID, real) ?: keep(GROUP_ID, effective); }
int setresgid(gid_t real, gid_t effective, gid_t saved) { return setregid(real, effective) ?: keep(GROUP_ID, saved); }

char *getlogin(void) { return USER_NAME; }
int getlogin_r(char *name, size_t capacity) { return capacity < sizeof USER_NAME ? ERANGE : (strcpy(name, USER_NAME), 0); }
char *cuserid(char *name) { return name ? strcpy(name, USER_NAME) : USER_NAME; }

/* Each database has one entry. Its texts are constants, so the caller's buffer is not needed. */
#define DATABASE(type, short_name, by_id, id, ...)                                                                  \
    static struct type type##_entry = {__VA_ARGS__};                                                                \
    static int type##_reads;                                                                                        \
    static int copy_##type(const struct type *found, struct type *entry, struct type **result) {                    \
        if (found) *entry = *found;                                                                                 \
        return *result = found ? entry : NULL, 0;                                                                   \
    }                                                                                                               \
    struct type *by_id(unsigned wanted) { return wanted == id ? &type##_entry : NULL; }                             \
    struct type *get##short_name##nam(const char *name) { return strcmp(name, USER_NAME) ? NULL : &type##_entry; }  \
    int by_id##_r(unsigned wanted, struct type *entry, char *, size_t, struct type **result) {                      \
        return copy_##type(by_id(wanted), entry, result);                                                           \
    }                                                                                                               \
    int get##short_name##nam_r(const char *name, struct type *entry, char *, size_t, struct type **result) {        \
        return copy_##type(get##short_name##nam(name), entry, result);                                              \
    }                                                                                                               \
    struct type *get##short_name##ent(void) { return type##_reads++ ? NULL : &type##_entry; }                       \
    void set##short_name##ent(void) { type##_reads = 0; }                                                           \
    void end##short_name##ent(void) { type##_reads = 0; }

static char *no_members[] = {NULL};

DATABASE(passwd, pw, getpwuid, USER_ID, USER_NAME, "x", USER_ID, GROUP_ID, "", "/", "/bin/false")
DATABASE(group, gr, getgrgid, GROUP_ID, USER_NAME, "x", GROUP_ID, no_members)

int getgrouplist(const char *, gid_t group, gid_t *groups, int *count) {
    int capacity = *count;
    *count = 1;
    return capacity < 1 ? -1 : (groups[0] = group, 1);
}
