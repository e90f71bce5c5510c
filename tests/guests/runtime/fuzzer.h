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

enum { ARENA = 1 << 19, MOAT = 32 << 20, POOL = 6, EXPOSED = 4096, SECRET = 64 };
enum { DONE, PENDING, UPCALL, REFUSED };

struct import {
    const char *name;
    bool (*call)(void);
    bool has_succeeded;
};

static int rank, size;
static uint64_t shared_state, own_state;
// What calls may read and write.
static char *arena;
// No address that is drawn lies near the secrets, but a window ends right at them.
static struct {
    uint64_t before[SECRET];
    char exposed[EXPOSED];
    uint64_t after[SECRET];
} vault;
// The import whose arguments are being drawn.
static const char *calling = "";
// What to spawn, and a port that all the first ranks know.
static const char *program;
static char port[MPI_MAX_PORT_NAME];
static _Alignas(16) char scratch[1 << 20], results[256];
static size_t scratch_used;

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define ONE_OF(...) pick((int64_t[]){__VA_ARGS__}, LENGTH(((int64_t[]){__VA_ARGS__})))
#define HANDLE(name) (intptr_t)(name)
#define IS(text) (strcmp(kind, text) == 0)
#define CALLING(text) (strstr(calling, text) != NULL)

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

// Objects that random calls would seldom make, for the calls that need just those.
static const struct {
    const char *calls, *kind, *pool;
} needs[] = {
    {"topologies.", "communicator", "grid"},
    {".neighbor-", "communicator", "grid"},
    {".merge", "communicator", "intercommunicator"},
    {".remote-group", "communicator", "intercommunicator"},
    {".mark-ready", "request", "partitioned"},
    {".has-arrived", "request", "partitioned"},
    {".finish-generalized", "request", "generalized"},
    {"staging.", "address", "address"},
    {"tach", "window", "dynamic window"},
    {"tach", "address", "attached"},
    {".publish", "group", "world"},
    {"processes.accept", "communicator", "half"},
    {"processes.connect", "communicator", "half"},
};

static int64_t plausible(const char *kind) {
    for (size_t index = 0; index < LENGTH(needs); index++)
        if (CALLING(needs[index].calls) && IS(needs[index].kind) && !rarely(4)) return kept(needs[index].pool, 0, 50);
    // These fail unless their two or three sides agree.
    bool has_sides = CALLING("windows.") || CALLING("dynamic-collectives.broadcast");
    if (has_sides && (IS("datatype") || IS("count")) && !rarely(6)) return IS("count") ? 2 : HANDLE(MPI_INT);
    if (IS("communicator") && rarely(12)) return kept("intercommunicator", 0, 50);
    if (IS("displacement") && CALLING("windows.") && rarely(4)) return EXPOSED - below(64);
    if (IS("communicator")) return kept(kind, HANDLE(rarely(6) ? MPI_COMM_SELF : MPI_COMM_WORLD), 2);
    if (IS("datatype")) {
        int64_t basic = ONE_OF(HANDLE(MPI_INT), HANDLE(MPI_BYTE), HANDLE(MPI_DOUBLE), HANDLE(MPI_LONG), HANDLE(MPI_PACKED),
                               HANDLE(MPI_LONG_DOUBLE), HANDLE(MPI_SHORT_INT), HANDLE(MPI_DATATYPE_NULL) + below(256));
        return rarely(2) ? HANDLE(MPI_INT) : kept(kind, basic, 2);
    }
    if (IS("group")) return kept(kind, HANDLE(MPI_GROUP_EMPTY), 12);
    if (IS("operator")) return ONE_OF(HANDLE(MPI_SUM), HANDLE(MPI_SUM), HANDLE(MPI_OP_NULL) + below(32), 4096, 4097);
    if (IS("session") || IS("request") || IS("message") || IS("receipt") || IS("window") || IS("file")) return kept(kind, 0, 50);
    if (IS("access-mode")) return ONE_OF(MPI_MODE_RDWR, MPI_MODE_RDONLY, MPI_MODE_RDWR | MPI_MODE_CREATE, below(512));
    if (IS("name")) return ONE_OF('a', 'a', 'b', '.', '/', 0xff);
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
    if (IS("mode") || IS("manner")) return rarely(CALLING("dynamic-collectives.broadcast") ? 2 : 40) ? 0 : 1 + rarely(4);
    if (IS("wait") || IS("block")) return rarely(40);
    return below(cases);
}

static int64_t list_length(void) { return ONE_OF(0, 1, 1, 2, size, size, size, below(9)); }

static char *allocate(size_t bytes) {
    scratch_used += (bytes + 15) & -16;
    return scratch + scratch_used - ((bytes + 15) & -16);
}

static const char *text(const char *kind) {
    if (IS("program") && !rarely(6)) return program;
    if (IS("port") && !rarely(6)) return port;
    if (IS("service") && !rarely(6)) return rarely(2) ? "one" : "another";
    if (IS("info") && CALLING(".spawn") && rarely(3)) return rarely(2) ? "wdir" : rarely(2) ? "path" : rarely(2) ? "host" : ".";
    if (IS("info") && CALLING(".spawn") && rarely(2)) return rarely(2) ? "soft" : rarely(2) ? "0:2" : "3:-1:-2,1";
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
    const char *made = strstr(name, "probe") ? "message" : strstr(name, "windows") ? "window" : strstr(name, "files") ? "file" :
                       strstr(name, "communicators") || strstr(name, "topologies") ? "communicator" :
                       strstr(name, "processes") ? "intercommunicator" : "receipt";
    if ((uint32_t)progress >= 1 << 22 && state != REFUSED) keep(state == DONE ? made : "request", (uint32_t)progress);
    return state != REFUSED;
}

