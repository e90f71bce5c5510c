// Uses files as programs on Linux do, and expects Linux's answers. The first argument names the scene.
#define _GNU_SOURCE
#include "runtime/scenes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d, rank %d, errno %d: %s\n", __LINE__, rank, errno, #condition), exit(1)))
#define FAILS(call, error) EXPECT((long)(call) == -1 && errno == (error))

enum { PAGE = 4096, MIB = 1 << 20 };

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

static struct stat status_of(const char *path) {
    struct stat status;
    EXPECT(stat(path, &status) == 0);
    return status;
}

static const char *text_of(const char *path) {
    static char text[100];
    int file = open(path, O_RDONLY), length = read(file, text, sizeof text - 1);
    EXPECT(length >= 0 && close(file) == 0);
    text[length] = '\0';
    return text;
}

static void save(const char *path, const char *text) {
    FILE *stream = fopen(path, "w");
    EXPECT(stream && fputs(text, stream) >= 0 && fclose(stream) == 0);
}

// Each pair of arguments is an action and a path. Prints how each went, and exits with 1 if one failed.
static void attempt(void) {
    int failures = 0;
    for (char **word = words, text[PATH_MAX]; *word; word += 2) {
        const char *path = word[1];
        long result = !strcmp(*word, "read")     ? open(path, O_RDONLY)
                      : !strcmp(*word, "write")  ? (fopen(path, "w") ? 0 : -1)
                      : !strcmp(*word, "stat")   ? stat(path, &(struct stat){0})
                      : !strcmp(*word, "remove") ? remove(path)
                      : !strcmp(*word, "mkdir")  ? mkdir(path, 0700)
                      : !strcmp(*word, "link")   ? symlink("target", path)
                      : !strcmp(*word, "getenv") ? (getenv(path) ? 0 : (errno = ENOENT, -1))
                                                 : printf("%s ", getcwd(text, sizeof text));
        failures += result < 0;
        printf("%s ", result >= 0 ? "ok" : errno == ENOENT ? "absent" : errno == EEXIST ? "exists" : "denied");
    }
    if (failures) exit(1);
}

// The argument is the absolute path of the working folder.
static void paths(void) {
    char here[PATH_MAX], path[2 * PATH_MAX], real[PATH_MAX];
    EXPECT(!strcmp(getcwd(here, sizeof here), words[0]) && !getcwd(real, 2) && errno == ERANGE);
    snprintf(path, sizeof path, "%s/tmp", here);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        FAILS(mkdir(path, 0777), EEXIST);
    }
    EXPECT(mkdir(path, 0777) == 0);
    save(strcat(path, "/a"), "absolute");
    EXPECT(!strcmp(text_of("tmp/a"), "absolute") && !strcmp(realpath("tmp/../tmp/./a", real), path));
    FAILS(chdir("tmp/a"), ENOTDIR);
    FAILS(open("tmp/a/", O_RDONLY), ENOTDIR);
    FAILS(open("", O_RDONLY), ENOENT);
    FAILS(open("tmp", O_WRONLY), EISDIR);

    int top = open(".", O_RDONLY);
    EXPECT(chdir("tmp") == 0 && rename("a", "../caf\xe9") == 0 && !strcmp(strrchr(getcwd(real, sizeof real), '/'), "/tmp"));
    EXPECT(faccessat(top, "caf\xe9", R_OK | W_OK, 0) == 0);
    // More than the C library reads at once, and removed while they are listed.
    for (int index = 0; index < 300; index++) sprintf(path, "a rather long name, number %d", index), save(path, "");
    DIR *folder = opendir(".");
    int removed = 0, dots = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] == '.') dots++;
        else removed += entry->d_type != DT_DIR && unlink(entry->d_name) == 0;
    EXPECT(removed == 300 && dots == 2 && closedir(folder) == 0);
    EXPECT(fchdir(top) == 0 && rmdir("tmp/") == 0 && remove("caf\xe9") == 0);
}

