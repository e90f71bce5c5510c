// The tool interface, and the conversions for Fortran.
#include "expect.h"

static MPI_T_pvar_session session;

static MPI_T_pvar_handle handle_on(const char *name, int class, MPI_Comm comm) {
    int which, count;
    MPI_T_pvar_handle handle;
    OK(MPI_T_pvar_get_index(name, class, &which) ?: MPI_T_pvar_handle_alloc(session, which, &comm, &handle, &count));
    EXPECT_EQUAL(count, 1);
    return handle;
}

static long long value_of(MPI_T_pvar_handle handle) {
    unsigned long long value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static MPI_Status exchange(int count, MPI_Comm comm) {
    int values[8] = {0}, other = 1 - world_rank;
    MPI_Status status;
    OK(MPI_Sendrecv_replace(values, count, MPI_INT, other, 5, other, 5, comm, &status));
    return status;
}

static void variables_are_described(void) {
    char name[9];
    int count, length = 0, binding;
    OK(MPI_T_pvar_get_num(&count));
    EXPECT_EQUAL(count, 3);
    OK(MPI_T_pvar_get_info(1, name, &length, NULL, NULL, NULL, NULL, NULL, NULL, &binding, NULL, NULL, NULL));
    EXPECT(length == sizeof "received_bytes" && binding == MPI_T_BIND_MPI_COMM);
    OK(MPI_T_pvar_get_info(1, name, &(int){sizeof name}, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    EXPECT_TEXT(name, "received");
    EXPECT_EQUAL(MPI_T_pvar_get_index("received_bytes", MPI_T_PVAR_CLASS_TIMER, &count), MPI_T_ERR_INVALID_NAME);
    EXPECT_EQUAL(MPI_T_cvar_handle_alloc(0, NULL, &(MPI_T_cvar_handle){0}, &count), MPI_T_ERR_INVALID_INDEX);
    int indices[3] = {-1, -1, -1};
    OK(MPI_T_category_get_pvars(0, 2, indices));
    EXPECT_SAME(indices, ((int[]){0, 1, -1}), 3);
}

static void counters_run_while_they_are_started(void) {
    MPI_Comm comm;
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm) ?: MPI_T_pvar_session_create(&session));
    MPI_T_pvar_handle messages = handle_on("received_messages", MPI_T_PVAR_CLASS_COUNTER, comm);
    MPI_T_pvar_handle bytes = handle_on("received_bytes", MPI_T_PVAR_CLASS_AGGREGATE, comm);
    exchange(1, comm);
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    exchange(2, comm);
    exchange(3, MPI_COMM_WORLD);
    OK(MPI_T_pvar_stop(session, messages));
    exchange(8, comm);
    unsigned long long taken;
    OK(MPI_T_pvar_readreset(session, bytes, &taken));
    EXPECT(value_of(messages) == 1 && taken == 40 && value_of(bytes) == 0);
    OK(MPI_T_pvar_write(session, bytes, &(unsigned long long){100}));
    exchange(1, comm);
    EXPECT_EQUAL(value_of(bytes), 104);

    OK(MPI_Comm_free(&comm));
    EXPECT_EQUAL(value_of(messages), 1);
    EXPECT_EQUAL(MPI_T_pvar_read(session, bytes, &taken), MPI_T_ERR_INVALID_HANDLE);
    OK(MPI_T_pvar_handle_free(session, &(MPI_T_pvar_handle){messages}));
    EXPECT_EQUAL(MPI_T_pvar_read(session, messages, &taken), MPI_T_ERR_INVALID_HANDLE);
    OK(MPI_T_pvar_session_free(&(MPI_T_pvar_session){session}));
    EXPECT_EQUAL(MPI_T_pvar_start(session, bytes), MPI_T_ERR_INVALID_SESSION);
}

static void handles_and_statuses_survive_fortran(void) {
    MPI_Datatype type = spaced_int();
    EXPECT(MPI_Type_f2c(MPI_Type_c2f(type)) == type && MPI_Comm_f2c(MPI_Comm_c2f(MPI_COMM_SELF)) == MPI_COMM_SELF);
    OK(MPI_Type_free(&type));
    MPI_Status status = exchange(3, MPI_COMM_WORLD), back;
    MPI_Fint array[MPI_F_STATUS_SIZE];
    MPI_F08_status modern;
    int count;
    OK(MPI_Status_c2f(&status, array) ?: MPI_Status_f2f08(array, &modern) ?: MPI_Status_f082c(&modern, &back));
    OK(MPI_Get_count(&back, MPI_INT, &count));
    EXPECT(array[MPI_F_SOURCE] == 1 - world_rank && modern.MPI_TAG == 5 && count == 3);
    EXPECT_EQUAL(MPI_Status_f2c(MPI_F_STATUS_IGNORE, &back), MPI_ERR_ARG);
}

int main(void) {
    EXPECT_EQUAL(MPI_T_pvar_get_num(&(int){0}), MPI_T_ERR_NOT_INITIALIZED);
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0}));
    variables_are_described();
    start();
    counters_run_while_they_are_started();
    handles_and_statuses_survive_fortran();
    OK(MPI_T_finalize());
    EXPECT_EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    char text[MPI_MAX_ERROR_STRING];
    OK(MPI_Error_string(MPI_T_ERR_INVALID_NAME, text, &(int){0}));
    EXPECT_TEXT(text, "MPI_T_ERR_INVALID_NAME: no such name");
    return finish();
}
