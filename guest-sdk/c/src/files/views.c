// Views, and the pointers that move through them.
#include "core/info.h"
#include "files/files.h"

/// Keeps a type of the view, which the user may now free.
static void keep(struct ingredient *kept, MPI_Datatype datatype) {
    const struct datatype *record = lookup(DATATYPE, ID(datatype));
    struct recipe *recipe = is_derived(record) ? record->recipe : NULL;
    if (recipe) recipe->references++;
    wasmpi_release_recipe(kept->recipe);
    *kept = (struct ingredient){recipe, datatype};
}

static int give_back(struct ingredient kept, MPI_Datatype *datatype) {
    *datatype = kept.predefined;
    return kept.recipe ? wasmpi_make_datatype(kept.recipe, datatype) ?: HOST(datatypes_commit, ID(*datatype)) : MPI_SUCCESS;
}

API(File_set_view, MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype, const char *datarep,
    MPI_Info info) {
    struct file *file;
    const struct datarep *found;
    STORED_TYPE(stored_etype);
    STORED_TYPE(stored_filetype);
    CHECK(fh, find_file(fh, &file) ?: VALID_INFO(info) ?: wasmpi_find_datarep(datarep, &found)
        ?: wasmpi_store_type(found, etype, &stored_etype) ?: wasmpi_store_type(found, filetype, &stored_filetype)
        ?: with_offset(RUN(files_set_view, ID(fh), disp == MPI_DISPLACEMENT_CURRENT ? NULL : &disp, stored_etype.handle,
                           stored_filetype.handle, found->representation), &file->displacement));
    keep(&file->etype, etype);
    keep(&file->filetype, filetype);
    file->datarep = found;
    return RAISE(fh, wasmpi_set_file_hints(file, info));
}

API(File_get_view, MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype, char *datarep) {
    struct file *file;
    CHECK(fh, find_file(fh, &file) ?: PRESENT(disp) ?: PRESENT(etype) ?: PRESENT(filetype) ?: PRESENT(datarep)
        ?: give_back(file->etype, etype) ?: give_back(file->filetype, filetype));
    wasmpi_put_text(datarep, MPI_MAX_DATAREP_STRING, file->datarep->name);
    return STORE(disp, file->displacement);
}

#define TYPE_EXTENT(c, Count, Displacement, Bytes)                                                       \
    API(File_get_type_extent##c, MPI_File fh, MPI_Datatype datatype, Bytes *extent) {                    \
        struct file *file;                                                                               \
        STORED_TYPE(stored);                                                                             \
        return RAISE(fh, find_file(fh, &file) ?: PRESENT(extent)                                         \
            ?: wasmpi_store_type(file->datarep, datatype, &stored) ?: STORE(extent, stored.description.extent)); \
    }
BOTH_WIDTHS(TYPE_EXTENT)

static int host_whence(int whence, wasmpi_mpi_files_whence_t *from) {
    switch (whence) {
    case MPI_SEEK_SET: *from = WASMPI_MPI_FILES_WHENCE_START; return MPI_SUCCESS;
    case MPI_SEEK_CUR: *from = WASMPI_MPI_FILES_WHENCE_CURRENT; return MPI_SUCCESS;
    case MPI_SEEK_END: *from = WASMPI_MPI_FILES_WHENCE_END; return MPI_SUCCESS;
    default: return wasmpi_reject(MPI_ERR_ARG, "`whence` is %d, and must be MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
    }
}

API(File_seek, MPI_File fh, MPI_Offset offset, int whence) {
    wasmpi_mpi_files_whence_t from = 0;
    return RAISE(fh, host_whence(whence, &from) ?: error_of(RUN(files_seek, ID(fh), offset, from)));
}

API(File_seek_shared, MPI_File fh, MPI_Offset offset, int whence) {
    wasmpi_mpi_files_whence_t from = 0;
    return RAISE(fh, host_whence(whence, &from) ?: error_of(RUN(files_seek_shared, ID(fh), offset, from)));
}

API(File_get_position, MPI_File fh, MPI_Offset *offset) {
    return RAISE(fh, PRESENT(offset) ?: with_offset(RUN(files_seek, ID(fh), 0, WASMPI_MPI_FILES_WHENCE_CURRENT), offset));
}

API(File_get_position_shared, MPI_File fh, MPI_Offset *offset) {
    return RAISE(fh, PRESENT(offset) ?: with_offset(RUN(files_shared_position, ID(fh)), offset));
}

API(File_get_byte_offset, MPI_File fh, MPI_Offset offset, MPI_Offset *disp) {
    return RAISE(fh, PRESENT(disp) ?: HOST(files_byte_offset, ID(fh), offset, disp));
}
