// What the guest keeps about the objects behind handles, in one shape for every kind.
#pragma once

#include "core/library.h"

/// One pair of an info object, or one hint that an object keeps.
struct hint {
    struct hint *next;
    const char *value;
    char key[];
};

struct attribute {
    struct attribute *next;
    struct keyval *keyval;
    void *value;
    /// Set from Fortran, so that C sees a pointer to the value.
    bool is_integer;
};

/// The first member of each kind's record.
struct object {
    uint32_t handle;
    /// The session that it came from; for a message, the communicator.
    uint32_t origin;
    /// Null until one is set or inherited, which means MPI_ERRORS_ARE_FATAL.
    MPI_Errhandler errhandler;
    char *name;
    /// Newest first.
    struct attribute *attributes;
    /// Oldest first.
    struct hint *hints;
};

/// Handles below this are predefined. The bits below it in any other handle are a small index.
#define FIRST_HANDLE (1u << 22)

static inline uint32_t index_of(uint32_t handle) { return handle & (FIRST_HANDLE - 1); }

/// The live objects of one kind: first the predefined ones, then the others by index.
extern struct registry {
    struct object **slots;
    uint32_t capacity;
    /// The kind's null handle, which its predefined handles follow.
    uint16_t null;
    uint16_t predefined;
} wasmpi_registries[KINDS];

static inline uint32_t slot_of(enum kind kind, uint32_t handle) {
    const struct registry *registry = &wasmpi_registries[kind];
    return handle < FIRST_HANDLE ? handle - registry->null : registry->predefined + index_of(handle);
}

/// The record of a handle, or null.
static inline void *lookup(enum kind kind, uint32_t handle) {
    const struct registry *registry = &wasmpi_registries[kind];
    uint32_t slot = slot_of(kind, handle);
    struct object *object = slot < registry->capacity ? registry->slots[slot] : NULL;
    return object && object->handle == handle ? object : NULL;
}

/// What messages call an object of this kind.
const char *wasmpi_noun(enum kind kind);

/// Explains why a handle has no record, and returns the kind's error class.
__attribute__((cold)) int wasmpi_not_found(enum kind kind, uint32_t handle);

/// Points `*record` at the record of `handle`, or fails.
#define FIND(handle, record) \
    (UNLIKELY(!(*(record) = lookup(KIND_OF(handle), ID(handle)))) ? wasmpi_not_found(KIND_OF(handle), ID(handle)) : 0)

/// A zeroed record of `size` bytes for a handle that the host made, or a predefined one.
void *wasmpi_register(enum kind kind, uint32_t handle, size_t size);

/// The same under a new handle, for the kinds that the host does not know.
void *wasmpi_register_new(enum kind kind, size_t size);

/// Drops a record, running no callback.
void wasmpi_forget(enum kind kind, struct object *object);

/// The buffer that a user attached for buffered sends.
struct attachment {
    bool present;
    void *address;
    MPI_Count size;
};

extern struct attachment wasmpi_process_attachment;

/// Waits until no message is left in it, so that the user may have it back.
int wasmpi_flush(const struct attachment *attachment);

struct session {
    struct object object;
    struct attachment attachment;
};

/// Counts and records a session that the host has opened.
struct session *wasmpi_adopt_session(uint32_t handle);

/// Closes a session, and drops its record and those of its communicators.
int wasmpi_close_session(struct session *session);

struct communicator {
    struct object object;
    int rank;
    int size;
    /// 0 on an intracommunicator.
    int remote_size;
    /// An int, since MPIX_HETEROGENEOUS points at it.
    int heterogeneous;
    /// Whether MPI_Comm_get_parent gives it.
    bool is_parent;
    struct attachment attachment;
    /// The topology's counts of neighbours, once `degrees_known`.
    bool degrees_known;
    int sources;
    int destinations;
};

/// The record of a communicator with a topology, with its counts of neighbours.
int wasmpi_find_with_degrees(MPI_Comm comm, struct communicator **record);

/// How many ranks the caller can address.
static inline int peers_of(const struct communicator *communicator) {
    return communicator->remote_size ?: communicator->size;
}

static inline bool is_root(const struct communicator *communicator, int root) {
    return root == MPI_ROOT || (!communicator->remote_size && root == communicator->rank);
}

/// Records the communicator that `progress` made, if any, with the session and the error handler
/// of `parent`, and stores its handle.
int wasmpi_adopt_communicator(progress_t progress, const struct object *parent, MPI_Comm *made);

/// Records a group that the host made, and returns its handle.
MPI_Group wasmpi_adopt_group(uint32_t handle, uint32_t session);

/// The session that a group came from, or 0.
static inline uint32_t session_of_group(MPI_Group group) {
    const struct object *object = lookup(GROUP, ID(group));
    return object ? object->origin : 0;
}

/// A user's operator or error handler. Its record is never dropped, since pending operations and
/// other objects go on using one that is freed; a function has only one, so they do not pile up.
struct callback {
    void *function;
    enum role { OPERATOR, LARGE_OPERATOR, ERRHANDLER } role;
    /// The kind of object that an error handler is for.
    enum kind kind;
    /// How many handles the user holds.
    uint32_t handles;
    /// An error handler in Fortran takes no variable arguments.
    bool is_fortran;
};

/// Handles of callbacks start here. Each has two, since an operator's is odd when it commutes.
#define FIRST_CALLBACK 4096u

/// Counts one more handle for `callback`, and returns its even handle.
uint32_t wasmpi_intern(struct callback callback);

/// The callback behind a handle, or null.
struct callback *wasmpi_callback(uint32_t handle);

/// Calls a user's operator.
void wasmpi_apply(const struct callback *operator, void *input, void *inout, MPI_Count count, MPI_Datatype datatype);
