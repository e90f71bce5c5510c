// Starting four ranks, hearing from them, and letting them go. It is a program of its own, since a job
// that can spawn is scheduled for more ranks than it starts with.

#include "../harness/bench.h"

enum { CHILDREN = 4 };

static void child(MPI_Comm parent) {
    MPI_Reduce(&(int){1}, NULL, 1, MPI_INT, MPI_SUM, 0, parent);
    MPI_Comm_disconnect(&parent);
}

__attribute__((constructor)) static void enrol_child(void) { spawned_main = child; }

CASE(spawn_four_cached_ranks, .blocks = 0) {
    MPI_Comm children;
    int heard = 0;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, CHILDREN, MPI_INFO_NULL, 0, comm, &children, MPI_ERRCODES_IGNORE);
    MPI_Reduce(NULL, &heard, 1, MPI_INT, MPI_SUM, rank == 0 ? MPI_ROOT : MPI_PROC_NULL, children);
    require(rank > 0 || heard == CHILDREN);
    MPI_Comm_disconnect(&children);
}
