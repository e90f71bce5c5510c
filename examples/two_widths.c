// One job of a 32-bit and a 64-bit guest, whose structs have different sizes and offsets. Each rank
// describes its own struct with a datatype, and wasmpi converts between them.
//
//     wasmpi cc -m32 examples/two_widths.c -o narrow.wasm
//     wasmpi run -n 1 narrow.wasm : -n 1 examples/two_widths.c

#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int rank;
    long balance;
    size_t own_size;
} Account;

static MPI_Datatype account_type(void) {
    const int lengths[] = {1, 1, 1};
    const MPI_Aint offsets[] = {offsetof(Account, rank), offsetof(Account, balance), offsetof(Account, own_size)};
    const MPI_Datatype fields[] = {MPI_INT, MPI_LONG, MPI_UNSIGNED_LONG};
    MPI_Datatype type;
    MPI_Type_create_struct(3, lengths, offsets, fields, &type);
    MPI_Type_commit(&type);
    return type;
}

static long balance_of(int rank) { return -1000L * (rank + 1); }

int main(void) {
    MPI_Init(NULL, NULL);
    int rank, size, heterogeneous;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPIX_Comm_is_heterogeneous(MPI_COMM_WORLD, &heterogeneous);

    Account own = {rank, balance_of(rank), sizeof own}, *all = calloc(size, sizeof *all);
    MPI_Datatype type = account_type();
    MPI_Allgather(&own, 1, type, all, 1, type, MPI_COMM_WORLD);
    MPI_Type_free(&type);

    int wrong = 0;
    for (int i = 0; i < size; i++) {
        wrong |= all[i].rank != i || all[i].balance != balance_of(i);
        if (rank == 0)
            printf("Rank %d has %ld in a struct of %zu bytes\n", all[i].rank, all[i].balance, all[i].own_size);
    }
    if (rank == 0)
        printf("The ranks are %s: %s\n", heterogeneous ? "unlike" : "alike", wrong ? "WRONG" : "correct");

    free(all);
    MPI_Finalize();
    return wrong;
}
