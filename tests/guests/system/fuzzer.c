// `fuzzer SEED` makes random calls of WASI preview 1 and of `posix`, and prints the name of each when
// it first gets through. With odd seeds, rank 0 overwrites the others' arguments while they call.
#include <fcntl.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int32_t I;
typedef int64_t L;

enum { CALLS = 3000, GRAIN = 65536, ARENA = 4 * GRAIN, REPORT = 900, NOT_A_SOCKET = 57, UNSUPPORTED = 58, FORBIDDEN = 63 };

static uint64_t state;
static _Alignas(GRAIN) char arena[ARENA];
static _Alignas(8) char results[256];
static L subscriptions[4][6];
static struct arguments {
    I vectors[4][2];
    char paths[2][64];
} arguments;
static I path_length;

#define ONE_OF(type, ...) ((type[]){__VA_ARGS__}[below(sizeof((type[]){__VA_ARGS__}) / sizeof(type))])
#define AT(pointer) (I)(intptr_t)(pointer)

static L below(uint64_t bound) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 24) % bound;
}

static L mostly(L value, int odds) { return below(odds) ? value : ONE_OF(L, -1, -2, 0, 1 << 30, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN); }
static I small(int bound) { return mostly(below(bound), 40); }
static I file(void) { return mostly(below(30) ? 4 + below(10) : below(4), 40); }
static I base(void) { return below(3) ? AT_FDCWD : below(2) ? 3 : file(); }
static L position(void) { return mostly(below(3) * below(ARENA), 200); }
static L grains(int least) { return mostly((least + below(2)) * GRAIN, 400); }
static L mapping(void) { return mostly(AT(arena) + below(3) * GRAIN, 400); }

// A bad address or length ends the run.
static I buffer(void) { return mostly(AT(arena + below(ARENA / 2)), 3000); }
static I length(void) { return mostly(below(below(8) ? 200 : ARENA / 2), 3000); }
static I out(void) { return mostly(AT(results), 5000); }

static I vectors(void) {
    for (int index = 0; index < 4; index++) arguments.vectors[index][0] = buffer(), arguments.vectors[index][1] = length();
    return AT(arguments.vectors);
}

static I path(int which) {
    char *text = strcpy(arguments.paths[which], ONE_OF(const char *, "", "", "", "", "", "", "/", "../", "/tmp/", "/dev/", "/ro/"));
    for (int names = below(3) ? 1 : 1 + below(4); names-- > 0;) {
        strcat(text, ONE_OF(const char *, "a", "a", "a", "b", "b", "c", "d", ".", "..", "in", "out", "up", "secret", "zero", "\xff"));
        if (names || !below(20)) strcat(text, "/");
    }
    path_length = below(100) ? (I)strlen(text) : ONE_OF(I, 0, 60, 4096);
    return AT(text);
}

#define PATH(which) path(which), path_length
#define VECTORS vectors(), small(5)

static I events(void) {
    for (int index = 0; index < 4; index++)
        memcpy(subscriptions[index], (L[6]){index, small(3), below(2) ? file() : below(4), below(100000), 0, below(2)}, 48);
    return AT(subscriptions);
}

#define IMPORT(module, name, function, result, types, values, got_through)                          \
    case __COUNTER__: {                                                                             \
        __attribute__((import_module(module), import_name(name))) extern result function types;     \
        return got_through(function values) ? name : NULL;                                          \
    }
#define IS_ZERO(call) (call == 0)
#define IS_REFUSED(call) ({ I error = call; error == NOT_A_SOCKET || error == UNSUPPORTED || error == FORBIDDEN; })
#define IS_OK(call) (call, results[0] == 0)
#define RETURNS(call) (call, true)
#define WASI(name, types, ...) IMPORT("wasi_snapshot_preview1", #name, wasi_##name, I, types, (__VA_ARGS__), IS_ZERO)
#define REFUSED(name, types, ...) IMPORT("wasi_snapshot_preview1", #name, wasi_##name, I, types, (__VA_ARGS__), IS_REFUSED)
#define POSIX(name, function, types, ...) IMPORT("wasmpi:mpi/posix@1.1.0", name, function, void, types, (__VA_ARGS__, out()), IS_OK)
#define PLAIN(name, function, result, types, ...) IMPORT("wasmpi:mpi/posix@1.1.0", name, function, result, types, (__VA_ARGS__), RETURNS)

