// What any MPI has to pay: the benchmark's own work, a copy, a call, and a trip between two cores.

#include "../harness/bench.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

CASE(rewrite_and_read, .blocks = 1, .alone = true) {
    rewrite(out, count);
    received(out, count, rank, 0);
}

CASE(local_copy, .blocks = 1, .alone = true) {
    rewrite(out, count);
    memcpy(in, out, count * sizeof *in);
    received(in, count, rank, 0);
}

// In wasmpi this is an import that only reads the clock.
CASE(wtime, .alone = true) { require(MPI_Wtime() >= 0); }

#ifndef __wasm__ // sandboxes share no memory

struct mailbox {
    _Alignas(64) atomic_int posted;
    _Alignas(64) atomic_int copied;
    _Alignas(64) double data[];
};

static MPI_Win shared;
static struct mailbox *mine, *theirs;

// Every process maps the window at a page boundary, so all agree on this.
static struct mailbox *aligned(char *base) {
    return (struct mailbox *)(base + -(uintptr_t)base % _Alignof(struct mailbox));
}

static void share_mailboxes(void) {
    MPI_Info apart;
    MPI_Aint bytes = sizeof *mine + _Alignof(struct mailbox) + count * sizeof(double);
    int unit;
    void *base;
    MPI_Info_create(&apart);
    MPI_Info_set(apart, "alloc_shared_noncontig", "true");
    MPI_Win_allocate_shared(bytes, 1, apart, comm, &base, &shared);
    mine = aligned(base);
    MPI_Info_free(&apart);
    MPI_Win_shared_query(shared, left, &bytes, &unit, &base);
    theirs = aligned(base);
    atomic_init(&mine->posted, 0);
    atomic_init(&mine->copied, 0);
    fill(mine->data, count);
    MPI_Barrier(comm);
}

static void free_mailboxes(void) { MPI_Win_free(&shared); }

static void raise_flag(atomic_int *flag) {
    atomic_store_explicit(flag, stamp, memory_order_release);
}

static void await_flag(atomic_int *flag) {
    while (atomic_load_explicit(flag, memory_order_acquire) != stamp)
        continue;
}

#define BARE .blocks = 1, .operations = 2, .set_up = share_mailboxes, .tear_down = free_mailboxes

// Ping-pong of nothing but a flag.
CASE(bare_cache_line, BARE) {
    if (rank == 1)
        await_flag(&theirs->posted);
    raise_flag(&mine->posted);
    if (rank == 0)
        await_flag(&theirs->posted);
}

// Ping-pong in which the receiver sees a flag and copies from the sender's buffer.
CASE(bare_copy_by_receiver, BARE) {
    rewrite(mine->data, count);
    if (rank == 0)
        raise_flag(&mine->posted);
    await_flag(&theirs->posted);
    memcpy(in, theirs->data, count * sizeof *in);
    if (rank == 0) {
        raise_flag(&mine->copied);
    } else {
        raise_flag(&mine->posted);
        await_flag(&theirs->copied);
    }
    received(in, count, left, 0);
}

// The same, with the sender copying into the receiver's buffer once that has been read.
CASE(bare_copy_by_sender, BARE) {
    // Up to this length, memcpy overwrites whole cache lines without fetching them.
    enum { PIECE = (256 << 10) / sizeof(double) };
    raise_flag(&mine->copied);
    rewrite(out, count);
    if (rank == 1)
        await_flag(&mine->posted);
    await_flag(&theirs->copied);
    for (int done = 0; done < count; done += PIECE)
        memcpy(theirs->data + done, out + done,
               (count - done < PIECE ? count - done : PIECE) * sizeof *out);
    raise_flag(&theirs->posted);
    if (rank == 0)
        await_flag(&mine->posted);
    received(mine->data, count, left, 0);
}

#endif
