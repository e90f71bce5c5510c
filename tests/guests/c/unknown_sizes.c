// The dv and dynamically sized collectives, against a gather of counts and the standard's v calls.
#include "expect.h"

enum { MAX_BLOCK = 3000, ROOM = MAX_RANKS * MAX_BLOCK, UNTOUCHED = -7 };

static MPI_Datatype spaced;
static int sent[ROOM], expected[ROOM], data[2 * ROOM + 1];

/// One round's blocks: the caller's own, those of its peers, and how it wants to receive.
struct blocks {
    int own, counts[MAX_RANKS], offsets[MAX_RANKS], total;
    MPI_Datatype type;
    int stride;
};

static struct blocks plan(struct team team, int round) {
    int limits[] = {4, MAX_BLOCK, 1, 40};
    struct blocks blocks = {.own = pick(limits[round / 2 % 4], round, world_rank, 0)};
    blocks.stride = 1 + pick(2, round, world_rank, 1);
    blocks.type = blocks.stride == 2 ? spaced : MPI_INT;
    OK(MPI_Allgather(&blocks.own, 1, MPI_INT, blocks.counts, 1, MPI_INT, team.comm));
    blocks.total = offsets_of(blocks.counts, team.peers, blocks.offsets);
    for (int i = 0; i < world_size * limits[round / 2 % 4]; i++) sent[i] = pick(1000000, round, world_rank, i);
    return blocks;
}

/// `data` holds the first `count` expected items. It is then spoiled for the next call.
static void expect_data(struct blocks blocks, int count) {
    EXPECT_ITEMS(data, blocks.stride, expected, count);
    memset(data, -1, count * blocks.stride * sizeof *data);
}

/// A bound one short of `count` on one of the ranks, in some rounds. Plants a mark past it.
static int bound_for(struct team team, int round, struct blocks blocks, int count) {
    int bound = count && team.rank == pick(2 * team.size, round, 3, 3) ? count - 1 : count + pick(2, round, 4, 4);
    data[bound * blocks.stride] = UNTOUCHED;
    return bound;
}

