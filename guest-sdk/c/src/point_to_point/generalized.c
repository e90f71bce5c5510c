// Generalized requests: the user does the work, and the host only knows when it is finished.
#include "core/requests.h"

struct generalized {
    struct hook hook;
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
    bool finished;
    /// The user has called MPI_Request_free; the handle lasts until the work is finished too.
    bool abandoned;
};

static int callback_result(const char *which, int code) {
    return REQUIRE(!code, code, "the %s callback of a generalized request returned %d", which, code);
}

static int query(struct hook *hook, UNUSED const host_status_t *outcome, MPI_Status *status) {
    const struct generalized *work = (struct generalized *)hook;
    MPI_Status unwanted = {0};
    return work->query ? callback_result("query", work->query(work->state, status ?: &unwanted)) : MPI_SUCCESS;
}

static int release(struct hook *hook) {
    struct generalized work = *(struct generalized *)hook;
    free(hook);
    return work.free ? callback_result("free", work.free(work.state)) : MPI_SUCCESS;
}

static int cancel(struct hook *hook) {
    const struct generalized *work = (struct generalized *)hook;
    return work->cancel ? callback_result("cancel", work->cancel(work->state, work->finished)) : MPI_SUCCESS;
}

static int release_if_over(const struct generalized *work, MPI_Request request) {
    if (!work->finished || !work->abandoned) return MPI_SUCCESS;
    return HOST(requests_free, ID(request)) ?: wasmpi_release_hook(request_record(request));
}

static int abandon(struct hook *hook, MPI_Request request) {
    struct generalized *work = (struct generalized *)hook;
    work->abandoned = true;
    return release_if_over(work, request);
}

static const struct hook_functions functions = {.done = query, .release = release, .cancel = cancel, .free = abandon};

API(Grequest_start, MPI_Grequest_query_function *query_function, MPI_Grequest_free_function *free_function,
    MPI_Grequest_cancel_function *cancel_function, void *state, MPI_Request *request) {
    uint32_t handle;
    CHECK(UNOWNED, RUNNING() ?: PRESENT(request) ?: HOST(requests_start_generalized, &handle));
    struct generalized *work = wasmpi_allocate(sizeof *work);
    *work = (struct generalized){{&functions}, query_function, free_function, cancel_function, .state = state};
    *request = record_request(handle, OWNER(UNOWNED), NONBLOCKING, &work->hook);
    return MPI_SUCCESS;
}

API(Grequest_complete, MPI_Request request) {
    const struct request *record = request_record(request);
    CHECK(UNOWNED, REQUIRE(record && record->hook && record->hook->functions == &functions, MPI_ERR_REQUEST,
                           "%#x is no generalized request", ID(request))
        ?: HOST(requests_finish_generalized, ID(request)));
    struct generalized *work = (struct generalized *)record->hook;
    work->finished = true;
    return RAISE(UNOWNED, release_if_over(work, request));
}
