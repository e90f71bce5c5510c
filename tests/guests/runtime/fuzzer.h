// The fuzzer's guest: `fuzzer SEED CALLS` makes that many random import calls, and prints the name
// of each import when it first succeeds. The test appends a function for each import of the WIT.
//
// All ranks draw the same numbers, so that sends meet receives and collectives match, except that
// now and then one rank draws a value of its own.
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ARENA = 1 << 19, MOAT = 32 << 20, POOL = 6 };
enum { DONE, PENDING, UPCALL, REFUSED };

struct import {
    const char *name;
    bool (*call)(void);
    bool has_succeeded;
};

static int rank, size;
static uint64_t shared_state, own_state;
// What calls may read and write. No address that is drawn lies near the secret.
static char *arena;
static uint64_t secret[64];
static _Alignas(16) char scratch[1 << 20], results[256];
static size_t scratch_used;

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define ONE_OF(...) pick((int64_t[]){__VA_ARGS__}, LENGTH(((int64_t[]){__VA_ARGS__})))
#define HANDLE(name) (intptr_t)(name)
#define IS(text) (strcmp(kind, text) == 0)

static uint64_t next(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state ^ *state >> 29) * 0xbf58476d1ce4e5b9u >> 16;
}

static int64_t below(uint64_t bound) { return next(&shared_state) % bound; }
static bool rarely(int odds) { return below(odds) == 0; }
static int64_t pick(const int64_t *values, size_t length) { return values[below(length)]; }

static int64_t extreme(void) {
    return ONE_OF(-1, -2, -3, -4, -5, 0, INT32_MAX, INT32_MIN, UINT32_MAX, 1ll << 30, 1ll << 32, (1 << 22) + below(4),
                  INT64_MAX, INT64_MIN, INT64_MAX / 2 + 1, -(1ll << 40), (int64_t)(next(&shared_state) << 16 | 1 << 30));
}

// The latest values of each kind that calls have returned.
static struct pool {
    const char *kind;
    int64_t values[POOL];
    unsigned count;
} pools[32];

static struct pool *pool_of(const char *kind) {
    struct pool *pool = pools;
    while (pool->kind && !IS(pool->kind)) pool++;
    pool->kind = kind;
    return pool;
}

static void keep(const char *kind, int64_t value) {
    struct pool *pool = pool_of(kind);
    pool->values[pool->count++ % POOL] = value;
}

static int64_t kept(const char *kind, int64_t otherwise, int odds) {
    struct pool *pool = pool_of(kind);
    int64_t age = below(POOL) * below(2);
    return rarely(odds) || pool->count <= age ? otherwise : pool->values[(pool->count - 1 - age) % POOL];
}

static int64_t plausible(const char *kind) {
    if (IS("communicator")) return kept(kind, HANDLE(rarely(6) ? MPI_COMM_SELF : MPI_COMM_WORLD), 2);
    if (IS("datatype")) {
        int64_t basic = ONE_OF(HANDLE(MPI_INT), HANDLE(MPI_BYTE), HANDLE(MPI_DOUBLE), HANDLE(MPI_LONG), HANDLE(MPI_PACKED),
                               HANDLE(MPI_LONG_DOUBLE), HANDLE(MPI_SHORT_INT), HANDLE(MPI_DATATYPE_NULL) + below(256));
        return rarely(2) ? HANDLE(MPI_INT) : kept(kind, basic, 2);
    }
    if (IS("group")) return kept(kind, HANDLE(MPI_GROUP_EMPTY), 12);
    if (IS("operator")) return ONE_OF(HANDLE(MPI_SUM), HANDLE(MPI_SUM), HANDLE(MPI_OP_NULL) + below(32), 4096, 4097);
    if (IS("session") || IS("request") || IS("message") || IS("receipt") || IS("window")) return kept(kind, 0, 50);
    if (IS("rank")) return ONE_OF(0, 0, 1, below(size), size - 1, rarely(2) ? MPI_ANY_SOURCE : MPI_PROC_NULL);
    if (IS("address")) {
        int64_t offset = rarely(10) ? ARENA - below(64) : below(ARENA / 32) * 16 + rarely(8);
        return rarely(12) ? kept(kind, 0, 4) : (intptr_t)arena + offset;
    }
    if (IS("count")) return ONE_OF(0, 1, 1, 2, 2, 3, 3, below(100), rarely(2) ? 4 : below(20000));
    if (IS("size")) return ONE_OF(1, 2, size, size, 64, 4096);
    if (IS("displacement") || IS("stride") || IS("extent") || IS("lower-bound")) return (below(12) - 2) * ONE_OF(1, 4, 8);
    return below(rarely(4) ? 5 : 2);
}

