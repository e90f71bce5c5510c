// Choosing a datatype by its size, or by the precision and range that Fortran asks for.
#include <limits.h>

#include "datatypes/recipes.h"

/// From the smallest up. Precision is in decimal digits, and range is the largest decimal exponent.
/// Half precision is chosen only by its size, since gfortran has no such kind.
static const struct number_kind {
    int typeclass, size, precision, range;
    MPI_Datatype datatype;
} kinds[] = {
    {MPI_TYPECLASS_INTEGER, 1, 0, 2, MPI_INT8_T},
    {MPI_TYPECLASS_INTEGER, 2, 0, 4, MPI_INT16_T},
    {MPI_TYPECLASS_INTEGER, 4, 0, 9, MPI_INT32_T},
    {MPI_TYPECLASS_INTEGER, 8, 0, 18, MPI_INT64_T},
    {MPI_TYPECLASS_INTEGER, 16, 0, 38, MPI_INTEGER16},
    {MPI_TYPECLASS_REAL, 2, INT_MIN, INT_MIN, MPI_REAL2},
    {MPI_TYPECLASS_REAL, 4, 6, 37, MPI_FLOAT},
    {MPI_TYPECLASS_REAL, 8, 15, 307, MPI_DOUBLE},
    {MPI_TYPECLASS_REAL, 16, 33, 4931, MPI_REAL16},
    {MPI_TYPECLASS_COMPLEX, 4, INT_MIN, INT_MIN, MPI_COMPLEX4},
    {MPI_TYPECLASS_COMPLEX, 8, 6, 37, MPI_C_FLOAT_COMPLEX},
    {MPI_TYPECLASS_COMPLEX, 16, 15, 307, MPI_C_DOUBLE_COMPLEX},
    {MPI_TYPECLASS_COMPLEX, 32, 33, 4931, MPI_COMPLEX32},
};

API(Type_match_size, int typeclass, int size, MPI_Datatype *datatype) {
    CHECK(UNOWNED, RUNNING() ?: PRESENT(datatype));
    for (const struct number_kind *kind = kinds; kind < kinds + LENGTH(kinds); kind++) {
        if (kind->typeclass != typeclass || kind->size != size) continue;
        *datatype = kind->datatype;
        return MPI_SUCCESS;
    }
    return RAISE(UNOWNED, wasmpi_reject(MPI_ERR_ARG, "no datatype of class %d has %d bytes", typeclass, size));
}

/// The types chosen so far. They count as predefined, so the same request gets the same handle.
static struct choice {
    struct choice *next;
    struct recipe recipe;
    int64_t precision, range;
} *choices;

static int keep(const struct number_kind *kind, int combiner, int precision, int range, MPI_Datatype *newtype) {
    uint32_t handle;
    struct datatype *record;
    TRY(HOST(datatypes_duplicate, ID(kind->datatype), &handle) ?: wasmpi_record_datatype(handle, &record));
    struct choice *choice = wasmpi_allocate(sizeof *choice);
    struct recipe recipe = {
        .handle = handle,
        .combiner = combiner,
        .is_permanent = true,
        .arguments = {{&choice->precision, combiner != MPI_COMBINER_F90_INTEGER, INTEGERS}, {&choice->range, 1, INTEGERS}},
    };
    *choice = (struct choice){choices, recipe, precision, range};
    choices = choice;
    record->recipe = &choice->recipe;
    *newtype = POINTER(handle);
    return MPI_SUCCESS;
}

static int choose(int typeclass, int combiner, int precision, int range, MPI_Datatype *newtype) {
    TRY(RUNNING() ?: PRESENT(newtype)
        ?: REQUIRE(precision != MPI_UNDEFINED || range != MPI_UNDEFINED, MPI_ERR_ARG, "neither a precision nor a range is given"));
    for (const struct choice *choice = choices; choice; choice = choice->next) {
        if (choice->recipe.combiner != combiner || choice->precision != precision || choice->range != range) continue;
        *newtype = POINTER(choice->recipe.handle);
        return MPI_SUCCESS;
    }
    // MPI_UNDEFINED is negative, so it asks for nothing.
    for (const struct number_kind *kind = kinds; kind < kinds + LENGTH(kinds); kind++)
        if (kind->typeclass == typeclass && kind->precision >= precision && kind->range >= range)
            return keep(kind, combiner, precision, range, newtype);
    if (typeclass == MPI_TYPECLASS_INTEGER) return wasmpi_reject(MPI_ERR_ARG, "no integer type has a range of %d digits", range);
    return wasmpi_reject(MPI_ERR_ARG, "no type has a precision of %d digits and an exponent range of %d", precision, range);
}

API(Type_create_f90_integer, int range, MPI_Datatype *newtype) {
    return RAISE(UNOWNED, choose(MPI_TYPECLASS_INTEGER, MPI_COMBINER_F90_INTEGER, MPI_UNDEFINED, range, newtype));
}

API(Type_create_f90_real, int precision, int range, MPI_Datatype *newtype) {
    return RAISE(UNOWNED, choose(MPI_TYPECLASS_REAL, MPI_COMBINER_F90_REAL, precision, range, newtype));
}

API(Type_create_f90_complex, int precision, int range, MPI_Datatype *newtype) {
    return RAISE(UNOWNED, choose(MPI_TYPECLASS_COMPLEX, MPI_COMBINER_F90_COMPLEX, precision, range, newtype));
}
