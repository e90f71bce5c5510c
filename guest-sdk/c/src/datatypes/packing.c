// Packing and unpacking, for a communicator or in external32.
#include "core/library.h"

typedef wasmpi_mpi_packing_format_t format_t;

#define NATIVE(comm) (&(format_t){WASMPI_MPI_PACKING_FORMAT_NATIVE, {ID(comm)}})
#define EXTERNAL32 (&(format_t){.tag = WASMPI_MPI_PACKING_FORMAT_EXTERNAL32})
#define CURSOR (&(wasmpi_mpi_packing_cursor_t){ADDRESS(unit), size, *position})

static int check_datarep(const char *datarep) {
    return RUNNING() ?: PRESENT(datarep)
        ?: REQUIRE(!strcmp(datarep, "external32"), MPI_ERR_UNSUPPORTED_DATAREP,
                   "the data representation is \"%s\", and must be \"external32\"", datarep);
}

#define PACK(format) \
    (PRESENT(position) ?: HOST(packing_pack, BUFFER(buffer, count, datatype), CURSOR, format, &bytes) ?: STORE(position, bytes))
#define UNPACK(format) \
    (PRESENT(position) ?: HOST(packing_unpack, CURSOR, BUFFER(buffer, count, datatype), format, &bytes) ?: STORE(position, bytes))
#define PACKED_SIZE(format) \
    (PRESENT(size) ?: HOST(packing_packed_size, count, ID(datatype), format, &bytes) ?: STORE(size, bytes))

#define PACKING(c, Count, Displacement, Bytes)                                                              \
    API(Pack##c, const void *buffer, Count count, MPI_Datatype datatype, void *unit, Count size,            \
        Count *position, MPI_Comm comm) {                                                                   \
        int64_t bytes;                                                                                      \
        return RAISE(comm, PACK(NATIVE(comm)));                                                             \
    }                                                                                                       \
    API(Unpack##c, const void *unit, Count size, Count *position, void *buffer, Count count,                \
        MPI_Datatype datatype, MPI_Comm comm) {                                                             \
        int64_t bytes;                                                                                      \
        return RAISE(comm, UNPACK(NATIVE(comm)));                                                           \
    }                                                                                                       \
    API(Pack_size##c, Count count, MPI_Datatype datatype, MPI_Comm comm, Count *size) {                     \
        int64_t bytes;                                                                                      \
        return RAISE(comm, PACKED_SIZE(NATIVE(comm)));                                                      \
    }                                                                                                       \
    API(Pack_external##c, const char *datarep, const void *buffer, Count count, MPI_Datatype datatype,      \
        void *unit, Bytes size, Bytes *position) {                                                          \
        int64_t bytes;                                                                                      \
        return RAISE(UNOWNED, check_datarep(datarep) ?: PACK(EXTERNAL32));                                  \
    }                                                                                                       \
    API(Unpack_external##c, const char *datarep, const void *unit, Bytes size, Bytes *position,             \
        void *buffer, Count count, MPI_Datatype datatype) {                                                 \
        int64_t bytes;                                                                                      \
        return RAISE(UNOWNED, check_datarep(datarep) ?: UNPACK(EXTERNAL32));                                \
    }                                                                                                       \
    API(Pack_external_size##c, const char *datarep, Count count, MPI_Datatype datatype, Bytes *size) {      \
        int64_t bytes;                                                                                      \
        return RAISE(UNOWNED, check_datarep(datarep) ?: PACKED_SIZE(EXTERNAL32));                           \
    }
BOTH_WIDTHS(PACKING)
