// What the guests that test parallel I/O share.
#pragma once

#include "../c/expect.h"

/// A new file that all ranks have open.
static inline MPI_File scratch_file(const char *name) {
    MPI_File fh;
    OK(MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                     MPI_INFO_NULL, &fh));
    return fh;
}

static inline int count_of(const MPI_Status *status, MPI_Datatype datatype) {
    int count;
    OK(MPI_Get_count(status, datatype, &count));
    return count;
}

/// What a call that stores an offset or a size gives.
#define OFFSET_FROM(call, ...)                \
    ({                                        \
        MPI_Offset offset_;                   \
        OK(call(__VA_ARGS__, &offset_));      \
        offset_;                              \
    })

/// Sees every `world_size`th item, from its own.
static inline void interleave(MPI_File fh, MPI_Offset displacement, MPI_Datatype item, const char *datarep) {
    MPI_Datatype filetype;
    OK(MPI_Type_create_subarray(1, &world_size, &(int){1}, &world_rank, MPI_ORDER_C, item, &filetype));
    OK(MPI_Type_commit(&filetype));
    OK(MPI_File_set_view(fh, displacement, item, filetype, datarep, MPI_INFO_NULL));
    OK(MPI_Type_free(&filetype));
}
