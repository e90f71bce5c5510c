// Calls at the wrong time, and what is never given back.
#include "scenarios.h"

static int out, in;

// 2 ranks: 120 lifecycle: before MPI_Init
SCENARIO(bare_too_early) {
    MPI_Barrier(WORLD); // here
}

// 2 ranks: 120 lifecycle: after MPI_Finalize
SCENARIO(bare_too_late) {
    MPI_Init(NULL, NULL);
    MPI_Finalize();
    MPI_Comm_rank(WORLD, &rank); // here
}

// 2 ranks: 120 lifecycle: ends without finalizing
SCENARIO(bare_unfinalized) {
    MPI_Init(NULL, NULL); // here
}

// 2 ranks: 120 lost-request: never completed
SCENARIO(request_overwritten) {
    MPI_Request request;
    MPI_Isend(&out, 1, MPI_INT, 1 - rank, 0, WORLD, &request); // here
    MPI_Irecv(&in, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
    MPI_Wait(&request, IGNORE);
}

// 2 ranks: 0 leak: a communicator is never freed
SCENARIO(communicator_kept) {
    MPI_Comm freed, kept;
    MPI_Comm_split(WORLD, 0, 0, &freed);
    MPI_Comm_dup(freed, &kept); // here
    MPI_Comm_free(&freed);
}

// 2 ranks: 0 leak: a datatype is never freed
SCENARIO(datatypes_kept) {
    MPI_Datatype datatype;
    for (int i = 0; i < 1000; i++) MPI_Type_contiguous(i, MPI_INT, &datatype); // here
}

static void combine(void *from, void *to, int *count, MPI_Datatype *datatype) {
    (void)from, (void)to, (void)count, (void)datatype;
}

// 2 ranks: 0 leak: an operator is not freed
SCENARIO(bare_operator_kept) {
    MPI_Op freed, kept;
    MPI_Init(NULL, NULL);
    MPI_Op_create(combine, 0, &freed);
    MPI_Op_create(combine, 1, &kept);
    MPI_Op_free(&freed);
    MPI_Finalize(); // here
}

// 2 ranks: 0 leak: an info object is not freed
SCENARIO(bare_info_kept) {
    MPI_Info hints;
    MPI_Init(NULL, NULL);
    MPI_Comm_get_info(WORLD, &hints);
    MPI_Finalize(); // here
}

// 1 ranks: clean
SCENARIO(operator_and_info_freed) {
    MPI_Op op;
    MPI_Info info;
    int keys;
    MPI_Op_create(combine, 0, &op);
    MPI_Op_free(&op);
    MPI_Info_create(&info);
    MPI_Info_free(&info);
    MPI_Info_get_nkeys(MPI_INFO_ENV, &keys);
}

// 1 ranks: 0 leak: a persistent request is never freed
SCENARIO(persistent_request_kept) {
    MPI_Request request;
    MPI_Send_init(&out, 1, MPI_INT, 0, 0, WORLD, &request); // here
}

// 1 ranks: clean
SCENARIO(a_type_by_precision_is_not_to_be_freed) {
    MPI_Datatype datatype;
    MPI_Type_create_f90_integer(9, &datatype);
}
