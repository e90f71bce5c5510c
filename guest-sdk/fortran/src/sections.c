// Array sections with gaps, as buffers. MPI acts as if the elements were side by side. A copy makes
// them so, unless the operation outlasts its call and a datatype can describe them.
#include "core/requests.h"
#include "entry.h"

enum { HIGHEST_RANK = 15 };

/// Items of one size, in nested dimensions. The first is within an element.
struct grid {
    char *base;
    int rank;
    struct dimension dimensions[HIGHEST_RANK + 1];
    int64_t items;
};

static struct grid grid_of(const struct descriptor *array, int64_t item_bytes) {
    struct grid grid = {array->base, array->rank + 1, {{0, array->element_bytes / item_bytes, item_bytes}}, 1};
    memcpy(&grid.dimensions[1], array->dimensions, array->rank * sizeof *array->dimensions);
    for (int i = 0; i < grid.rank; i++) grid.items *= grid.dimensions[i].extent;
    return grid;
}

/// The size of a datatype that has no gaps and divides an element, or else 0.
static int64_t dividing_size(MPI_Datatype datatype, size_t element_bytes) {
    MPI_Count size, lower_bound, extent, true_lower_bound, true_extent;
    if (PMPI_Type_size_c(datatype, &size) || PMPI_Type_get_extent_c(datatype, &lower_bound, &extent) ||
        PMPI_Type_get_true_extent_c(datatype, &true_lower_bound, &true_extent))
        return 0;
    bool is_dense = !lower_bound && !true_lower_bound && size == extent && size == true_extent;
    return is_dense && size && element_bytes % size == 0 ? size : 0;
}

/// The type of the first `count` items: whole blocks of each dimension, from the outermost inwards.
static int describe(const struct grid *grid, int64_t count, MPI_Datatype item, MPI_Datatype *whole) {
    MPI_Datatype blocks[HIGHEST_RANK + 2] = {item}, pieces[HIGHEST_RANK + 1];
    MPI_Count ones[HIGHEST_RANK + 1], offsets[HIGHEST_RANK + 1], offset = 0, block_items = grid->items;
    for (int i = 0; i < grid->rank; i++)
        TRY(PMPI_Type_create_hvector_c(grid->dimensions[i].extent, 1, grid->dimensions[i].stride, blocks[i], &blocks[i + 1]));
    for (int i = grid->rank - 1, piece = 0; i >= 0; i--, piece++, count %= block_items) {
        block_items /= grid->dimensions[i].extent;
        TRY(PMPI_Type_create_hvector_c(count / block_items, 1, grid->dimensions[i].stride, blocks[i], &pieces[piece]));
        ones[piece] = 1;
        offsets[piece] = offset;
        offset += count / block_items * grid->dimensions[i].stride;
    }
    TRY(PMPI_Type_create_struct_c(grid->rank, ones, offsets, pieces, whole) ?: PMPI_Type_commit(whole));
    for (int i = 0; i < grid->rank; i++) TRY(PMPI_Type_free(&blocks[i + 1]) ?: PMPI_Type_free(&pieces[i]));
    return MPI_SUCCESS;
}

/// The elements side by side, kept with a request.
struct copy {
    struct hook hook;
    /// The other buffer of the same call.
    struct copy *next;
    struct grid grid;
    bool is_written, is_active;
    char elements[] __attribute__((aligned(16)));
};

static void transfer(struct copy *copy, bool is_gathering) {
    const struct grid *grid = &copy->grid;
    size_t bytes = grid->dimensions[0].stride;
    int64_t indices[HIGHEST_RANK + 1] = {0};
    char *element = grid->base;
    for (char *copied = copy->elements, *end = copied + grid->items * bytes; copied < end; copied += bytes) {
        char *to = is_gathering ? copied : element, *from = is_gathering ? element : copied;
        // A copy of a known size is a load and a store.
        bytes == 8 ? memcpy(to, from, 8) : bytes == 4 ? memcpy(to, from, 4) : memcpy(to, from, bytes);
        for (int i = 1; i < grid->rank; i++) {
            element += grid->dimensions[i].stride;
            if (++indices[i] < grid->dimensions[i].extent) break;
            element -= indices[i] * grid->dimensions[i].stride;
            indices[i] = 0;
        }
    }
}

static int start(struct hook *hook) {
    for (struct copy *copy = (struct copy *)hook; copy; copy = copy->next) {
        // The host refuses to start a request twice, and is still using the copy.
        if (!copy->is_active) transfer(copy, true);
        copy->is_active = true;
    }
    return MPI_SUCCESS;
}

static int done(struct hook *hook, const host_status_t *outcome, UNUSED MPI_Status *status) {
    for (struct copy *copy = (struct copy *)hook; copy; copy = copy->next) {
        if (copy->is_active && copy->is_written) transfer(copy, false);
        copy->is_active = false;
    }
    return outcome->error;
}

/// The copy of a request that is freed while it is active must stay, since nothing tells its end.
static int release(struct hook *hook) {
    for (struct copy *copy = (struct copy *)hook, *next; copy && !copy->is_active; copy = next) {
        next = copy->next;
        free(copy);
    }
    return MPI_SUCCESS;
}

static const struct hook_functions functions = {.start = start, .done = done, .release = release};

static int open_section(struct section *section, const struct descriptor *array, enum section_use use) {
    section->address = address_of(array->base);
    if (!has_gaps(array)) return MPI_SUCCESS;
    int64_t size = use & DESCRIBED && section->count > 0 ? dividing_size(section->datatype, array->element_bytes) : 0;
    struct grid grid = grid_of(array, size ?: (int64_t)array->element_bytes);
    if (size) {
        TRY(REQUIRE(section->count <= grid.items, MPI_ERR_COUNT, "the count is %lld, and the array section holds %lld",
                    (long long)section->count, (long long)grid.items)
            ?: describe(&grid, section->count, section->datatype, &section->datatype));
        section->count = section->owns_datatype = true;
        return MPI_SUCCESS;
    }
    if (use & DESCRIBED && section->count <= 0) return MPI_SUCCESS;
    TRY(REQUIRE(use & (REQUESTED | BLOCKED_ON), MPI_ERR_BUFFER, "the array section has gaps, and this call needs one without%s",
                use & DESCRIBED ? ", or a datatype that is one of its elements" : ""));
    section->copy = wasmpi_allocate(sizeof *section->copy + grid.items * array->element_bytes);
    *section->copy = (struct copy){{&functions}, .grid = grid, .is_written = use & WRITTEN};
    transfer(section->copy, true);
    section->address = section->copy->elements;
    return MPI_SUCCESS;
}

int wasmpi_open_section(const char *call, struct section *section, const struct descriptor *array, enum section_use use) {
    return RAISE_ON(call, OWNER(UNOWNED), open_section(section, array, use));
}

int wasmpi_close_section(const char *call, struct section *section, int error, MPI_Request request) {
    if (section->owns_datatype) PMPI_Type_free(&section->datatype);
    if (!section->copy) return error;
    if (!request && section->copy->is_written) transfer(section->copy, false);
    if (error || !request) return release(&section->copy->hook), error;
    struct request *record = request_record(request);
    TRY(RAISE_ON(call, OWNER(UNOWNED), REQUIRE(!record->hook || record->hook->functions == &functions, MPI_ERR_BUFFER,
                                               "the array section has gaps, and this call needs one without")));
    section->copy->is_active = !record->persistent;
    section->copy->next = (struct copy *)record->hook;
    record->hook = &section->copy->hook;
    return MPI_SUCCESS;
}