static void modes(void) {
    umask(027);
    int file = open("file", O_RDWR | O_CREAT | O_EXCL, 0660);
    EXPECT(mkdir("folder", 0770) == 0 && umask(022) == 027);
    EXPECT(status_of("file").st_mode == (S_IFREG | 0640) && (status_of("folder").st_mode & 0777) == 0750);
    FAILS(access("file", X_OK), EACCES);
    EXPECT(chmod("file", 0751) == 0 && status_of("file").st_mode == (S_IFREG | 0751) && access("file", X_OK) == 0);
    EXPECT(fchmod(file, 0600) == 0 && fchown(file, getuid(), -1) == 0);

    EXPECT(posix_fallocate(file, MIB, MIB) == 0 && fsync(file) == 0 && utime("file", &(struct utimbuf){5, 7}) == 0);
    sync();
    struct stat status;
    EXPECT(fstat(file, &status) == 0 && status.st_mode == (S_IFREG | 0600) && status.st_size == 2 * MIB);
    EXPECT(status.st_uid == getuid() && status.st_nlink == 1 && status.st_blksize >= 512 && status.st_mtime == 7);
    EXPECT(status.st_ino == status_of("file").st_ino && status.st_ino != status_of("folder").st_ino);
    struct statvfs by_path, by_file;
    EXPECT(statvfs("file", &by_path) == 0 && fstatvfs(file, &by_file) == 0 && by_path.f_blocks == by_file.f_blocks);
    EXPECT(by_path.f_bavail > 0 && by_path.f_frsize >= 512 && !(by_path.f_flag & ST_RDONLY));
}

static void descriptors(void) {
    int file = open("log", O_WRONLY | O_CREAT, 0600), copy = dup(file), output = fcntl(1, F_DUPFD, 40);
    EXPECT(copy > file && output == 40 && write(file, "ab", 2) == 2 && lseek(copy, 0, SEEK_CUR) == 2);
    EXPECT(dup2(copy, 1) == 1 && close(file) == 0 && printf("cd\n") == 3 && fflush(stdout) == 0 && dup2(output, 1) == 1);
    FAILS(dup(file), EBADF);
    FAILS(read(copy, &file, 1), EBADF);
    EXPECT(fcntl(copy, F_SETFL, O_APPEND) == 0 && lseek(copy, 0, SEEK_SET) == 0 && write(copy, "e", 1) == 1);
    EXPECT((fcntl(copy, F_GETFL) & (O_ACCMODE | O_APPEND)) == (O_WRONLY | O_APPEND) && !strcmp(text_of("log"), "abcd\ne"));
    struct pollfd ready = {.fd = copy, .events = POLLOUT};
    EXPECT(poll(&ready, 1, 100000) == 1 && ready.revents & POLLOUT);
    EXPECT(freopen("log", "r", stdin) && getchar() == 'a');
    puts("back");
}

static void devices(void) {
    char bytes[2][64], zeros[64] = {0};
    int null = open("/dev/null", O_RDWR | O_CREAT | O_TRUNC, 0666), random = open("/dev/urandom", O_RDONLY);
    EXPECT(write(null, zeros, 64) == 64 && read(null, bytes, 64) == 0 && !isatty(null) && S_ISCHR(status_of("/dev/null").st_mode));
    EXPECT(read(random, bytes, sizeof bytes) == sizeof bytes && memcmp(bytes[0], bytes[1], 64));
    EXPECT(read(open("/dev/zero", O_RDONLY), bytes, 64) == 64 && !memcmp(bytes, zeros, 64));
    save("/dev/stdout", "out\n");
}

// Ends with a trap, and with its files in place.
static void temporary(void) {
    char name[] = "/tmp/fileXXXXXX", folder[40] = "/tmp/folderXXXXXX", line[9], *chosen = tmpnam(NULL);
    FILE *stream = tmpfile();
    EXPECT(stream && fputs("scratch", stream) >= 0 && !fseek(stream, 0, SEEK_SET) && !strcmp(fgets(line, 9, stream), "scratch"));
    EXPECT(write(mkstemp(name), "named", 5) == 5 && !strcmp(text_of(name), "named") && status_of(name).st_mode == (S_IFREG | 0600));
    EXPECT(mkdtemp(folder) && chmod(folder, 0700) == 0 && rename(name, strcat(folder, "/moved")) == 0);
    FAILS(mkstemp(line), EINVAL);
    save(chosen, "chosen");
    EXPECT(!strcmp(text_of(folder), "named") && !strcmp(text_of(chosen), "chosen"));
    puts("made");
    abort();
}

static void fill_temporary(void) { EXPECT(ftruncate(fileno(tmpfile()), 1100 * (off_t)MIB) == 0); }

