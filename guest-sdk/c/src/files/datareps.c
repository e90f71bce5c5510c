// Data representations: how large a datatype is in a file, and the user's own conversions.
#include <limits.h>
#include <strings.h>

#include "files/files.h"

/// Stored types are made by recursion, on the guest's stack.
enum { DEEPEST_TYPE = 256 };

static const struct datarep external32 = {.name = "external32", .representation = WASMPI_MPI_FILES_REPRESENTATION_EXTERNAL32};
static const struct datarep internal = {.next = &external32, .name = "internal", .representation = WASMPI_MPI_FILES_REPRESENTATION_INTERNAL};
const struct datarep wasmpi_native_datarep = {.next = &internal, .name = "native", .representation = WASMPI_MPI_FILES_REPRESENTATION_NATIVE};

/// The user's come first.
static const struct datarep *datareps = &wasmpi_native_datarep;

/// ROMIO takes the standard's three in capitals too.
static const struct datarep *named(const char *name) {
    const struct datarep *datarep = datareps;
    while (datarep && (datarep->extent ? strcmp : strcasecmp)(datarep->name, name)) datarep = datarep->next;
    return datarep;
}

int wasmpi_find_datarep(const char *datarep, const struct datarep **found) {
    return PRESENT(datarep)
        ?: REQUIRE(*found = named(datarep), MPI_ERR_UNSUPPORTED_DATAREP,
                   "the data representation \"%s\" is not native, internal, external32 or a registered one", datarep);
}

static int register_datarep(const char *datarep, void *reading, void *writing, MPI_Datarep_extent_function *extent,
                            bool has_large_counts, void *state) {
    TRY(RUNNING() ?: PRESENT(datarep) ?: PRESENT(extent)
        ?: REQUIRE(*datarep && strlen(datarep) < MPI_MAX_DATAREP_STRING, MPI_ERR_ARG,
                   "a data representation's name must have 1 to %d characters", MPI_MAX_DATAREP_STRING - 1)
        ?: REQUIRE(!named(datarep), MPI_ERR_DUP_DATAREP, "there already is a data representation \"%s\"", datarep));
    struct datarep *added = wasmpi_allocate(sizeof *added);
    *added = (struct datarep){datareps, wasmpi_copy_text(datarep, MPI_MAX_DATAREP_STRING), WASMPI_MPI_FILES_REPRESENTATION_NATIVE,
                              extent, {[READ] = reading, [WRITE] = writing}, has_large_counts, state};
    datareps = added;
    return MPI_SUCCESS;
}

#define REGISTRATION(c, Count, Displacement, Bytes)                                                         \
    API(Register_datarep##c, const char *datarep, MPI_Datarep_conversion_function##c *reading,              \
        MPI_Datarep_conversion_function##c *writing, MPI_Datarep_extent_function *extent, void *state) {    \
        return RAISE(MPI_FILE_NULL, register_datarep(datarep, reading, writing, extent, sizeof(Count) > sizeof(int), state)); \
    }
BOTH_WIDTHS(REGISTRATION)

static int callback_result(const struct datarep *datarep, const char *which, int code) {
    return REQUIRE(!code, MPI_ERR_CONVERSION, "the %s function of \"%s\" returned %d", which, datarep->name, code);
}

/// A predefined type as it is stored. Only "internal" aligns its data, so the others are mere bytes.
static int store_element(const struct datarep *datarep, MPI_Datatype datatype, struct stored_type *whole, uint32_t *made) {
    if (datarep == &internal) {
        if (datatype == MPI_LONG || datatype == MPI_UNSIGNED_LONG || datatype == MPI_AINT) datatype = MPI_INT64_T;
        return HOST(datatypes_duplicate, ID(datatype == MPI_LONG_INT ? MPI_DOUBLE_INT : datatype), made);
    }
    int64_t size;
    if (datarep == &external32) {
        wasmpi_mpi_packing_format_t format = {.tag = WASMPI_MPI_PACKING_FORMAT_EXTERNAL32};
        TRY(HOST(packing_packed_size, 1, ID(datatype), &format, &size));
    } else {
        MPI_Aint extent = MPI_UNDEFINED;
        TRY(callback_result(datarep, "extent", datarep->extent(datatype, &extent, datarep->state))
            ?: REQUIRE((size = extent) > 0, MPI_ERR_CONVERSION, "the extent function of \"%s\" gave %lld", datarep->name, (long long)size));
    }
    whole->element_size = !whole->element_size || whole->element_size == size ? size : -1;
    return HOST(datatypes_strided, 1, size, 0, ID(MPI_BYTE), made);
}

/// Follows a type's recipe again with stored elements, so that what counts in extents scales with them.
static int store(const struct datarep *datarep, struct ingredient type, int depth, struct stored_type *whole, uint32_t *made) {
    if (!type.recipe) return store_element(datarep, type.predefined, whole, made);
    TRY(REQUIRE(depth < DEEPEST_TYPE, MPI_ERR_TYPE, "the datatype is nested more than %d levels deep", DEEPEST_TYPE));
    size_t count = type.recipe->ingredient_count, done = 0;
    uint32_t *items = wasmpi_allocate((count + 1) * sizeof *items);
    int error = MPI_SUCCESS;
    while (done < count && !(error = store(datarep, type.recipe->ingredients[done], depth + 1, whole, &items[done]))) done++;
    error = error ?: wasmpi_follow_recipe(type.recipe, items, made);
    while (done) (void)HOST(datatypes_free, items[--done]);
    free(items);
    return error;
}

