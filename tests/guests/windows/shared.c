// The ranks of a node share memory, and reach each other's windows whatever those are doing.
#include "window.h"

static struct team node;

static void the_ranks_of_a_node_find_each_other(void) {
    MPI_Comm comm;
    MPI_Session session;
    MPI_Group of_node;
    int size, rank;
    OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -world_rank, MPI_INFO_NULL, &comm));
    node = team_of(comm, 0);
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) ?: MPI_Group_from_session_pset(session, "wasmpi://node", &of_node));
    OK(MPI_Group_size(of_node, &size) ?: MPI_Group_rank(of_node, &rank) ?: MPI_Session_finalize(&session));
    EXPECT(node.size == size && node.rank == size - 1 - rank);
    if (world_size == 1) return;

    // On an intercommunicator, each side gets its ranks of the node, if the other has some too.
    struct team both = uneven_sides();
    int others = both.side;
    OK(MPI_Allreduce(MPI_IN_PLACE, &others, 1, MPI_INT, MPI_SUM, comm));
    others = both.side ? node.size - others : others;
    OK(MPI_Comm_split_type(both.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm));
    EXPECT_EQUAL(comm == MPI_COMM_NULL, others == 0);
    if (others) both = team_of(comm, 0), EXPECT(both.inter && both.peers == others && both.size == node.size - others);
}

static char *part_of(MPI_Win win, int rank, MPI_Aint expected_size, int expected_unit) {
    MPI_Aint size;
    int unit;
    char *base;
    OK(MPI_Win_shared_query(win, rank, &size, &unit, &base));
    EXPECT_EQUAL(size, expected_size), EXPECT_EQUAL(unit, expected_unit);
    return base;
}

/// Rank r adds r times `bytes`, so the first adds none.
static void all_load_and_store(int bytes, bool is_contiguous) {
    MPI_Info info;
    MPI_Win win;
    char *own, *parts[MAX_RANKS];
    OK(MPI_Info_create(&info) ?: MPI_Info_set(info, "alloc_shared_noncontig", is_contiguous ? "false" : "true"));
    OK(MPI_Info_set(info, "mpi_minimum_memory_alignment", "131072"));
    OK(MPI_Win_allocate_shared(node.rank * bytes, node.rank + 1, info, node.comm, &own, &win) ?: MPI_Info_free(&info));
    for (int rank = 0; rank < node.size; rank++) {
        parts[rank] = part_of(win, rank, rank * bytes, rank + 1);
        if (rank && is_contiguous) EXPECT(parts[rank] == parts[rank - 1] + (rank - 1) * bytes);
        else if (!is_contiguous && !(rank && bytes)) EXPECT(parts[rank] == NULL);
        else EXPECT_EQUAL((uintptr_t)parts[rank] % 131072, 0);
    }
    EXPECT(parts[node.rank] == own);
    if (node.size > 1 && bytes) EXPECT(part_of(win, MPI_PROC_NULL, bytes, 2) == parts[1]);

    int next = (node.rank + 1) % node.size;
    memset(parts[next], 10 + next, next * bytes);
    OK(MPI_Win_fence(0, win));
    for (int rank = 0; rank < node.size; rank++)
        for (int i = 0; i < rank * bytes; i++) EXPECT_EQUAL(parts[rank][i], 10 + rank);
    OK(MPI_Win_fence(0, win));
    if (next && bytes) OK(MPI_Put("x", 1, MPI_CHAR, next, 0, 1, MPI_CHAR, win));
    OK(MPI_Win_fence(0, win));
    for (int rank = 1; rank < node.size && bytes; rank++) EXPECT_EQUAL(parts[rank][0], 'x');
    OK(MPI_Win_free(&win));
}

/// Each rank then stores where the window was, and no other sees it.
static void freed_memory_is_private_again(void) {
    enum { BYTES = 200000 };
    MPI_Win win;
    char *own;
    OK(MPI_Win_allocate_shared(node.rank ? 0 : BYTES, 1, MPI_INFO_NULL, node.comm, &own, &win));
    uintptr_t start = (uintptr_t)part_of(win, 0, BYTES, 1);
    OK(MPI_Win_free(&win));
    volatile char *reused = (char *)start + BYTES / 2;
    char before = *reused;
    OK(MPI_Barrier(node.comm));
    *reused = node.rank + 1;
    OK(MPI_Barrier(node.comm));
    EXPECT_EQUAL(*reused, node.rank + 1);
    *reused = before;
}

static void only_what_can_be_shared_is(void) {
    MPI_Win win;
    char *base;
    if (node.size < world_size) EXPECT_EQUAL(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), MPI_ERR_RMA_SHARED);
    if (node.size > 1) EXPECT_EQUAL(MPI_Win_allocate_shared(INT32_MAX, 1, MPI_INFO_NULL, node.comm, &base, &win), MPI_ERR_NO_MEM);

    // In any other window a rank can load only its own part.
    int *model, found;
    OK(MPI_Win_allocate(8, 4, MPI_INFO_NULL, node.comm, &base, &win) ?: MPI_Win_get_attr(win, MPI_WIN_MODEL, &model, &found));
    EXPECT(found && *model == MPI_WIN_UNIFIED && part_of(win, node.rank, 8, 4) == base);
    part_of(win, MPI_PROC_NULL, node.rank ? 0 : 8, 4);
    part_of(win, node.size - 1, node.rank == node.size - 1 ? 8 : 0, 4);
    OK(MPI_Win_free(&win));
}

/// Rank 0 makes no call until every other has had a ticket from it, and has said so by another access.
static void a_computing_target_holds_up_nobody(enum flavor flavor) {
    static long items[2];
    struct window window = expose(node, flavor, items, 2);
    volatile long *counts = window.items;
    counts[0] = counts[1] = 0;
    OK(MPI_Barrier(node.comm));
    long one = 1, ticket;
    if (node.rank == 0) while (counts[1] < node.size - 1) {}
    for (int index = 0; node.rank && index < 2; index++) {
        OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win));
        OK(MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, place(&window, 0, index), MPI_SUM, window.win));
        OK(MPI_Win_unlock(0, window.win));
    }
    OK(MPI_Win_free(&window.win));
}

int main(void) {
    start();
    the_ranks_of_a_node_find_each_other();
    freed_memory_is_private_again();
    for (int round = 0; round < 6; round++) all_load_and_store((int[]){0, 3, 70001}[round / 2], round % 2);
    only_what_can_be_shared_is();
    for (enum flavor flavor = 0; flavor < FLAVORS; flavor++) a_computing_target_holds_up_nobody(flavor);
    return finish();
}
