// Turning each of MPI's datatype constructors into one of the host's.
#include "datatypes/recipes.h"

static uint32_t handle_of(struct ingredient ingredient) {
    return ingredient.recipe ? ingredient.recipe->handle : ID(ingredient.predefined);
}

static int64_t argument(const struct recipe *recipe, int position, size_t index) {
    return recipe->arguments[position].values[index];
}

static int make_strided(const struct recipe *recipe, uint32_t item, uint32_t *made) {
    int64_t count = argument(recipe, 0, 0), length = argument(recipe, 1, 0), stride = argument(recipe, 2, 0);
    return recipe->combiner == MPI_COMBINER_VECTOR ? HOST(datatypes_strided_in_extents, count, length, stride, item, made)
                                                   : HOST(datatypes_strided, count, length, stride, item, made);
}

static int make_indexed(const struct recipe *recipe, uint32_t item, uint32_t *made) {
    enum { COUNT, LENGTHS, DISPLACEMENTS };
    size_t count = argument(recipe, COUNT, 0);
    bool one_length = recipe->combiner == MPI_COMBINER_INDEXED_BLOCK || recipe->combiner == MPI_COMBINER_HINDEXED_BLOCK;
    bool in_extents = recipe->combiner == MPI_COMBINER_INDEXED_BLOCK || recipe->combiner == MPI_COMBINER_INDEXED;
    SCRATCH(wasmpi_mpi_datatypes_run_t, runs, count);
    for (size_t i = 0; i < count; i++)
        runs[i] = (wasmpi_mpi_datatypes_run_t){argument(recipe, DISPLACEMENTS, i), argument(recipe, LENGTHS, one_length ? 0 : i)};
    __auto_type list = LIST(wasmpi_mpi_datatypes_list_run_t, runs, count);
    return in_extents ? HOST(datatypes_indexed_in_extents, &list, item, made) : HOST(datatypes_indexed, &list, item, made);
}

static int make_structure(const struct recipe *recipe, const uint32_t items[], uint32_t *made) {
    enum { COUNT, LENGTHS, DISPLACEMENTS };
    size_t count = argument(recipe, COUNT, 0);
    SCRATCH(wasmpi_mpi_datatypes_field_t, fields, count);
    for (size_t i = 0; i < count; i++)
        fields[i] = (wasmpi_mpi_datatypes_field_t){argument(recipe, DISPLACEMENTS, i), argument(recipe, LENGTHS, i), items[i]};
    return HOST(datatypes_structure, &LIST(wasmpi_mpi_datatypes_list_field_t, fields, count), made);
}

static int check_order(int order) {
    return REQUIRE(order == MPI_ORDER_C || order == MPI_ORDER_FORTRAN, MPI_ERR_ARG,
                   "the order is %d, and must be MPI_ORDER_C or MPI_ORDER_FORTRAN", order);
}

static int make_subarray(const struct recipe *recipe, uint32_t item, uint32_t *made) {
    enum { NDIMS, SIZES, LENGTHS, STARTS, ORDER };
    size_t ndims = argument(recipe, NDIMS, 0);
    int order = argument(recipe, ORDER, 0);
    SCRATCH(wasmpi_mpi_datatypes_slice_t, slices, ndims);
    for (size_t i = 0; i < ndims; i++)
        slices[i] = (wasmpi_mpi_datatypes_slice_t){argument(recipe, SIZES, i), argument(recipe, LENGTHS, i),
                                                   argument(recipe, STARTS, i)};
    __auto_type list = LIST(wasmpi_mpi_datatypes_list_slice_t, slices, ndims);
    return check_order(order) ?: HOST(datatypes_subarray, &list, order == MPI_ORDER_FORTRAN, item, made);
}

static int distribution_of(int method, int block, wasmpi_mpi_datatypes_distribution_t *distribution) {
    wasmpi_mpi_datatypes_option_count_t size = {block != MPI_DISTRIBUTE_DFLT_DARG, block};
    switch (method) {
    case MPI_DISTRIBUTE_NONE: distribution->tag = WASMPI_MPI_DATATYPES_DISTRIBUTION_WHOLE; break;
    case MPI_DISTRIBUTE_BLOCK:
        *distribution = (wasmpi_mpi_datatypes_distribution_t){WASMPI_MPI_DATATYPES_DISTRIBUTION_BLOCK, {.block = size}};
        break;
    case MPI_DISTRIBUTE_CYCLIC:
        *distribution = (wasmpi_mpi_datatypes_distribution_t){WASMPI_MPI_DATATYPES_DISTRIBUTION_CYCLIC, {.cyclic = size}};
        break;
    default:
        return wasmpi_reject(MPI_ERR_ARG, "a distribution is %d, and must be MPI_DISTRIBUTE_NONE, _BLOCK or _CYCLIC", method);
    }
    return MPI_SUCCESS;
}