// Gives the call's name if it got through.
static const char *call(int number) {
    switch (number) {
        WASI(args_get, (I, I), buffer(), buffer())
        WASI(args_sizes_get, (I, I), out(), out())
        WASI(environ_get, (I, I), buffer(), buffer())
        WASI(environ_sizes_get, (I, I), out(), out())
        WASI(clock_res_get, (I, I), small(5), out())
        WASI(clock_time_get, (I, L, I), small(5), position(), out())
        WASI(random_get, (I, I), buffer(), length())
        WASI(poll_oneoff, (I, I, I, I), events(), out(), small(5), out())
        WASI(sched_yield, (void), )
        WASI(fd_advise, (I, L, L, I), file(), position(), position(), small(7))
        WASI(fd_allocate, (I, L, L), file(), position(), position())
        WASI(fd_close, (I), file())
        WASI(fd_datasync, (I), below(20) ? -1 : file())
        WASI(fd_sync, (I), below(20) ? -1 : file())
        WASI(fd_fdstat_get, (I, I), file(), out())
        WASI(fd_fdstat_set_flags, (I, I), file(), small(32))
        WASI(fd_filestat_get, (I, I), file(), out())
        WASI(fd_filestat_set_size, (I, L), file(), position())
        WASI(fd_filestat_set_times, (I, L, L, I), file(), mostly(7, 2), mostly(7, 2), small(16))
        WASI(fd_read, (I, I, I, I), file(), VECTORS, out())
        WASI(fd_pread, (I, I, I, L, I), file(), VECTORS, position(), out())
        WASI(fd_write, (I, I, I, I), file(), VECTORS, out())
        WASI(fd_pwrite, (I, I, I, L, I), file(), VECTORS, position(), out())
        WASI(fd_prestat_get, (I, I), base(), out())
        WASI(fd_prestat_dir_name, (I, I, I), base(), buffer(), small(3))
        WASI(fd_readdir, (I, I, I, L, I), file(), buffer(), length(), mostly(below(4), 10), out())
        WASI(fd_renumber, (I, I), file(), file())
        WASI(fd_seek, (I, L, I, I), file(), position(), small(4), out())
        WASI(fd_tell, (I, I), file(), out())
        WASI(path_create_directory, (I, I, I), base(), PATH(0))
        WASI(path_remove_directory, (I, I, I), base(), PATH(0))
        WASI(path_unlink_file, (I, I, I), base(), PATH(0))
        WASI(path_filestat_get, (I, I, I, I, I), base(), small(2), PATH(0), out())
        WASI(path_filestat_set_times, (I, I, I, I, L, L, I), base(), small(2), PATH(0), mostly(7, 2), mostly(7, 2), small(16))
        WASI(path_open, (I, I, I, I, I, L, L, I, I), base(), small(2), PATH(0), small(2) * small(16), mostly(2, 2), -1, small(8) & 5, out())
        WASI(path_readlink, (I, I, I, I, I, I), base(), PATH(0), buffer(), length(), out())
        WASI(path_rename, (I, I, I, I, I, I), base(), PATH(0), base(), PATH(1))
        REFUSED(path_link, (I, I, I, I, I, I, I), base(), small(2), PATH(0), base(), PATH(1))
        REFUSED(path_symlink, (I, I, I, I, I), PATH(0), base(), PATH(1))
        REFUSED(fd_fdstat_set_rights, (I, L, L), file(), position(), position())
        REFUSED(proc_raise, (I), small(30))
        REFUSED(sock_accept, (I, I, I), file(), small(4), out())
        REFUSED(sock_recv, (I, I, I, I, I, I), file(), VECTORS, small(4), out(), out())
        REFUSED(sock_send, (I, I, I, I, I), file(), VECTORS, small(4), out())
        REFUSED(sock_shutdown, (I, I), file(), small(4))
        PLAIN("working-folder", working_folder, void, (I), out())
        PLAIN("set-mask", set_mask, I, (I), small(0100))
        PLAIN("processor-time", processor_time, L, (void), )
        PLAIN("process-number", process_number, I, (void), )
        POSIX("change-folder", change_folder, (I, I, I, I), base(), below(9) ? AT("/wasmpi") : path(0), 7)
        POSIX("open", open_file, (I, I, I, I, I, I), base(), PATH(0), ONE_OF(I, 1, 11, 11, 1051, small(2048) & ~512), mostly(0666, 9))
        POSIX("make-folder", make_folder, (I, I, I, I, I, I), base(), PATH(0), small(010000), below(2))
        POSIX("status", status, (I, I, I, I, I, I), base(), below(2), PATH(0), below(2))
        POSIX("check-access", check_access, (I, I, I, I, I), base(), PATH(0), small(8))
        POSIX("set-mode", set_mode, (I, I, I, I, I, I), base(), below(2), PATH(0), small(010000) | 0600)
        POSIX("measure", measure, (I, I, I, I, I), base(), below(2), PATH(0))
        POSIX("duplicate", duplicate, (I, I, I), file(), small(20))
        POSIX("duplicate-onto", duplicate_onto, (I, I, I), file(), file())
        POSIX("lock-file", lock_file, (I, I, I), file(), below(3))
        POSIX("lock-range", lock_range, (I, I, L, L, I), file(), below(3), position(), position())
        POSIX("find-lock", find_lock, (I, I, L, L, I), file(), below(3), position(), position())
        POSIX("map-file", map_file, (I, L, L, L, I, I), below(3) ? -1 : file(), grains(0), mapping(), grains(1), below(2))
        POSIX("sync-mapping", sync_mapping, (L, I), below(10) ? mapping() : AT(results))
        POSIX("unmap", unmap, (L, I), mapping())
    }
    return NULL;
}

enum { KINDS = __COUNTER__ };

int main(int count, char **words) {
    int rank, size, seed = atoi(words[count - 1]), is_over = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Win window;
    MPI_Win_create(&arguments, sizeof arguments, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(0, window);
    state = seed * 100 + rank;
    dup2(1, REPORT), dup2(2, 1);
    bool has_got_through[KINDS] = {0}, scribbles = rank == 0 && seed % 2;
    for (int left = scribbles ? 0 : CALLS; left > 0; left--) {
        int number = below(KINDS);
        const char *name = call(number);
        if (name && !has_got_through[number]) has_got_through[number] = true, dprintf(REPORT, "\n%s\n", name);
    }
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    while (scribbles && !is_over) {
        if (!below(50)) vectors();
        path(0), path(1);
        MPI_Put(&arguments, sizeof arguments, MPI_BYTE, 1 + below(size - 1), 0, sizeof arguments, MPI_BYTE, window);
        MPI_Test(&request, &is_over, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
