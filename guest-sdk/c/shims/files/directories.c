/* Reads directories, into Linux's `struct dirent`. */

#include "files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wasi/api.h>
#include <wasi/libc-nocwd.h>

struct __dirstream {
    int file;
    /* The number of the next entry. */
    __wasi_dircookie_t position;
    struct dirent entry;
    /* Entries as the host gives them. The last may be cut short. */
    size_t taken, filled;
    uint8_t bytes[4096];
};

static const unsigned char types[] = {
    [__WASI_FILETYPE_BLOCK_DEVICE] = DT_BLK, [__WASI_FILETYPE_CHARACTER_DEVICE] = DT_CHR, [__WASI_FILETYPE_DIRECTORY] = DT_DIR,
    [__WASI_FILETYPE_REGULAR_FILE] = DT_REG, [__WASI_FILETYPE_SOCKET_STREAM] = DT_SOCK, [__WASI_FILETYPE_SYMBOLIC_LINK] = DT_LNK,
};

static int refill(DIR *folder) {
    folder->taken = folder->filled = 0;
    return __wasi_fd_readdir(folder->file, folder->bytes, sizeof folder->bytes, folder->position, &folder->filled);
}

DIR *fdopendir(int file) {
    DIR *folder = malloc(sizeof *folder);
    if (!folder) return NULL;
    folder->file = file, folder->position = 0;
    int error = refill(folder);
    return error ? (free(folder), fail(error), NULL) : folder;
}

/* Behind `opendir`. */
DIR *__wasilibc_nocwd_opendirat(int base, const char *path) {
    int file = openat(base, path, O_RDONLY | O_DIRECTORY);
    DIR *folder = file < 0 ? NULL : fdopendir(file);
    if (file >= 0 && !folder) close(file);
    return folder;
}

int closedir(DIR *folder) {
    if (!folder) return fail(EINVAL);
    int file = folder->file;
    free(folder);
    return close(file);
}

int dirfd(DIR *folder) { return folder->file; }
long telldir(DIR *folder) { return folder->position; }
void seekdir(DIR *folder, long position) { folder->position = position, folder->taken = folder->filled = 0; }
void rewinddir(DIR *folder) { seekdir(folder, 0); }

/* Whether the next entry is whole, with its name after its `head`. */
static bool peek(const DIR *folder, __wasi_dirent_t *head) {
    size_t left = folder->filled - folder->taken;
    return left >= sizeof *head && (memcpy(head, folder->bytes + folder->taken, sizeof *head), left - sizeof *head >= head->d_namlen);
}

static unsigned char type_of(const DIR *folder, const char *name, __wasi_filetype_t given) {
    if (given < sizeof types && types[given]) return types[given];
    /* WASI has no name for a pipe. */
    struct stat status;
    int earlier_error = errno;
    return fstatat(folder->file, name, &status, AT_SYMLINK_NOFOLLOW) ? (errno = earlier_error, DT_UNKNOWN) : IFTODT(status.st_mode);
}

/* Writes `entry` only up to the end of its name, since programs allocate no more. */
int readdir_r(DIR *folder, struct dirent *entry, struct dirent **result) {
    *result = NULL;
    __wasi_dirent_t head;
    if (!peek(folder, &head)) {
        int error = refill(folder);
        if (error || !peek(folder, &head)) return error;
    }
    const uint8_t *name = folder->bytes + folder->taken + sizeof head;
    folder->taken += sizeof head + head.d_namlen, folder->position = head.d_next;
    if (head.d_namlen > NAME_MAX) return ENAMETOOLONG;
    *(char *)mempcpy(entry->d_name, name, head.d_namlen) = '\0';
    entry->d_ino = head.d_ino, entry->d_off = head.d_next, entry->d_type = type_of(folder, entry->d_name, head.d_type);
    entry->d_reclen = (offsetof(struct dirent, d_name) + head.d_namlen + sizeof(ino_t)) & -sizeof(ino_t);
    *result = entry;
    return 0;
}

struct dirent *readdir(DIR *folder) {
    struct dirent *entry;
    int error = readdir_r(folder, &folder->entry, &entry);
    return error ? (fail(error), NULL) : entry;
}

/* Behind `scandir`. Each entry is a whole structure, so that it can be assigned. */
int __wasilibc_nocwd_scandirat(int base, const char *path, struct dirent ***result, int (*is_wanted)(const struct dirent *),
                               int (*compare)(const struct dirent **, const struct dirent **)) {
    DIR *folder = __wasilibc_nocwd_opendirat(base, path);
    if (!folder) return -1;
    struct dirent **list = NULL, *entry;
    int count = 0, error;
    while (!(error = readdir_r(folder, &folder->entry, &entry)) && entry) {
        if (is_wanted && !is_wanted(entry)) continue;
        /* It doubles when it is full. */
        struct dirent **longer = count & (count - 1) ? list : reallocarray(list, 2 * count + 1, sizeof *list);
        if (!longer || !((list = longer)[count] = malloc(sizeof *entry))) {
            error = ENOMEM;
            break;
        }
        *list[count++] = *entry;
    }
    closedir(folder);
    if (error) {
        while (count) free(list[--count]);
        return free(list), fail(error);
    }
    if (compare) qsort(list, count, sizeof *list, (int (*)(const void *, const void *))compare);
    *result = list;
    return count;
}
