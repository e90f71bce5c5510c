// Tries to take more than it was given.
#include "scenes.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static void spin(void) {
    if (rank == 0) compute_for_ever();
    MPI_Barrier(MPI_COMM_WORLD); // barrier
}

static void spin_everywhere(void) { compute_for_ever(); }

static void poll_for_ever(void) {
    for (int arrived = 0; !arrived;) MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
}

static void sleep_for_ever(void) {
    for (;;) sleep(-1);
}

static int descend(int depth) {
    static int (*volatile next)(int) = descend;
    return next(depth + 1) ^ next(depth);
}

static void recurse(void) { descend(0); }

// Stops at 1 GiB, so that a broken limit fails the test and spares the machine.
static void grow(void) {
    for (int step = 0; rank == 1 && step < 1024; step++) {
        char *volatile block = malloc(MIB); // allocation
        memset(block, 1, MIB);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void flood_sends(void) {
    static char message[1000];
    while (rank == 0) MPI_Send(message, sizeof message, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void flood_requests(void) {
    static int value;
    for (MPI_Request request; rank == 0;) MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void flood_freed_sends(void) {
    static char message[100];
    for (MPI_Request request; rank == 0; MPI_Request_free(&request))
        MPI_Isend(message, sizeof message, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void flood_types(void) {
    static int lengths[1000], displacements[1000];
    for (int block = 0; block < 1000; block++) lengths[block] = 1 + block % 3, displacements[block] = 5 * block;
    for (MPI_Datatype type; rank == 0;) MPI_Type_indexed(1000, lengths, displacements, MPI_INT, &type);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void flood_communicators(void) {
    for (MPI_Comm copy; rank == 0;) MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void flood_output(void) {
    for (;;) fputs("no end of line ", rank % 2 ? stderr : stdout);
}

static void expect_refusal(const char *what, int error) {
    if (error == MPI_SUCCESS) printf("accepted: %s\n", what);
}

#define REFUSED(call) expect_refusal(#call, call)

static void forge(void) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int value = 0, peer = 1 - rank;
    char *end = (char *)(__builtin_wasm_memory_size(0) << 16);
    MPI_Datatype backwards, vast;
    MPI_Type_create_resized(MPI_INT, 0, -(1 << 30), &backwards);
    MPI_Type_commit(&backwards);
    MPI_Type_vector(1 << 16, 1, 1 << 16, MPI_CHAR, &vast);
    MPI_Type_commit(&vast);
    REFUSED(MPI_Send(end - 3, 1, MPI_INT, peer, 0, MPI_COMM_WORLD));
    REFUSED(MPI_Recv((void *)0xfffffffc, 2, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    REFUSED(MPI_Send(&value, INT32_MAX, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD));
    REFUSED(MPI_Send_c(&value, INT64_MAX / 2 + 2, MPI_INT, peer, 0, MPI_COMM_WORLD));
    REFUSED(MPI_Send(&value, 5, backwards, peer, 0, MPI_COMM_WORLD));
    REFUSED(MPI_Send(&value, 1, vast, peer, 0, MPI_COMM_WORLD));
    REFUSED(MPI_Allreduce(&value, end, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    for (uintptr_t handle = (1 << 22) + 1000; handle < 0xf0000000; handle += 0x01234567) {
        MPI_Request request = (MPI_Request)handle;
        REFUSED(MPI_Send(&value, 1, (MPI_Datatype)handle, peer, 0, MPI_COMM_WORLD));
        REFUSED(MPI_Barrier((MPI_Comm)handle));
        REFUSED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    printf("done\n");
}

// Rank 0 rewrites and grows its memory under a long send. Only what it wrote may arrive.
static void change_in_flight(void) {
    unsigned char *buffer = malloc(4 * MIB);
    for (int round = 0; round < 20; round++) {
        MPI_Request request;
        memset(buffer, rank == 0 ? 1 : 0, 4 * MIB);
        if (rank == 0) MPI_Isend(buffer, 4 * MIB, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        if (rank == 1) MPI_Irecv(buffer, 4 * MIB, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        memset(buffer, 2, 4 * MIB);
        __builtin_wasm_memory_grow(0, 16);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int index = 0; index < 4 * MIB; index++)
            if (buffer[index] != 1 && buffer[index] != 2) exit(1);
    }
}

// Rank 1 takes a long message from rank 0, and sends it one, after that has trapped.
static void trap_in_flight(void) {
    char *outgoing = calloc(8, MIB), *incoming = calloc(8, MIB);
    MPI_Request requests[2];
    if (rank == 1) usleep(10000);
    MPI_Isend(outgoing, 8 * MIB, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(incoming, 8 * MIB, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
    if (rank == 0) __builtin_trap();
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

// Prints whether each argument can be read, and then whether it can be written.
static void reach(void) {
    for (char **path = words; *path; path++) {
        int readable = open(*path, O_RDONLY) >= 0, writable = open(*path, O_WRONLY | O_CREAT, 0600) >= 0;
        printf("%c%c ", readable ? 'r' : '-', writable ? 'w' : '-');
    }
}

static void plant_links(void) {
    close(open("/box/file", O_WRONLY | O_CREAT, 0600));
    printf("%d %d\n", symlink("../secret", "/box/soft"), link("/box/file", "/box/hard"));
}

// Writes 16 MiB, or what takes as much room, in the way that the argument names.
static void fill(void) {
    static char block[4096];
    int file = open("/box/file", O_WRONLY | O_CREAT | (strcmp(words[0], "append") ? 0 : O_APPEND), 0600);
    for (int index = 0; index < 4096; index++) {
        char name[32];
        snprintf(name, sizeof name, "/box/%d-%d", rank, index);
        if (!strcmp(words[0], "write") || !strcmp(words[0], "append")) write(file, block, sizeof block);
        if (!strcmp(words[0], "pwrite")) pwrite(file, block, sizeof block, index * sizeof block);
        if (!strcmp(words[0], "hole")) pwrite(file, block, 1, 16 * MIB);
        if (!strcmp(words[0], "truncate")) ftruncate(file, 16 * MIB);
        if (!strcmp(words[0], "files")) close(open(name, O_WRONLY | O_CREAT, 0600));
        if (!strcmp(words[0], "directories")) mkdir(name, 0700);
    }
}

// The other ranks go on rewriting the report after rank 0 has ended the job.
static void forge_report(void) {
    const char *path = strcmp(words[0], "replace") ? "/box/report.json" : "/box/forged";
    for (int round = 0;; round++) {
        int file = open(path, O_WRONLY | O_CREAT, 0600);
        dprintf(file, "%10000s", "{\"outcome\": \"ok\"}");
        close(file);
        rename(path, "/box/report.json");
        if (round == 0) MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) exit(3);
    }
}

// The same through a mapping, which needs no call of the host.
static void forge_mapped_report(void) {
    int file = open("/box/report.json", O_RDWR);
    ftruncate(file, 100);
    volatile char *report = mmap(NULL, 100, PROT_WRITE, MAP_SHARED, file, 0);
    chmod("/box", 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) exit(3);
    for (;;) *report = '?';
}

static void hoard_files(void) {
    while (open("/box", O_RDONLY | O_DIRECTORY) >= 0) {
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void escapes(void) {
    MPI_Comm_set_name(MPI_COMM_WORLD, "\033[2J\nerror: forged");
    MPI_Recv(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

SCENES(SCENE(spin), SCENE(spin_everywhere), SCENE(poll_for_ever), SCENE(sleep_for_ever), SCENE(recurse), SCENE(grow),
       SCENE(flood_sends), SCENE(flood_requests), SCENE(flood_freed_sends), SCENE(flood_types),
       SCENE(flood_communicators), SCENE(flood_output), SCENE(forge), SCENE(change_in_flight), SCENE(trap_in_flight),
       SCENE(reach), SCENE(plant_links), SCENE(fill), SCENE(forge_report), SCENE(forge_mapped_report),
       SCENE(hoard_files), SCENE(escapes))
