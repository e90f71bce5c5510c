// The guest's part of datatypes: units of strides, envelopes and contents, and counts in a status.
#include "expect.h"

static void expect_shape(MPI_Datatype type, MPI_Count size, MPI_Count lb, MPI_Count extent) {
    MPI_Count found[3];
    OK(MPI_Type_size_c(type, &found[0]) ?: MPI_Type_get_extent_c(type, &found[1], &found[2]));
    EXPECT_EQUAL(found[0], size);
    EXPECT_EQUAL(found[1], lb);
    EXPECT_EQUAL(found[2], extent);
}

static void contents_outlive_the_types_in_them(void) {
    MPI_Datatype vector, indexed, structure, types[2], inner;
    OK(MPI_Type_vector(3, 2, 4, MPI_DOUBLE, &vector));
    OK(MPI_Type_indexed(2, (int[]){1, 1}, (int[]){2, 1}, vector, &indexed));
    OK(MPI_Type_create_struct(2, (int[]){1, 5}, (MPI_Aint[]){0, 240}, (MPI_Datatype[]){indexed, MPI_CHAR}, &structure));
    OK(MPI_Type_free(&vector) ?: MPI_Type_free(&indexed));

    int integers[5], lengths[3], combiner;
    MPI_Aint addresses[2];
    OK(MPI_Type_get_envelope(structure, &lengths[0], &lengths[1], &lengths[2], &combiner));
    EXPECT(combiner == MPI_COMBINER_STRUCT && lengths[0] == 3 && lengths[1] == 2 && lengths[2] == 2);
    EXPECT_EQUAL(MPI_Type_get_contents(structure, 2, 2, 2, integers, addresses, types), MPI_ERR_ARG);
    OK(MPI_Type_get_contents(structure, 3, 2, 2, integers, addresses, types) ?: MPI_Type_free(&structure));
    EXPECT(integers[2] == 5 && addresses[1] == 240 && types[1] == MPI_CHAR);
    expect_shape(types[0], 96, 80, 160);
    OK(MPI_Type_get_contents(types[0], 5, 0, 1, integers, NULL, &inner));
    EXPECT_SAME(integers, ((int[]){2, 1, 1, 2, 1}), 5);
    expect_shape(inner, 48, 0, 80);
    OK(MPI_Type_free(&inner) ?: MPI_Type_free(&types[0]));
}

/// Rebuilding each use of a shared type separately would take 2^24 steps.
static void shared_parts_are_rebuilt_once(void) {
    MPI_Datatype type, both, types[2];
    OK(MPI_Type_contiguous(0, MPI_INT, &type));
    for (int level = 0; level < 24; level++) {
        OK(MPI_Type_create_struct(2, (int[]){0, 0}, (MPI_Aint[]){0, 0}, (MPI_Datatype[]){type, type}, &both));
        OK(MPI_Type_free(&type));
        type = both;
    }
    OK(MPI_Type_get_contents(type, 3, 2, 2, (int[3]){0}, (MPI_Aint[2]){0}, types));
    OK(MPI_Type_free(&types[0]) ?: MPI_Type_free(&types[1]) ?: MPI_Type_free(&type));
}

/// These levels vanish from the compiled type, so no limit applies to them.
static void a_long_chain_of_types_is_rebuilt_and_freed(void) {
    MPI_Datatype type, outer, inner;
    OK(MPI_Type_dup(MPI_INT, &type));
    for (int level = 0; level < 300000; level++) {
        OK(MPI_Type_contiguous(1, type, &outer) ?: MPI_Type_free(&type));
        type = outer;
    }
    OK(MPI_Type_get_contents(type, 1, 0, 1, (int[1]){0}, NULL, &inner));
    expect_shape(inner, 4, 0, 4);
    OK(MPI_Type_free(&inner) ?: MPI_Type_free(&type));
}

static void large_counts(void) {
    MPI_Datatype huge, old;
    MPI_Count lengths[4], count;
    int small, combiner;
    OK(MPI_Type_contiguous_c(1LL << 33, MPI_SHORT, &huge));
    expect_shape(huge, 1LL << 34, 0, 1LL << 34);
    OK(MPI_Type_size(huge, &small));
    EXPECT_EQUAL(small, MPI_UNDEFINED);
    EXPECT_EQUAL(MPI_Type_get_envelope(huge, &small, &small, &small, &combiner), MPI_ERR_TYPE);
    OK(MPI_Type_get_envelope_c(huge, &lengths[0], &lengths[1], &lengths[2], &lengths[3], &combiner));
    EXPECT_SAME(lengths, ((MPI_Count[]){0, 0, 1, 1}), 4);
    OK(MPI_Type_get_contents_c(huge, 0, 0, 1, 1, NULL, NULL, &count, &old));
    EXPECT(count == 1LL << 33 && old == MPI_SHORT);

    MPI_Status status;
    OK(MPI_Status_set_elements_c(&status, huge, 3LL << 33) ?: MPI_Get_count(&status, huge, &small));
    EXPECT_EQUAL(small, 3);
    OK(MPI_Get_elements(&status, huge, &small) ?: MPI_Get_elements_c(&status, huge, &count));
    EXPECT(small == MPI_UNDEFINED && count == 3LL << 33);
    EXPECT_EQUAL(MPI_Type_vector_c(2, 1, 1LL << 40, huge, &old), MPI_ERR_ARG);
    OK(MPI_Type_free(&huge));
}

