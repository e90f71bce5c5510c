/* Part of mpi.h, read twice like mpi_counted.h: the one-sided calls that have a large-count form. */

WASMPI_COUNTED(Win_create, void *base, MPI_Aint size, WASMPI_DISPLACEMENT disp_unit, MPI_Info, MPI_Comm,
               MPI_Win *);
WASMPI_COUNTED(Win_allocate, MPI_Aint size, WASMPI_DISPLACEMENT disp_unit, MPI_Info, MPI_Comm,
               void *baseptr, MPI_Win *);
WASMPI_COUNTED(Win_allocate_shared, MPI_Aint size, WASMPI_DISPLACEMENT disp_unit, MPI_Info, MPI_Comm,
               void *baseptr, MPI_Win *);
WASMPI_COUNTED(Win_shared_query, MPI_Win, int rank, MPI_Aint *size, WASMPI_DISPLACEMENT *disp_unit,
               void *baseptr);

/* WASMPI_ACCESS(Put, put, ...) is MPI_Put and MPI_Rput. */
#define WASMPI_ACCESS(Name, name, ...)          \
    WASMPI_COUNTED(Name, __VA_ARGS__, MPI_Win); \
    WASMPI_COUNTED(R##name, __VA_ARGS__, MPI_Win, MPI_Request *)
#define WASMPI_ORIGIN void *origin_addr, WASMPI_COUNT origin_count, MPI_Datatype origin_datatype
#define WASMPI_TARGET int target_rank, MPI_Aint target_disp, WASMPI_COUNT target_count, MPI_Datatype target_datatype
WASMPI_ACCESS(Put, put, const WASMPI_ORIGIN, WASMPI_TARGET);
WASMPI_ACCESS(Get, get, WASMPI_ORIGIN, WASMPI_TARGET);
WASMPI_ACCESS(Accumulate, accumulate, const WASMPI_ORIGIN, WASMPI_TARGET, MPI_Op);
WASMPI_ACCESS(Get_accumulate, get_accumulate, const WASMPI_ORIGIN, void *result_addr, WASMPI_COUNT result_count,
              MPI_Datatype result_datatype, WASMPI_TARGET, MPI_Op);
