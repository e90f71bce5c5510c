// Ping-pong of a vector type that skips every other run of doubles, on both sides.

#include "../harness/bench.h"

static MPI_Datatype vector;
static int run;

static void commit_vector(int doubles_in_a_run) {
    run = doubles_in_a_run;
    MPI_Type_vector(count / run, run, 2 * run, MPI_DOUBLE, &vector);
    MPI_Type_commit(&vector);
}

static void runs_of_one(void) { commit_vector(1); }
static void runs_of_sixteen(void) { commit_vector(16); }
static void free_vector(void) { MPI_Type_free(&vector); }

static void exchange(void) {
    rewrite(out, 2 * count);
    round_trip(1, vector, comm);
    read_lines(in, 2 * count);
    for (int i = 0; checking && i < count / run; i++)
        expect(in + 2 * run * i, run, left, 2 * run * i);
}

CASE(strided, .blocks = 2, .operations = 2, .set_up = runs_of_one, .tear_down = free_vector) {
    exchange();
}

CASE(strided_runs, .blocks = 2, .operations = 2, .set_up = runs_of_sixteen,
     .tear_down = free_vector) {
    exchange();
}
