// Handles as integers, and statuses as Fortran holds them.
#include "core/library.h"

#define AS_INTEGER(To, From, Handle)                   \
    API(To, Handle handle) { return (int)ID(handle); } \
    API_RETURNING(Handle, From, int number) { return POINTER((uint32_t)number); }
#define CONVERSIONS(Kind, Handle) AS_INTEGER(Kind##_toint, Kind##_fromint, Handle) AS_INTEGER(Kind##_c2f, Kind##_f2c, Handle)
CONVERSIONS(Comm, MPI_Comm)
CONVERSIONS(Errhandler, MPI_Errhandler)
CONVERSIONS(File, MPI_File)
CONVERSIONS(Group, MPI_Group)
CONVERSIONS(Info, MPI_Info)
CONVERSIONS(Message, MPI_Message)
CONVERSIONS(Op, MPI_Op)
CONVERSIONS(Request, MPI_Request)
CONVERSIONS(Session, MPI_Session)
CONVERSIONS(Type, MPI_Datatype)
CONVERSIONS(Win, MPI_Win)

_Static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint), "a status has one layout in every language");

/// Only their addresses matter. The name is that of a common block in Fortran's bindings.
MPI_F08_status ignored[2] __asm__("wasmpi_ignored_");
MPI_Fint *MPI_F_STATUS_IGNORE = (MPI_Fint *)&ignored[0], *MPI_F_STATUSES_IGNORE = (MPI_Fint *)&ignored[1];
MPI_F08_status *MPI_F08_STATUS_IGNORE = &ignored[0], *MPI_F08_STATUSES_IGNORE = &ignored[1];

static bool is_status(const void *status) { return status && status != &ignored[0] && status != &ignored[1]; }

static int copy_status(const void *from, void *to) {
    TRY(REQUIRE(is_status(from) && is_status(to), MPI_ERR_ARG, "a status is a null pointer, or one that stands for no status"));
    memmove(to, from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}

#define STATUS_CONVERSION(name, From, To) \
    API(Status_##name, const From *from, To *to) { return RAISE(UNOWNED, copy_status(from, to)); }
STATUS_CONVERSION(c2f, MPI_Status, MPI_Fint)
STATUS_CONVERSION(f2c, MPI_Fint, MPI_Status)
STATUS_CONVERSION(c2f08, MPI_Status, MPI_F08_status)
STATUS_CONVERSION(f082c, MPI_F08_status, MPI_Status)
STATUS_CONVERSION(f2f08, MPI_Fint, MPI_F08_status)
STATUS_CONVERSION(f082f, MPI_F08_status, MPI_Fint)
