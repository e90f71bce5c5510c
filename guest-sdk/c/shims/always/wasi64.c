/* The WASI calls whose structures hold a size or a pointer. The host reads and writes those with 32
 * bits, whatever the guest's width. The other calls are the C library's own. */

#include <errno.h>
#include <string.h>
#include <wasi/api.h>
#include <wasmpi_host.h>

#ifdef __wasm64__

typedef uint32_t address;
typedef struct {
    address start;
    uint32_t length;
} host_vector;

/* Linux's IOV_MAX. */
enum { MOST_VECTORS = 1024 };

#define IMPORT(name, ...) \
    __attribute__((import_module("wasi_snapshot_preview1"), import_name(#name))) int __wasi32_##name(__VA_ARGS__)

IMPORT(args_sizes_get, address, address);
IMPORT(args_get, address, address);
IMPORT(environ_sizes_get, address, address);
IMPORT(environ_get, address, address);
IMPORT(fd_read, int, address, uint32_t, address);
IMPORT(fd_write, int, address, uint32_t, address);
IMPORT(fd_pread, int, address, uint32_t, uint64_t, address);
IMPORT(fd_pwrite, int, address, uint32_t, uint64_t, address);
IMPORT(fd_prestat_get, int, address);
IMPORT(fd_readdir, int, address, uint32_t, uint64_t, address);
IMPORT(path_readlink, int, address, uint32_t, address, uint32_t, address);
IMPORT(poll_oneoff, address, address, uint32_t, address);
IMPORT(sock_recv, int, address, uint32_t, int, address, address);
IMPORT(sock_send, int, address, uint32_t, int, address);

static address at(const void *pointer) { return (uintptr_t)pointer; }
static uint32_t saturated(size_t size) { return size < UINT32_MAX ? size : UINT32_MAX; }

/* Where the host is to store a size. It fills the lower half, which comes first. */
static address result(size_t *size) {
    *size = 0;
    return at(size);
}

/* Declares `host_vectors`, the host's form of `count` iovecs of either kind. */
#define NARROW(vectors, count)                            \
    if (count > MOST_VECTORS) return EINVAL;              \
    host_vector host_vectors[count + 1];                  \
    for (size_t i = 0; i < count; i++) host_vectors[i] = (host_vector){at(vectors[i].buf), saturated(vectors[i].buf_len)}

/* Spreads the host's addresses, which fill the first half of `pointers`, over all of it. */
static void widen(uint8_t **pointers, size_t count) {
    while (count--) pointers[count] = (uint8_t *)(uintptr_t)((address *)pointers)[count];
}

#define STRINGS(kind)                                                                    \
    __wasi_errno_t __wasi_##kind##_sizes_get(size_t *count, size_t *bytes) {             \
        return wasmpi_errno(__wasi32_##kind##_sizes_get(result(count), result(bytes)));  \
    }                                                                                    \
    __wasi_errno_t __wasi_##kind##_get(uint8_t **pointers, uint8_t *text) {              \
        size_t count, bytes;                                                             \
        int error = __wasi_##kind##_sizes_get(&count, &bytes);                           \
        if (!error && !(error = wasmpi_errno(__wasi32_##kind##_get(at(pointers), at(text))))) widen(pointers, count); \
        return error;                                                                    \
    }

STRINGS(args)
STRINGS(environ)

__wasi_errno_t __wasi_fd_read(__wasi_fd_t fd, const __wasi_iovec_t *vectors, size_t count, size_t *moved) {
    NARROW(vectors, count);
    return wasmpi_errno(__wasi32_fd_read(fd, at(host_vectors), count, result(moved)));
}

__wasi_errno_t __wasi_fd_write(__wasi_fd_t fd, const __wasi_ciovec_t *vectors, size_t count, size_t *moved) {
    NARROW(vectors, count);
    return wasmpi_errno(__wasi32_fd_write(fd, at(host_vectors), count, result(moved)));
}

__wasi_errno_t __wasi_fd_pread(__wasi_fd_t fd, const __wasi_iovec_t *vectors, size_t count, uint64_t offset,
                               size_t *moved) {
    NARROW(vectors, count);
    return wasmpi_errno(__wasi32_fd_pread(fd, at(host_vectors), count, offset, result(moved)));
}

__wasi_errno_t __wasi_fd_pwrite(__wasi_fd_t fd, const __wasi_ciovec_t *vectors, size_t count, uint64_t offset,
                                size_t *moved) {
    NARROW(vectors, count);
    return wasmpi_errno(__wasi32_fd_pwrite(fd, at(host_vectors), count, offset, result(moved)));
}

__wasi_errno_t __wasi_sock_recv(__wasi_fd_t fd, const __wasi_iovec_t *vectors, size_t count, __wasi_riflags_t flags,
                                size_t *moved, __wasi_roflags_t *result_flags) {
    NARROW(vectors, count);
    return wasmpi_errno(__wasi32_sock_recv(fd, at(host_vectors), count, flags, result(moved), at(result_flags)));
}

__wasi_errno_t __wasi_sock_send(__wasi_fd_t fd, const __wasi_ciovec_t *vectors, size_t count, __wasi_siflags_t flags,
                                size_t *moved) {
    NARROW(vectors, count);
    return wasmpi_errno(__wasi32_sock_send(fd, at(host_vectors), count, flags, result(moved)));
}

__wasi_errno_t __wasi_fd_prestat_get(__wasi_fd_t fd, __wasi_prestat_t *prestat) {
    struct {
        uint8_t tag;
        uint32_t name_length;
    } host = {0};
    int error = wasmpi_errno(__wasi32_fd_prestat_get(fd, at(&host)));
    *prestat = (__wasi_prestat_t){.tag = host.tag, .u.dir.pr_name_len = host.name_length};
    return error;
}

__wasi_errno_t __wasi_fd_readdir(__wasi_fd_t fd, uint8_t *buffer, size_t capacity, __wasi_dircookie_t cookie,
                                 size_t *used) {
    return wasmpi_errno(__wasi32_fd_readdir(fd, at(buffer), saturated(capacity), cookie, result(used)));
}

__wasi_errno_t __wasi_path_readlink(__wasi_fd_t fd, const char *path, uint8_t *buffer, size_t capacity, size_t *used) {
    return wasmpi_errno(__wasi32_path_readlink(fd, at(path), strlen(path), at(buffer), saturated(capacity), result(used)));
}

__wasi_errno_t __wasi_poll_oneoff(const __wasi_subscription_t *subscriptions, __wasi_event_t *events, size_t count,
                                  size_t *happened) {
    return wasmpi_errno(__wasi32_poll_oneoff(at(subscriptions), at(events), saturated(count), result(happened)));
}

#endif
