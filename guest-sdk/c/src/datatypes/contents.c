// Giving back the arguments that a datatype was made from.
#include "datatypes/recipes.h"

struct envelope {
    int combiner;
    int64_t lengths[DESTINATIONS];
    int64_t datatypes;
    const struct recipe *recipe;
};

/// `large` says whether the caller has a place for large counts.
static int open_envelope(MPI_Datatype datatype, bool large, struct envelope *envelope) {
    struct datatype *record;
    TRY(find_datatype(datatype, &record));
    const struct recipe *recipe = record->recipe;
    *envelope = (struct envelope){.combiner = MPI_COMBINER_NAMED, .recipe = recipe};
    if (!recipe) return MPI_SUCCESS;
    envelope->combiner = recipe->combiner;
    envelope->datatypes = recipe->ingredient_count;
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        envelope->lengths[recipe->arguments[i].destination] += recipe->arguments[i].length;
    return REQUIRE(large || !envelope->lengths[LARGE_COUNTS], MPI_ERR_TYPE,
                   "the datatype was made by a large-count call, so it needs the _c form of this one");
}

#define ENVELOPE(large)                                                                                  \
    (open_envelope(datatype, large, &envelope)                                                           \
     ?: PRESENT(integers) ?: PRESENT(addresses) ?: PRESENT(datatypes) ?: PRESENT(combiner)               \
     ?: STORE(integers, envelope.lengths[INTEGERS]) ?: STORE(addresses, envelope.lengths[ADDRESSES])     \
     ?: STORE(datatypes, envelope.datatypes) ?: STORE(combiner, envelope.combiner))

API(Type_get_envelope, MPI_Datatype datatype, int *integers, int *addresses, int *datatypes, int *combiner) {
    struct envelope envelope;
    return RAISE(UNOWNED, ENVELOPE(false));
}

API(Type_get_envelope_c, MPI_Datatype datatype, MPI_Count *integers, MPI_Count *addresses, MPI_Count *counts,
    MPI_Count *datatypes, int *combiner) {
    struct envelope envelope;
    return RAISE(UNOWNED, ENVELOPE(true) ?: PRESENT(counts) ?: STORE(counts, envelope.lengths[LARGE_COUNTS]));
}

#define FITS(array, needed)                                                                           \
    (REQUIRE(max_##array >= (needed), MPI_ERR_ARG, "`max_%s` is %lld, but the datatype has %lld", #array, \
             (long long)max_##array, (long long)(needed)) ?: PRESENT_IF(needed, array))

static int get_contents(MPI_Datatype datatype, bool large, MPI_Count max_integers, MPI_Count max_addresses,
                        MPI_Count max_counts, MPI_Count max_datatypes, int *integers, MPI_Aint *addresses,
                        MPI_Count *counts, MPI_Datatype *datatypes) {
    struct envelope envelope;
    TRY(open_envelope(datatype, large, &envelope)
        ?: REQUIRE(envelope.recipe, MPI_ERR_TYPE, "a predefined datatype has no contents")
        ?: FITS(integers, envelope.lengths[INTEGERS]) ?: FITS(addresses, envelope.lengths[ADDRESSES])
        ?: FITS(counts, envelope.lengths[LARGE_COUNTS]) ?: FITS(datatypes, envelope.datatypes));
    const struct recipe *recipe = envelope.recipe;
    for (int i = 0; i < MAX_ARGUMENTS; i++) {
        enum destination destination = recipe->arguments[i].destination;
        for (size_t j = 0; j < recipe->arguments[i].length; j++) {
            int64_t value = recipe->arguments[i].values[j];
            if (destination == INTEGERS) *integers++ = value;
            if (destination == ADDRESSES) *addresses++ = value;
            if (destination == LARGE_COUNTS) *counts++ = value;
        }
    }
    for (size_t i = 0; i < recipe->ingredient_count; i++) {
        struct ingredient ingredient = recipe->ingredients[i];
        if (ingredient.recipe) TRY(wasmpi_make_datatype(ingredient.recipe, &datatypes[i]));
        else datatypes[i] = ingredient.predefined;
    }
    return MPI_SUCCESS;
}

API(Type_get_contents, MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes,
    int integers[], MPI_Aint addresses[], MPI_Datatype datatypes[]) {
    return RAISE(UNOWNED, get_contents(datatype, false, max_integers, max_addresses, 0, max_datatypes, integers,
                                       addresses, NULL, datatypes));
}

API(Type_get_contents_c, MPI_Datatype datatype, MPI_Count max_integers, MPI_Count max_addresses, MPI_Count max_counts,
    MPI_Count max_datatypes, int integers[], MPI_Aint addresses[], MPI_Count counts[], MPI_Datatype datatypes[]) {
    return RAISE(UNOWNED, get_contents(datatype, true, max_integers, max_addresses, max_counts, max_datatypes,
                                       integers, addresses, counts, datatypes));
}
