// Every rank sends a block to six others, which do not know whom to expect.

#include "../harness/bench.h"

#include <stdlib.h>

enum { PARTNERS = 6 };

// Distinct for any job of more than 49 ranks.
static const int DISTANCES[PARTNERS] = {1, -1, 7, -7, 24, -25};

static int destinations[PARTNERS], lengths[PARTNERS], starts[PARTNERS];

static void choose_destinations(void) {
    for (int i = 0; i < PARTNERS; i++) {
        destinations[i] = (rank + DISTANCES[i] + ranks) % ranks;
        lengths[i] = count;
        starts[i] = i * count;
    }
}

static void received_blocks(int blocks, const int *sources) {
    require(blocks == PARTNERS);
    read_lines(in, PARTNERS * count);
    for (int block = 0; checking && block < blocks; block++) {
        int slot = 0;
        while (slot < PARTNERS && (sources[block] + DISTANCES[slot] + ranks) % ranks != rank)
            slot++;
        expect(in + block * count, count, sources[block], slot * count);
    }
}

CASE(alltoalldv, .blocks = PARTNERS, .set_up = choose_destinations) {
    int blocks, sources[PARTNERS], counts[PARTNERS];
    rewrite(out, PARTNERS * count);
    MPIX_Alltoalldv(out, PARTNERS, destinations, lengths, starts, MPI_DOUBLE, in, PARTNERS * count,
                    MPI_DOUBLE, PARTNERS, &blocks, sources, counts, comm);
    received_blocks(blocks, sources);
}

static int *send_counts, *send_starts, *receive_counts, *receive_starts;

static void allocate_tables(void) {
    choose_destinations();
    send_counts = calloc(4 * ranks, sizeof(int));
    send_starts = send_counts + ranks;
    receive_counts = send_starts + ranks;
    receive_starts = receive_counts + ranks;
    for (int i = 0; i < PARTNERS; i++) {
        send_counts[destinations[i]] = lengths[i];
        send_starts[destinations[i]] = starts[i];
    }
}

static void free_tables(void) { free(send_counts); }

// The same exchange in standard calls: first the counts, then the data.
CASE(alltoall_and_alltoallv, .blocks = PARTNERS, .set_up = allocate_tables,
     .tear_down = free_tables) {
    int blocks = 0, sources[PARTNERS];
    rewrite(out, PARTNERS * count);
    MPI_Alltoall(send_counts, 1, MPI_INT, receive_counts, 1, MPI_INT, comm);
    for (int source = 0; source < ranks && blocks < PARTNERS; source++) {
        if (receive_counts[source] > 0) {
            receive_starts[source] = blocks * count;
            sources[blocks++] = source;
        }
    }
    MPI_Alltoallv(out, send_counts, send_starts, MPI_DOUBLE, in, receive_counts, receive_starts,
                  MPI_DOUBLE, comm);
    received_blocks(blocks, sources);
}
