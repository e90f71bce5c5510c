// The registries of objects and callbacks.
#include "core/objects.h"

struct registry wasmpi_registries[KINDS] = {
    [COMMUNICATOR] = {.null = ID(MPI_COMM_NULL), .predefined = 3},
    [DATATYPE] = {.null = ID(MPI_DATATYPE_NULL), .predefined = 256},
    [INFO] = {.null = ID(MPI_INFO_NULL), .predefined = 2},
    [SESSION] = {.null = ID(MPI_SESSION_NULL)},
    [WINDOW] = {.null = ID(MPI_WIN_NULL)},
    [OPEN_FILE] = {.null = ID(MPI_FILE_NULL), .predefined = 1},
    [GROUP] = {.null = ID(MPI_GROUP_NULL)},
    [MESSAGE] = {.null = ID(MPI_MESSAGE_NULL)},
    [KEYVAL] = {.null = MPI_KEYVAL_INVALID},
};

static const struct {
    const char *noun;
    const char *null_name;
    int error;
} kinds[KINDS] = {
    [COMMUNICATOR] = {"communicator", "MPI_COMM_NULL", MPI_ERR_COMM},
    [SESSION] = {"session", "MPI_SESSION_NULL", MPI_ERR_SESSION},
    [WINDOW] = {"window", "MPI_WIN_NULL", MPI_ERR_WIN},
    [OPEN_FILE] = {"file", "MPI_FILE_NULL", MPI_ERR_FILE},
    [DATATYPE] = {"datatype", "MPI_DATATYPE_NULL", MPI_ERR_TYPE},
    [GROUP] = {"group", "MPI_GROUP_NULL", MPI_ERR_GROUP},
    [MESSAGE] = {"message", "MPI_MESSAGE_NULL", MPI_ERR_REQUEST},
    [INFO] = {"info object", "MPI_INFO_NULL", MPI_ERR_INFO},
    [KEYVAL] = {"attribute key", "MPI_KEYVAL_INVALID", MPI_ERR_KEYVAL},
};

const char *wasmpi_noun(enum kind kind) { return kinds[kind].noun; }

int wasmpi_not_found(enum kind kind, uint32_t handle) {
    if (kind != INFO) TRY(RUNNING());
    if (handle == wasmpi_registries[kind].null)
        return wasmpi_reject(kinds[kind].error, "the %s is %s", kinds[kind].noun, kinds[kind].null_name);
    return wasmpi_reject(kinds[kind].error, "%#x is no %s: it was freed, or never made", handle,
                         kinds[kind].noun);
}

void *wasmpi_register(enum kind kind, uint32_t handle, size_t size) {
    struct registry *registry = &wasmpi_registries[kind];
    uint32_t slot = slot_of(kind, handle);
    registry->slots = wasmpi_grow(registry->slots, &registry->capacity, slot, sizeof *registry->slots);
    // The host reuses the index of what it freed along with a session.
    if (registry->slots[slot]) wasmpi_forget(kind, registry->slots[slot]);
    struct object *object = registry->slots[slot] = wasmpi_allocate(size);
    object->handle = handle;
    return object;
}

/// For each kind, an index below which no slot is vacant.
static uint32_t first_vacancy[KINDS];

void *wasmpi_register_new(enum kind kind, size_t size) {
    // The upper bits vary, so that a stale handle is unlikely to name its slot's next tenant.
    static uint32_t made;
    uint32_t generation = (made++ % 511 + 1) * FIRST_HANDLE;
    const struct registry *registry = &wasmpi_registries[kind];
    uint32_t index = first_vacancy[kind];
    while (registry->predefined + index < registry->capacity && registry->slots[registry->predefined + index])
        index++;
    first_vacancy[kind] = index + 1;
    return wasmpi_register(kind, generation | index, size);
}

void wasmpi_forget(enum kind kind, struct object *object) {
    wasmpi_registries[kind].slots[slot_of(kind, object->handle)] = NULL;
    if (index_of(object->handle) < first_vacancy[kind]) first_vacancy[kind] = index_of(object->handle);
    for (struct hint *hint = object->hints, *next; hint; hint = next) {
        next = hint->next;
        free(hint);
    }
    for (struct attribute *attribute = object->attributes, *next; attribute; attribute = next) {
        next = attribute->next;
        free(attribute);
    }
    free(object->name);
    free(object);
}

static struct callback *callbacks;
static uint32_t callback_count, callback_capacity;

uint32_t wasmpi_intern(struct callback callback) {
    uint32_t index = 0;
    while (index < callback_count &&
           (callbacks[index].function != callback.function || callbacks[index].role != callback.role ||
            callbacks[index].kind != callback.kind))
        index++;
    if (index == callback_count) {
        callbacks = wasmpi_grow(callbacks, &callback_capacity, index, sizeof *callbacks);
        callbacks[callback_count++] = callback;
    }
    callbacks[index].handles++;
    return FIRST_CALLBACK + 2 * index;
}

struct callback *wasmpi_callback(uint32_t handle) {
    uint32_t index = (handle - FIRST_CALLBACK) / 2;
    return index < callback_count ? &callbacks[index] : NULL;
}
