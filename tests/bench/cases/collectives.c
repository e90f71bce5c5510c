// The blocking collectives in which all blocks have one size.

#include "../harness/bench.h"

CASE(barrier, .blocks = 0) { MPI_Barrier(comm); }

CASE(bcast, .blocks = 1) {
    if (rank == root)
        rewrite(out, count);
    MPI_Bcast(rank == root ? out : in, count, MPI_DOUBLE, root, comm);
    if (rank != root)
        received(in, count, root, 0);
}

CASE(reduce, .blocks = 1) {
    rewrite(out, count);
    MPI_Reduce(out, in, count, MPI_DOUBLE, MPI_SUM, root, comm);
    if (rank == root)
        received_sum(in, count, 0, ranks, 0);
}

CASE(allreduce, .blocks = 1) {
    rewrite(out, count);
    MPI_Allreduce(out, in, count, MPI_DOUBLE, MPI_SUM, comm);
    received_sum(in, count, 0, ranks, 0);
}

CASE(scan, .blocks = 1) {
    rewrite(out, count);
    MPI_Scan(out, in, count, MPI_DOUBLE, MPI_SUM, comm);
    received_sum(in, count, 0, rank + 1, 0);
}

CASE(exscan, .blocks = 1) {
    rewrite(out, count);
    MPI_Exscan(out, in, count, MPI_DOUBLE, MPI_SUM, comm);
    if (rank > 0)
        received_sum(in, count, 0, rank, 0);
}

CASE(reduce_scatter_block, .blocks_per_rank = 1) {
    rewrite(out, ranks * count);
    MPI_Reduce_scatter_block(out, in, count, MPI_DOUBLE, MPI_SUM, comm);
    received_sum(in, count, 0, ranks, rank * count);
}

CASE(gather, .blocks_per_rank = 1) {
    rewrite(out, count);
    MPI_Gather(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, root, comm);
    if (rank == root)
        received_from_all(0);
}

CASE(scatter, .blocks_per_rank = 1) {
    if (rank == root)
        rewrite(out, ranks * count);
    MPI_Scatter(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, root, comm);
    received(in, count, root, rank * count);
}

CASE(allgather, .blocks_per_rank = 1) {
    rewrite(out, count);
    MPI_Allgather(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, comm);
    received_from_all(0);
}

CASE(alltoall, .blocks_per_rank = 1) {
    rewrite(out, ranks * count);
    MPI_Alltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, comm);
    received_from_all(rank * count);
}
