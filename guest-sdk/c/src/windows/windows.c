// Making and freeing windows, and their hints, names, attributes and error handlers.
#include "core/attributes.h"
#include "core/errors.h"
#include "core/info.h"

struct window {
    struct object object;
    void *base;
    // The predefined attributes point at these.
    MPI_Aint size;
    int unit;
    int flavor;
};

static const struct known_hint window_hints[] = {
    {.key = "no_locks", .initial = "false"},
    {.key = "accumulate_ordering", .initial = "rar,raw,war,waw"},
    {.key = "accumulate_ops", .initial = "same_op_no_op"},
    {.key = "mpi_accumulate_granularity", .initial = "0"},
    {.key = "same_size", .initial = "false"},
    {.key = "same_disp_unit", .initial = "false"},
    {.key = "alloc_shared_noncontig", .initial = "false"},
    {.key = "mpi_minimum_memory_alignment"},
    {.key = "mpi_assert_memory_alloc_kinds"},
    {.key = "mpi_memory_alloc_kinds", .initial = MEMORY_KINDS, .fixed = true},
    {0},
};

/// Memory starts a cache line, unless a hint asks for more.
static int alignment_by(const struct hint *pairs, size_t *alignment) {
    size_t asked = strtoul(wasmpi_hint(pairs, "mpi_minimum_memory_alignment") ?: "1", NULL, 10);
    *alignment = asked > 64 ? asked : 64;
    return REQUIRE(__builtin_popcountl(asked) == 1, MPI_ERR_INFO_VALUE,
                   "mpi_minimum_memory_alignment must be a power of two");
}

/// Has the host make a window of `flavor`. One that is not shared or given memory allocates `*base`.
static progress_t expose(int flavor, void **base, MPI_Aint size, MPI_Aint unit, const struct hint *pairs, MPI_Comm comm) {
    if (flavor == MPI_WIN_FLAVOR_DYNAMIC) return RUN(windows_create_dynamic, ID(comm));
    if (flavor == MPI_WIN_FLAVOR_CREATE) return RUN(windows_create, ADDRESS(*base), size, unit, ID(comm));
    size_t alignment;
    TRY_OR_REFUSE(alignment_by(pairs, &alignment));
    if (flavor == MPI_WIN_FLAVOR_SHARED) {
        bool contiguous = strcmp(wasmpi_hint(pairs, "alloc_shared_noncontig") ?: "false", "true");
        return RUN(windows_allocate_shared, size, unit, alignment, contiguous, ID(comm));
    }
    TRY_OR_REFUSE(REQUIRE(!posix_memalign(base, alignment, size ?: 1), MPI_ERR_NO_MEM,
                          "the rank has no memory left for %lld bytes", (long long)size));
    progress_t progress = RUN(windows_create, ADDRESS(*base), size, unit, ID(comm));
    if (error_of(progress)) free(*base);
    return progress;
}

static int query(MPI_Win win, int rank, MPI_Aint *size, int *unit, void **baseptr) {
    wasmpi_mpi_windows_part_t part;
    TRY(PRESENT(size) ?: PRESENT(baseptr) ?: HOST(windows_shared_part, rank, ID(win), &part));
    *size = part.size, *unit = part.unit, *baseptr = POINTER(part.base);
    return MPI_SUCCESS;
}

static int create(int flavor, void **base, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, MPI_Win *win) {
    struct communicator *parent;
    const struct hint *pairs;
    TRY(FIND(comm, &parent) ?: wasmpi_read_info(info, &pairs) ?: PRESENT(win) ?: NOT_NEGATIVE(size, MPI_ERR_SIZE));
    *win = MPI_WIN_NULL;
    progress_t progress = expose(flavor, base, size, unit, pairs, comm);
    TRY(error_of(progress));
    *win = POINTER(value_of(progress));
    if (flavor == MPI_WIN_FLAVOR_SHARED) TRY(query(*win, parent->rank, &size, &(int){0}, base));
    struct window *window = wasmpi_register(WINDOW, ID(*win), sizeof *window);
    *window = (struct window){window->object, *base, size, unit, flavor};
    window->object.origin = parent->object.origin;
    wasmpi_keep_hints(&window->object, window_hints, pairs);
    return MPI_SUCCESS;
}

#define ALLOCATION(Name, flavor, Unit)                                                                        \
    API(Name, MPI_Aint size, Unit disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr, MPI_Win *win) {     \
        return RAISE(comm, PRESENT(baseptr) ?: create(flavor, baseptr, size, disp_unit, info, comm, win));    \
    }

