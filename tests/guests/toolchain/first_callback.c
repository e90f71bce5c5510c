/* The linker numbers functions in the order that it meets them, and MPI_COMM_DUP_FN is 1. */

#include <mpi.h>
#include <stdio.h>

static int copy(MPI_Comm comm, int key, void *state, void *value, void *copied, int *keep) {
    (void)comm, (void)key, (void)state, (void)value, (void)copied;
    *keep = 0;
    puts("copied once");
    return MPI_SUCCESS;
}

int main(void) {
    int key;
    MPI_Comm duplicate;
    MPI_Init(NULL, NULL);
    MPI_Comm_create_keyval(copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_dup(MPI_COMM_SELF, &duplicate);
    return MPI_Finalize();
}
