// What a Fortran binding tells the library about its compiler. The datatypes have fixed sizes, so
// only a compiler that agrees with them is taken.
#include "core/info.h"

enum { WIDEST_LOGICAL = 16 };

static struct object compiler;
static bool is_compiler_known, are_booleans_known;

static int check_sizes(const struct hint *pairs) {
    static const char *const sizes[][2] = {
        {"mpi_logical_size", "4"}, {"mpi_integer_size", "4"}, {"mpi_real_size", "4"}, {"mpi_double_precision_size", "8"}};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        const char *size = wasmpi_hint(pairs, sizes[i][0]);
        TRY(REQUIRE(!size || !strcmp(size, sizes[i][1]), MPI_ERR_ABI, "%s is %s, but its datatype has %s bytes",
                    sizes[i][0], size, sizes[i][1]));
    }
    return MPI_SUCCESS;
}

API(Abi_set_fortran_info, MPI_Info info) {
    const struct hint *pairs;
    CHECK(UNOWNED, wasmpi_read_info(info, &pairs)
        ?: REQUIRE(!is_compiler_known, MPI_ERR_ABI, "the Fortran compiler has been described already") ?: check_sizes(pairs));
    for (; pairs; pairs = pairs->next) wasmpi_set_hint(&compiler, pairs->key, pairs->value);
    is_compiler_known = true;
    return MPI_SUCCESS;
}

API(Abi_get_fortran_info, MPI_Info *info) {
    CHECK(UNOWNED, PRESENT(info));
    *info = MPI_INFO_NULL;
    if (is_compiler_known) wasmpi_new_info(compiler.hints, info);
    return MPI_SUCCESS;
}

static int check_logicals(int size, const void *logical_true, const void *logical_false) {
    return PRESENT(logical_true) ?: PRESENT(logical_false)
        ?: REQUIRE(size <= WIDEST_LOGICAL && size > 0 && __builtin_popcount(size) == 1, MPI_ERR_ARG,
                   "a LOGICAL of %d bytes is not one of 1, 2, 4, 8 or 16", size);
}

API(Abi_set_fortran_booleans, int logical_size, void *logical_true, void *logical_false) {
    static const char zeros[WIDEST_LOGICAL];
    CHECK(UNOWNED, check_logicals(logical_size, logical_true, logical_false)
        ?: REQUIRE(!are_booleans_known, MPI_ERR_ABI, "Fortran's booleans have been set already")
        ?: REQUIRE(!memcmp(logical_false, zeros, logical_size) && *(char *)logical_true == 1
                       && !memcmp((char *)logical_true + 1, zeros, logical_size - 1),
                   MPI_ERR_ABI, "the logical operators need .TRUE. to be 1 and .FALSE. to be 0"));
    are_booleans_known = true;
    return MPI_SUCCESS;
}

API(Abi_get_fortran_booleans, int logical_size, void *logical_true, void *logical_false, int *is_set) {
    CHECK(UNOWNED, check_logicals(logical_size, logical_true, logical_false) ?: PRESENT(is_set));
    if (are_booleans_known) {
        memset(logical_false, 0, logical_size);
        *(char *)memset(logical_true, 0, logical_size) = 1;
    }
    return STORE(is_set, are_booleans_known);
}