static void locks(void) {
    int file = open("counter", O_RDWR | O_CREAT, 0600), count = 0;
    struct flock lock = {.l_type = F_WRLCK, .l_start = 10, .l_len = 5}, probe = {.l_type = F_RDLCK};
    if (rank == 0) EXPECT(flock(file, LOCK_EX) == 0 && fcntl(file, F_SETLK, &lock) == 0);
    barrier();
    if (rank > 0) {
        FAILS(flock(file, LOCK_SH | LOCK_NB), EWOULDBLOCK);
        FAILS(fcntl(file, F_SETLK, &lock), EAGAIN);
        EXPECT(fcntl(file, F_GETLK, &probe) == 0 && probe.l_type == F_WRLCK && probe.l_start == 10 && probe.l_len == 5);
        EXPECT(lockf(file, F_TEST, 10) == 0);
    }
    barrier();
    if (rank == 0) close(file), file = open("counter", O_RDWR);
    for (int round = 0; round < 10; round++) {
        EXPECT((round < 5 ? flock(file, LOCK_EX) : lockf(file, F_LOCK, 0)) == 0);
        EXPECT(pread(file, &count, sizeof count, 0) >= 0 && usleep(100) == 0 && ++count);
        EXPECT(pwrite(file, &count, sizeof count, 0) > 0 && flock(file, LOCK_UN) == 0 && lockf(file, F_ULOCK, 0) == 0);
        if (round == 4 || round == 9) barrier();
    }
    EXPECT(pread(file, &count, sizeof count, 0) > 0 && count == 10 * size);
}

static char *map_page(int file, int flags, int page) {
    char *start = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, file, page * PAGE);
    EXPECT(start != MAP_FAILED && (size_t)start % PAGE == 0);
    return start;
}

// Leaves a letter for each rank at the start of the file's second page.
static void mappings(void) {
    int file = open("mapped", O_RDWR | O_CREAT, 0600);
    EXPECT(ftruncate(file, PAGE + size) == 0);
    char *shared = map_page(file, MAP_SHARED, 1), *own = map_page(file, MAP_PRIVATE, 1), letter;
    shared[rank] = 'A' + rank, own[rank] = '?';
    barrier();
    int next = (rank + 1) % size;
    EXPECT(shared[next] == 'A' + next && pread(file, &letter, 1, PAGE + rank) == 1 && letter == 'A' + rank);
    EXPECT(msync(shared, size, MS_SYNC) == 0 && munmap(own, PAGE) == 0 && close(file) == 0);
    FAILS(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, open("mapped", O_RDONLY), 0), EACCES);
    barrier();
    MPI_Sendrecv(&(char){'a' + next}, 1, MPI_CHAR, next, 0, shared + rank, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    char *anonymous = map_page(-1, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, 0);
    EXPECT(anonymous[9]++ == 0 && madvise(anonymous, PAGE, MADV_DONTNEED) == 0 && anonymous[9]++ == 0);
    EXPECT((anonymous = mremap(anonymous, PAGE, MIB, MREMAP_MAYMOVE))[9] == 1 && munmap(anonymous, MIB) == 0);
}

// The guest touches the lost page, or else the host does.
static void truncate_mapped(void) {
    int file = open("mapped", O_RDWR | O_CREAT, 0600), position = 0;
    EXPECT(ftruncate(file, PAGE) == 0);
    char *start = map_page(file, MAP_SHARED, 0), packed[PAGE];
    EXPECT(ftruncate(file, 0) == 0);
    if (!strcmp(words[0], "guest")) *start = 1;
    else MPI_Pack(start, PAGE, MPI_CHAR, packed, PAGE, &position, MPI_COMM_WORLD);
}

// Rank 1 computes while rank 0 waits, on one worker.
static void processor_time(void) {
    if (rank == 1) {
        for (double end = MPI_Wtime() + 0.05; MPI_Wtime() < end;) {
        }
        EXPECT(clock() > 0);
        while (clock() < CLOCKS_PER_SEC / 5) {
        }
    }
    barrier();
    usleep(100000);
    struct timespec used;
    struct rusage usage;
    struct tms ticks;
    EXPECT(CLOCKS_PER_SEC == 1000000 && !clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) && !getrusage(RUSAGE_SELF, &usage) && times(&ticks) > 0);
    double seconds[] = {clock() * 1e-6, used.tv_sec + used.tv_nsec * 1e-9, usage.ru_utime.tv_sec + usage.ru_utime.tv_usec * 1e-6,
                        (double)ticks.tms_utime / sysconf(_SC_CLK_TCK)};
    for (int index = 0; index < 4; index++) EXPECT(rank == 1 ? seconds[index] >= 0.2 && seconds[index] < 0.29 : seconds[index] < 0.09);
}

SCENES(SCENE(attempt), SCENE(paths), SCENE(modes), SCENE(descriptors), SCENE(devices), SCENE(temporary), SCENE(fill_temporary),
       SCENE(locks), SCENE(mappings), SCENE(truncate_mapped), SCENE(processor_time))
