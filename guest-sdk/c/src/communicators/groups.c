// Groups. The guest keeps only the session that each came from.
#include "communicators/similarity.h"
#include "core/objects.h"

typedef wasmpi_mpi_groups_range_t range_t;

MPI_Group wasmpi_adopt_group(uint32_t handle, uint32_t session) {
    if (handle != ID(MPI_GROUP_EMPTY)) {
        struct object *object = wasmpi_register(GROUP, handle, sizeof *object);
        object->origin = session;
    }
    return POINTER(handle);
}

API(Group_size, MPI_Group group, int *size) {
    wasmpi_mpi_groups_description_t description;
    return RAISE(UNOWNED, RUNNING() ?: HOST(groups_describe, ID(group), &description)
        ?: PRESENT(size) ?: STORE(size, description.size));
}

API(Group_rank, MPI_Group group, int *rank) {
    wasmpi_mpi_groups_description_t description;
    return RAISE(UNOWNED, RUNNING() ?: HOST(groups_describe, ID(group), &description)
        ?: PRESENT(rank) ?: STORE(rank, description.rank.is_some ? (int)description.rank.val : MPI_UNDEFINED));
}

API(Group_compare, MPI_Group first, MPI_Group second, int *result) {
    wasmpi_mpi_groups_similarity_t similarity;
    return RAISE(UNOWNED, RUNNING() ?: HOST(groups_compare, ID(first), ID(second), &similarity)
        ?: PRESENT(result) ?: STORE(result, comparison_result(similarity)));
}

API(Group_translate_ranks, MPI_Group from, int n, const int ranks[], MPI_Group to, int translated[]) {
    RETURNED(wasmpi_mpi_groups_list_rank, found);
    CHECK(UNOWNED, RUNNING() ?: ARRAY(ranks, n) ?: ARRAY(translated, n)
        ?: HOST(groups_translate, ID(from), &LIST(wasmpi_mpi_groups_list_rank_t, ranks, n), ID(to), &found));
    memcpy(translated, ITEMS(found), found.len * sizeof *translated);
    return MPI_SUCCESS;
}

static int combine(wasmpi_mpi_groups_set_operation_t operation, MPI_Group first, MPI_Group second, MPI_Group *newgroup) {
    uint32_t made;
    TRY(RUNNING() ?: PRESENT(newgroup) ?: HOST(groups_combine, operation, ID(first), ID(second), &made));
    *newgroup = wasmpi_adopt_group(made, session_of_group(first) ?: session_of_group(second));
    return MPI_SUCCESS;
}

#define SET_OPERATION(name, OPERATION)                                                                  \
    API(Group_##name, MPI_Group first, MPI_Group second, MPI_Group *newgroup) {                         \
        return RAISE(UNOWNED, combine(WASMPI_MPI_GROUPS_SET_OPERATION_##OPERATION, first, second, newgroup)); \
    }
SET_OPERATION(union, UNION)
SET_OPERATION(intersection, INTERSECTION)
SET_OPERATION(difference, DIFFERENCE)

static int subset(bool keep, MPI_Group group, int n, range_t *ranges, MPI_Group *newgroup) {
    __auto_type list = LIST(wasmpi_mpi_groups_list_range_t, ranges, n);
    uint32_t made;
    TRY(RUNNING() ?: ARRAY(ranges, n) ?: PRESENT(newgroup)
        ?: (keep ? HOST(groups_select, ID(group), &list, &made) : HOST(groups_exclude, ID(group), &list, &made)));
    *newgroup = wasmpi_adopt_group(made, session_of_group(group));
    return MPI_SUCCESS;
}

static int listed_subset(bool keep, MPI_Group group, int n, const int ranks[], MPI_Group *newgroup) {
    TRY(ARRAY(ranks, n));
    SCRATCH(range_t, ranges, n);
    for (int i = 0; i < n; i++) ranges[i] = (range_t){ranks[i], ranks[i], 1};
    return subset(keep, group, n, ranges, newgroup);
}

_Static_assert(sizeof(range_t) == sizeof(int[3]), "MPI's triplets are passed as they are");

#define SUBSETS(name, keep)                                                                  \
    API(Group_##name, MPI_Group group, int n, const int ranks[], MPI_Group *newgroup) {      \
        return RAISE(UNOWNED, listed_subset(keep, group, n, ranks, newgroup));               \
    }                                                                                        \
    API(Group_range_##name, MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup) {  \
        return RAISE(UNOWNED, subset(keep, group, n, (range_t *)ranges, newgroup));          \
    }
SUBSETS(incl, true)
SUBSETS(excl, false)

API(Group_free, MPI_Group *group) {
    CHECK(UNOWNED, RUNNING() ?: PRESENT(group));
    // Constructors return MPI_GROUP_EMPTY, and their callers free whatever they get.
    if (*group != MPI_GROUP_EMPTY) {
        struct object *object;
        CHECK(UNOWNED, FIND(*group, &object) ?: HOST(groups_free, ID(*group)));
        wasmpi_forget(GROUP, object);
    }
    *group = MPI_GROUP_NULL;
    return MPI_SUCCESS;
}
