// Collectives. Every member has a block for every other; a call uses those that it needs.
#pragma once

#include "model.h"

enum { BARRIER, BCAST, GATHER, SCATTER, ALLGATHER, ALLTOALL, REDUCE, ALLREDUCE, REDUCE_SCATTER, SCAN, EXSCAN, COLLECTIVES };

static uint64_t block_name(const struct operation *call, int from, int block) {
    return mix(call->name + call->run, from * MOST_RANKS + block);
}

static void fill_blocks(struct operation *call) {
    for (int block = 0; block < call->on->size; block++) {
        uint64_t name = block_name(call, call->on->rank, block);
        for (int i = 0; i < call->count; i++) call->input[block * call->count + i] = word(name, i);
    }
    if (call->kind == BCAST) memcpy(call->output, call->input, call->count * sizeof(unsigned));
}

/// Block `place` of the output is the sum of block `block` of the members from `first` up to `end`.
static void expect_sum(const struct operation *call, int place, int block, int first, int end) {
    uint64_t names[MOST_RANKS];
    for (int from = first; from < end; from++) names[from] = block_name(call, from, block);
    for (int i = 0; i < call->count; i++) {
        unsigned sum = 0;
        for (int from = first; from < end; from++) sum += word(names[from], i);
        EXPECT(call->output[place * call->count + i] == sum);
    }
}

static void verify_blocks(const struct operation *call, const MPI_Status *status) {
    (void)status;
    int me = call->on->rank, members = call->on->size, root = call->root, kind = call->kind;
    if (kind == BCAST || kind == SCATTER) expect_sum(call, 0, kind == BCAST ? 0 : me, root, root + 1);
    if (kind == ALLGATHER || kind == ALLTOALL || (kind == GATHER && me == root)) {
        for (int from = 0; from < members; from++) expect_sum(call, from, kind == ALLTOALL ? me : 0, from, from + 1);
    }
    if (kind == ALLREDUCE || (kind == REDUCE && me == root)) expect_sum(call, 0, 0, 0, members);
    if (kind == REDUCE_SCATTER) expect_sum(call, 0, me, 0, members);
    if (kind == SCAN || (kind == EXSCAN && me > 0)) expect_sum(call, 0, 0, 0, me + (kind == SCAN));
}

#define IN_FORM(Blocking, Nonblocking, ...)                                                \
    form == BLOCKING      ? MPI_##Blocking(__VA_ARGS__)                                    \
    : form == NONBLOCKING ? MPI_##Nonblocking(__VA_ARGS__, &call->request)                 \
                          : MPI_##Blocking##_init(__VA_ARGS__, MPI_INFO_NULL, &call->request); \
    break

static void collective_step(const struct communicator *on) {
    int kind = below(&common, COLLECTIVES), root = below(&common, on->size);
    enum form form = below(&common, FORMS);
    uint64_t name = common;
    if (on->rank < 0) return;
    int n = length(name), words = n * on->size;
    struct operation *call = add_operation((struct operation){.name = name, .count = n, .kind = kind, .root = root, .on = on,
                                                              .fill = fill_blocks, .verify = verify_blocks}, words, words);
    unsigned *in = call->input, *out = call->output;
    MPI_Datatype type = MPI_UNSIGNED;
    MPI_Comm comm = on->handle;
    switch (kind) {
    case BARRIER: IN_FORM(Barrier, Ibarrier, comm);
    case BCAST: IN_FORM(Bcast, Ibcast, out, n, type, root, comm);
    case GATHER: IN_FORM(Gather, Igather, in, n, type, out, n, type, root, comm);
    case SCATTER: IN_FORM(Scatter, Iscatter, in, n, type, out, n, type, root, comm);
    case ALLGATHER: IN_FORM(Allgather, Iallgather, in, n, type, out, n, type, comm);
    case ALLTOALL: IN_FORM(Alltoall, Ialltoall, in, n, type, out, n, type, comm);
    case REDUCE: IN_FORM(Reduce, Ireduce, in, out, n, type, MPI_SUM, root, comm);
    case ALLREDUCE: IN_FORM(Allreduce, Iallreduce, in, out, n, type, MPI_SUM, comm);
    case REDUCE_SCATTER: IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, in, out, n, type, MPI_SUM, comm);
    case SCAN: IN_FORM(Scan, Iscan, in, out, n, type, MPI_SUM, comm);
    case EXSCAN: IN_FORM(Exscan, Iexscan, in, out, n, type, MPI_SUM, comm);
    }
    if (form == PERSISTENT) start(call);
    if (form == BLOCKING) verify_blocks(call, MPI_STATUS_IGNORE);
}