int wasmpi_store_type(const struct datarep *datarep, MPI_Datatype datatype, struct stored_type *stored) {
    struct datatype *record;
    TRY(find_datatype(datatype, &record));
    struct ingredient type = {is_derived(record) ? record->recipe : NULL, datatype};
    return (datarep == &wasmpi_native_datarep ? HOST(datatypes_duplicate, ID(datatype), &stored->handle)
                                              : store(datarep, type, 0, stored, &stored->handle))
        ?: HOST(datatypes_describe, stored->handle, &stored->description);
}

void wasmpi_free_stored_type(struct stored_type *stored) {
    if (stored->handle) (void)HOST(datatypes_free, stored->handle);
}

/// An access in a representation of the user's.
struct conversion {
    struct hook hook;
    const struct datarep *datarep;
    enum direction direction;
    void *buffer;
    /// The user's own, or a duplicate of a derived one, which the user may free meanwhile.
    MPI_Datatype datatype;
    bool is_duplicate;
    /// The stored bytes after which the data can be cut, and the elements in them.
    uint64_t grain_bytes, grain_elements;
    bool is_converted;
    void *stored;
};

static uint64_t elements_in(const struct conversion *conversion, uint64_t stored_bytes) {
    return conversion->grain_bytes ? stored_bytes / conversion->grain_bytes * conversion->grain_elements : 0;
}

static int convert(struct conversion *conversion, uint64_t elements) {
    const struct datarep *datarep = conversion->datarep;
    void *function = datarep->conversions[conversion->direction];
    if (conversion->is_converted || !elements) return MPI_SUCCESS;
    conversion->is_converted = true;
    TRY(REQUIRE(datarep->has_large_counts || elements <= INT_MAX, MPI_ERR_VALUE_TOO_LARGE,
                "%llu elements need MPI_Register_datarep_c", (unsigned long long)elements));
#define CALL(Function) ((Function *)function)(conversion->buffer, conversion->datatype, elements, conversion->stored, 0, datarep->state)
    return callback_result(datarep, "conversion", datarep->has_large_counts ? CALL(MPI_Datarep_conversion_function_c)
                                                                            : CALL(MPI_Datarep_conversion_function));
}

static int finish(struct hook *hook, const host_status_t *outcome, MPI_Status *status) {
    struct conversion *conversion = (struct conversion *)hook;
    uint64_t elements = elements_in(conversion, outcome->bytes), bytes;
    TRY((int)outcome->error ?: convert(conversion, elements)
        ?: HOST(datatypes_bytes_of_elements, ID(conversion->datatype), elements, &bytes));
    if (status) set_status_bytes(status, bytes, 0);
    return MPI_SUCCESS;
}

static int release(struct hook *hook) {
    struct conversion conversion = *(struct conversion *)hook;
    free(hook);
    free(conversion.stored);
    return conversion.is_duplicate ? PMPI_Type_free(&conversion.datatype) : MPI_SUCCESS;
}

/// The host still uses the stored bytes, so the request cannot simply be dropped.
static int abandon(UNUSED struct hook *hook, MPI_Request request) { return PMPI_Wait(&request, MPI_STATUS_IGNORE); }

static const struct hook_functions functions = {.done = finish, .release = release, .free = abandon};

int wasmpi_begin_conversion(const struct datarep *datarep, enum direction direction, buffer_t *data, struct hook **hook) {
    MPI_Datatype datatype = POINTER(data->datatype);
    STORED_TYPE(stored);
    wasmpi_mpi_datatypes_measurement_t item;
    int64_t bytes;
    TRY(wasmpi_store_type(datarep, datatype, &stored) ?: in_bytes(data->count, stored.description.size, &bytes));
    const struct datatype *record = lookup(DATATYPE, ID(datatype));
    TRY(HOST(datatypes_measure, ID(datatype), record->description.size, 0, &item));
    bool is_uniform = stored.element_size > 0 && stored.element_size * item.elements.val == stored.description.size;
    struct conversion *conversion = wasmpi_allocate(sizeof *conversion);
    *conversion = (struct conversion){
        .hook = {&functions}, .datarep = datarep, .direction = direction, .buffer = POINTER(data->address), .datatype = datatype,
        .grain_bytes = is_uniform ? (uint64_t)stored.element_size : stored.description.size,
        .grain_elements = is_uniform ? 1 : item.elements.val,
        .stored = (uint64_t)bytes <= SIZE_MAX ? malloc(bytes ?: 1) : NULL,
    };
    int error = REQUIRE(conversion->stored, MPI_ERR_NO_MEM, "the rank has no memory left to convert %lld bytes", (long long)bytes);
    if (!error && is_derived(record))
        conversion->is_duplicate = !(error = wasmpi_make_datatype(record->recipe, &conversion->datatype));
    if (!error && conversion->is_duplicate) error = HOST(datatypes_commit, ID(conversion->datatype));
    if (!error && direction == WRITE) error = convert(conversion, elements_in(conversion, bytes));
    if (error) return release(&conversion->hook) ?: error;
    *data = *BUFFER(conversion->stored, bytes, MPI_BYTE);
    *hook = &conversion->hook;
    return MPI_SUCCESS;
}
