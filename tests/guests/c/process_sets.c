// Sessions, and process sets that are published while the job runs.
#include "expect.h"

static MPI_Session open_session(const char *key, const char *value) {
    MPI_Info info;
    MPI_Session session;
    OK(MPI_Info_create(&info) ?: MPI_Info_set(info, key, value));
    OK(MPI_Session_init(info, MPI_ERRORS_RETURN, &session) ?: MPI_Info_free(&info));
    return session;
}

/// Where the session lists `name`, or -1.
static int place_of(MPI_Session session, const char *name) {
    int count;
    OK(MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count));
    for (int n = 0; n < count; n++) {
        char listed[MPI_MAX_PSET_NAME_LEN];
        int length = 0;
        OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, NULL));
        OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, listed));
        EXPECT_EQUAL(length, strlen(listed) + 1);
        if (!strcmp(listed, name)) return n;
    }
    return -1;
}

static int ranks_that_answer(MPI_Session session, const char *name) {
    MPI_Group group;
    MPI_Comm comm;
    int one = 1, sum;
    OK(MPI_Group_from_session_pset(session, name, &group));
    OK(MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    OK(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm) ?: MPI_Comm_free(&comm) ?: MPI_Group_free(&group));
    return sum;
}

static void expect_hint(MPI_Session session, const char *key, const char *expected) {
    MPI_Info info;
    char value[64];
    int found;
    OK(MPI_Session_get_info(session, &info) ?: MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found));
    EXPECT(found && !strcmp(value, expected));
    OK(MPI_Info_free(&info));
}

int main(void) {
    MPI_Session first = open_session("unknown", "ignored"), second = open_session("thread_level", "MPI_THREAD_MULTIPLE");
    expect_hint(first, "thread_level", "MPI_THREAD_SERIALIZED");
    expect_hint(second, "thread_level", "MPI_THREAD_MULTIPLE");
    MPI_Group everyone, even;
    OK(MPI_Group_from_session_pset(first, "mpi://WORLD", &everyone));
    OK(MPI_Group_rank(everyone, &world_rank) ?: MPI_Group_size(everyone, &world_size));
    OK(MPI_Group_range_incl(everyone, 1, (int[][3]){{0, world_size - 1, 2}}, &even));
    EXPECT_EQUAL(ranks_that_answer(first, "mpi://SELF"), 1);
    EXPECT_EQUAL(ranks_that_answer(first, "wasmpi://app/0"), world_size);
    EXPECT(place_of(first, "wasmpi://node") >= 0);

    int version;
    const char *refused[] = {"solver", "app://a#1", "mpi://mine", "wasmpi://mine", "app://"};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        EXPECT_EQUAL(MPIX_Session_publish_pset(first, refused[i], everyone, &version), MPI_ERR_ARG);

    OK(MPIX_Session_publish_pset(first, "app://solver", everyone, &version));
    EXPECT_EQUAL(version, 1);
    int place = place_of(second, "app://solver#1");
    EXPECT(place >= 0 && place_of(second, "app://solver") < 0);
    bool member = world_rank % 2 == 0;
    if (member) {
        OK(MPIX_Session_publish_pset(first, "app://solver", even, &version));
        EXPECT_EQUAL(version, 2);
        EXPECT_EQUAL(ranks_that_answer(second, "app://solver#2"), (world_size + 1) / 2);
    }
    EXPECT_EQUAL(place_of(second, "app://solver#1"), place);

    // Closing one session leaves the other running.
    OK(MPI_Group_free(&even) ?: MPI_Group_free(&everyone) ?: MPI_Session_finalize(&first));
    EXPECT_EQUAL(ranks_that_answer(second, "app://solver#1"), world_size);
    MPI_Session latest = open_session("pset_versions", "latest");
    EXPECT_EQUAL(place_of(latest, "app://solver#2") >= 0, member);
    if (member) EXPECT(place_of(latest, "app://solver#1") < 0);
    OK(MPI_Session_finalize(&second) ?: MPI_Session_finalize(&latest));

    int provided, queried;
    OK(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided) ?: MPI_Query_thread(&queried));
    EXPECT(provided == MPI_THREAD_MULTIPLE && queried == provided);
    return finish();
}
