// `scribbling CALL`: rank 0 makes one kind of call over and over, with everything that the host
// reads or writes for it in a shared window. Rank 1 keeps changing those bytes.
//
// The imports are called as they are, since a library would copy the arguments first.
#include <fcntl.h>
#include <stddef.h>

#include "c/expect.h"

#define IMPORT(module, name) __attribute__((import_module(module), import_name(name)))
#define WASI(name) IMPORT("wasi_snapshot_preview1", #name) int32_t name
#define MPI(interface, name) IMPORT("wasmpi:mpi/" interface "@1.1.0", name)
typedef uint32_t at;

WASI(fd_write)(int32_t, at, int32_t, at);
WASI(fd_pread)(int32_t, at, int32_t, int64_t, at);
WASI(fd_pwrite)(int32_t, at, int32_t, int64_t, at);
WASI(fd_readdir)(int32_t, at, int32_t, int64_t, at);
WASI(fd_close)(int32_t);
WASI(path_open)(int32_t, int32_t, at, int32_t, int32_t, int64_t, int64_t, int32_t, at);
WASI(path_filestat_get)(int32_t, int32_t, at, int32_t, at);
WASI(poll_oneoff)(at, at, int32_t, at);
WASI(random_get)(at, int32_t);
MPI("windows", "set-name") void set_name(uint32_t, at, int32_t, at);

enum { ROUNDS = 3000, ITEMS = 8, TEXT = 9, READ_RIGHTS = 2, CLOCK = 0 };
#define AT(pointer) ((at)(uintptr_t)(pointer))

static struct board {
    /// Where rank 0 has the board, and how far the two have come.
    at address;
    int is_scribbling, is_over;
    char text[64], bytes[256];
    struct { at start; uint32_t len; } vectors[ITEMS];
    uint64_t subscriptions[ITEMS][6], results[64];
    int counts[2], displacements[2];
    MPI_Request requests[ITEMS];
} *board;

static void scribble(bool is_gentle) {
    // The first is a file that the job was given. No other may be opened.
    static const char paths[][TEXT + 1] = {"./././own", "../secret", "é/../own", "\xff\xfe/..\0own"};
    volatile struct board *shared = board;
    for (int step = 0; !shared->is_over; step++) {
        int item = pick(ITEMS, step, 0, 0), choice = pick(1 << 20, step, 1, 0);
        const char *path = paths[choice % (is_gentle ? 2 : 4)];
        for (int i = 0; i < TEXT; i++) shared->text[i] = path[i];
        shared->bytes[choice % 256] = choice >> 8;
        shared->results[choice % 64] = choice * 0x9e3779b97f4a7c15;
        shared->vectors[item].start = shared->address + offsetof(struct board, bytes) + choice % 128;
        shared->vectors[item].len = is_gentle || choice % 5000 ? choice % 16 : UINT32_MAX - choice;
        shared->subscriptions[item][1] = is_gentle ? CLOCK : choice % 4;
        shared->counts[item % 2] = choice % 40 - 2, shared->displacements[item % 2] = choice % 200;
        shared->requests[item] = choice % 8 ? MPI_REQUEST_NULL : (MPI_Request)(uintptr_t)(5 << 27 | choice % 4);
        shared->is_scribbling = true;
    }
}

static void call(int kind, int folder, int file, MPI_Win win) {
    at text = AT(board->text), vectors = AT(board->vectors), results = AT(board->results);
    int32_t opened;
    char seen[8] = "";
    MPI_Datatype type;
    switch (kind) {
    case 0: fd_write(1, vectors, ITEMS, results); break;
    case 1: fd_pwrite(file, vectors, ITEMS, 0, results), fd_pread(file, vectors, ITEMS, 0, results); break;
    case 2:
        path_filestat_get(folder, 1, text, TEXT, results);
        if (path_open(folder, 1, text, TEXT, 0, READ_RIGHTS, 0, 0, AT(&opened))) break;
        fd_pread(opened, AT(((at[]){AT(seen), 6})), 1, 0, results), fd_close(opened);
        EXPECT(strcmp(seen, "secret"));
        break;
    case 3:
        fd_readdir(folder, results, sizeof board->results, 0, vectors), random_get(results, 100);
        poll_oneoff(AT(board->subscriptions), results, ITEMS, vectors);
        break;
    case 4: set_name(AT(win), text, TEXT, results); break;
    default:
        MPI_Testall(ITEMS, board->requests, &opened, MPI_STATUSES_IGNORE);
        MPI_Alltoallv(board->bytes, board->counts, board->displacements, MPI_BYTE, board->results, board->counts,
                      board->displacements, MPI_BYTE, MPI_COMM_SELF);
        if (MPI_Type_indexed(2, board->counts, board->displacements, MPI_BYTE, &type)) break;
        MPI_Type_commit(&type), MPI_Unpack(board->results, 512, &(int){0}, board->bytes, 1, type, MPI_COMM_SELF);
        MPI_Accumulate(board->bytes, 1, type, 0, offsetof(struct board, results), 1, type, MPI_BXOR, win);
        MPI_Type_free(&type);
    }
}

int main(int count, char **arguments) {
    start();
    MPI_Win win;
    int kind = atoi(arguments[count - 1]), folder = open(".", O_RDONLY | O_DIRECTORY), file = open("own", O_RDWR);
    EXPECT(folder >= 0 && file >= 0);
    OK(MPI_Win_allocate_shared(world_rank ? 0 : sizeof *board, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &board, &win));
    OK(MPI_Win_shared_query(win, 0, &(MPI_Aint){0}, &(int){0}, &board) ?: MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    if (world_rank == 0) board->address = AT(board);
    OK(MPI_Win_fence(0, win));
    // Bytes that a call must refuse may end the job, so half of the runs have none.
    if (world_rank == 1) scribble(kind % 2);
    while (!*(volatile int *)&board->is_scribbling) {}
    for (int round = 0; world_rank == 0 && round < ROUNDS; round++) call(kind / 2, folder, file, win);
    board->is_over = true;
    OK(MPI_Win_fence(0, win) ?: MPI_Win_free(&win));
    return MPI_Finalize();
}
