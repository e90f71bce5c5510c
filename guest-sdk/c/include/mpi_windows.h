/* Part of mpi.h: the one-sided calls that take no count. docs/extensions.md describes the MPIX_ ones. */

WASMPI_CALL(Win_create_dynamic, MPI_Info, MPI_Comm, MPI_Win *);
WASMPI_CALL(Win_attach, MPI_Win, void *base, MPI_Aint size);
WASMPI_CALL(Win_detach, MPI_Win, const void *base);
WASMPI_CALL(Win_free, MPI_Win *);

WASMPI_CALL(Win_get_group, MPI_Win, MPI_Group *);
WASMPI_CALL(Win_set_info, MPI_Win, MPI_Info);
WASMPI_CALL(Win_get_info, MPI_Win, MPI_Info *info_used);
WASMPI_ATTRIBUTES(Win, win, MPI_Win);
WASMPI_ERRHANDLERS(Win, win);

WASMPI_CALL(Fetch_and_op, const void *origin_addr, void *result_addr, MPI_Datatype, int target_rank,
            MPI_Aint target_disp, MPI_Op, MPI_Win);
WASMPI_CALL(Compare_and_swap, const void *origin_addr, const void *compare_addr, void *result_addr, MPI_Datatype,
            int target_rank, MPI_Aint target_disp, MPI_Win);

int MPIX_Put_all(const void *buf, int count, MPI_Datatype, MPI_Group targets, MPI_Aint disp, int tcount,
                 MPI_Datatype ttype, MPI_Win);
int MPIX_Get_all(void *buf, int count, MPI_Datatype, MPI_Group targets, MPI_Aint disp, int tcount,
                 MPI_Datatype ttype, MPI_Win);

WASMPI_CALL(Win_fence, int assertions, MPI_Win);
WASMPI_CALL(Win_post, MPI_Group, int assertions, MPI_Win);
WASMPI_CALL(Win_start, MPI_Group, int assertions, MPI_Win);
WASMPI_CALL(Win_complete, MPI_Win);
WASMPI_CALL(Win_wait, MPI_Win);
WASMPI_CALL(Win_test, MPI_Win, int *flag);

WASMPI_CALL(Win_lock, int lock_type, int rank, int assertions, MPI_Win);
WASMPI_CALL(Win_lock_all, int assertions, MPI_Win);
WASMPI_CALL(Win_unlock, int rank, MPI_Win);
WASMPI_CALL(Win_unlock_all, MPI_Win);
WASMPI_CALL(Win_flush, int rank, MPI_Win);
WASMPI_CALL(Win_flush_all, MPI_Win);
WASMPI_CALL(Win_flush_local, int rank, MPI_Win);
WASMPI_CALL(Win_flush_local_all, MPI_Win);
WASMPI_CALL(Win_sync, MPI_Win);
