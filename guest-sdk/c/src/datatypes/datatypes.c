// Questions about datatypes and addresses.
#include "datatypes/datatypes.h"

int wasmpi_record_datatype(uint32_t handle, struct datatype **record) {
    wasmpi_mpi_datatypes_description_t description;
    TRY(HOST(datatypes_describe, handle, &description));
    *record = wasmpi_register(DATATYPE, handle, sizeof **record);
    (*record)->description = description;
    return MPI_SUCCESS;
}

int wasmpi_first_use(MPI_Datatype datatype, struct datatype **record) {
    uint32_t place = ID(datatype) - ID(MPI_DATATYPE_NULL);
    bool predefined = place && place < wasmpi_registries[DATATYPE].predefined;
    return predefined ? wasmpi_record_datatype(ID(datatype), record) : wasmpi_not_found(DATATYPE, ID(datatype));
}

#define BOUNDS(Name, Bytes, start, width)                                                    \
    API(Name, MPI_Datatype datatype, Bytes *lb, Bytes *extent) {                             \
        struct datatype *record;                                                             \
        return RAISE(UNOWNED, find_datatype(datatype, &record) ?: PRESENT(lb) ?: PRESENT(extent) \
            ?: STORE(lb, record->description.start) ?: STORE(extent, record->description.width)); \
    }

#define MEASURES(suffix, Count, Displacement, Bytes)                                 \
    API(Type_size##suffix, MPI_Datatype datatype, Count *size) {                     \
        struct datatype *record;                                                     \
        return RAISE(UNOWNED, find_datatype(datatype, &record) ?: PRESENT(size)      \
            ?: STORE(size, record->description.size));                               \
    }                                                                                \
    BOUNDS(Type_get_extent##suffix, Bytes, lower_bound, extent)                      \
    BOUNDS(Type_get_true_extent##suffix, Bytes, true_lower_bound, true_extent)
BOTH_WIDTHS(MEASURES)
MEASURES(_x, MPI_Count, MPI_Aint, MPI_Count)

API(Get_address, const void *location, MPI_Aint *address) {
    return RAISE(UNOWNED, PRESENT(address) ?: STORE(address, (MPI_Aint)location));
}

// In a 32-bit guest, addresses past 2 GiB are negative as MPI_Aint, so the arithmetic must wrap.
API_RETURNING(MPI_Aint, Aint_add, MPI_Aint base, MPI_Aint displacement) { return (uintptr_t)base + displacement; }

API_RETURNING(MPI_Aint, Aint_diff, MPI_Aint first, MPI_Aint second) { return (uintptr_t)first - second; }

API(Type_get_value_index, MPI_Datatype value_type, MPI_Datatype index_type, MPI_Datatype *pair) {
    static const struct {
        MPI_Datatype value, index, pair;
    } pairs[] = {
        {MPI_SHORT, MPI_INT, MPI_SHORT_INT},
        {MPI_INT, MPI_INT, MPI_2INT},
        {MPI_LONG, MPI_INT, MPI_LONG_INT},
        {MPI_FLOAT, MPI_INT, MPI_FLOAT_INT},
        {MPI_DOUBLE, MPI_INT, MPI_DOUBLE_INT},
        {MPI_LONG_DOUBLE, MPI_INT, MPI_LONG_DOUBLE_INT},
        {MPI_INTEGER, MPI_INTEGER, MPI_2INTEGER},
        {MPI_REAL, MPI_REAL, MPI_2REAL},
        {MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_2DOUBLE_PRECISION},
    };
    struct datatype *record;
    CHECK(UNOWNED, find_datatype(value_type, &record) ?: find_datatype(index_type, &record) ?: PRESENT(pair));
    *pair = MPI_DATATYPE_NULL;
    for (size_t i = 0; i < LENGTH(pairs); i++)
        if (pairs[i].value == value_type && pairs[i].index == index_type) *pair = pairs[i].pair;
    return MPI_SUCCESS;
}