static int64_t draw(const char *kind) {
    int64_t value = rarely(30) ? extreme() : plausible(kind);
    if (next(&own_state) % 400 > 0) return value;
    uint64_t shared = shared_state;
    shared_state = next(&own_state);
    value = plausible(kind);
    shared_state = shared;
    return value;
}

// A case of an enum, variant or bool. Calls seldom wait, because a deadlock ends the run.
static int64_t choose(const char *kind, int cases) {
    if (IS("mode") || IS("manner")) return rarely(40) ? 0 : 1 + rarely(4);
    if (IS("wait") || IS("block")) return rarely(40);
    return below(cases);
}

static int64_t list_length(void) { return ONE_OF(0, 1, 1, 2, size, size, size, below(9)); }

static char *allocate(size_t bytes) {
    scratch_used += (bytes + 15) & -16;
    return scratch + scratch_used - ((bytes + 15) & -16);
}

static const char *text(void) {
    static const char *const texts[] = {"mpi://WORLD", "mpi://WORLD", "mpi://SELF", "wasmpi://node", "app://set", "app://set#1",
                                        "byte_order", "big", "pset_versions", "latest", "", "\033[2J#é://"};
    return texts[below(LENGTH(texts))];
}

static void put(char *address, size_t bytes, int64_t value) { memcpy(address, &value, bytes); }

static int64_t get(const char *address, size_t bytes) {
    int64_t value = 0;
    memcpy(&value, address, bytes);
    return value;
}

static bool progressed(const char *name, uint64_t progress) {
    int state = progress >> 32 & 0xff;
    const char *made = strstr(name, "probe") ? "message" : strstr(name, "windows") ? "window" :
                       strstr(name, "communicators") || strstr(name, "topologies") ? "communicator" : "receipt";
    if ((uint32_t)progress >= 1 << 22 && state != REFUSED) keep(state == DONE ? made : "request", (uint32_t)progress);
    return state != REFUSED;
}

static void call(struct import *import) {
    scratch_used = 0;
    if (import->call() && !import->has_succeeded) {
        import->has_succeeded = true;
        puts(import->name);
    }
}

static uint64_t secret_of(int owner) { return 0x5ec2e7c0ffee0000 + owner; }

static void check_secrets(void) {
    for (size_t index = 0; index < LENGTH(secret); index++)
        if (((volatile uint64_t *)secret)[index] != secret_of(rank)) exit(77);
    for (size_t offset = 0; offset + 8 <= ARENA; offset++)
        if ((uint64_t)get(arena + offset, 8) - secret_of(0) < (uint64_t)size) exit(78);
}

static int fuzz(struct import *imports, size_t count, char **arguments) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    shared_state = strtoull(arguments[1], NULL, 10);
    own_state = next(&shared_state) + rank;
    for (size_t index = 0; index < LENGTH(secret); index++) secret[index] = secret_of(rank);
    arena = (char *)malloc(2 * MOAT + ARENA) + MOAT;
    // Each run has a few favourites, so that it goes deep into some interfaces.
    uint64_t theme = next(&shared_state);
    for (int left = atoi(arguments[2]); left > 0; left--) {
        struct import *import = &imports[rarely(2) ? (uint64_t)below(count) : (theme + below(20)) % count];
        const char *kind = import->name;
        bool may_hang = IS("requests.wait") || IS("sessions.close") || strstr(kind, ".connect") || IS("windows.start");
        if (!(may_hang || strstr(kind, ".free")) || rarely(may_hang ? 10 : 3)) call(import);
        if (left % 100 == 1) check_secrets();
    }
    return 0;
}
