// Calls that are given one buffer to send from and to receive into.
#include "expect.h"

/// Long enough for a peer to read it in place.
enum { COUNT = 50000 };
static int numbers[MAX_RANKS * COUNT];

#define SAME_BLOCKS numbers, COUNT, MPI_INT, numbers, COUNT, MPI_INT
#define SAME_OPERANDS numbers, numbers, COUNT, MPI_INT, MPI_SUM
#define REFUSED(call) EXPECT_EQUAL(call, MPI_ERR_BUFFER)

static void fill(int *block, int rank) {
    for (int i = 0; i < COUNT; i++) block[i] = rank * COUNT + i;
}

static void expect_block(const int *block, int rank) {
    for (int i = 0; i < COUNT; i++) EXPECT_EQUAL(block[i], rank * COUNT + i);
}

static void what_would_go_wrong_is_refused(void) {
    MPI_Request request;
    int shares[MAX_RANKS], last = world_size - 1;
    for (int rank = 0; rank < world_size; rank++) shares[rank] = 1;
    REFUSED(MPI_Allreduce(SAME_OPERANDS, MPI_COMM_WORLD));
    REFUSED(MPI_Iscan(SAME_OPERANDS, MPI_COMM_WORLD, &request));
    REFUSED(MPI_Exscan_init_c(SAME_OPERANDS, MPI_COMM_WORLD, MPI_INFO_NULL, &request));
    REFUSED(MPI_Reduce_scatter_block(SAME_OPERANDS, MPI_COMM_WORLD));
    REFUSED(MPI_Reduce_scatter(numbers, numbers, shares, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    REFUSED(MPI_Reduce_local(SAME_OPERANDS));
    REFUSED(MPI_Alltoall(SAME_BLOCKS, MPI_COMM_WORLD));
    if (world_rank == last) REFUSED(MPI_Reduce(SAME_OPERANDS, last, MPI_COMM_WORLD));
    if (world_rank == last && last > 0) {
        REFUSED(MPI_Gather(SAME_BLOCKS, last, MPI_COMM_WORLD));
        REFUSED(MPI_Scatter(SAME_BLOCKS, last, MPI_COMM_WORLD));
        REFUSED(MPI_Allgather(SAME_BLOCKS, MPI_COMM_WORLD));
    }
}

static void an_unused_or_empty_side_does_not_count(void) {
    int value = 1;
    OK(MPI_Reduce(world_rank ? &value : MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD));
    EXPECT_EQUAL(value, world_rank ? 1 : world_size);
    OK(MPI_Allreduce(&value, &value, 0, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
}

static void a_rank_may_send_its_block_from_its_place(void) {
    int *own = numbers + world_rank * COUNT;
    fill(own, world_rank);
    OK(MPI_Allgather(own, COUNT, MPI_INT, numbers, COUNT, MPI_INT, MPI_COMM_WORLD));
    for (int rank = 0; rank < world_size; rank++) expect_block(numbers + rank * COUNT, rank);
}

static void a_send_receive_replaces(void) {
    int next = (world_rank + 1) % world_size, previous = (world_rank + world_size - 1) % world_size;
    fill(numbers, world_rank);
    OK(MPI_Sendrecv(numbers, COUNT, MPI_INT, next, 0, numbers, COUNT, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    expect_block(numbers, previous);
}

int main(void) {
    start();
    what_would_go_wrong_is_refused();
    an_unused_or_empty_side_does_not_count();
    a_rank_may_send_its_block_from_its_place();
    a_send_receive_replaces();
    return finish();
}
