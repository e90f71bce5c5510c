// Receives from any source.
#include <stdio.h>

#include "scenarios.h"

// 4 ranks: 0 message-race: could have matched another sender
SCENARIO(first_come) {
    int from;
    if (rank > 0) MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD); // here
    for (int i = 1; rank == 0 && i < size; i++) {
        MPI_Recv(&from, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE); // here
        printf("%d", from);
    }
}

/// Takes a message from each other rank by probing, and fails if they come in descending order.
SCENARIO(one_order_fails) {
    int descending = rank == 0;
    if (rank > 0) MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
    for (int i = 1, from; rank == 0 && i < size; i++) {
        MPI_Status status;
        MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, &status);
        MPI_Recv(&from, 1, MPI_INT, status.MPI_SOURCE, 0, WORLD, IGNORE);
        descending &= from == size - i;
    }
    if (descending) MPI_Abort(WORLD, 9);
}

/// Rank 1 is heard first unless its first send is buffered and slow. Then rank 0 hangs.
SCENARIO(overtaken) {
    int in;
    if (rank == 0) MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
    if (rank == 0) MPI_Recv(&in, 1, MPI_INT, 2, 0, WORLD, IGNORE);
    if (rank == 2) MPI_Recv(&in, 1, MPI_INT, 1, 0, WORLD, IGNORE);
    if (rank > 0) MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
    if (rank == 1) MPI_Send(&rank, 1, MPI_INT, 2, 0, WORLD);
}

// 3 ranks: clean
SCENARIO(a_barrier_orders_them) {
    for (int sender = 1, in; sender < size; sender++) {
        if (rank == sender) MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
        if (rank == 0) MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
        MPI_Barrier(WORLD);
    }
}

// 3 ranks: clean
SCENARIO(tags_tell_them_apart) {
    if (rank > 0) MPI_Send(&rank, 1, MPI_INT, 0, rank, WORLD);
    for (int tag = 1, in; rank == 0 && tag < size; tag++) MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, IGNORE);
}

// 4 ranks: clean
SCENARIO(a_server_answers_whoever_asks) {
    int value;
    if (rank > 0) MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &value, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    for (int i = 1; rank == 0 && i < size; i++) {
        MPI_Status status;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status);
        MPI_Send(&value, 1, MPI_INT, status.MPI_SOURCE, 0, WORLD);
    }
}
