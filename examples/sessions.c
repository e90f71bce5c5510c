// MPI without MPI_Init or MPI_COMM_WORLD, as a library would use it: open a session, look at the
// process sets on offer, and make a communicator from one.
//
//     wasmpi run -n 4 --pset app://ocean=0-1 examples/sessions.c

#include <mpi.h>
#include <stdio.h>

static void list_process_sets(MPI_Session session) {
    int sets;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &sets);
    for (int set = 0; set < sets; set++) {
        char name[MPI_MAX_PSET_NAME_LEN];
        int length = sizeof name, size;
        MPI_Group group;
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, set, &length, name);
        MPI_Group_from_session_pset(session, name, &group);
        MPI_Group_size(group, &size);
        MPI_Group_free(&group);
        printf("%s has size %d\n", name, size);
    }
}

int main(void) {
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);

    // The tag tells this communicator from others that are being made from the same group.
    MPI_Group group;
    MPI_Comm everyone;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "example.sessions", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                               &everyone);
    MPI_Group_free(&group);

    int rank, size, one = 1, present;
    MPI_Comm_rank(everyone, &rank);
    MPI_Comm_size(everyone, &size);
    MPI_Allreduce(&one, &present, 1, MPI_INT, MPI_SUM, everyone);
    int wrong = present != size;
    if (rank == 0) {
        list_process_sets(session);
        printf("%d of %d ranks answered: %s\n", present, size, wrong ? "WRONG" : "correct");
    }

    MPI_Comm_free(&everyone);
    MPI_Session_finalize(&session);
    return wrong;
}
