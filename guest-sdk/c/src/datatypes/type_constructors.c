// Making, committing and freeing derived datatypes.
#include "core/attributes.h"
#include "datatypes/recipes.h"

/// One argument of a constructor, as the user passed it.
struct argument {
    const char *name;
    struct numbers numbers;
    int64_t length;
    bool is_int;
};

#define MANY(array, length) {#array, NUMBERS(array), length, _Generic(*(array), int: true, default: false)}
#define ONE(value) MANY(&value, 1)
#define ARGUMENTS(...) (const struct argument[MAX_ARGUMENTS]){__VA_ARGS__}

/// Where MPI_Type_get_contents returns an argument that is no int, by the suffix of the constructor.
#define BEYOND_INT ADDRESSES
#define BEYOND_INT_c LARGE_COUNTS

/// Checks the arguments, and copies them into one allocation.
static int write_recipe(int combiner, enum destination beyond_int, const struct argument arguments[], const MPI_Datatype types[],
                        int64_t type_count, struct recipe **written) {
    uint64_t value_count = 0;
    for (int i = 0; i < MAX_ARGUMENTS; i++) {
        int64_t length = arguments[i].length;
        TRY(REQUIRE(length >= 0 && length <= INT32_MAX, MPI_ERR_COUNT,
                    "the length of `%s` is %lld, and must be from 0 to %d", arguments[i].name, (long long)length, INT32_MAX)
            ?: REQUIRE(!length || arguments[i].numbers.values, MPI_ERR_ARG, "`%s` is a null pointer", arguments[i].name));
        value_count += length;
    }
    struct datatype *type;
    TRY(RUNNING() ?: ARRAY(types, type_count));
    for (int64_t i = 0; i < type_count; i++) TRY(find_datatype(types[i], &type));

    struct {
        struct recipe recipe;
        int64_t values[];
    } *block = wasmpi_allocate(sizeof *block + value_count * sizeof(int64_t) + type_count * sizeof(struct ingredient));
    struct recipe *recipe = *written = &block->recipe;
    recipe->references = 1;
    recipe->combiner = combiner;
    int64_t *next = block->values;
    for (int i = 0; i < MAX_ARGUMENTS; i++) {
        recipe->arguments[i].values = next;
        recipe->arguments[i].length = arguments[i].length;
        recipe->arguments[i].destination = arguments[i].is_int ? INTEGERS : beyond_int;
        for (int64_t j = 0; j < arguments[i].length; j++) *next++ = number_at(arguments[i].numbers, j);
    }
    recipe->ingredients = (struct ingredient *)next;
    recipe->ingredient_count = type_count;
    for (int64_t i = 0; i < type_count; i++) {
        type = lookup(DATATYPE, ID(types[i]));
        recipe->ingredients[i] = (struct ingredient){.predefined = types[i]};
        if (!is_derived(type)) continue;
        recipe->ingredients[i].recipe = type->recipe;
        type->recipe->references++;
        // Several handles can share a recipe, and this one is the one that the user chose.
        type->recipe->handle = ID(types[i]);
    }
    return MPI_SUCCESS;
}

static int construct(int combiner, enum destination beyond_int, const struct argument arguments[], const MPI_Datatype types[],
                     int64_t type_count, MPI_Datatype *newtype) {
    struct recipe *recipe;
    TRY(PRESENT(newtype) ?: write_recipe(combiner, beyond_int, arguments, types, type_count, &recipe));
    int error = wasmpi_make_datatype(recipe, newtype);
    wasmpi_release_recipe(recipe);
    return error;
}

/// A constructor over one old type: its name and suffix, its combiner, its parameters, and how to keep them.
#define CONSTRUCTOR(Name, c, COMBINER, parameters, ...)                                                    \
    API(Name##c, SPREAD parameters, MPI_Datatype oldtype, MPI_Datatype *newtype) {                         \
        return RAISE(UNOWNED, construct(MPI_COMBINER_##COMBINER, BEYOND_INT##c, ARGUMENTS(__VA_ARGS__),    \
                                        &oldtype, 1, newtype));                                            \
    }

