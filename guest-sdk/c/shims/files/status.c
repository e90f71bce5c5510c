/* What is known about a file and its file system. Every file seems to belong to the rank's user. */

#include "files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <wasi/libc-nocwd.h>

/* Of `base` itself if there is no path. */
static int get_status(int base, wasmpi_mpi_posix_path_t *path, int flags, struct stat *status) {
    wasmpi_mpi_posix_file_status_t found;
    if (SYSTEM_CALL(status, base, path, !(flags & AT_SYMLINK_NOFOLLOW), &found)) return -1;
    *status = (struct stat){
        .st_dev = found.device, .st_ino = found.inode, .st_nlink = found.links, .st_mode = found.mode,
        .st_uid = USER_ID, .st_gid = GROUP_ID,
        .st_size = found.size, .st_blksize = found.block_size, .st_blocks = found.blocks,
        .st_atim = timespec_of(found.accessed), .st_mtim = timespec_of(found.modified), .st_ctim = timespec_of(found.changed),
    };
    return 0;
}

int fstat(int file, struct stat *status) { return get_status(file, NULL, 0, status); }

/* Behind `stat`, `lstat` and `fstatat`. */
int __wasilibc_nocwd_fstatat(int base, const char *path, struct stat *status, int flags) {
    return get_status(base, flags & AT_EMPTY_PATH && !*path ? NULL : PATH(path), flags, status);
}

int chmod(const char *path, mode_t mode) { return SYSTEM_CALL(set_mode, AT_FDCWD, PATH(path), mode); }
int fchmod(int file, mode_t mode) { return SYSTEM_CALL(set_mode, file, NULL, mode); }

int fchmodat(int base, const char *path, mode_t mode, int flags) {
    struct stat status;
    if (get_status(base, PATH(path), flags, &status)) return -1;
    return S_ISLNK(status.st_mode) ? fail(ENOTSUP) : SYSTEM_CALL(set_mode, base, PATH(path), mode);
}

static int change_owner(int base, wasmpi_mpi_posix_path_t *path, int flags, uid_t user, gid_t group) {
    bool is_same = (user == USER_ID || user == (uid_t)-1) && (group == GROUP_ID || group == (gid_t)-1);
    return get_status(base, path, flags, &(struct stat){0}) ?: is_same ? 0 : fail(EPERM);
}

int chown(const char *path, uid_t user, gid_t group) { return change_owner(AT_FDCWD, PATH(path), 0, user, group); }
int lchown(const char *path, uid_t user, gid_t group) { return change_owner(AT_FDCWD, PATH(path), AT_SYMLINK_NOFOLLOW, user, group); }
int fchown(int file, uid_t user, gid_t group) { return change_owner(file, NULL, 0, user, group); }
int fchownat(int base, const char *path, uid_t user, gid_t group, int flags) { return change_owner(base, PATH(path), flags, user, group); }

static int measure(int base, wasmpi_mpi_posix_path_t *path, struct statvfs *room) {
    wasmpi_mpi_posix_capacity_t found;
    if (SYSTEM_CALL(measure, base, path, &found)) return -1;
    *room = (struct statvfs){
        .f_bsize = found.block_size, .f_frsize = found.block_size,
        .f_blocks = found.blocks, .f_bfree = found.free_blocks, .f_bavail = found.available_blocks,
        .f_files = found.files, .f_ffree = found.free_files, .f_favail = found.free_files,
        .f_flag = ST_NOSUID | (found.read_only ? ST_RDONLY : 0), .f_namemax = found.longest_name,
    };
    return 0;
}

/* The same in Linux's own structure, with no type of file system. */
static int measure_for_linux(int base, wasmpi_mpi_posix_path_t *path, struct statfs *room) {
    struct statvfs found;
    if (measure(base, path, &found)) return -1;
    *room = (struct statfs){
        .f_bsize = found.f_bsize, .f_frsize = found.f_frsize,
        .f_blocks = found.f_blocks, .f_bfree = found.f_bfree, .f_bavail = found.f_bavail,
        .f_files = found.f_files, .f_ffree = found.f_ffree, .f_flags = found.f_flag, .f_namelen = found.f_namemax,
    };
    return 0;
}

int statvfs(const char *path, struct statvfs *room) { return measure(AT_FDCWD, PATH(path), room); }
int fstatvfs(int file, struct statvfs *room) { return measure(file, NULL, room); }
int statfs(const char *path, struct statfs *room) { return measure_for_linux(AT_FDCWD, PATH(path), room); }
int fstatfs(int file, struct statfs *room) { return measure_for_linux(file, NULL, room); }
