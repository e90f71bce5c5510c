// The wait, test and get-status families.
#include "core/errors.h"
#include "core/requests.h"

typedef wasmpi_mpi_requests_outcome_t outcome_t;

enum manner {
    WAIT = WASMPI_MPI_REQUESTS_MANNER_WAIT,
    TEST = WASMPI_MPI_REQUESTS_MANNER_TEST,
    PEEK = WASMPI_MPI_REQUESTS_MANNER_PEEK,
};

static int run_hook(MPI_Request request, host_status_t outcome, bool released, MPI_Status *status) {
    struct hook *hook = request_record(request)->hook;
    int error = hook->functions->done ? hook->functions->done(hook, &outcome, status) : (int)outcome.error;
    int release_error = released ? wasmpi_release_hook(request_record(request)) : MPI_SUCCESS;
    return release_error ?: error;
}

/// Does the guest's part for a request that the host found done, and returns its error.
static inline int settle(MPI_Request *request, const host_status_t *outcome, enum manner manner, MPI_Status *status) {
    MPI_Request handle = *request;
    const struct request *record = request_record(handle);
    bool released = manner != PEEK && !(record && record->persistent);
    export_status(outcome, status);
    if (released) *request = MPI_REQUEST_NULL;
    return UNLIKELY(record && record->hook) ? run_hook(handle, *outcome, released, status) : (int)outcome->error;
}

static inline int complete_one(const char *call, MPI_Request *request, enum manner manner, int *flag, MPI_Status *status) {
    TRY(RAISE_ON(call, OWNER(UNOWNED), PRESENT(request) ?: PRESENT(flag)));
    MPI_Request handle = *request;
    if (handle == MPI_REQUEST_NULL) {
        *flag = true;
        empty_status(status);
        return MPI_SUCCESS;
    }
    progress_t progress = manner == WAIT ? RUN(requests_wait, ID(handle)) : RUN(requests_complete, ID(handle), manner);
    *flag = state_of(progress) == DONE;
    return RAISE_ON(call, wasmpi_owner_of(handle), *flag ? settle(request, &wasmpi_status, manner, status) : error_of(progress));
}

API(Wait, MPI_Request *request, MPI_Status *status) { return complete_one(__func__, request, WAIT, &(int){0}, status); }

int wasmpi_wait(const char *call, MPI_Request *request, MPI_Status *status) { return complete_one(call, request, WAIT, &(int){0}, status); }

API(Test, MPI_Request *request, int *flag, MPI_Status *status) { return complete_one(__func__, request, TEST, flag, status); }

API(Request_get_status, MPI_Request request, int *flag, MPI_Status *status) {
    return complete_one(__func__, &request, PEEK, flag, status);
}

static inline int check_requests(int count, const MPI_Request requests[]) {
    return RUNNING() ?: NOT_NEGATIVE(count, MPI_ERR_COUNT) ?: ARRAY(requests, count);
}

/// Sets `*flag` to whether the quorum was reached, and `*found` to the number of outcomes.
static inline int ask_host(int count, MPI_Request requests[], wasmpi_mpi_requests_quorum_t quorum, enum manner manner,
                           outcome_t outcomes[], int *flag, int *found) {
    HOST_REQUESTS(handles, requests, count);
    progress_t progress = RUN(requests_complete_many, ADDRESS(handles), count, quorum, manner, ADDRESS(outcomes));
    *flag = state_of(progress) == DONE;
    *found = *flag ? value_of(progress) : 0;
    return state_of(progress) == REFUSED ? error_of(progress) : MPI_SUCCESS;
}

/// Settles each outcome. Its status goes to the place of its request if `in_place`, and otherwise
/// to the next place. MPI_ERROR fields are written only when one has failed.
static inline int settle_many(const char *call, MPI_Request requests[], outcome_t outcomes[], int found,
                              enum manner manner, MPI_Status statuses[], bool in_place) {
    int failure = MPI_SUCCESS;
    struct owner owner = OWNER(UNOWNED);
    for (int i = 0; i < found; i++) {
        MPI_Request *request = &requests[outcomes[i].index], handle = *request;
        MPI_Status *status = statuses ? &statuses[in_place ? (int)outcomes[i].index : i] : MPI_STATUS_IGNORE;
        int error = outcomes[i].status.error = settle(request, &outcomes[i].status, manner, status);
        if (UNLIKELY(error)) {
            // The last failure, since that is the one whose cause is known.
            failure = error;
            owner = wasmpi_owner_of(handle);
        }
    }
    if (!failure) return MPI_SUCCESS;
    for (int i = 0; statuses && i < found; i++)
        statuses[in_place ? (int)outcomes[i].index : i].MPI_ERROR = outcomes[i].status.error;
    MPI_Errhandler errhandler = wasmpi_errhandler_for(&owner);
    return wasmpi_handle(call, errhandler, owner, failure, MPI_ERR_IN_STATUS);
}

