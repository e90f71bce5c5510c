// What the guest keeps about an open file, and about data representations.
#pragma once

#include "core/requests.h"
#include "datatypes/recipes.h"

enum direction { READ, WRITE };

struct datarep {
    const struct datarep *next;
    const char *name;
    wasmpi_mpi_files_representation_t representation;
    /// The rest is only for one of the user's, whose data the host gets as bytes.
    MPI_Datarep_extent_function *extent;
    /// By direction. Null leaves the data as it is.
    void *conversions[2];
    bool has_large_counts;
    void *state;
};

extern const struct datarep wasmpi_native_datarep;

struct file {
    struct object object;
    int amode;
    bool is_atomic;
    MPI_Offset displacement;
    struct ingredient etype, filetype;
    const struct datarep *datarep;
    /// The split collective that has begun, by the name that its two calls share, or null.
    const char *split;
    MPI_Request split_request;
};

/// The null handle has a record too, for its error handler.
static inline int find_file(MPI_File fh, struct file **file) {
    return fh == MPI_FILE_NULL ? wasmpi_not_found(OPEN_FILE, ID(fh)) : FIND(fh, file);
}

/// Stores the size or offset that a call has given.
static inline int with_offset(progress_t progress, MPI_Offset *offset) {
    return error_of(progress) ?: STORE(offset, wasmpi_status.bytes);
}

/// Keeps the hints of `info` that files know.
int wasmpi_set_file_hints(struct file *file, MPI_Info info);

int wasmpi_find_datarep(const char *name, const struct datarep **datarep);

/// A datatype as it lies in a file, under a handle of the host's that lasts to the end of the block.
struct stored_type {
    uint32_t handle;
    wasmpi_mpi_datatypes_description_t description;
    /// The size that all its elements have in a representation of the user's, or -1.
    int64_t element_size;
};
void wasmpi_free_stored_type(struct stored_type *stored);
#define STORED_TYPE(name) __attribute__((cleanup(wasmpi_free_stored_type))) struct stored_type name = {0}

int wasmpi_store_type(const struct datarep *datarep, MPI_Datatype datatype, struct stored_type *stored);

/// Replaces `*data` by bytes in a representation of the user's. They are freed when the hook is
/// released, and what was read is converted when it is done.
int wasmpi_begin_conversion(const struct datarep *datarep, enum direction direction, buffer_t *data, struct hook **hook);
