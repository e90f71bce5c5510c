/* Prints what the system's calls answer. It must be what Linux prints. */

#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fpu_control.h>
#include <ftw.h>
#include <glob.h>
#include <ieee754.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/unistd.h>
#include <time.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))

enum { FILES = 300, LARGE_FILE = 0100000 };

static void show(const char *call, long result) { printf("%s: %ld, error %d\n", call, result, result < 0 ? errno : 0); }

/* Old programs write the flags as numbers. */
static void opening(void) {
    char text[8] = "";
    int file = open("data", 01101, 0600);
    SHOW(write(file, "ab", 2)), SHOW(read(file, text, 1)), SHOW(fcntl(file, F_GETFL) & ~LARGE_FILE), close(file);
    file = open("data", 1);
    SHOW(write(file, "c", 1)), SHOW(fcntl(file, F_SETFL, O_APPEND)), SHOW(write(file, "d", 1));
    SHOW(fcntl(file, F_GETFL) & ~LARGE_FILE), close(file);
    file = open("data", 2 | O_SYNC | O_CLOEXEC | O_NOCTTY);
    SHOW(read(file, text, 7)), SHOW(write(file, "e", 1)), SHOW(fcntl(file, F_GETFL) & ~LARGE_FILE), puts(text);
    SHOW(fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK})), SHOW(posix_fadvise(file, 0, 0, POSIX_FADV_RANDOM));
    struct stat status;
    SHOW(futimens(file, (struct timespec[]){{0, UTIME_OMIT}, {77, 0}}));
    SHOW(fstatat(file, "", &status, AT_EMPTY_PATH)), SHOW(status.st_size), SHOW(status.st_mtime), close(file);
    file = open("data", 0);
    SHOW(write(file, "f", 1)), SHOW(fcntl(file, F_GETFL) & ~LARGE_FILE), SHOW(isatty(file) - 1), close(file);
    SHOW(open("data", O_CREAT | O_EXCL | O_WRONLY, 0600)), SHOW(open("absent", 0)), SHOW(open("data/x", 0)), SHOW(close(99));
    SHOW(opendir("data") ? 0 : -1), SHOW(fopen("data", "wx") ? 0 : -1), SHOW(truncate("data", 1)), SHOW(rmdir("data"));
    SHOW(unlinkat(AT_FDCWD, "data", 0));
}

static int by_name(const void *first, const void *second) {
    return strcmp(((const struct dirent *)first)->d_name, ((const struct dirent *)second)->d_name);
}

static int is_visible(const struct dirent *entry) { return entry->d_name[0] != '.'; }
static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)place;
    if (type != FTW_F) printf("%s has the type %d\n", path, type);
    return remove(path);
}

static void listing(void) {
    char path[300];
    assert(!mkdir("folder", 0700) && !mkdir("folder/inner", 0700));
    for (int i = 1; i <= FILES; i++) sprintf(path, "folder/%0*d", 1 + i % 255, i), assert(!close(creat(path, 0600)));

    static struct dirent copies[FILES + 3];
    DIR *folder = opendir("folder");
    size_t count = 0;
    for (struct dirent *entry; (entry = readdir(folder)); copies[count++] = *entry) assert(entry->d_off == telldir(folder));
    seekdir(folder, copies[99].d_off), assert(!strcmp(readdir(folder)->d_name, copies[100].d_name));
    rewinddir(folder), assert(!strcmp(readdir(folder)->d_name, copies[0].d_name));
    SHOW(closedir(folder));
    qsort(copies, count, sizeof *copies, by_name);
    for (size_t i = 0; i < count; i++) printf("%s %d %d\n", copies[i].d_name, copies[i].d_type, copies[i].d_reclen);

    struct dirent **sorted;
    SHOW(scandir("folder", &sorted, is_visible, alphasort)), puts(sorted[0]->d_name), puts(sorted[FILES]->d_name);
    glob_t found;
    SHOW(glob("folder/*7", 0, NULL, &found)), SHOW(found.gl_pathc);
    SHOW(nftw("folder", remove_entry, 4, FTW_DEPTH));
}

static void waiting(void) {
    int file = open("/dev/null", O_RDWR);
    struct pollfd files[] = {{file, POLLIN | POLLOUT, 0}, {-1, POLLIN, 0}, {99, POLLIN, 0}};
    SHOW(poll(files, 3, -1)), printf("%d %d %d\n", files[0].revents, files[1].revents, files[2].revents), SHOW(poll(NULL, 0, 1));
    fd_set readable, urgent;
    /* Programs clear and copy a set as bytes. */
    memset(&readable, 0, sizeof readable), FD_SET(file, &readable), urgent = readable;
    struct timeval limit = {100, 0};
    SHOW(select(file + 1, &readable, NULL, &urgent, &limit)), SHOW(FD_ISSET(file, &readable)), SHOW(FD_ISSET(file, &urgent));
    SHOW(limit.tv_sec > 50), limit = (struct timeval){0, 300};
    SHOW(select(0, NULL, NULL, NULL, &limit)), SHOW(limit.tv_usec);
    close(file), SHOW(select(file + 1, &readable, NULL, NULL, NULL));
}

static void clocks(void) {
    struct timespec before, after;
    for (volatile int clock = -1; clock <= CLOCK_BOOTTIME; clock++) SHOW(clock_gettime(clock < 0 ? 99 : clock, &before));
    SHOW(clock_gettime(1, &before)), SHOW(clock_nanosleep(1, 0, &(struct timespec){0, 2000000}, NULL));
    clock_gettime(CLOCK_MONOTONIC, &after);
    SHOW((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= 2000000);
    SHOW(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &after, NULL)), SHOW(clock_getres(CLOCK_REALTIME, NULL));
    struct tm *day = gmtime(&(time_t){1000000000});
    printf("%d %d %ld %s", day->tm_year, day->tm_yday, day->tm_gmtoff, asctime(day));
}

int main(void) {
    opening(), listing(), waiting(), clocks();
    for (int error = 0; error < 140; error++) puts(strerror(error));
    printf("%jd %" PRIuMAX "\n", INTMAX_C(-5), UINTMAX_C(1) << 40);
    union ieee754_double number = {-6.5};
    union ieee754_float narrow = {-6.5};
    printf("%d %d %x %x\n", number.ieee.negative, number.ieee.exponent - IEEE754_DOUBLE_BIAS, number.ieee.mantissa0, narrow.ieee.mantissa);
    fpu_control_t word;
    _FPU_GETCW(word);
    word = (word & ~_FPU_EXTENDED) | _FPU_DOUBLE;
    _FPU_SETCW(word);
    _FPU_GETCW(word);
    printf("%x\n", word);
}
