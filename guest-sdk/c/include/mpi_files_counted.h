/* Part of mpi.h, read twice like mpi_counted.h: the calls on files that have a large-count form. */

WASMPI_COUNTED(File_get_type_extent, MPI_File, MPI_Datatype, WASMPI_BYTES *extent);

/* WASMPI_FILE_ACCESSES(read, ...) is MPI_File_read and all its relatives. */
#define WASMPI_FILE_ACCESSES(verb, ...)                                                          \
    WASMPI_COUNTED(File_##verb, MPI_File, __VA_ARGS__, MPI_Status *);                            \
    WASMPI_COUNTED(File_##verb##_all, MPI_File, __VA_ARGS__, MPI_Status *);                      \
    WASMPI_COUNTED(File_##verb##_shared, MPI_File, __VA_ARGS__, MPI_Status *);                   \
    WASMPI_COUNTED(File_##verb##_ordered, MPI_File, __VA_ARGS__, MPI_Status *);                  \
    WASMPI_COUNTED(File_##verb##_at, MPI_File, MPI_Offset offset, __VA_ARGS__, MPI_Status *);    \
    WASMPI_COUNTED(File_##verb##_at_all, MPI_File, MPI_Offset offset, __VA_ARGS__, MPI_Status *);\
    WASMPI_COUNTED(File_i##verb, MPI_File, __VA_ARGS__, MPI_Request *);                          \
    WASMPI_COUNTED(File_i##verb##_all, MPI_File, __VA_ARGS__, MPI_Request *);                    \
    WASMPI_COUNTED(File_i##verb##_shared, MPI_File, __VA_ARGS__, MPI_Request *);                 \
    WASMPI_COUNTED(File_i##verb##_at, MPI_File, MPI_Offset offset, __VA_ARGS__, MPI_Request *);  \
    WASMPI_COUNTED(File_i##verb##_at_all, MPI_File, MPI_Offset offset, __VA_ARGS__, MPI_Request *);     \
    WASMPI_COUNTED(File_##verb##_all_begin, MPI_File, __VA_ARGS__);                              \
    WASMPI_COUNTED(File_##verb##_ordered_begin, MPI_File, __VA_ARGS__);                          \
    WASMPI_COUNTED(File_##verb##_at_all_begin, MPI_File, MPI_Offset offset, __VA_ARGS__)
WASMPI_FILE_ACCESSES(read, void *buf, WASMPI_COUNT count, MPI_Datatype);
WASMPI_FILE_ACCESSES(write, const void *buf, WASMPI_COUNT count, MPI_Datatype);
