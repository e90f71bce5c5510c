// MPIX_Alltoalldv's three ways to receive, against MPI_Alltoall of counts and MPI_Alltoallv.
#include "expect.h"

enum { MAX_BLOCK = 3000, ROOM = MAX_RANKS * MAX_BLOCK, ABSENT = -1, UNTOUCHED = -7 };

struct exchange {
    int ndests, dests[MAX_RANKS], scounts[MAX_RANKS], sdispls[MAX_RANKS], sent[ROOM];
    // What the standard calls deliver.
    int nsources, sources[MAX_RANKS], rcounts[MAX_RANKS], starts[MAX_RANKS], total, received[ROOM];
};
#define SEND(exchange) (exchange)->sent, (exchange)->ndests, (exchange)->dests, (exchange)->scounts, (exchange)->sdispls, MPI_INT

/// The size of the caller's block for `peer`, or ABSENT.
static int block_size(int round, int peer) {
    switch (round / 2 % 5) {
    case 0: return pick(3, round, world_rank, peer) ? ABSENT : pick(4, round, peer, world_rank);
    case 1: return peer == 0 ? 1 + world_rank : ABSENT;
    case 2: return world_rank % 2 ? ABSENT : pick(MAX_BLOCK, round, world_rank, peer);
    case 3: return ABSENT;
    default: return 0;
    }
}

static struct exchange *plan(struct team team, int round) {
    struct exchange *exchange = calloc(1, sizeof *exchange);
    int sizes[MAX_RANKS], counts[MAX_RANKS], offsets[MAX_RANKS], coming[MAX_RANKS], rcounts[MAX_RANKS], rdispls[MAX_RANKS];
    for (int peer = 0; peer < team.peers; peer++) {
        sizes[peer] = block_size(round, peer);
        counts[peer] = sizes[peer] == ABSENT ? 0 : sizes[peer];
    }
    int length = offsets_of(counts, team.peers, offsets);
    for (int i = 0; i < length; i++) exchange->sent[i] = pick(1000000, round, world_rank, i);
    // Listed in descending order, which must not matter.
    for (int peer = team.peers - 1; peer >= 0; peer--) {
        if (sizes[peer] == ABSENT) continue;
        exchange->dests[exchange->ndests] = peer;
        exchange->scounts[exchange->ndests] = counts[peer];
        exchange->sdispls[exchange->ndests++] = offsets[peer];
    }

    OK(MPI_Alltoall(sizes, 1, MPI_INT, coming, 1, MPI_INT, team.comm));
    for (int peer = 0; peer < team.peers; peer++) {
        rcounts[peer] = coming[peer] == ABSENT ? 0 : coming[peer];
        if (coming[peer] == ABSENT) continue;
        exchange->sources[exchange->nsources] = peer;
        exchange->rcounts[exchange->nsources++] = coming[peer];
    }
    offsets_of(exchange->rcounts, exchange->nsources, exchange->starts);
    exchange->total = offsets_of(rcounts, team.peers, rdispls);
    OK(MPI_Alltoallv(exchange->sent, counts, offsets, MPI_INT, exchange->received, rcounts, rdispls, MPI_INT, team.comm));
    return exchange;
}

static void expect_delivery(const struct exchange *exchange, const int *data, int stride, int nsources,
                            const int *sources, const int *rcounts) {
    EXPECT_EQUAL(nsources, exchange->nsources);
    EXPECT_SAME(sources, exchange->sources, nsources);
    EXPECT_SAME(rcounts, exchange->rcounts, nsources);
    EXPECT_ITEMS(data, stride, exchange->received, exchange->total);
}

static MPI_Datatype spaced;
static int data[2 * ROOM + 1];

struct tally {
    const struct exchange *exchange;
    int stride, blocks;
    bool seen[MAX_RANKS];
};

static void check_block(int source, const void *block, int count, void *state) {
    struct tally *tally = state;
    const struct exchange *exchange = tally->exchange;
    int i = 0;
    while (i < exchange->nsources && exchange->sources[i] != source) i++;
    EXPECT(i < exchange->nsources && !tally->seen[i]);
    EXPECT_EQUAL(count, exchange->rcounts[i]);
    EXPECT_ITEMS((const int *)block, tally->stride, exchange->received + exchange->starts[i], count);
    tally->seen[i] = true;
    tally->blocks++;
}