static int complete_all(const char *call, int count, MPI_Request requests[], enum manner manner, int *flag,
                        MPI_Status statuses[]) {
    TRY(RAISE_ON(call, OWNER(UNOWNED), check_requests(count, requests) ?: PRESENT(flag)));
    SCRATCH(outcome_t, outcomes, count);
    int found;
    TRY(RAISE_ON(call, OWNER(UNOWNED), ask_host(count, requests, WASMPI_MPI_REQUESTS_QUORUM_ALL, manner, outcomes, flag, &found)));
    // Null and inactive requests have no outcome.
    if (statuses && *flag && found < count)
        for (int i = 0; i < count; i++) empty_status(&statuses[i]);
    return settle_many(call, requests, outcomes, found, manner, statuses, true);
}

static int complete_any(const char *call, int count, MPI_Request requests[], enum manner manner, int *which, int *flag,
                        MPI_Status *status) {
    outcome_t outcome;
    int found;
    TRY(RAISE_ON(call, OWNER(UNOWNED), check_requests(count, requests) ?: PRESENT(which) ?: PRESENT(flag)
        ?: ask_host(count, requests, WASMPI_MPI_REQUESTS_QUORUM_ANY, manner, &outcome, flag, &found)));
    *which = found ? (int)outcome.index : MPI_UNDEFINED;
    if (!found) {
        if (*flag) empty_status(status);
        return MPI_SUCCESS;
    }
    MPI_Request handle = requests[outcome.index];
    return RAISE_ON(call, wasmpi_owner_of(handle), settle(&requests[outcome.index], &outcome.status, manner, status));
}

static int complete_some(const char *call, int count, MPI_Request requests[], enum manner manner, int *done,
                         int indices[], MPI_Status statuses[]) {
    TRY(RAISE_ON(call, OWNER(UNOWNED), check_requests(count, requests) ?: PRESENT(done) ?: ARRAY(indices, count)));
    SCRATCH(outcome_t, outcomes, count);
    int flag, found;
    TRY(RAISE_ON(call, OWNER(UNOWNED), ask_host(count, requests, WASMPI_MPI_REQUESTS_QUORUM_SOME, manner, outcomes, &flag, &found)));
    *done = flag && !found ? MPI_UNDEFINED : found;
    for (int i = 0; i < found; i++) indices[i] = outcomes[i].index;
    return settle_many(call, requests, outcomes, found, manner, statuses, false);
}

API(Waitall, int count, MPI_Request requests[], MPI_Status *statuses) {
    return complete_all(__func__, count, requests, WAIT, &(int){0}, statuses);
}

API(Waitany, int count, MPI_Request requests[], int *which, MPI_Status *status) {
    return complete_any(__func__, count, requests, WAIT, which, &(int){0}, status);
}

API(Waitsome, int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses) {
    return complete_some(__func__, count, requests, WAIT, done, indices, statuses);
}

// A peek writes to no request, so its array can be const.
#define POLLS(All, Any, Some, manner, Request)                                                     \
    API(All, int count, Request requests[], int *flag, MPI_Status *statuses) {                     \
        return complete_all(__func__, count, (MPI_Request *)requests, manner, flag, statuses);     \
    }                                                                                              \
    API(Any, int count, Request requests[], int *which, int *flag, MPI_Status *status) {           \
        return complete_any(__func__, count, (MPI_Request *)requests, manner, which, flag, status); \
    }                                                                                              \
    API(Some, int count, Request requests[], int *done, int indices[], MPI_Status *statuses) {     \
        return complete_some(__func__, count, (MPI_Request *)requests, manner, done, indices, statuses); \
    }
POLLS(Testall, Testany, Testsome, TEST, MPI_Request)
POLLS(Request_get_status_all, Request_get_status_any, Request_get_status_some, PEEK, const MPI_Request)