#define CONSTRUCTORS(c, Count, Displacement, Bytes)                                                        \
    CONSTRUCTOR(Type_contiguous, c, CONTIGUOUS, (Count count), ONE(count))                                 \
    CONSTRUCTOR(Type_vector, c, VECTOR, (Count count, Count blocklength, Count stride),                    \
                ONE(count), ONE(blocklength), ONE(stride))                                                 \
    CONSTRUCTOR(Type_create_hvector, c, HVECTOR, (Count count, Count blocklength, Bytes stride),           \
                ONE(count), ONE(blocklength), ONE(stride))                                                 \
    CONSTRUCTOR(Type_indexed, c, INDEXED,                                                                  \
                (Count count, const Count blocklengths[], const Count displacements[]),                    \
                ONE(count), MANY(blocklengths, count), MANY(displacements, count))                         \
    CONSTRUCTOR(Type_create_hindexed, c, HINDEXED,                                                         \
                (Count count, const Count blocklengths[], const Bytes displacements[]),                    \
                ONE(count), MANY(blocklengths, count), MANY(displacements, count))                         \
    CONSTRUCTOR(Type_create_indexed_block, c, INDEXED_BLOCK,                                               \
                (Count count, Count blocklength, const Count displacements[]),                             \
                ONE(count), ONE(blocklength), MANY(displacements, count))                                  \
    CONSTRUCTOR(Type_create_hindexed_block, c, HINDEXED_BLOCK,                                             \
                (Count count, Count blocklength, const Bytes displacements[]),                             \
                ONE(count), ONE(blocklength), MANY(displacements, count))                                  \
    CONSTRUCTOR(Type_create_subarray, c, SUBARRAY,                                                         \
                (int ndims, const Count sizes[], const Count subsizes[], const Count starts[], int order), \
                ONE(ndims), MANY(sizes, ndims), MANY(subsizes, ndims), MANY(starts, ndims), ONE(order))    \
    CONSTRUCTOR(Type_create_darray, c, DARRAY,                                                             \
                (int size, int rank, int ndims, const Count gsizes[], const int distribs[],                \
                 const int dargs[], const int psizes[], int order),                                        \
                ONE(size), ONE(rank), ONE(ndims), MANY(gsizes, ndims), MANY(distribs, ndims),              \
                MANY(dargs, ndims), MANY(psizes, ndims), ONE(order))                                       \
    API(Type_create_struct##c, Count count, const Count blocklengths[], const Bytes displacements[],       \
        const MPI_Datatype types[], MPI_Datatype *newtype) {                                               \
        return RAISE(UNOWNED, construct(MPI_COMBINER_STRUCT, BEYOND_INT##c,                                \
            ARGUMENTS(ONE(count), MANY(blocklengths, count), MANY(displacements, count)), types, count, newtype)); \
    }                                                                                                      \
    API(Type_create_resized##c, MPI_Datatype oldtype, Bytes lb, Bytes extent, MPI_Datatype *newtype) {     \
        return RAISE(UNOWNED, construct(MPI_COMBINER_RESIZED, BEYOND_INT##c,                               \
            ARGUMENTS(ONE(lb), ONE(extent)), &oldtype, 1, newtype));                                       \
    }
BOTH_WIDTHS(CONSTRUCTORS)

static int release(MPI_Datatype *datatype, struct datatype *record) {
    TRY(HOST(datatypes_free, ID(*datatype)));
    if (record->recipe->handle == ID(*datatype)) record->recipe->handle = 0;
    wasmpi_release_recipe(record->recipe);
    wasmpi_forget(DATATYPE, &record->object);
    *datatype = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

API(Type_dup, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    struct datatype *original, *copy;
    CHECK(UNOWNED, construct(MPI_COMBINER_DUP, BEYOND_INT, ARGUMENTS(), &oldtype, 1, newtype)
        ?: find_datatype(oldtype, &original) ?: find_datatype(*newtype, &copy));
    int error = wasmpi_copy_attributes(&original->object, &copy->object);
    return error ? RAISE(UNOWNED, release(newtype, copy) ?: error) : MPI_SUCCESS;
}

API(Type_commit, MPI_Datatype *datatype) {
    return RAISE(UNOWNED, RUNNING() ?: PRESENT(datatype) ?: HOST(datatypes_commit, ID(*datatype)));
}

API(Type_free, MPI_Datatype *datatype) {
    struct datatype *record;
    return RAISE(UNOWNED, PRESENT(datatype) ?: find_datatype(*datatype, &record)
        ?: REQUIRE(is_derived(record), MPI_ERR_TYPE, "a predefined datatype cannot be freed")
        ?: wasmpi_delete_attributes(&record->object) ?: release(datatype, record));
}
