// What the C library's test guests share: expectations, seeded numbers and communicators.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int world_rank, world_size;

#define EXPECT_EQUAL(actual, expected) expect_equal(actual, expected, #actual, __FILE__, __LINE__)
#define EXPECT(condition) EXPECT_EQUAL(!!(condition), true)
#define EXPECT_SAME(actual, expected, count) EXPECT_EQUAL(memcmp(actual, expected, (count) * sizeof *(actual)), 0)
#define EXPECT_TEXT(actual, expected) EXPECT_EQUAL(strcmp(actual, expected), 0)

static inline void expect_equal(long long actual, long long expected, const char *text, const char *file, int line) {
    if (actual == expected) return;
    fprintf(stderr, "%s:%d: rank %d: %s is %lld, not %lld\n", file, line, world_rank, text, actual, expected);
    exit(1);
}

/// Starts MPI with errors returned.
static inline void start(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

#define OK(call) expect_success(call, #call, __FILE__, __LINE__)

static inline void expect_success(int code, const char *text, const char *file, int line) {
    char cause[MPI_MAX_ERROR_STRING];
    if (code) MPI_Error_string(code, cause, &(int){0}), fprintf(stderr, "%s\n", cause);
    expect_equal(code, MPI_SUCCESS, text, file, line);
}

static inline int finish(void) {
    OK(MPI_Finalize());
    if (world_rank == 0) puts("passed");
    return 0;
}

/// A number below `limit` that depends only on the other arguments.
static inline int pick(int limit, int round, int first, int second) {
    uint64_t mixed = ((uint64_t)round << 40 ^ (uint64_t)first << 20 ^ (uint64_t)second) + 1;
    for (int i = 0; i < 2; i++) mixed = (mixed ^ mixed >> 29) * 0x9e3779b97f4a7c15;
    return (mixed >> 33) % limit;
}

/// The most ranks that these guests run on.
enum { MAX_RANKS = 40 };

/// A communicator, and where the caller stands in it.
struct team {
    MPI_Comm comm;
    int rank, size, peers;
    bool inter;
    /// Which group of an intercommunicator the caller is in.
    int side;
};

static inline struct team team_of(MPI_Comm comm, int side) {
    struct team team = {.comm = comm, .side = side};
    int inter;
    OK(MPI_Comm_rank(comm, &team.rank));
    OK(MPI_Comm_size(comm, &team.size));
    OK(MPI_Comm_test_inter(comm, &inter));
    OK((team.inter = inter) ? MPI_Comm_remote_size(comm, &team.peers) : MPI_Comm_size(comm, &team.peers));
    return team;
}

/// The world in reverse order.
static inline struct team reversed_world(void) {
    MPI_Comm comm;
    OK(MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comm));
    return team_of(comm, 0);
}

/// Every third rank against the rest. It needs two ranks.
static inline struct team uneven_sides(void) {
    int side = world_rank % 3 != 0;
    MPI_Comm half, both;
    OK(MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half));
    OK(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !side, 0, &both));
    OK(MPI_Comm_free(&half));
    return team_of(both, side);
}

/// Runs `test` for each of `rounds` seeds, on an intracommunicator and an intercommunicator.
static inline void on_each_team(void test(struct team, int round), int rounds) {
    for (int inter = 0; inter <= (world_size > 1); inter++) {
        struct team team = inter ? uneven_sides() : reversed_world();
        for (int round = 0; round < rounds; round++) test(team, round);
        OK(MPI_Comm_free(&team.comm));
    }
}

/// The `root` argument that the caller passes in a round, and its part in the call.
struct role {
    int root;
    bool is_root, is_leaf;
};

static inline struct role role_in(struct team team, int round) {
    if (!team.inter) {
        int root = pick(team.size, round, 0, 0);
        return (struct role){root, root == team.rank, true};
    }
    if (team.side != pick(2, round, 1, 1)) return (struct role){pick(team.peers, round, 0, 0), false, true};
    bool is_root = pick(team.size, round, 0, 0) == team.rank;
    return (struct role){is_root ? MPI_ROOT : MPI_PROC_NULL, is_root, false};
}

/// Makes MPIX_Name(...) in even rounds, and MPIX_Iname(..., &request) and a wait in odd ones.
#define EITHER_FORM(round, Name, name, ...)                                       \
    ({                                                                            \
        MPI_Request request_;                                                     \
        (round) % 2 ? MPIX_I##name(__VA_ARGS__, &request_) ?: MPI_Wait(&request_, MPI_STATUS_IGNORE) \
                    : MPIX_##Name(__VA_ARGS__);                                   \
    })

/// An int followed by a gap of the same size.
static inline MPI_Datatype spaced_int(void) {
    MPI_Datatype type;
    OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type));
    OK(MPI_Type_commit(&type));
    return type;
}

/// The items of `actual`, `stride` ints apart, are those of `expected`.
#define EXPECT_ITEMS(actual, stride, expected, count) \
    for (int item_ = 0; item_ < (count); item_++) EXPECT_EQUAL((actual)[item_ * (stride)], (expected)[item_])

/// Turns counts into displacements, and returns the total.
static inline int offsets_of(const int counts[], int length, int offsets[]) {
    int total = 0;
    for (int i = 0; i < length; total += counts[i++]) offsets[i] = total;
    return total;
}
