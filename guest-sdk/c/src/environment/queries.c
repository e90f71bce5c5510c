// Questions about the implementation and the machine, the clock, and memory.
#include "core/info.h"

API_RETURNING(double, Wtime, void) { return wasmpi_mpi_job_now(); }

API_RETURNING(double, Wtick, void) { return 1e-9; }

int MPIX_Charge_time(double seconds, int *is_simulated) {
    bool was_charged = wasmpi_mpi_job_charge_time(seconds);
    return is_simulated ? STORE(is_simulated, was_charged) : MPI_SUCCESS;
}

API(Get_version, int *version, int *subversion) {
    return RAISE(UNOWNED, PRESENT(version) ?: PRESENT(subversion)
        ?: STORE(version, MPI_VERSION) ?: STORE(subversion, MPI_SUBVERSION));
}

API(Abi_get_version, int *major, int *minor) {
    return RAISE(UNOWNED, PRESENT(major) ?: PRESENT(minor)
        ?: STORE(major, MPI_ABI_VERSION) ?: STORE(minor, MPI_ABI_SUBVERSION));
}

API(Get_library_version, char *version, int *length) {
    return RAISE(UNOWNED, PRESENT(version) ?: PRESENT(length)
        ?: STORE(length, wasmpi_put_text(version, MPI_MAX_LIBRARY_VERSION_STRING, "wasmpi: MPI 5.0 for " ARCHITECTURE)));
}

API(Get_processor_name, char *name, int *length) {
    CHECK(UNOWNED, PRESENT(name) ?: PRESENT(length));
    const struct hint *environment;
    CHECK(UNOWNED, wasmpi_read_info(MPI_INFO_ENV, &environment));
    return STORE(length, wasmpi_put_text(name, MPI_MAX_PROCESSOR_NAME, wasmpi_hint(environment, "host") ?: ""));
}

API(Abi_get_info, MPI_Info *info) {
    CHECK(UNOWNED, PRESENT(info));
    struct object *object = wasmpi_new_info(NULL, info);
    wasmpi_set_number_hint(object, "mpi_aint_size", sizeof(MPI_Aint));
    wasmpi_set_number_hint(object, "mpi_count_size", sizeof(MPI_Count));
    wasmpi_set_number_hint(object, "mpi_offset_size", sizeof(MPI_Offset));
    return MPI_SUCCESS;
}

API(Get_hw_resource_info, MPI_Info *info) {
    CHECK(UNOWNED, RUNNING() ?: PRESENT(info));
    // A sandbox is tied to no part of the hardware.
    wasmpi_new_info(NULL, info);
    return MPI_SUCCESS;
}

API(Alloc_mem, MPI_Aint size, MPI_Info info, void *baseptr) {
    const struct hint *pairs;
    CHECK(UNOWNED, RUNNING() ?: NOT_NEGATIVE(size, MPI_ERR_ARG) ?: wasmpi_read_info(info, &pairs) ?: PRESENT(baseptr));
    const char *wanted = wasmpi_hint(pairs, "mpi_minimum_memory_alignment") ?: "1";
    size_t alignment = strtoul(wanted, NULL, 10);
    CHECK(UNOWNED, REQUIRE(__builtin_popcountl(alignment) == 1, MPI_ERR_INFO_VALUE,
                           "mpi_minimum_memory_alignment is \"%s\", and must be a power of two", wanted));
    return RAISE(UNOWNED, REQUIRE(!posix_memalign(baseptr, alignment > 16 ? alignment : 16, size ?: 1),
                                  MPI_ERR_NO_MEM, "the rank has no memory left for %ld bytes", size));
}

API(Free_mem, void *base) {
    free(base);
    return MPI_SUCCESS;
}

// Only a profiling layer gives this call a meaning.
API(Pcontrol, UNUSED const int level, ...) { return MPI_SUCCESS; }
