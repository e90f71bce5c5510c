// The names and attributes of datatypes.
#include "core/attributes.h"
#include "datatypes/datatypes.h"

#define NAMED(name) {MPI_##name, "MPI_" #name}
static const struct {
    MPI_Datatype datatype;
    const char *name;
} predefined[] = {
    NAMED(BYTE), NAMED(PACKED), NAMED(CHAR), NAMED(WCHAR), NAMED(C_BOOL), NAMED(CXX_BOOL),
    NAMED(SIGNED_CHAR), NAMED(SHORT), NAMED(INT), NAMED(LONG), NAMED(INT8_T), NAMED(INT16_T),
    NAMED(INT32_T), NAMED(INT64_T), NAMED(AINT), NAMED(COUNT), NAMED(OFFSET), NAMED(UNSIGNED_CHAR),
    NAMED(UNSIGNED_SHORT), NAMED(UNSIGNED), NAMED(UNSIGNED_LONG), NAMED(UNSIGNED_LONG_LONG), NAMED(UINT8_T),
    NAMED(UINT16_T), NAMED(UINT32_T), NAMED(UINT64_T), NAMED(FLOAT), NAMED(DOUBLE), NAMED(LONG_DOUBLE),
    NAMED(C_COMPLEX), NAMED(C_DOUBLE_COMPLEX), NAMED(C_LONG_DOUBLE_COMPLEX), NAMED(CXX_FLOAT_COMPLEX),
    NAMED(CXX_DOUBLE_COMPLEX), NAMED(CXX_LONG_DOUBLE_COMPLEX), NAMED(FLOAT_INT), NAMED(DOUBLE_INT),
    NAMED(LONG_INT), NAMED(2INT), NAMED(SHORT_INT), NAMED(LONG_DOUBLE_INT), NAMED(LOGICAL), NAMED(INTEGER),
    NAMED(REAL), NAMED(COMPLEX), NAMED(DOUBLE_PRECISION), NAMED(DOUBLE_COMPLEX), NAMED(CHARACTER),
    NAMED(2REAL), NAMED(2DOUBLE_PRECISION), NAMED(2INTEGER), NAMED(LOGICAL1), NAMED(LOGICAL2),
    NAMED(LOGICAL4), NAMED(LOGICAL8), NAMED(LOGICAL16), NAMED(INTEGER1), NAMED(INTEGER2), NAMED(INTEGER4),
    NAMED(INTEGER8), NAMED(INTEGER16), NAMED(REAL2), NAMED(REAL4), NAMED(REAL8), NAMED(REAL16),
    NAMED(COMPLEX4), NAMED(COMPLEX8), NAMED(COMPLEX16), NAMED(COMPLEX32), NAMED(LONG_LONG_INT),
};

API(Type_set_name, MPI_Datatype datatype, const char *name) {
    struct datatype *record;
    return RAISE(UNOWNED, find_datatype(datatype, &record) ?: wasmpi_set_name(&record->object, name));
}

API(Type_get_name, MPI_Datatype datatype, char *name, int *length) {
    const char *initial = datatype == MPI_DATATYPE_NULL ? "MPI_DATATYPE_NULL" : "";
    for (size_t i = 0; i < LENGTH(predefined); i++)
        if (predefined[i].datatype == datatype) initial = predefined[i].name;
    // The null handle has a name too.
    struct datatype *record = &(struct datatype){0};
    if (datatype != MPI_DATATYPE_NULL) CHECK(UNOWNED, find_datatype(datatype, &record));
    return RAISE(UNOWNED, wasmpi_get_name(&record->object, initial, name, length));
}

#define NO_PREDEFINED_ATTRIBUTE(record, key) NULL
ATTRIBUTE_CALLS(Type, MPI_Datatype, struct datatype, find_datatype, NO_PREDEFINED_ATTRIBUTE)