static void expect_bounded(struct blocks blocks, int code, int bound, int reported, int count) {
    EXPECT_EQUAL(code, bound < count ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    EXPECT_EQUAL(reported, count);
    EXPECT_EQUAL(data[bound * blocks.stride], UNTOUCHED);
    if (!code) expect_data(blocks, count);
}

static void expect_allocated(struct blocks blocks, int *memory, int reported, int count) {
    EXPECT_EQUAL(reported, count);
    EXPECT_ITEMS(memory, blocks.stride, expected, count);
    OK(MPI_Free_mem(memory));
}

#define OWN_BLOCK sent, blocks.own, MPI_INT

static void gathers(struct team team, int round) {
    struct blocks blocks = plan(team, round);
    struct role role = role_in(team, round);
    OK(MPI_Gatherv(OWN_BLOCK, expected, blocks.counts, blocks.offsets, MPI_INT, role.root, team.comm));
    OK(EITHER_FORM(round, Gatherdv, gatherdv, OWN_BLOCK, data, blocks.total, blocks.type, role.root, team.comm));
    if (role.is_root) expect_data(blocks, blocks.total);

    int bound = bound_for(team, round, blocks, blocks.total), count, counts[MAX_RANKS], *memory;
    int code = EITHER_FORM(round, Gather_dyn, gather_dyn, OWN_BLOCK, data, bound, blocks.type, &count, counts, role.root, team.comm);
    if (role.is_root) {
        expect_bounded(blocks, code, bound, count, blocks.total);
        EXPECT_SAME(counts, blocks.counts, team.peers);
    } else {
        OK(code);
    }
    OK(EITHER_FORM(round, Gather_alloc, gather_alloc, OWN_BLOCK, &memory, blocks.type, &count, NULL, role.root, team.comm));
    if (role.is_root) expect_allocated(blocks, memory, count, blocks.total);
}

static void all_gathers(struct team team, int round) {
    struct blocks blocks = plan(team, round);
    OK(MPI_Allgatherv(OWN_BLOCK, expected, blocks.counts, blocks.offsets, MPI_INT, team.comm));
    OK(EITHER_FORM(round, Allgatherdv, allgatherdv, OWN_BLOCK, data, blocks.total, blocks.type, team.comm));
    expect_data(blocks, blocks.total);

    int bound = bound_for(team, round, blocks, blocks.total), count, counts[MAX_RANKS], *memory;
    int code = EITHER_FORM(round, Allgather_dyn, allgather_dyn, OWN_BLOCK, data, bound, blocks.type, &count, NULL, team.comm);
    expect_bounded(blocks, code, bound, count, blocks.total);
    OK(EITHER_FORM(round, Allgather_alloc, allgather_alloc, OWN_BLOCK, &memory, blocks.type, &count, counts, team.comm));
    expect_allocated(blocks, memory, count, blocks.total);
    EXPECT_SAME(counts, blocks.counts, team.peers);
}

static void scatters(struct team team, int round) {
    struct blocks blocks = plan(team, round);
    struct role role = role_in(team, round);
    OK(MPI_Scatterv(sent, blocks.counts, blocks.offsets, MPI_INT, expected, blocks.own, MPI_INT, role.root, team.comm));
    OK(EITHER_FORM(round, Scatterdv, scatterdv, sent, blocks.total, MPI_INT, data, blocks.own, blocks.type, role.root, team.comm));
    if (role.is_leaf) expect_data(blocks, blocks.own);

    int bound = bound_for(team, round, blocks, blocks.own), count, *memory;
    int code = EITHER_FORM(round, Scatter_dyn, scatter_dyn, sent, blocks.counts, MPI_INT, data, bound, blocks.type, &count,
                           role.root, team.comm);
    role.is_leaf ? expect_bounded(blocks, code, bound, count, blocks.own) : OK(code);
    OK(EITHER_FORM(round, Scatter_alloc, scatter_alloc, sent, blocks.counts, MPI_INT, &memory, blocks.type, &count,
                   role.root, team.comm));
    if (role.is_leaf) expect_allocated(blocks, memory, count, blocks.own);
}

static void broadcasts(struct team team, int round) {
    struct blocks blocks = plan(team, round);
    struct role role = role_in(team, round);
    bool receives = role.is_leaf && !role.is_root;
    int length = blocks.own;
    OK(MPI_Bcast(&length, 1, MPI_INT, role.root, team.comm));
    OK(MPI_Bcast(role.is_root ? sent : expected, length, MPI_INT, role.root, team.comm));

    MPI_Datatype type = role.is_root ? MPI_INT : blocks.type;
    int bound = role.is_root ? length : bound_for(team, round, blocks, length), count = role.is_root ? length : -1;
    int code = EITHER_FORM(round, Bcast_dyn, bcast_dyn, role.is_root ? sent : data, bound, type, &count, role.root, team.comm);
    receives ? expect_bounded(blocks, code, bound, count, length) : OK(code);

    int *memory = role.is_root ? sent : NULL;
    count = role.is_root ? length : -1;
    OK(EITHER_FORM(round, Bcast_alloc, bcast_alloc, &memory, type, &count, role.root, team.comm));
    if (receives) expect_allocated(blocks, memory, count, length);
    if (role.is_root) EXPECT(memory == sent && count == length);
}

/// Not commutative, so the order of the operands shows.
static void keep_left(void *in, void *inout, int *count, MPI_Datatype *type) {
    EXPECT(*type == MPI_INT);
    memcpy(inout, in, *count * sizeof(int));
}

static void reduce_scatters(struct team team, int round) {
    // Both groups of an intercommunicator must split the same total.
    int total = pick(MAX_BLOCK, round, 5, 5), left = total, counts[MAX_RANKS];
    for (int i = 0; i < team.size; left -= counts[i++]) counts[i] = i == team.size - 1 ? left : pick(left / 2 + 1, round, team.side, i);
    for (int i = 0; i < total; i++) sent[i] = pick(1000, round, world_rank, i);
    MPI_Op user;
    OK(MPI_Op_create(keep_left, false, &user));
    MPI_Op op = round / 2 % 2 ? user : MPI_SUM;
    OK(MPI_Reduce_scatter(sent, expected, counts, MPI_INT, op, team.comm));
    OK(EITHER_FORM(round, Reduce_scatterdv, reduce_scatterdv, sent, data, counts[team.rank], MPI_INT, op, team.comm));
    expect_data((struct blocks){.stride = 1}, counts[team.rank]);
    OK(MPI_Op_free(&user));
}

/// Calls of each kind, all started before any is waited for, in an order of the rank's own.
static void several_in_flight(struct team team, int round) {
    enum { CALLS = 4 };
    struct blocks blocks = plan(team, round);
    struct role role = role_in(team, round);
    int *all, *gathered, *dealt, counts[CALLS];
    MPI_Request requests[CALLS];
    OK(MPIX_Iallgather_alloc(OWN_BLOCK, &all, blocks.type, &counts[0], NULL, team.comm, &requests[0]));
    OK(MPIX_Iscatter_alloc(sent, blocks.counts, MPI_INT, &dealt, blocks.type, &counts[1], role.root, team.comm, &requests[1]));
    OK(MPIX_Igather_alloc(OWN_BLOCK, &gathered, blocks.type, &counts[2], NULL, role.root, team.comm, &requests[2]));
    OK(MPIX_Iallgatherdv(OWN_BLOCK, data, blocks.total, blocks.type, team.comm, &requests[3]));
    OK(MPI_Allgatherv(OWN_BLOCK, expected, blocks.counts, blocks.offsets, MPI_INT, team.comm));
    for (int i = 0, first = pick(CALLS, round, world_rank, 6); i < CALLS; i++)
        OK(MPI_Wait(&requests[(first + i) % CALLS], MPI_STATUS_IGNORE));

    expect_data(blocks, blocks.total);
    expect_allocated(blocks, all, counts[0], blocks.total);
    if (role.is_root) expect_allocated(blocks, gathered, counts[2], blocks.total);
    OK(MPI_Scatterv(sent, blocks.counts, blocks.offsets, MPI_INT, expected, blocks.own, MPI_INT, role.root, team.comm));
    if (role.is_leaf) expect_allocated(blocks, dealt, counts[1], blocks.own);
}

static void totals_must_be_exact(void) {
    EXPECT_EQUAL(MPIX_Allgatherdv(sent, 1, MPI_INT, data, world_size + 1, MPI_INT, MPI_COMM_WORLD), MPI_ERR_COUNT);
    EXPECT_EQUAL(MPIX_Allgatherdv(sent, 1, MPI_INT, data, world_size - 1, MPI_INT, MPI_COMM_WORLD), MPI_ERR_TRUNCATE);
    OK(MPIX_Allgatherdv(sent, 1, MPI_INT, data, world_size, MPI_INT, MPI_COMM_WORLD));
}

static void outputs_are_valid_once_a_peek_says_done(void) {
    int *memory = NULL, count = 0, done = false;
    MPI_Request request;
    OK(MPIX_Iallgather_alloc(&world_rank, 1, MPI_INT, &memory, MPI_INT, &count, NULL, MPI_COMM_WORLD, &request));
    while (!done) OK(MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE));
    EXPECT(count == world_size && memory[count - 1] == world_size - 1);
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE) ?: MPI_Free_mem(memory));
}

int main(void) {
    start();
    spaced = spaced_int();
    on_each_team(gathers, 16);
    on_each_team(all_gathers, 16);
    on_each_team(scatters, 16);
    on_each_team(broadcasts, 16);
    on_each_team(reduce_scatters, 8);
    on_each_team(several_in_flight, 8);
    totals_must_be_exact();
    outputs_are_valid_once_a_peek_says_done();
    OK(MPI_Type_free(&spaced));
    return finish();
}