static void three_ways(struct team team, int round) {
    struct exchange *exchange = plan(team, round);
    int stride = 1 + pick(2, round, world_rank, 0), nsources, sources[MAX_RANKS], rcounts[MAX_RANKS];
    MPI_Datatype type = stride == 2 ? spaced : MPI_INT;
    OK(EITHER_FORM(round, Alltoalldv, alltoalldv, SEND(exchange), data, exchange->total, type, exchange->nsources,
                   &nsources, sources, rcounts, team.comm));
    expect_delivery(exchange, data, stride, nsources, sources, rcounts);

    int *new_data, *new_sources, *new_rcounts;
    OK(EITHER_FORM(round, Alltoalldv_alloc, alltoalldv_alloc, SEND(exchange), &new_data, type, &nsources,
                   &new_sources, &new_rcounts, team.comm));
    expect_delivery(exchange, new_data, stride, nsources, new_sources, new_rcounts);
    EXPECT(new_data && new_sources && new_rcounts);
    OK(MPI_Free_mem(new_data) ?: MPI_Free_mem(new_sources) ?: MPI_Free_mem(new_rcounts));

    struct tally tally = {.exchange = exchange, .stride = stride};
    OK(EITHER_FORM(round, Alltoalldv_each, alltoalldv_each, SEND(exchange), type, check_block, &tally, team.comm));
    EXPECT_EQUAL(tally.blocks, exchange->nsources);
    free(exchange);
}

/// Rank 0 is one short of room: for items in half the rounds, and for sources in the others.
static void one_rank_truncates(struct team team, int round) {
    struct exchange *exchange = plan(team, round);
    bool by_items = pick(2, round, 2, 2);
    int maxcount = exchange->total - (team.rank == 0 && by_items && exchange->total);
    int maxsources = exchange->nsources - (team.rank == 0 && !by_items && exchange->nsources);
    int nsources, sources[MAX_RANKS + 1], rcounts[MAX_RANKS + 1];
    data[maxcount] = sources[maxsources] = rcounts[maxsources] = UNTOUCHED;
    int code = EITHER_FORM(round, Alltoalldv, alltoalldv, SEND(exchange), data, maxcount, MPI_INT, maxsources,
                           &nsources, sources, rcounts, team.comm);
    bool fits = maxcount == exchange->total && maxsources == exchange->nsources;
    EXPECT_EQUAL(code, fits ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    EXPECT_EQUAL(nsources, exchange->nsources);
    EXPECT(data[maxcount] == UNTOUCHED && sources[maxsources] == UNTOUCHED && rcounts[maxsources] == UNTOUCHED);
    if (fits) expect_delivery(exchange, data, 1, nsources, sources, rcounts);
    free(exchange);
}

/// Exchanges with nothing between them, blocking and nonblocking in turn, never mix their blocks.
static void back_to_back(struct team team, int round) {
    enum { CALLS = 6 };
    struct exchange *exchanges[CALLS];
    struct {
        int *data, nsources, *sources, *rcounts;
    } got[CALLS];
    MPI_Request requests[CALLS];
    for (int i = 0; i < CALLS; i++) exchanges[i] = plan(team, round + 2 * i);
    for (int i = 0; i < CALLS; i++) {
#define ARGUMENTS SEND(exchanges[i]), &got[i].data, MPI_INT, &got[i].nsources, &got[i].sources, &got[i].rcounts, team.comm
        requests[CALLS - 1 - i] = MPI_REQUEST_NULL;
        OK(pick(3, round, i, 0) ? MPIX_Ialltoalldv_alloc(ARGUMENTS, &requests[CALLS - 1 - i]) : MPIX_Alltoalldv_alloc(ARGUMENTS));
    }
    OK(MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < CALLS; i++) {
        expect_delivery(exchanges[i], got[i].data, 1, got[i].nsources, got[i].sources, got[i].rcounts);
        OK(MPI_Free_mem(got[i].data) ?: MPI_Free_mem(got[i].sources) ?: MPI_Free_mem(got[i].rcounts));
        free(exchanges[i]);
    }
}

static void a_destination_may_be_listed_once(void) {
    int twice[] = {0, 0}, zeros[] = {0, 0}, nsources;
    EXPECT(MPIX_Alltoalldv(data, 2, twice, zeros, zeros, MPI_INT, data, 0, MPI_INT, 0, &nsources, NULL, NULL, MPI_COMM_SELF));
}

int main(void) {
    start();
    spaced = spaced_int();
    on_each_team(three_ways, 20);
    on_each_team(one_rank_truncates, 20);
    on_each_team(back_to_back, 4);
    a_destination_may_be_listed_once();
    OK(MPI_Type_free(&spaced));
    return finish();
}
