/* Part of mpi.h: the constants of parallel I/O, and its calls that take no count. */

enum {
    MPI_MODE_APPEND = 1 << 0,
    MPI_MODE_CREATE = 1 << 1,
    MPI_MODE_DELETE_ON_CLOSE = 1 << 2,
    MPI_MODE_EXCL = 1 << 3,
    MPI_MODE_RDONLY = 1 << 4,
    MPI_MODE_RDWR = 1 << 5,
    MPI_MODE_SEQUENTIAL = 1 << 6,
    MPI_MODE_UNIQUE_OPEN = 1 << 7,
    MPI_MODE_WRONLY = 1 << 8,
    MPI_SEEK_CUR = 401,
    MPI_SEEK_END = 402,
    MPI_SEEK_SET = 403
};

#define MPI_DISPLACEMENT_CURRENT ((MPI_Offset)-1)

typedef int MPI_Datarep_extent_function(MPI_Datatype, MPI_Aint *extent, void *extra_state);
typedef int MPI_Datarep_conversion_function(void *userbuf, MPI_Datatype, int count, void *filebuf,
                                            MPI_Offset position, void *extra_state);
typedef int MPI_Datarep_conversion_function_c(void *userbuf, MPI_Datatype, MPI_Count count, void *filebuf,
                                              MPI_Offset position, void *extra_state);
#define MPI_CONVERSION_FN_NULL ((MPI_Datarep_conversion_function *)0)
#define MPI_CONVERSION_FN_NULL_C ((MPI_Datarep_conversion_function_c *)0)

WASMPI_CALL(File_open, MPI_Comm, const char *filename, int amode, MPI_Info, MPI_File *);
WASMPI_CALL(File_close, MPI_File *);
WASMPI_CALL(File_delete, const char *filename, MPI_Info);
WASMPI_CALL(File_get_amode, MPI_File, int *amode);
WASMPI_CALL(File_get_group, MPI_File, MPI_Group *);
WASMPI_CALL(File_set_info, MPI_File, MPI_Info);
WASMPI_CALL(File_get_info, MPI_File, MPI_Info *info_used);
WASMPI_ERRHANDLERS(File, file);

WASMPI_CALL(File_get_size, MPI_File, MPI_Offset *size);
WASMPI_CALL(File_set_size, MPI_File, MPI_Offset size);
WASMPI_CALL(File_preallocate, MPI_File, MPI_Offset size);
WASMPI_CALL(File_sync, MPI_File);
WASMPI_CALL(File_set_atomicity, MPI_File, int flag);
WASMPI_CALL(File_get_atomicity, MPI_File, int *flag);

WASMPI_CALL(File_set_view, MPI_File, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
            const char *datarep, MPI_Info);
WASMPI_CALL(File_get_view, MPI_File, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype, char *datarep);
WASMPI_CALL(File_seek, MPI_File, MPI_Offset offset, int whence);
WASMPI_CALL(File_seek_shared, MPI_File, MPI_Offset offset, int whence);
WASMPI_CALL(File_get_position, MPI_File, MPI_Offset *offset);
WASMPI_CALL(File_get_position_shared, MPI_File, MPI_Offset *offset);
WASMPI_CALL(File_get_byte_offset, MPI_File, MPI_Offset offset, MPI_Offset *disp);

WASMPI_CALL(File_read_all_end, MPI_File, void *buf, MPI_Status *);
WASMPI_CALL(File_read_at_all_end, MPI_File, void *buf, MPI_Status *);
WASMPI_CALL(File_read_ordered_end, MPI_File, void *buf, MPI_Status *);
WASMPI_CALL(File_write_all_end, MPI_File, const void *buf, MPI_Status *);
WASMPI_CALL(File_write_at_all_end, MPI_File, const void *buf, MPI_Status *);
WASMPI_CALL(File_write_ordered_end, MPI_File, const void *buf, MPI_Status *);

WASMPI_CALL(Register_datarep, const char *datarep, MPI_Datarep_conversion_function *read_conversion_fn,
            MPI_Datarep_conversion_function *write_conversion_fn, MPI_Datarep_extent_function *dtype_file_extent_fn,
            void *extra_state);
WASMPI_CALL(Register_datarep_c, const char *datarep, MPI_Datarep_conversion_function_c *read_conversion_fn,
            MPI_Datarep_conversion_function_c *write_conversion_fn, MPI_Datarep_extent_function *dtype_file_extent_fn,
            void *extra_state);
