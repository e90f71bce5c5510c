// The calls that MPI 3.0 removed, as their replacements.
#include "core/library.h"

API(Errhandler_create, MPI_Handler_function *function, MPI_Errhandler *errhandler) {
    return PMPI_Comm_create_errhandler(function, errhandler);
}

API(Errhandler_set, MPI_Comm comm, MPI_Errhandler errhandler) { return PMPI_Comm_set_errhandler(comm, errhandler); }

API(Errhandler_get, MPI_Comm comm, MPI_Errhandler *errhandler) { return PMPI_Comm_get_errhandler(comm, errhandler); }

API(Address, void *location, MPI_Aint *address) { return PMPI_Get_address(location, address); }

API(Type_hvector, int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return PMPI_Type_create_hvector(count, blocklength, stride, oldtype, newtype);
}

API(Type_hindexed, int count, int blocklengths[], MPI_Aint displacements[], MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return PMPI_Type_create_hindexed(count, blocklengths, displacements, oldtype, newtype);
}

API(Type_struct, int count, int blocklengths[], MPI_Aint displacements[], MPI_Datatype types[], MPI_Datatype *newtype) {
    return PMPI_Type_create_struct(count, blocklengths, displacements, types, newtype);
}

API(Type_extent, MPI_Datatype datatype, MPI_Aint *extent) { return PMPI_Type_get_extent(datatype, &(MPI_Aint){0}, extent); }

API(Type_lb, MPI_Datatype datatype, MPI_Aint *lb) { return PMPI_Type_get_extent(datatype, lb, &(MPI_Aint){0}); }

API(Type_ub, MPI_Datatype datatype, MPI_Aint *ub) {
    MPI_Aint lb, extent;
    return RAISE(UNOWNED, PRESENT(ub)) ?: PMPI_Type_get_extent(datatype, &lb, &extent) ?: STORE(ub, (int64_t)lb + extent);
}
