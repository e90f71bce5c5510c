// Doubles that change their byte order on the way.

#include "../harness/bench.h"

static void received_swapped(int source) {
    if (checking)
        swap_bytes(in, count);
    received(in, count, source, 0);
}

CASE(pack_external, .blocks = 1, .alone = true) {
    MPI_Aint position = 0;
    rewrite(out, count);
    MPI_Pack_external("external32", out, count, MPI_DOUBLE, in, (MPI_Aint)count * sizeof(double),
                      &position);
    received_swapped(rank);
}

#ifdef __wasm__ // no native MPI has ranks of unlike byte order

static MPI_Session session;
static MPI_Comm mixed;

static void make_rank_one_big_endian(void) {
    MPI_Info info;
    MPI_Group world;
    MPI_Info_create(&info);
    MPI_Info_set(info, "byte_order", rank == 1 ? "big" : "little");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Comm_create_from_group(world, "bench.mixed", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &mixed);
    MPI_Group_free(&world);
}

static void close_session(void) {
    MPI_Comm_free(&mixed);
    MPI_Session_finalize(&session);
}

CASE(pingpong_big_endian, .blocks = 1, .operations = 2, .set_up = make_rank_one_big_endian,
     .tear_down = close_session) {
    rewrite(out, count);
    round_trip(count, MPI_DOUBLE, mixed);
    received_swapped(left);
}

#endif