#define CREATIONS(c, Count, Unit, Bytes)                                                                      \
    API(Win_create##c, void *base, MPI_Aint size, Unit disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win *win) { \
        return RAISE(comm, create(MPI_WIN_FLAVOR_CREATE, &base, size, disp_unit, info, comm, win));           \
    }                                                                                                         \
    ALLOCATION(Win_allocate##c, MPI_WIN_FLAVOR_ALLOCATE, Unit)                                                \
    ALLOCATION(Win_allocate_shared##c, MPI_WIN_FLAVOR_SHARED, Unit)                                           \
    API(Win_shared_query##c, MPI_Win win, int rank, MPI_Aint *size, Unit *disp_unit, void *baseptr) {         \
        int unit;                                                                                             \
        return RAISE(win, PRESENT(disp_unit) ?: query(win, rank, size, &unit, baseptr) ?: STORE(disp_unit, unit)); \
    }
BOTH_WIDTHS(CREATIONS)

API(Win_create_dynamic, MPI_Info info, MPI_Comm comm, MPI_Win *win) {
    return RAISE(comm, create(MPI_WIN_FLAVOR_DYNAMIC, &(void *){MPI_BOTTOM}, 0, 1, info, comm, win));
}

API(Win_attach, MPI_Win win, void *base, MPI_Aint size) {
    return RAISE(win, HOST(windows_attach, ADDRESS(base), size, ID(win)));
}

API(Win_detach, MPI_Win win, const void *base) { return RAISE(win, HOST(windows_detach, ADDRESS(base), ID(win))); }

API(Win_free, MPI_Win *win) {
    CHECK(UNOWNED, PRESENT(win));
    struct window *window;
    CHECK(*win, FIND(*win, &window) ?: wasmpi_delete_attributes(&window->object)
        ?: error_of(RUN(windows_free, ID(*win), BLOCKING)));
    if (window->flavor == MPI_WIN_FLAVOR_ALLOCATE) free(window->base);
    wasmpi_forget(WINDOW, &window->object);
    *win = MPI_WIN_NULL;
    return MPI_SUCCESS;
}

API(Win_get_group, MPI_Win win, MPI_Group *group) {
    struct object *object;
    uint32_t made;
    CHECK(win, FIND(win, &object) ?: PRESENT(group) ?: HOST(windows_members, ID(win), &made));
    *group = wasmpi_adopt_group(made, object->origin);
    return MPI_SUCCESS;
}

API(Win_set_info, MPI_Win win, MPI_Info info) {
    struct object *object;
    const struct hint *pairs;
    CHECK(win, FIND(win, &object) ?: wasmpi_read_info(info, &pairs));
    wasmpi_keep_hints(object, window_hints, pairs);
    return MPI_SUCCESS;
}

API(Win_get_info, MPI_Win win, MPI_Info *info) {
    struct object *object;
    CHECK(win, FIND(win, &object) ?: PRESENT(info));
    wasmpi_report_hints(object, window_hints, info);
    return MPI_SUCCESS;
}

API(Win_set_name, MPI_Win win, const char *name) {
    struct object *object;
    CHECK(win, FIND(win, &object) ?: wasmpi_set_name(object, name));
    HOST_TEXT(host_name, object->name);
    return RAISE(win, HOST(windows_set_name, ID(win), &host_name));
}

API(Win_get_name, MPI_Win win, char *name, int *length) {
    // The null handle has a name too.
    struct object *object = &(struct object){0};
    if (win != MPI_WIN_NULL) CHECK(win, FIND(win, &object));
    return RAISE(win, wasmpi_get_name(object, win == MPI_WIN_NULL ? "MPI_WIN_NULL" : "", name, length));
}

static void *predefined_attribute(struct window *window, int key) {
    static int model = MPI_WIN_UNIFIED;
    switch (key) {
    case MPI_WIN_BASE: return &window->base;
    case MPI_WIN_SIZE: return &window->size;
    case MPI_WIN_DISP_UNIT: return &window->unit;
    case MPI_WIN_CREATE_FLAVOR: return &window->flavor;
    case MPI_WIN_MODEL: return &model;
    default: return NULL;
    }
}

/// The value of MPI_WIN_BASE is the base itself, which may be null, and not a pointer to it.
static int get_attribute(enum kind kind, struct object *object, int key, void *predefined, void **value, int *flag) {
    TRY(wasmpi_get_attribute(kind, object, key, predefined, value, flag));
    if (key == MPI_WIN_BASE) *value = *(void **)predefined;
    return MPI_SUCCESS;
}
#define wasmpi_get_attribute get_attribute

ATTRIBUTE_CALLS(Win, MPI_Win, struct window, FIND, predefined_attribute)
ERRHANDLER_CALLS(Win)
