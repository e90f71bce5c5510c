/* mmap. A mapping is a block of the heap, over which the host puts the file, if there is one. Memory
 * in WebAssembly has no protections. */

#include "files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* The host maps files in units of this. */
enum { GRAIN = 65536 };

static struct mapping {
    struct mapping *next;
    void *block;
    /* Where the host's mapping starts, if there is one. */
    char *file_start;
    char *start;
    size_t size, unmapped;
} *mappings;

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) & -unit; }
static void *cannot_map(int error) { return fail(error), MAP_FAILED; }

/* The link to the mapping that holds all of a range. It is null if there is none. */
static struct mapping **find(const void *start, size_t size) {
    struct mapping **link = &mappings;
    for (; *link; link = &(*link)->next) {
        size_t offset = (uintptr_t)start - (uintptr_t)(*link)->start;
        if (offset < (*link)->size && size <= (*link)->size - offset) break;
    }
    return link;
}

static bool is_zero_device(int file) {
    struct stat status, zero;
    return fstat(file, &status) == 0 && S_ISCHR(status.st_mode) && stat("/dev/zero", &zero) == 0 &&
           status.st_dev == zero.st_dev && status.st_ino == zero.st_ino;
}

void *mmap(void *wanted, size_t size, int protection, int flags, int file, off_t offset) {
    if (!size || !(flags & MAP_TYPE) || offset < 0 || offset % PAGE_BYTES) return cannot_map(EINVAL);
    if (size > UINT32_MAX - 4 * GRAIN || flags & (MAP_HUGETLB | MAP_FIXED_NOREPLACE)) return cannot_map(ENOMEM);
    if (protection & PROT_EXEC) return cannot_map(EACCES);
    size = round_up(size, PAGE_BYTES);
    bool has_file = !(flags & MAP_ANONYMOUS) && !is_zero_device(file);
    if (flags & MAP_FIXED) {
        struct mapping *around = *find(wanted, size);
        return around && !around->file_start && !has_file ? memset(wanted, 0, size) : cannot_map(ENOMEM);
    }

    size_t unit = has_file ? GRAIN : PAGE_BYTES, lead = has_file ? offset % GRAIN : 0, whole = round_up(lead + size, unit);
    struct mapping *mapping = malloc(sizeof *mapping);
    void *block = has_file ? malloc(whole + unit) : calloc(1, whole + unit);
    char *start = (char *)round_up((uintptr_t)block, unit);
    /* Until it is written, a private page follows its file too. */
    bool is_shared = has_file && flags & MAP_SHARED && (protection & PROT_WRITE || (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY);
    if (!mapping || !block || (has_file && SYSTEM_CALL(map_file, file, offset - lead, (uintptr_t)start, whole, is_shared))) {
        free(block), free(mapping);
        return MAP_FAILED;
    }
    *mapping = (struct mapping){mappings, block, has_file ? start : NULL, start + lead, size, 0};
    mappings = mapping;
    return mapping->start;
}

static int forget(struct mapping **link) {
    struct mapping *mapping = *link;
    if (mapping->file_start && SYSTEM_CALL(unmap, (uintptr_t)mapping->file_start)) return -1;
    *link = mapping->next;
    free(mapping->block), free(mapping);
    return 0;
}

/* A mapping goes when all its parts have. */
int munmap(void *start, size_t size) {
    struct mapping **link = find(start, size), *mapping = *link;
    if (!size || (uintptr_t)start % PAGE_BYTES) return fail(EINVAL);
    if (!mapping) return 0;
    mapping->unmapped += round_up(size, PAGE_BYTES);
    return mapping->unmapped < mapping->size ? 0 : forget(link);
}

void *mremap(void *start, size_t size, size_t new_size, int flags, ...) {
    struct mapping *mapping = *find(start, size);
    if (!mapping || !new_size || flags & ~MREMAP_MAYMOVE) return cannot_map(mapping ? EINVAL : EFAULT);
    if (mapping->file_start || !(flags & MREMAP_MAYMOVE)) return cannot_map(ENOMEM);
    void *moved = mmap(NULL, new_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (moved != MAP_FAILED) memcpy(moved, start, size < new_size ? size : new_size), munmap(start, size);
    return moved;
}

int msync(void *start, size_t size, int flags) {
    struct mapping *mapping = *find(start, size);
    if ((uintptr_t)start % PAGE_BYTES) return fail(EINVAL);
    if (!mapping) return fail(ENOMEM);
    return mapping->file_start && flags & MS_SYNC ? SYSTEM_CALL(sync_mapping, (uintptr_t)mapping->file_start) : 0;
}

int madvise(void *start, size_t size, int advice) {
    struct mapping *mapping = *find(start, size);
    if ((uintptr_t)start % PAGE_BYTES || advice == MADV_REMOVE) return fail(EINVAL);
    /* The one advice that a program can notice. */
    if (advice == MADV_DONTNEED && !(mapping && mapping->file_start)) memset(start, 0, round_up(size, PAGE_BYTES));
    return 0;
}

int mprotect(void *start, size_t, int protection) {
    return (uintptr_t)start % PAGE_BYTES ? fail(EINVAL) : protection & PROT_EXEC ? fail(EACCES) : 0;
}

int posix_madvise(void *, size_t, int) { return 0; }
int munlock(const void *, size_t) { return 0; }
int munlockall(void) { return 0; }
int mlock(const void *, size_t) FAILS(EPERM)
int mlock2(const void *, size_t, unsigned) FAILS(EPERM)
int mlockall(int) FAILS(EPERM)
int mincore(void *, size_t, unsigned char *) FAILS(ENOSYS)
int remap_file_pages(void *, size_t, int, size_t, int) FAILS(ENOSYS)
int memfd_create(const char *, unsigned) FAILS(ENOSYS)
int shm_open(const char *, int, mode_t) FAILS(ENOSYS)
int shm_unlink(const char *) FAILS(ENOSYS)
