// Ranks 0 and 1 agree with each other, as do 2 and 3, so on two nodes neither sees a mistake alone.
#include "scenarios.h"

static int out[2], in[8];

// 4 ranks: 120 type-mismatch: MPI_INT is sent, but MPI_FLOAT is received
SCENARIO(third_message_differs) {
    for (int i = 0; i < 5; i++) {
        if (rank == 0) MPI_Send(out, 1, MPI_INT, 3, 0, WORLD);                              // here
        if (rank == 3) MPI_Recv(in, 2, i == 2 ? MPI_FLOAT : MPI_INT, 0, 0, WORLD, IGNORE); // here
    }
}

// 4 ranks: 120 collective-mismatch: ranks reduce 1 MPI_INT with 1 MPI_FLOAT
SCENARIO(reduced_types_differ) {
    MPI_Allreduce(out, in, 1, rank < 2 ? MPI_INT : MPI_FLOAT, MPI_SUM, WORLD); // here
}

// 4 ranks: 120 collective-mismatch: from rank 3 to rank 0, a block of 1 element is received as one of 2
SCENARIO(gathered_block_is_short) {
    MPI_Gather(out, rank == 3 ? 1 : 2, MPI_INT, in, 2, MPI_INT, 0, WORLD); // here
}

// 4 ranks: clean
SCENARIO(types_alternate) {
    MPI_Message message;
    for (int i = 0; i < 12; i++) {
        MPI_Datatype type = i % 3 ? MPI_INT : MPI_FLOAT;
        if (rank < 2) {
            MPI_Send(out, 1, type, rank + 2, 0, WORLD);
        } else if (i % 4) {
            MPI_Recv(in, 2, type, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE);
        } else {
            MPI_Mprobe(rank - 2, 0, WORLD, &message, IGNORE);
            MPI_Mrecv(in, 1, type, &message, IGNORE);
        }
        MPI_Bcast(in, 1, type, i % 4, WORLD);
    }
}
