// Programs that hang, that would hang on another MPI, and that only look as if they would.
#include <time.h>
#include <unistd.h>

#include "scenarios.h"

static int out, in;

// 2 ranks: 121 deadlock: ranks 0 and 1 wait for each other
SCENARIO(both_receive_first) {
    MPI_Recv(&in, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE); // here
    MPI_Send(&out, 1, MPI_INT, 1 - rank, 0, WORLD);
}

// 2 ranks: 121 deadlock: rank 1 has not received what rank 0 sent with tag 1
SCENARIO(tags_differ) {
    if (rank == 0) MPI_Send(&out, 1, MPI_INT, 1, 1, WORLD);
    if (rank == 1) MPI_Recv(&in, 1, MPI_INT, 0, 2, WORLD, IGNORE); // here
}

// 4 ranks: 121 deadlock: ranks 1-3 wait for rank 0, which has exited
SCENARIO(nobody_sends) {
    if (rank > 0) MPI_Recv(&in, 1, MPI_INT, 0, 0, WORLD, IGNORE); // here
}

// 4 ranks: 121 deadlock: rank 0 called MPI_Bcast on MPI_COMM_WORLD at
SCENARIO(broadcast_meets_receives) {
    if (rank == 0) MPI_Bcast(&out, 1, MPI_INT, 0, WORLD);
    if (rank > 0) MPI_Recv(&in, 1, MPI_INT, 0, 0, WORLD, IGNORE); // here
}

// 5 ranks: 121 deadlock: only if MPI buffers a send
SCENARIO(ring_sends_first) {
    for (int i = 0; i < 100; i++) {
        MPI_Send(&out, 1, MPI_INT, (rank + 1) % size, 0, WORLD); // here
        MPI_Recv(&in, 1, MPI_INT, (rank + size - 1) % size, 0, WORLD, IGNORE);
    }
}

// 2 ranks: 121 deadlock: only if MPI buffers a send
SCENARIO(both_wait_for_their_send) {
    MPI_Request request;
    MPI_Isend(&out, 1, MPI_INT, 1 - rank, 0, WORLD, &request); // here
    MPI_Wait(&request, IGNORE);
    MPI_Recv(&in, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
}

// 2 ranks: 121 deadlock: only if MPI buffers a send
SCENARIO(both_poll_for_their_send) {
    MPI_Request request;
    MPI_Isend(&out, 1, MPI_INT, 1 - rank, 0, WORLD, &request); // here
    for (int done = 0; !done;) MPI_Test(&request, &done, IGNORE);
    MPI_Recv(&in, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
}

// 2 ranks: 121 deadlock: only if a collective does not wait
SCENARIO(root_leaves_early) {
    if (rank == 1) MPI_Recv(&in, 1, MPI_INT, 0, 0, WORLD, IGNORE); // here
    MPI_Bcast(&out, 1, MPI_INT, 0, WORLD);                         // here
    if (rank == 0) MPI_Send(&out, 1, MPI_INT, 1, 0, WORLD);
}

// 2 ranks: 121 deadlock: suspected deadlock
SCENARIO(both_poll) {
    for (int found = 0; !found;) MPI_Iprobe(1 - rank, 0, WORLD, &found, IGNORE); // here
}

// 2 ranks: 121 deadlock: suspected deadlock
SCENARIO(one_naps_between_polls) {
    if (rank == 0) MPI_Barrier(WORLD); // here
    for (int found = 0; !found; usleep(1000)) MPI_Iprobe(0, 0, WORLD, &found, IGNORE); // here
}

// 2 ranks: 121 deadlock: suspected deadlock
SCENARIO(both_poll_for_several_things_in_turn) {
    for (volatile int tag = 0; !in; tag = (tag + 1) % 5) MPI_Iprobe(1 - rank, tag, WORLD, &in, IGNORE); // here
}

// 2 ranks: clean
SCENARIO(both_work_a_little_between_polls) {
    static volatile double sum;
    time_t end = time(NULL) + 2;
    for (int step = 1, stop = 0; !stop && (step % 10000 || time(NULL) < end); step++) {
        sum += step;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &stop, IGNORE);
    }
}

// 2 ranks: clean
SCENARIO(one_polls_while_the_other_sleeps) {
    if (rank == 0) {
        usleep(600000);
        MPI_Send(&out, 1, MPI_INT, 1, 0, WORLD);
    } else {
        for (int found = 0; !found; usleep(1000)) MPI_Iprobe(0, 0, WORLD, &found, IGNORE);
        MPI_Recv(&in, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    }
}

// 2 ranks: clean
SCENARIO(buffered_sends_may_come_first) {
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(&out, 1, MPI_INT, 1 - rank, 0, WORLD);
    MPI_Recv(&in, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
}

// 3 ranks: clean
SCENARIO(safe_only_in_the_order_that_waiting_forces) {
    if (rank == 1) MPI_Ssend(&out, 1, MPI_INT, 0, 0, WORLD);
    if (rank == 1) MPI_Send(&out, 1, MPI_INT, 2, 0, WORLD);
    if (rank == 2) MPI_Recv(&in, 1, MPI_INT, 1, 0, WORLD, IGNORE);
    if (rank == 2) MPI_Send(&out, 1, MPI_INT, 0, 0, WORLD);
    for (int i = 0; rank == 0 && i < 2; i++) MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
}
