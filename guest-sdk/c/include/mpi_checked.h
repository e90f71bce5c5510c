/* Part of mpi.h under `wasmpi cc --check`: tells the checker the type and size of each buffer.
 *
 * These macros turn a call's name into a macro, so a file that declares or defines MPI calls, as a
 * profiling layer does, must be built without them. */

#pragma clang system_header

void *wasmpi_describe_buffer(const volatile void *start, __SIZE_TYPE__ size, const volatile void *witness);

/* Evaluates `pointer` once. The host finds the witness's type in DWARF. */
#define WASMPI_DESCRIBED(pointer)                                                            \
    wasmpi_describe_buffer((pointer), __builtin_dynamic_object_size((pointer), 0), __extension__({ \
        static __typeof__(0 ? (pointer) : 0) wasmpi_witness;                                 \
        &wasmpi_witness;                                                                     \
    }))

/* Which arguments are buffers. */
#define WASMPI_FIRST(a, ...) WASMPI_DESCRIBED(a), __VA_ARGS__
#define WASMPI_FOURTH(a, b, c, ...) a, b, c, WASMPI_FIRST(__VA_ARGS__)
#define WASMPI_FIRST_AND_SECOND(a, ...) WASMPI_DESCRIBED(a), WASMPI_FIRST(__VA_ARGS__)
#define WASMPI_FIRST_AND_THIRD(a, b, ...) WASMPI_DESCRIBED(a), b, WASMPI_FIRST(__VA_ARGS__)
#define WASMPI_FIRST_AND_FOURTH(a, ...) WASMPI_FOURTH(WASMPI_DESCRIBED(a), __VA_ARGS__)
#define WASMPI_FIRST_AND_FIFTH(a, b, ...) WASMPI_DESCRIBED(a), WASMPI_FOURTH(b, __VA_ARGS__)
#define WASMPI_FIRST_AND_SIXTH(a, b, c, ...) WASMPI_DESCRIBED(a), b, WASMPI_FOURTH(c, __VA_ARGS__)

#define MPI_Send(...) MPI_Send(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Isend(...) MPI_Isend(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Send_init(...) MPI_Send_init(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Ssend(...) MPI_Ssend(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Issend(...) MPI_Issend(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Ssend_init(...) MPI_Ssend_init(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Bsend(...) MPI_Bsend(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Ibsend(...) MPI_Ibsend(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Bsend_init(...) MPI_Bsend_init(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Rsend(...) MPI_Rsend(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Irsend(...) MPI_Irsend(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Rsend_init(...) MPI_Rsend_init(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Recv(...) MPI_Recv(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Irecv(...) MPI_Irecv(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Recv_init(...) MPI_Recv_init(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Bcast(...) MPI_Bcast(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Ibcast(...) MPI_Ibcast(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Bcast_init(...) MPI_Bcast_init(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Mrecv(...) MPI_Mrecv(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Imrecv(...) MPI_Imrecv(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Sendrecv_replace(...) MPI_Sendrecv_replace(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Isendrecv_replace(...) MPI_Isendrecv_replace(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Psend_init(...) MPI_Psend_init(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Precv_init(...) MPI_Precv_init(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Pack(...) MPI_Pack(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Win_create(...) MPI_Win_create(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Put(...) MPI_Put(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Rput(...) MPI_Rput(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Get(...) MPI_Get(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Rget(...) MPI_Rget(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Accumulate(...) MPI_Accumulate(WASMPI_FIRST(__VA_ARGS__))
#define MPI_Raccumulate(...) MPI_Raccumulate(WASMPI_FIRST(__VA_ARGS__))

#define MPI_Reduce(...) MPI_Reduce(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Ireduce(...) MPI_Ireduce(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Reduce_init(...) MPI_Reduce_init(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Allreduce(...) MPI_Allreduce(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Iallreduce(...) MPI_Iallreduce(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Allreduce_init(...) MPI_Allreduce_init(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Scan(...) MPI_Scan(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Iscan(...) MPI_Iscan(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Scan_init(...) MPI_Scan_init(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Exscan(...) MPI_Exscan(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Iexscan(...) MPI_Iexscan(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Exscan_init(...) MPI_Exscan_init(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Reduce_scatter(...) MPI_Reduce_scatter(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Ireduce_scatter(...) MPI_Ireduce_scatter(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Reduce_scatter_init(...) MPI_Reduce_scatter_init(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Reduce_scatter_block(...) MPI_Reduce_scatter_block(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Ireduce_scatter_block(...) MPI_Ireduce_scatter_block(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Reduce_scatter_block_init(...) MPI_Reduce_scatter_block_init(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))
#define MPI_Fetch_and_op(...) MPI_Fetch_and_op(WASMPI_FIRST_AND_SECOND(__VA_ARGS__))

#define MPI_Compare_and_swap(...) MPI_Compare_and_swap(WASMPI_FIRST_AND_THIRD(__VA_ARGS__))

#define MPI_Gather(...) MPI_Gather(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Igather(...) MPI_Igather(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Gather_init(...) MPI_Gather_init(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Gatherv(...) MPI_Gatherv(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Igatherv(...) MPI_Igatherv(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Gatherv_init(...) MPI_Gatherv_init(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Scatter(...) MPI_Scatter(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Iscatter(...) MPI_Iscatter(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Scatter_init(...) MPI_Scatter_init(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Allgather(...) MPI_Allgather(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Iallgather(...) MPI_Iallgather(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Allgather_init(...) MPI_Allgather_init(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Allgatherv(...) MPI_Allgatherv(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Iallgatherv(...) MPI_Iallgatherv(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Allgatherv_init(...) MPI_Allgatherv_init(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Alltoall(...) MPI_Alltoall(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Ialltoall(...) MPI_Ialltoall(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Alltoall_init(...) MPI_Alltoall_init(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Get_accumulate(...) MPI_Get_accumulate(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))
#define MPI_Rget_accumulate(...) MPI_Rget_accumulate(WASMPI_FIRST_AND_FOURTH(__VA_ARGS__))

#define MPI_Scatterv(...) MPI_Scatterv(WASMPI_FIRST_AND_FIFTH(__VA_ARGS__))
#define MPI_Iscatterv(...) MPI_Iscatterv(WASMPI_FIRST_AND_FIFTH(__VA_ARGS__))
#define MPI_Scatterv_init(...) MPI_Scatterv_init(WASMPI_FIRST_AND_FIFTH(__VA_ARGS__))
#define MPI_Alltoallv(...) MPI_Alltoallv(WASMPI_FIRST_AND_FIFTH(__VA_ARGS__))
#define MPI_Ialltoallv(...) MPI_Ialltoallv(WASMPI_FIRST_AND_FIFTH(__VA_ARGS__))
#define MPI_Alltoallv_init(...) MPI_Alltoallv_init(WASMPI_FIRST_AND_FIFTH(__VA_ARGS__))

#define MPI_Sendrecv(...) MPI_Sendrecv(WASMPI_FIRST_AND_SIXTH(__VA_ARGS__))
#define MPI_Isendrecv(...) MPI_Isendrecv(WASMPI_FIRST_AND_SIXTH(__VA_ARGS__))

#define MPI_Unpack(...) MPI_Unpack(WASMPI_FOURTH(__VA_ARGS__))
