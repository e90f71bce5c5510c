// Draws a whole program from each seed, runs it, and checks every result against a model.
// Usage: programs FIRST_SEED COUNT
//
// All ranks take the steps of a program in one order, and a step blocks only for what earlier ones
// have started, so no program relies on buffering.
#include "collectives.h"
#include "epochs.h"
#include "messages.h"

enum { ROUNDS = 3 };

static struct communicator communicators[MOST_COMMUNICATORS];
static int communicator_count;

/// Adds a copy of `parent`, or some of its members in a new order.
static void communicator_step(const struct communicator *parent) {
    enum { DUP, IDUP, SPLIT, CREATE, CREATE_GROUP } way = below(&common, 5);
    struct communicator *child = &communicators[communicator_count++];
    *child = *parent;
    child->name = common;
    int chosen[MOST_RANKS];
    for (int i = 0; i < parent->size; i++) chosen[i] = i;
    if (way >= SPLIT) child->size = parent->size - below(&common, (parent->size + 1) / 2), child->rank = -1;
    for (int i = 0; way >= SPLIT && i < child->size; i++) {
        int other = i + below(&common, parent->size - i), member = chosen[other];
        chosen[other] = chosen[i], chosen[i] = member;
        child->members[i] = parent->members[member];
        if (member == parent->rank) child->rank = i;
    }
    if (parent->rank < 0) return;
    MPI_Group all, group;
    MPI_Request request;
    MPI_Comm_group(parent->handle, &all);
    MPI_Group_incl(all, child->size, chosen, &group);
    if (way == DUP) MPI_Comm_dup(parent->handle, &child->handle);
    if (way == IDUP) MPI_Comm_idup(parent->handle, &child->handle, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (way == SPLIT) MPI_Comm_split(parent->handle, child->rank < 0 ? MPI_UNDEFINED : 0, child->rank, &child->handle);
    if (way == CREATE) MPI_Comm_create(parent->handle, group, &child->handle);
    if (way == CREATE_GROUP && child->rank >= 0) MPI_Comm_create_group(parent->handle, group, 0, &child->handle);
    MPI_Group_free(&all), MPI_Group_free(&group);
}

/// Completes every operation, by a mix of the calls that can.
static void complete_all(void) {
    MPI_Request requests[3 * STEPS];
    MPI_Status statuses[3 * STEPS];
    int indices[3 * STEPS], count = operation_count, done, flag;
    for (int i = 0; i < count; i++) requests[i] = operations[i].request;
    for (bool is_over = false; !is_over;) {
        switch (below(&own, 3)) {
        case 0: MPI_Waitsome(count, requests, &done, indices, statuses); break;
        case 1: MPI_Testsome(count, requests, &done, indices, statuses); break;
        default:
            MPI_Testany(count, requests, indices, &flag, statuses);
            done = flag && indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : flag;
        }
        is_over = done == MPI_UNDEFINED;
        for (int i = 0; i < done; i++) {
            const struct operation *operation = &operations[indices[i]];
            if (operation->verify) operation->verify(operation, &statuses[i]);
        }
    }
    for (int i = 0; i < count; i++) operations[i].request = requests[i];
}

static void finish_operations(void) {
    complete_all();
    for (int run = 1; run < RUNS; run++) {
        for (struct operation *operation = operations; operation < operations + operation_count; operation++) {
            if (!operation->is_persistent) continue;
            operation->run = run;
            if (operation->fill) operation->fill(operation);
            start(operation);
        }
        complete_all();
    }
    while (operation_count > 0) {
        struct operation *operation = &operations[--operation_count];
        if (operation->is_persistent) MPI_Request_free(&operation->request);
        free(operation->input), free(operation->output);
    }
}

static void run_program(void) {
    common = mix(seed, 0), own = mix(seed, rank + 1);
    communicators[0] = (struct communicator){.rank = rank, .size = size, .name = common};
    for (int i = 0; i < size; i++) communicators[0].members[i] = i;
    MPI_Comm_dup(MPI_COMM_WORLD, &communicators[0].handle);
    communicator_count = 1;
    make_window(control);
    for (int round = 0; round < ROUNDS; round++) {
        open_epoch(control);
        for (int step = 0; step < STEPS; step++) {
            const struct communicator *on = &communicators[below(&common, communicator_count)];
            int choice = below(&common, 16);
            if (choice == 0 && communicator_count < MOST_COMMUNICATORS) communicator_step(on);
            else if (choice < 5) collective_step(on);
            else if (choice < 7) access_step(step);
            else message_step(on);
        }
        start_missing_ends();
        finish_operations();
        close_epoch(control);
    }
    MPI_Win_free(&window), MPI_Group_free(&everyone);
    for (int i = 0; i < communicator_count; i++) {
        if (communicators[i].rank >= 0) MPI_Comm_free(&communicators[i].handle);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    EXPECT(argc == 3 && size <= MOST_RANKS);
    MPI_Comm_dup(MPI_COMM_WORLD, &control);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    unsigned first = strtoul(argv[1], NULL, 10), count = strtoul(argv[2], NULL, 10);
    for (seed = first; seed - first < count; seed++) {
        if (rank == 0) printf("seed %u\n", seed), fflush(stdout);
        run_program();
    }
    MPI_Comm_free(&control);
    if (rank == 0) puts("passed");
    return MPI_Finalize();
}
