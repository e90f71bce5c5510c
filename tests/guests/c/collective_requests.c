// What wasmpi defines about the requests of collectives, and MPI_ROOT on an intracommunicator.
#include "expect.h"

static void several_in_flight_among_blocking_ones(struct team team, int round) {
    enum { CALLS = 12 };
    int own[CALLS], sums[CALLS], peer_ranks = team.peers * (team.peers - 1) / 2;
    MPI_Request requests[CALLS];
    for (int i = 0; i < CALLS; i++) {
        own[i] = team.rank + i;
        requests[i] = MPI_REQUEST_NULL;
        OK(pick(3, round, i, 0) ? MPI_Iallreduce(&own[i], &sums[i], 1, MPI_INT, MPI_SUM, team.comm, &requests[i])
                                : MPI_Allreduce(&own[i], &sums[i], 1, MPI_INT, MPI_SUM, team.comm));
    }
    int found;
    OK(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, team.comm, &found, MPI_STATUS_IGNORE));
    EXPECT(!found);
    for (int i = 0, first = pick(CALLS, round, world_rank, 0); i < CALLS; i++)
        OK(MPI_Wait(&requests[(first + i) % CALLS], MPI_STATUS_IGNORE));
    for (int i = 0; i < CALLS; i++) EXPECT_EQUAL(sums[i], peer_ranks + i * team.peers);
}

static void persistent_ones_match_by_their_init_calls(struct team team, int round) {
    enum { CALLS = 4 };
    int own[CALLS], largest[CALLS];
    MPI_Request requests[CALLS];
    for (int i = 0; i < CALLS; i++)
        OK(MPI_Allreduce_init(&own[i], &largest[i], 1, MPI_INT, MPI_MAX, team.comm, MPI_INFO_NULL, &requests[i]));
    for (int repeat = 0; repeat < 3; repeat++) {
        for (int i = 0; i < CALLS; i++) own[i] = 1000 * i + 100 * repeat + team.rank;
        for (int i = 0, first = pick(CALLS, round, world_rank, repeat); i < CALLS; i++) OK(MPI_Start(&requests[(first + i) % CALLS]));
        OK(MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE));
        for (int i = 0; i < CALLS; i++) EXPECT_EQUAL(largest[i], 1000 * i + 100 * repeat + team.peers - 1);
    }
    for (int i = 0; i < CALLS; i++) OK(MPI_Request_free(&requests[i]));
}

static void the_root_may_say_so(void) {
    int last = world_size - 1, root = world_rank == last ? MPI_ROOT : last, value = world_rank, sum = 0;
    int ones[MAX_RANKS], offsets[MAX_RANKS], all[MAX_RANKS], count = 1;
    for (int i = 0; i < world_size; i++) ones[i] = 1, offsets[i] = i;
    OK(MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, root, MPI_COMM_WORLD));
    OK(MPI_Gatherv(&value, 1, MPI_INT, all, ones, offsets, MPI_INT, root, MPI_COMM_WORLD));
    if (root == MPI_ROOT) {
        EXPECT_EQUAL(sum, world_size * last / 2);
        EXPECT_SAME(all, offsets, world_size);
    }
    OK(MPIX_Scatter_dyn(offsets, ones, MPI_INT, &value, 1, MPI_INT, &count, root, MPI_COMM_WORLD));
    EXPECT(value == world_rank && count == 1);
    OK(MPI_Bcast(&value, 1, MPI_INT, root, MPI_COMM_WORLD));
    EXPECT_EQUAL(value, last);
}

static bool cancels(MPI_Request request) {
    MPI_Status status;
    int cancelled;
    OK(MPI_Cancel(&request) ?: MPI_Wait(&request, &status) ?: MPI_Test_cancelled(&status, &cancelled));
    return cancelled;
}

static void a_lone_barrier_can_be_given_up(void) {
    MPI_Comm node, other;
    MPI_Request request;
    int rank, size;
    OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    OK(MPI_Comm_rank(node, &rank) ?: MPI_Comm_size(node, &size) ?: MPI_Comm_dup(node, &other));
    if (rank == 0 && size > 1) {
        OK(MPI_Ibarrier(node, &request));
        EXPECT(cancels(request));
    }
    OK(MPI_Barrier(other));
    int one = 1, sum;
    OK(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, node));
    EXPECT_EQUAL(sum, size);

    OK(MPI_Ibarrier(node, &request) ?: MPI_Barrier(other));
    EXPECT(!cancels(request));
    OK(MPI_Comm_free(&node) ?: MPI_Comm_free(&other));
}

int main(void) {
    start();
    on_each_team(several_in_flight_among_blocking_ones, 8);
    on_each_team(persistent_ones_match_by_their_init_calls, 4);
    the_root_may_say_so();
    a_lone_barrier_can_be_given_up();

    int one = 1, sum = 0;
    MPI_Request unobserved;
    OK(MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &unobserved) ?: MPI_Request_free(&unobserved));
    finish();
    EXPECT_EQUAL(sum, world_size);
}
