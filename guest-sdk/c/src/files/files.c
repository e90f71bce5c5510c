// Opening, closing and resizing files, and their hints and error handlers.
#include "files/files.h"

#include "core/errors.h"
#include "core/info.h"

static const struct known_hint file_hints[] = {
    {.key = "filename", .fixed = true},
    {.key = "collective_buffering", .initial = "true", .fixed = true},
    {.key = "cb_block_size", .initial = "1048576", .fixed = true},
    {.key = "cb_buffer_size", .initial = "8388608", .fixed = true},
    {.key = "mpi_assert_memory_alloc_kinds"},
    {.key = "mpi_memory_alloc_kinds", .initial = MEMORY_KINDS, .fixed = true},
    {0},
};

int wasmpi_set_file_hints(struct file *file, MPI_Info info) {
    const struct hint *pairs;
    TRY(wasmpi_read_info(info, &pairs));
    wasmpi_keep_hints(&file->object, file_hints, pairs);
    return MPI_SUCCESS;
}

/// Drops the prefix by which a program tells ROMIO the kind of file system.
static imports_list_u8_t host_name(const char *name) {
    static const char *const prefixes[] = {"ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:", "pvfs2:"};
    for (size_t i = 0; i < LENGTH(prefixes); i++)
        if (!strncmp(name, prefixes[i], strlen(prefixes[i]))) name += strlen(prefixes[i]);
    return LIST(imports_list_u8_t, (const uint8_t *)name, strlen(name));
}

API(File_open, MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh) {
    struct communicator *parent;
    CHECK(MPI_FILE_NULL, PRESENT(fh));
    *fh = MPI_FILE_NULL;
    CHECK(MPI_FILE_NULL, FIND(comm, &parent) ?: PRESENT(filename) ?: VALID_INFO(info));
    imports_list_u8_t name = host_name(filename);
    progress_t progress = RUN(files_open, ID(comm), &name, amode);
    CHECK(MPI_FILE_NULL, error_of(progress));
    struct file *file = wasmpi_register(OPEN_FILE, value_of(progress), sizeof *file);
    file->object.origin = parent->object.origin;
    file->object.errhandler = wasmpi_errhandler_for(&OWNER(MPI_FILE_NULL));
    file->amode = amode;
    file->etype = file->filetype = (struct ingredient){.predefined = MPI_BYTE};
    file->datarep = &wasmpi_native_datarep;
    wasmpi_set_hint(&file->object, "filename", filename);
    *fh = POINTER(file->object.handle);
    return RAISE(*fh, wasmpi_set_file_hints(file, info));
}

API(File_close, MPI_File *fh) {
    struct file *file;
    CHECK(MPI_FILE_NULL, PRESENT(fh));
    CHECK(*fh, find_file(*fh, &file)
        ?: REQUIRE(!file->split, MPI_ERR_FILE_IN_USE, "MPI_File_%s_end has not been called", file->split));
    progress_t progress = RUN(files_close, ID(*fh), BLOCKING);
    int code = RAISE(*fh, error_of(progress));
    // One that fails once it has started leaves the file closed.
    if (state_of(progress) == REFUSED) return code;
    wasmpi_release_recipe(file->etype.recipe);
    wasmpi_release_recipe(file->filetype.recipe);
    wasmpi_forget(OPEN_FILE, &file->object);
    *fh = MPI_FILE_NULL;
    return code;
}

API(File_delete, const char *filename, MPI_Info info) {
    CHECK(MPI_FILE_NULL, RUNNING() ?: PRESENT(filename) ?: VALID_INFO(info));
    imports_list_u8_t name = host_name(filename);
    return RAISE(MPI_FILE_NULL, error_of(RUN(files_delete, &name)));
}

API(File_get_amode, MPI_File fh, int *amode) {
    struct file *file;
    return RAISE(fh, find_file(fh, &file) ?: PRESENT(amode) ?: STORE(amode, file->amode));
}

API(File_get_group, MPI_File fh, MPI_Group *group) {
    struct file *file;
    uint32_t made;
    CHECK(fh, find_file(fh, &file) ?: PRESENT(group) ?: HOST(files_members, ID(fh), &made));
    *group = wasmpi_adopt_group(made, file->object.origin);
    return MPI_SUCCESS;
}

API(File_set_info, MPI_File fh, MPI_Info info) {
    struct file *file;
    return RAISE(fh, find_file(fh, &file) ?: wasmpi_set_file_hints(file, info));
}

API(File_get_info, MPI_File fh, MPI_Info *info) {
    struct file *file;
    CHECK(fh, find_file(fh, &file) ?: PRESENT(info));
    wasmpi_report_hints(&file->object, file_hints, info);
    return MPI_SUCCESS;
}

API(File_get_size, MPI_File fh, MPI_Offset *size) {
    return RAISE(fh, PRESENT(size) ?: with_offset(RUN(files_size, ID(fh)), size));
}

API(File_set_size, MPI_File fh, MPI_Offset size) { return RAISE(fh, error_of(RUN(files_set_size, ID(fh), size))); }

API(File_preallocate, MPI_File fh, MPI_Offset size) { return RAISE(fh, error_of(RUN(files_preallocate, ID(fh), size))); }

API(File_sync, MPI_File fh) { return RAISE(fh, error_of(RUN(files_sync, ID(fh)))); }

API(File_set_atomicity, MPI_File fh, int flag) {
    struct file *file;
    CHECK(fh, find_file(fh, &file) ?: error_of(RUN(files_set_atomic, ID(fh), flag)));
    file->is_atomic = flag;
    return MPI_SUCCESS;
}

API(File_get_atomicity, MPI_File fh, int *flag) {
    struct file *file;
    return RAISE(fh, find_file(fh, &file) ?: PRESENT(flag) ?: STORE(flag, file->is_atomic));
}

ERRHANDLER_CALLS(File)
