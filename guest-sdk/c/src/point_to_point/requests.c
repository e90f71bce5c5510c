// The table of requests, and starting, cancelling and freeing them.
#include "core/requests.h"

struct request_table wasmpi_requests;

void wasmpi_make_room_for_request(uint32_t index) {
    wasmpi_requests.records =
        wasmpi_grow(wasmpi_requests.records, &wasmpi_requests.capacity, index, sizeof(struct request));
}

struct owner wasmpi_owner_of(MPI_Request request) {
    const struct request *record = request_record(request);
    return record ? (struct owner){record->owner_kind, record->owner} : OWNER(UNOWNED);
}

int wasmpi_release_hook(struct request *record) {
    struct hook *hook = record ? record->hook : NULL;
    if (!hook) return MPI_SUCCESS;
    record->hook = NULL;
    return hook->functions->release ? hook->functions->release(hook) : MPI_SUCCESS;
}

static struct hook *hook_of(MPI_Request request) {
    const struct request *record = request_record(request);
    return record ? record->hook : NULL;
}

static int before_start(MPI_Request request) {
    struct hook *hook = hook_of(request);
    return hook && hook->functions->start ? hook->functions->start(hook) : MPI_SUCCESS;
}

API(Start, MPI_Request *request) {
    CHECK(UNOWNED, PRESENT(request));
    return RAISE_ON_REQUEST(*request, before_start(*request) ?: HOST(persistent_start, ID(*request)));
}

API(Startall, int count, MPI_Request requests[]) {
    CHECK(UNOWNED, NOT_NEGATIVE(count, MPI_ERR_COUNT) ?: ARRAY(requests, count));
    if (!count) return MPI_SUCCESS;
    for (int i = 0; i < count; i++) TRY(RAISE_ON_REQUEST(requests[i], before_start(requests[i])));
    HOST_REQUESTS(handles, requests, count);
    __auto_type list = LIST(wasmpi_mpi_persistent_list_request_t, handles, count);
    return RAISE_ON_REQUEST(requests[0], HOST(persistent_start_all, &list));
}

API(Cancel, MPI_Request *request) {
    CHECK(UNOWNED, PRESENT(request));
    struct hook *hook = hook_of(*request);
    return RAISE_ON_REQUEST(*request, hook && hook->functions->cancel ? hook->functions->cancel(hook)
                                                                      : HOST(requests_cancel, ID(*request)));
}

API(Request_free, MPI_Request *request) {
    CHECK(UNOWNED, PRESENT(request));
    MPI_Request freed = *request;
    struct hook *hook = hook_of(freed);
    bool own_way = hook && hook->functions->free;
    if (!own_way) TRY(RAISE_ON_REQUEST(freed, HOST(requests_free, ID(freed))));
    *request = MPI_REQUEST_NULL;
    return RAISE_ON_REQUEST(freed, own_way ? hook->functions->free(hook, freed) : wasmpi_release_hook(request_record(freed)));
}
