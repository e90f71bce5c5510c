// What the generated entry points use to turn Fortran's arguments into C's, and back.
//
// Every argument is an address, and the lengths of strings follow the last one.
#pragma once

#include "core/attributes.h"
#include "descriptor.h"

#pragma clang diagnostic ignored "-Wc23-extensions"

/// Makes `name` another name of the entry point `target`, which a profiling layer can replace.
#define ALIAS(name, target) __typeof__(target) name __attribute__((weak, alias(#target)))

#define FREED __attribute__((cleanup(free_pointed_to)))

/// `ierror` is optional in Fortran 2008, and the linker passes null for one that was forgotten.
static inline void finish(int *ierror, int error) {
    if (ierror) *ierror = error;
}

// ---- Constants that are known by their addresses

/// The common block of `constants.inc`.
extern struct {
    int bottom, in_place, buffer_automatic, unweighted, weights_empty, errcodes_ignore;
} wasmpi_addresses_;
extern char wasmpi_no_arguments_[2];

static inline void *address_of(void *argument) {
    if ((uintptr_t)argument - (uintptr_t)&wasmpi_addresses_ >= sizeof wasmpi_addresses_) return argument;
    void *const constants[] = {MPI_BOTTOM, MPI_IN_PLACE, MPI_BUFFER_AUTOMATIC, MPI_UNWEIGHTED, MPI_WEIGHTS_EMPTY, MPI_ERRCODES_IGNORE};
    return constants[(int *)argument - &wasmpi_addresses_.bottom];
}

static inline MPI_Status *status_of(void *status) {
    return status == MPI_F_STATUS_IGNORE || status == MPI_F_STATUSES_IGNORE ? MPI_STATUS_IGNORE : status;
}

// ---- Arrays whose items are wider in C

#define WIDENED(type, name, array, length)             \
    int name##_length = (length) > 0 ? (length) : 0;   \
    SCRATCH(type, name, name##_length);                \
    for (int i = 0; i < name##_length; i++) name[i] = (type)(intptr_t)(array)[i]

#define NARROW(name, array) \
    for (int i = 0; i < name##_length; i++) (array)[i] = (int)(intptr_t)name[i]

/// How many datatypes an all-to-all has in one direction. The call itself reports a bad communicator.
static inline int partners(int comm, bool are_neighbors, bool is_sending) {
    struct communicator *record = lookup(COMMUNICATOR, comm);
    if (!record || (are_neighbors && wasmpi_find_with_degrees(POINTER(comm), &record))) return 0;
    return !are_neighbors ? peers_of(record) : is_sending ? record->destinations : record->sources;
}

static inline bool is_spawning(int comm, int root) {
    const struct communicator *record = lookup(COMMUNICATOR, comm);
    return record && record->rank == root;
}

static inline void count_from_one(int *indices, int count) {
    for (int i = 0; i < count; i++) indices[i] += indices[i] != MPI_UNDEFINED;
}

// ---- Strings: strings.c

/// A terminated copy without the blanks around it, which the caller frees.
char *wasmpi_trimmed(const char *text, size_t length, bool keeps_leading_blanks);

/// A string that a call may write. No text has the byte that it starts with.
#define TEXT_ROOM(name) char name[MPI_MAX_LIBRARY_VERSION_STRING] __attribute__((uninitialized)); *name = UNWRITTEN
#define UNWRITTEN ((char)0xff)

/// Fills Fortran's string with what was written, if anything, and then with blanks.
void wasmpi_pad(char *text, size_t length, const char *written);

/// Each of these is one block, which the caller frees. Lists of arguments end at a blank string.
char **wasmpi_commands(const char *commands, size_t length, int count);
char **wasmpi_arguments(const char *arguments, size_t length);
char ***wasmpi_argument_lists(const char *arguments, size_t length, int count);

// ---- Array sections: sections.c

/// A buffer that came with a descriptor.
struct section {
    void *address;
    /// What the call is given in place of its count and datatype.
    MPI_Count count;
    MPI_Datatype datatype;
    /// What had to be made for a section with gaps: a datatype, or else a copy.
    bool owns_datatype;
    struct copy *copy;
};

enum section_use {
    /// The call writes the buffer.
    WRITTEN = 1,
    /// One count and one datatype describe all that the call uses.
    DESCRIBED = 2,
    /// The call's request covers the whole operation.
    REQUESTED = 4,
    /// The call is done with the buffer when it returns.
    BLOCKED_ON = 8,
};

/// Prepares `array` for a call, or raises an error and returns its code.
int wasmpi_open_section(const char *call, struct section *section, const struct descriptor *array, enum section_use use);

/// After the call, which made `request` unless it failed or blocks.
int wasmpi_close_section(const char *call, struct section *section, int error, MPI_Request request);

// ---- Callbacks and attributes: callbacks.c

/// The `extra_state` that C is given: the user's, with the user's procedures in the call's order.
struct callbacks {
    MPI_Aint state;
    /// A generalized request's procedures get the user's own variable, as in other MPIs.
    void *variable;
    void *procedures[3];
};

static inline struct callbacks *kept(struct callbacks callbacks) {
    return memcpy(wasmpi_allocate(sizeof callbacks), &callbacks, sizeof callbacks);
}

/// What C calls, named after the parameters that take them.
MPI_Comm_copy_attr_function wasmpi_copy_attr_fn, wasmpi_copy_fn;
MPI_Comm_delete_attr_function wasmpi_delete_attr_fn, wasmpi_delete_fn;
MPI_Grequest_query_function wasmpi_query_fn;
MPI_Grequest_free_function wasmpi_free_fn;
MPI_Grequest_cancel_function wasmpi_cancel_fn;
MPI_Datarep_conversion_function wasmpi_read_conversion_fn, wasmpi_write_conversion_fn;
MPI_Datarep_conversion_function_c wasmpi_read_conversion_fn_c, wasmpi_write_conversion_fn_c;
MPI_Datarep_extent_function wasmpi_dtype_file_extent_fn;

/// What C calls in place of the user's `procedure`, or null if that is the one for no conversion.
void *wasmpi_relay(void *procedure, void *relay);

/// The value that Fortran sees of an attribute that C sees as `pointer`.
MPI_Aint wasmpi_attribute_value(enum kind kind, int handle, int key, void *pointer);