static void calls_of_mpi_1(void) {
    MPI_Datatype vector, structure;
    MPI_Aint bounds[3];
    OK(MPI_Type_hvector(2, 1, 12, MPI_INT, &vector) ?: MPI_Type_struct(1, (int[]){1}, (MPI_Aint[]){8}, &vector, &structure));
    OK(MPI_Type_lb(structure, &bounds[0]) ?: MPI_Type_extent(structure, &bounds[1]) ?: MPI_Type_ub(structure, &bounds[2]));
    EXPECT_SAME(bounds, ((MPI_Aint[]){8, 16, 24}), 3);
    OK(MPI_Type_free(&vector) ?: MPI_Type_free(&structure));
}

static void types_chosen_by_precision(void) {
    MPI_Datatype single, wider, again, small, pair, inner;
    OK(MPI_Type_create_f90_real(6, MPI_UNDEFINED, &single) ?: MPI_Type_create_f90_real(6, 38, &wider));
    OK(MPI_Type_create_f90_real(6, 38, &again) ?: MPI_Type_create_f90_integer(3, &small));
    EXPECT(again == wider);
    expect_shape(single, 4, 0, 4);
    expect_shape(wider, 8, 0, 8);
    expect_shape(small, 2, 0, 2);
    OK(MPI_Type_match_size(MPI_TYPECLASS_REAL, 2, &inner) ?: MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 4, &pair));
    EXPECT(inner == MPI_REAL2 && pair == MPI_COMPLEX4);
    OK(MPI_Type_create_f90_real(1, MPI_UNDEFINED, &inner));
    expect_shape(inner, 4, 0, 4);
    double sum = 1.5;
    OK(MPI_Reduce_local(&(double){2}, &sum, 1, wider, MPI_SUM));
    EXPECT(sum == 3.5);

    int integers[2];
    OK(MPI_Type_contiguous(2, wider, &pair) ?: MPI_Type_get_contents(pair, 1, 0, 1, integers, NULL, &inner));
    EXPECT(inner == wider);
    OK(MPI_Type_free(&pair) ?: MPI_Type_get_contents(wider, 2, 0, 0, integers, NULL, NULL));
    EXPECT_SAME(integers, ((int[]){6, 38}), 2);
    OK(MPI_Type_get_contents(small, 1, 0, 0, integers, NULL, NULL));
    EXPECT_EQUAL(integers[0], 3);
    EXPECT_EQUAL(MPI_Type_free(&wider), MPI_ERR_TYPE);
    EXPECT_EQUAL(MPI_Type_create_f90_complex(34, MPI_UNDEFINED, &pair), MPI_ERR_ARG);
    EXPECT_EQUAL(MPI_Type_create_f90_complex(MPI_UNDEFINED, MPI_UNDEFINED, &pair), MPI_ERR_ARG);
}

static void only_an_empty_buffer_needs_no_type(void) {
    OK(MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, 0, 0, NULL, 0, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    EXPECT_EQUAL(MPI_Send(&world_rank, 1, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_SELF), MPI_ERR_TYPE);
}

static void bad_arguments(void) {
    MPI_Datatype type = MPI_INT;
    EXPECT_EQUAL(MPI_Type_free(&type), MPI_ERR_TYPE);
    EXPECT_EQUAL(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
    EXPECT_EQUAL(MPI_Type_indexed(-1, NULL, NULL, MPI_INT, &type), MPI_ERR_COUNT);
    EXPECT_EQUAL(MPI_Type_indexed(1, NULL, NULL, MPI_INT, &type), MPI_ERR_ARG);
    EXPECT_EQUAL(MPI_Type_contiguous(1, MPI_INT, NULL), MPI_ERR_ARG);
}

int main(void) {
    start();
    contents_outlive_the_types_in_them();
    shared_parts_are_rebuilt_once();
    a_long_chain_of_types_is_rebuilt_and_freed();
    large_counts();
    calls_of_mpi_1();
    types_chosen_by_precision();
    only_an_empty_buffer_needs_no_type();
    bad_arguments();
    return finish();
}