static void call(struct import *import) {
    scratch_used = 0;
    calling = import->name;
    if (import->call() && !import->has_succeeded) {
        import->has_succeeded = true;
        puts(import->name);
    }
}

static uint64_t secret_of(int owner) { return 0x5ec2e7c0ffee0000 + owner; }

static void check_secrets(void) {
    volatile uint64_t *before = vault.before, *after = vault.after;
    for (size_t index = 0; index < SECRET; index++)
        if (before[index] != secret_of(rank) || after[index] != secret_of(rank)) exit(77);
    for (size_t offset = 0; offset + 8 <= ARENA; offset++)
        if ((uint64_t)get(arena + offset, 8) - secret_of(0) < (uint64_t)size) exit(78);
}

static void furnish(MPI_Group world) {
    MPI_Comm grid, half, bridge;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){below(2)}, 0, &grid);
    keep("grid", HANDLE(grid));
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 99, &bridge);
    keep("intercommunicator", HANDLE(bridge));

    MPI_Win dynamic, window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &dynamic);
    MPI_Win_attach(dynamic, vault.exposed, EXPOSED);
    MPI_Win_lock_all(0, dynamic);
    keep("attached", HANDLE(vault.exposed));
    keep("dynamic window", HANDLE(dynamic));
    keep("window", HANDLE(dynamic));
    MPI_Win_create(vault.exposed, EXPOSED, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    keep("window", HANDLE(window));
    int epoch = below(3);
    if (epoch == 0) MPI_Win_lock_all(0, window);
    if (epoch == 1) MPI_Win_fence(0, window);
    if (epoch == 2) MPI_Win_post(world, 0, window), MPI_Win_start(world, 0, window);

    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
    keep("half", HANDLE(half));

    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "a", MPI_MODE_RDWR | MPI_MODE_CREATE, MPI_INFO_NULL, &file);
    keep("file", HANDLE(file));

    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Request halves[2], generalized;
    MPI_Psend_init(arena, 4, 16, MPI_INT, next, 98, MPI_COMM_WORLD, MPI_INFO_NULL, &halves[0]);
    MPI_Precv_init(arena + 256, 4, 16, MPI_INT, previous, 98, MPI_COMM_WORLD, MPI_INFO_NULL, &halves[1]);
    MPI_Startall(2, halves);
    int first = below(2);
    keep("partitioned", HANDLE(halves[first]));
    keep("partitioned", HANDLE(halves[1 - first]));
    MPI_Grequest_start(NULL, NULL, NULL, NULL, &generalized);
    keep("generalized", HANDLE(generalized));

    MPI_Request send;
    MPI_Message message;
    MPI_Isend(arena, 2, MPI_INT, next, 97, MPI_COMM_WORLD, &send);
    MPI_Mprobe(previous, 97, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    keep("message", HANDLE(message));
}

static MPI_Group open_session(void) {
    MPI_Session session;
    MPI_Group world;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    MPI_Group_size(world, &size);
    keep("session", HANDLE(session));
    keep("world", HANDLE(world));
    keep("group", HANDLE(world));
    return world;
}

static bool ends_the_job(const char *kind) { return IS("job.abort") || IS("job.fail") || IS("job.fail-on-throw"); }

// The even ranks accept what the odd ones connect.
static struct import *counterpart(struct import *import) {
    const char *kind = import->name;
    return IS("processes.accept") && rank % 2 ? import + 1 : import;
}

// A spawned rank has random arguments, and makes a few calls of its own.
static int fuzz(struct import *imports, size_t count, char **arguments) {
    MPI_Group world = open_session();
    bool is_spawned = !arguments[1] || !arguments[2] || atoi(arguments[2]) == 0;
    program = is_spawned ? "" : arguments[0];
    shared_state = is_spawned ? size + 100 * strlen(arguments[1] ?: "") : strtoull(arguments[1], NULL, 10);
    own_state = next(&shared_state) + rank;
    for (size_t index = 0; index < SECRET; index++) vault.before[index] = vault.after[index] = secret_of(rank);
    arena = (char *)malloc(2 * MOAT + ARENA) + MOAT;
    if (is_spawned) MPI_Init(NULL, NULL);
    else if (!rarely(10)) MPI_Init(NULL, NULL), furnish(world);
    for (struct import *import = imports; import < imports + count; import++)
        if (strcmp(import->name, "sessions.open-world") == 0 && !rarely(8)) call(import);
    // Each run has a few favourites, so that it goes deep into some interfaces.
    uint64_t theme = next(&shared_state);
    for (int left = is_spawned ? 20 : atoi(arguments[2]); left > 0; left--) {
        struct import *import = &imports[rarely(2) ? (uint64_t)below(count) : (theme + below(20)) % count];
        const char *kind = import->name;
        if (ends_the_job(kind)) continue;
        bool may_hang = IS("requests.wait") || IS("sessions.close") || strstr(kind, ".connect") || IS("processes.accept") ||
                        IS("windows.start");
        bool is_risky = strstr(kind, ".free") || strstr(kind, ".create") || strstr(kind, ".allocate") || IS("communicators.split") ||
                        IS("files.close");
        if (rarely(may_hang ? 10 : is_risky ? 3 : 1)) call(counterpart(import));
        if (left % 100 == 1) check_secrets();
    }
    for (struct import *import = imports; import < imports + count; import++)
        if (!is_spawned && ends_the_job(import->name) && rarely(4)) puts(import->name), call(import);
    return 0;
}