static int make_distributed_array(const struct recipe *recipe, uint32_t item, uint32_t *made) {
    enum { SIZE, RANK, NDIMS, SIZES, METHODS, BLOCKS, PROCESSES, ORDER };
    size_t ndims = argument(recipe, NDIMS, 0);
    int order = argument(recipe, ORDER, 0);
    SCRATCH(wasmpi_mpi_datatypes_distributed_dimension_t, dimensions, ndims);
    for (size_t i = 0; i < ndims; i++) {
        dimensions[i].size = argument(recipe, SIZES, i);
        dimensions[i].processes = argument(recipe, PROCESSES, i);
        TRY(distribution_of(argument(recipe, METHODS, i), argument(recipe, BLOCKS, i), &dimensions[i].distribution));
    }
    __auto_type list = LIST(wasmpi_mpi_datatypes_list_distributed_dimension_t, dimensions, ndims);
    return check_order(order) ?: HOST(datatypes_distributed_array, argument(recipe, SIZE, 0), argument(recipe, RANK, 0),
                                      &list, order == MPI_ORDER_FORTRAN, item, made);
}

int wasmpi_follow_recipe(const struct recipe *recipe, const uint32_t items[], uint32_t *made) {
    if (recipe->combiner == MPI_COMBINER_STRUCT) return make_structure(recipe, items, made);
    uint32_t item = items[0];
    switch (recipe->combiner) {
    case MPI_COMBINER_DUP: return HOST(datatypes_duplicate, item, made);
    case MPI_COMBINER_CONTIGUOUS: return HOST(datatypes_strided, 1, argument(recipe, 0, 0), 0, item, made);
    case MPI_COMBINER_RESIZED: return HOST(datatypes_resized, item, argument(recipe, 0, 0), argument(recipe, 1, 0), made);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR: return make_strided(recipe, item, made);
    case MPI_COMBINER_SUBARRAY: return make_subarray(recipe, item, made);
    case MPI_COMBINER_DARRAY: return make_distributed_array(recipe, item, made);
    default: return make_indexed(recipe, item, made);
    }
}

/// Every ingredient must have a handle.
static int follow(const struct recipe *recipe, uint32_t *made) {
    SCRATCH(uint32_t, items, recipe->ingredient_count);
    for (size_t i = 0; i < recipe->ingredient_count; i++) items[i] = handle_of(recipe->ingredients[i]);
    return wasmpi_follow_recipe(recipe, items, made);
}

static struct recipe *enter(struct recipe *recipe, struct recipe *from) {
    recipe->reached_from = from;
    recipe->visited = 0;
    return recipe;
}

/// The next derived ingredient in a walk, or null after the last.
static struct recipe *next_ingredient(struct recipe *recipe) {
    struct recipe *next = NULL;
    while (!next && recipe->visited < recipe->ingredient_count) next = recipe->ingredients[recipe->visited++].recipe;
    return next;
}

/// Follows a recipe, after making again the ingredients that were freed. Those join `*borrowed`.
static int rebuild(struct recipe *whole, struct recipe **borrowed, uint32_t *made) {
    for (struct recipe *recipe = enter(whole, NULL);;) {
        struct recipe *ingredient = next_ingredient(recipe);
        if (ingredient) {
            if (!ingredient->handle) recipe = enter(ingredient, recipe);
            continue;
        }
        if (recipe == whole) return follow(whole, made);
        TRY(follow(recipe, &recipe->handle));
        recipe->next_borrowed = *borrowed;
        *borrowed = recipe;
        recipe = recipe->reached_from;
    }
}

int wasmpi_make_datatype(struct recipe *recipe, MPI_Datatype *made) {
    struct recipe *borrowed = NULL;
    uint32_t handle;
    int error = recipe->handle ? HOST(datatypes_duplicate, recipe->handle, &handle) : rebuild(recipe, &borrowed, &handle);
    for (; borrowed; borrowed = borrowed->next_borrowed) {
        TRY(HOST(datatypes_free, borrowed->handle));
        borrowed->handle = 0;
    }
    struct datatype *record;
    TRY(error ?: wasmpi_record_datatype(handle, &record));
    record->recipe = recipe;
    recipe->references++;
    if (!recipe->handle) recipe->handle = handle;
    *made = POINTER(handle);
    return MPI_SUCCESS;
}

void wasmpi_release_recipe(struct recipe *recipe) {
    if (!recipe || --recipe->references) return;
    for (enter(recipe, NULL); recipe;) {
        struct recipe *ingredient = next_ingredient(recipe), *from = recipe->reached_from;
        if (ingredient) {
            if (!--ingredient->references) recipe = enter(ingredient, recipe);
            continue;
        }
        free(recipe);
        recipe = from;
    }
}
