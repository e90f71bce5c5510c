/* Part of mpi.h: handles as integers, and statuses as Fortran holds them. */

typedef int MPI_Fint;

#define WASMPI_CONVERSIONS(Kind, Handle)            \
    WASMPI_CALL(Kind##_toint, Handle);              \
    WASMPI_RETURNING(Handle, Kind##_fromint, int);  \
    WASMPI_RETURNING(MPI_Fint, Kind##_c2f, Handle); \
    WASMPI_RETURNING(Handle, Kind##_f2c, MPI_Fint)
WASMPI_CONVERSIONS(Comm, MPI_Comm);
WASMPI_CONVERSIONS(Errhandler, MPI_Errhandler);
WASMPI_CONVERSIONS(File, MPI_File);
WASMPI_CONVERSIONS(Group, MPI_Group);
WASMPI_CONVERSIONS(Info, MPI_Info);
WASMPI_CONVERSIONS(Message, MPI_Message);
WASMPI_CONVERSIONS(Op, MPI_Op);
WASMPI_CONVERSIONS(Request, MPI_Request);
WASMPI_CONVERSIONS(Session, MPI_Session);
WASMPI_CONVERSIONS(Type, MPI_Datatype);
WASMPI_CONVERSIONS(Win, MPI_Win);

/* A Fortran status is an array with these length and indices, or in Fortran 2008 a structure. */
enum { MPI_F_STATUS_SIZE = 8, MPI_F_SOURCE = 0, MPI_F_TAG = 1, MPI_F_ERROR = 2 };

typedef struct {
    MPI_Fint MPI_SOURCE;
    MPI_Fint MPI_TAG;
    MPI_Fint MPI_ERROR;
    MPI_Fint MPI_internal[5];
} MPI_F08_status;

extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;

WASMPI_CALL(Status_c2f, const MPI_Status *c_status, MPI_Fint *f_status);
WASMPI_CALL(Status_f2c, const MPI_Fint *f_status, MPI_Status *c_status);
WASMPI_CALL(Status_c2f08, const MPI_Status *c_status, MPI_F08_status *f08_status);
WASMPI_CALL(Status_f082c, const MPI_F08_status *f08_status, MPI_Status *c_status);
WASMPI_CALL(Status_f2f08, const MPI_Fint *f_status, MPI_F08_status *f08_status);
WASMPI_CALL(Status_f082f, const MPI_F08_status *f08_status, MPI_Fint *f_status);
