// Makes timelines whose shape is known. A comment marks each line that one must name.
#include "scenes.h"

#include <unistd.h>

static int value, values[100];

// Rank 1 waits for rank 0, and then takes its messages in the other order.
static void late_sender(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Request request;
        usleep(300000);
        MPI_Isend(values, 100, MPI_INT, 1, 5, MPI_COMM_WORLD, &request); // first send
        MPI_Send(&value, 1, MPI_INT, 1, 7, MPI_COMM_WORLD); // second send
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // first receive
        MPI_Recv(values, 100, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // second receive
    }
}

// Passes numbers to the next lower world rank, on a communicator that counts the other way.
static void ring(void) {
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    int place = size - 1 - rank;
    for (int round = atoi(words[0]); round > 0; round--)
        MPI_Sendrecv(&rank, 1, MPI_INT, (place + 1) % size, 0, &value, 1, MPI_INT, MPI_ANY_SOURCE, 0, reversed, MPI_STATUS_IGNORE);
    printf("%d got %d at %.6f\n", rank, value, MPI_Wtime());
    MPI_Comm_free(&reversed);
}

static void polls(void) {
    for (int round = 0; round < 1000; round++) MPI_Iprobe(0, 0, MPI_COMM_WORLD, &value, MPI_STATUS_IGNORE);
}

static void puts_once(void) {
    MPI_Win window;
    MPI_Win_create(values, sizeof values, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 1) MPI_Put(values, 3, MPI_INT, 0, 0, 3, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void spins(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) puts("spinning"), compute_for_ever();
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void slips_once(void) {
    for (int round = 0; round < 5; round++) {
        MPI_Datatype type = round == 3 ? MPI_FLOAT : MPI_INT;
        void *volatile data = values;
        if (rank == 0) MPI_Send(data, 1, type, 1, 0, MPI_COMM_WORLD);
        if (rank == 1) MPI_Recv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

// Rank 41 is slow. Rank 0 hears from all in one call, and sends what nobody receives.
static void crowd(void) {
    static int inbox[64];
    MPI_Request requests[64] = {MPI_REQUEST_NULL};
    for (int from = 1; rank == 0 && from < size; from++) MPI_Irecv(&inbox[from], 1, MPI_INT, from, from, MPI_COMM_WORLD, &requests[from]);
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(rank == 41 ? 600000 : rank > 0 ? 100000 : 0);
    if (rank > 0) MPI_Send(&value, 1, MPI_INT, 0, rank, MPI_COMM_WORLD);
    if (rank == 0) MPI_Waitall(size, requests, MPI_STATUSES_IGNORE);
    if (rank == 0) MPI_Send(values, 3, MPI_INT, 5, 99, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void markup(void) {
    MPI_Comm_set_name(MPI_COMM_WORLD, "</script><img src=name onerror=alert(1)>");
    MPI_Barrier(MPI_COMM_WORLD); // </script><img src=code onerror=alert(1)> <!-- <script>
#line 1 "</script><img src=file onerror=alert(1)>\033[2J"
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void names_a_secret(void) {
#line 1 "secret.txt"
    MPI_Barrier(MPI_COMM_WORLD);
}

SCENES(SCENE(late_sender), SCENE(ring), SCENE(polls), SCENE(puts_once), SCENE(spins), SCENE(markup),
       SCENE(crowd), SCENE(slips_once), SCENE(names_a_secret))
