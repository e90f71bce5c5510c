// User operators, and applying an operator locally.
#include "collectives/collectives.h"
#include "datatypes/datatypes.h"

int wasmpi_check_user_operator(MPI_Op op) {
    const struct callback *callback = wasmpi_callback(ID(op));
    return REQUIRE(op != MPI_OP_NULL, MPI_ERR_OP, "the operator is MPI_OP_NULL")
        ?: REQUIRE(callback && callback->role != ERRHANDLER && callback->handles, MPI_ERR_OP,
                   "%#x is no user operator: it is predefined, was freed, or was never made", ID(op));
}

static int create(void *function, enum role role, bool commutative, MPI_Op *op) {
    TRY(RUNNING() ?: PRESENT(function) ?: PRESENT(op));
    *op = POINTER(wasmpi_intern((struct callback){.function = function, .role = role}) + commutative);
    return MPI_SUCCESS;
}

API(Op_create, MPI_User_function *function, int commutative, MPI_Op *op) {
    return RAISE(UNOWNED, create(function, OPERATOR, commutative, op));
}

API(Op_create_c, MPI_User_function_c *function, int commutative, MPI_Op *op) {
    return RAISE(UNOWNED, create(function, LARGE_OPERATOR, commutative, op));
}

API(Op_free, MPI_Op *op) {
    CHECK(UNOWNED, RUNNING() ?: PRESENT(op) ?: wasmpi_check_user_operator(*op));
    wasmpi_callback(ID(*op))->handles--;
    *op = MPI_OP_NULL;
    return MPI_SUCCESS;
}

API(Op_commutative, MPI_Op op, int *commutative) {
    CHECK(UNOWNED, RUNNING() ?: PRESENT(commutative));
    if (ID(op) >= ID(MPI_SUM) && ID(op) <= ID(MPI_NO_OP)) return STORE(commutative, op != MPI_REPLACE && op != MPI_NO_OP);
    return RAISE(UNOWNED, wasmpi_check_user_operator(op) ?: STORE(commutative, ID(op) & 1));
}

static int reduce_local(OPERANDS(MPI_Count)) {
    TRY(DISTINCT(true, count, datatype, EVERY_RANK, 0, MPI_COMM_NULL));
    if (ID(op) < FIRST_CALLBACK) return RUNNING() ?: HOST(collectives_reduce_local, ADDRESS(sendbuf), BUFFER(recvbuf, count, datatype), ID(op));
    struct datatype *type;
    const struct callback *callback = wasmpi_callback(ID(op));
    TRY(wasmpi_check_user_operator(op) ?: find_datatype(datatype, &type) ?: NOT_NEGATIVE(count, MPI_ERR_COUNT)
        ?: REQUIRE(callback->role == LARGE_OPERATOR || count <= INT32_MAX, MPI_ERR_COUNT,
                   "a count of %lld needs an operator from MPI_Op_create_c", (long long)count)
        ?: REQUIRE(sendbuf != MPI_IN_PLACE && recvbuf != MPI_IN_PLACE, MPI_ERR_BUFFER, "MPI_IN_PLACE is not allowed here"));
    if (count) wasmpi_apply(callback, (void *)sendbuf, recvbuf, count, datatype);
    return MPI_SUCCESS;
}

#define REDUCE_LOCAL(c, Count, Displacement, Bytes) \
    API(Reduce_local##c, OPERANDS(Count)) { return RAISE(UNOWNED, reduce_local(sendbuf, recvbuf, count, datatype, op)); }
BOTH_WIDTHS(REDUCE_LOCAL)
