// Reading and writing an MPI_Status.
#include "core/requests.h"
#include "datatypes/datatypes.h"

/// Counts the whole items of a status, or its basic `elements`, or gives MPI_UNDEFINED.
static int measure(const MPI_Status *status, MPI_Datatype datatype, bool elements, int64_t *count) {
    struct datatype *record;
    TRY(PRESENT(status) ?: find_datatype(datatype, &record));
    uint64_t bytes, size = record->description.size;
    memcpy(&bytes, &status->MPI_internal[STATUS_BYTES_LOW], sizeof bytes);
    uint8_t encoding = status->MPI_internal[STATUS_ENCODING];
    if (!bytes) return STORE(count, 0);
    if (!elements && !encoding) return STORE(count, size && bytes % size == 0 ? (int64_t)(bytes / size) : MPI_UNDEFINED);
    wasmpi_mpi_datatypes_measurement_t measurement;
    TRY(HOST(datatypes_measure, ID(datatype), bytes, encoding, &measurement));
    imports_option_u64_t found = elements ? measurement.elements : measurement.items;
    return STORE(count, found.is_some ? (int64_t)found.val : MPI_UNDEFINED);
}

static int set_elements(MPI_Status *status, MPI_Datatype datatype, MPI_Count count) {
    uint64_t bytes;
    TRY(RUNNING() ?: PRESENT(status) ?: HOST(datatypes_bytes_of_elements, ID(datatype), count, &bytes));
    set_status_bytes(status, bytes, 0);
    return MPI_SUCCESS;
}

#define MEASURE(Name, Count, elements)                                                                 \
    API(Name, const MPI_Status *status, MPI_Datatype datatype, Count *count) {                         \
        int64_t found;                                                                                 \
        return RAISE(UNOWNED, measure(status, datatype, elements, &found) ?: PRESENT(count) ?: STORE(count, found)); \
    }

#define ELEMENTS(suffix, Count)                                                                \
    MEASURE(Get_elements##suffix, Count, true)                                                 \
    API(Status_set_elements##suffix, MPI_Status *status, MPI_Datatype datatype, Count count) { \
        return RAISE(UNOWNED, set_elements(status, datatype, count));                          \
    }

#define COUNTS(c, Count, Displacement, Bytes) MEASURE(Get_count##c, Count, false) ELEMENTS(c, Count)
BOTH_WIDTHS(COUNTS)
ELEMENTS(_x, MPI_Count)

#define FIELD(Get, Set, field)                                                                   \
    API(Get, const MPI_Status *status, int *value) {                                             \
        return RAISE(UNOWNED, PRESENT(status) ?: PRESENT(value) ?: STORE(value, status->field)); \
    }                                                                                            \
    API(Set, MPI_Status *status, int value) { return RAISE(UNOWNED, PRESENT(status) ?: STORE(&status->field, value)); }
FIELD(Status_get_source, Status_set_source, MPI_SOURCE)
FIELD(Status_get_tag, Status_set_tag, MPI_TAG)
FIELD(Status_get_error, Status_set_error, MPI_ERROR)
FIELD(Test_cancelled, Status_set_cancelled, MPI_internal[STATUS_CANCELLED])
