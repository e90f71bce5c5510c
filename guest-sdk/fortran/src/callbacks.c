// The user's procedures as C's callbacks, MPI's own procedures, and the values of attributes.
#include "entry.h"

/// Calls procedure `index` of `callbacks`, whose last argument is its result.
#define CALL(index, Types, ...)                                                                  \
    ({                                                                                           \
        int error = MPI_SUCCESS;                                                                 \
        ((void (*)(SPREAD Types, int *))callbacks->procedures[index])(__VA_ARGS__, &error); \
        error;                                                                                   \
    })
#define CALLBACKS struct callbacks *callbacks = extra_state

/// The values of MPI 1's calls are default integers, which lie at the start of wider ones.
#define ATTRIBUTE_RELAYS(copy, delete, Value)                                                                \
    int copy(MPI_Comm handle, int key, void *extra_state, void *in, void *out, int *flag) {                  \
        CALLBACKS;                                                                                           \
        Value value = 0;                                                                                     \
        int code = CALL(0, (void *, int *, void *, void *, Value *, int *), &handle, &key, &callbacks->state, &in, &value, flag); \
        *(MPI_Aint *)out = value;                                                                            \
        return code;                                                                                         \
    }                                                                                                        \
    int delete(MPI_Comm handle, int key, void *value, void *extra_state) {                                   \
        CALLBACKS;                                                                                           \
        return CALL(1, (void *, int *, void *, void *), &handle, &key, &value, &callbacks->state);           \
    }
ATTRIBUTE_RELAYS(wasmpi_copy_attr_fn, wasmpi_delete_attr_fn, MPI_Aint)
ATTRIBUTE_RELAYS(wasmpi_copy_fn, wasmpi_delete_fn, int)

int wasmpi_query_fn(void *extra_state, MPI_Status *status) {
    CALLBACKS;
    return CALL(0, (MPI_Aint *, MPI_Status *), callbacks->variable, status);
}

int wasmpi_free_fn(void *extra_state) {
    FREED CALLBACKS;
    return CALL(1, (MPI_Aint *), callbacks->variable);
}

int wasmpi_cancel_fn(void *extra_state, int complete) {
    CALLBACKS;
    return CALL(2, (MPI_Aint *, int *), callbacks->variable, &complete);
}

#define CONVERSION_RELAY(name, index, Count)                                                                       \
    int name(void *userbuf, MPI_Datatype datatype, Count count, void *filebuf, MPI_Offset position, void *extra_state) { \
        CALLBACKS;                                                                                                 \
        return CALL(index, (void *, void *, Count *, void *, MPI_Offset *, MPI_Aint *), userbuf, &datatype, &count, \
                    filebuf, &position, &callbacks->state);                                                        \
    }
#define CONVERSION_RELAYS(c, Count, Displacement, Bytes) \
    CONVERSION_RELAY(wasmpi_read_conversion_fn##c, 0, Count) CONVERSION_RELAY(wasmpi_write_conversion_fn##c, 1, Count)
BOTH_WIDTHS(CONVERSION_RELAYS)

int wasmpi_dtype_file_extent_fn(MPI_Datatype datatype, MPI_Aint *extent, void *extra_state) {
    CALLBACKS;
    return CALL(2, (void *, MPI_Aint *, MPI_Aint *), &datatype, extent, &callbacks->state);
}

void mpi_null_copy_fn_(int *, int *, void *, void *, void *, int *flag, int *ierror) { *flag = *ierror = 0; }

void mpi_null_delete_fn_(int *, int *, void *, void *, int *ierror) { *ierror = MPI_SUCCESS; }

#define DUPLICATION(name, Value)                                                      \
    void name(int *, int *, Value *, const Value *in, Value *out, int *flag, int *ierror) { \
        *out = *in;                                                                   \
        *flag = true;                                                                 \
        *ierror = MPI_SUCCESS;                                                        \
    }
DUPLICATION(mpi_dup_fn_, int)

#define PREDEFINED_PROCEDURES(kind)                           \
    DUPLICATION(mpi_##kind##_dup_fn_, MPI_Aint)               \
    ALIAS(mpi_##kind##_null_copy_fn_, mpi_null_copy_fn_); \
    ALIAS(mpi_##kind##_null_delete_fn_, mpi_null_delete_fn_)
PREDEFINED_PROCEDURES(comm);
PREDEFINED_PROCEDURES(type);
PREDEFINED_PROCEDURES(win);

/// Only its address matters.
void mpi_conversion_fn_null_(void *, int *, int *, void *, MPI_Offset *, MPI_Aint *, int *ierror) { *ierror = MPI_ERR_CONVERSION; }
ALIAS(mpi_conversion_fn_null_c_, mpi_conversion_fn_null_);

void *wasmpi_relay(void *procedure, void *relay) { return procedure == mpi_conversion_fn_null_ ? NULL : relay; }

MPI_Aint wasmpi_attribute_value(enum kind kind, int handle, int key, void *pointer) {
    if (lookup(KEYVAL, key)) return (MPI_Aint)wasmpi_attribute(lookup(kind, handle), key)->value;
    return key == MPI_WIN_BASE ? (MPI_Aint)pointer : key == MPI_WIN_SIZE ? *(MPI_Aint *)pointer : *(int *)pointer;
}
