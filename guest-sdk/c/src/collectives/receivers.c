// Writing the outputs of a dynamic collective when it is done.
#include "collectives/receivers.h"

#include "datatypes/datatypes.h"

typedef wasmpi_mpi_dynamic_collectives_list_arrival_t arrivals_t;

static int list_sources(const struct wishes *wishes, arrivals_t arrivals) {
    int *sources = wishes->sources, *rcounts = wishes->rcounts;
    size_t room = wishes->maxsources;
    if (wishes->target == ALLOCATED) {
        room = arrivals.len;
        sources = *wishes->new_sources = wasmpi_allocate(room * sizeof(int));
        rcounts = *wishes->new_rcounts = wasmpi_allocate(room * sizeof(int));
    }
    *wishes->nsources = arrivals.len;
    for (size_t i = 0; i < arrivals.len && i < room; i++) {
        sources[i] = ITEMS(arrivals)[i].source;
        STORE(&rcounts[i], ITEMS(arrivals)[i].count);
    }
    return REQUIRE(arrivals.len <= room, MPI_ERR_TRUNCATE, "%u ranks sent a block, but `maxsources` is %zu", arrivals.len, room);
}

static int report(const struct receiver *receiver, const host_status_t *outcome) {
    const struct wishes *wishes = &receiver->wishes;
    if (outcome->cancelled) return MPI_SUCCESS;
    if (wishes->target == ALLOCATED) *(void **)wishes->buffer = receiver->recipient.memory;
    if (wishes->counted) STORE(wishes->count, receiver->item_size ? outcome->bytes / receiver->item_size : 0);
    if (!receiver->sink.receipt || (outcome->error && !outcome->value)) return outcome->error;

    RETURNED(wasmpi_mpi_dynamic_collectives_list_arrival, arrivals);
    TRY(HOST(dynamic_collectives_take_receipt, outcome->value, &arrivals));
    if (wishes->sparse) return list_sources(wishes, arrivals) ?: (int)outcome->error;
    memset(wishes->counts_by_rank, 0, receiver->peers * sizeof(int));
    for (size_t i = 0; i < arrivals.len; i++) STORE(&wishes->counts_by_rank[ITEMS(arrivals)[i].source], ITEMS(arrivals)[i].count);
    return outcome->error;
}

static int done(struct hook *hook, const host_status_t *outcome, UNUSED MPI_Status *status) {
    struct receiver *receiver = (struct receiver *)hook;
    if (!receiver->reported) receiver->error = report(receiver, outcome);
    receiver->reported = true;
    return receiver->error;
}

static int release(struct hook *hook) {
    struct receiver *receiver = (struct receiver *)hook;
    // The operation of a freed request goes on, and its upcalls still come with this address.
    bool gets_upcalls = receiver->wishes.target == ALLOCATED || receiver->wishes.target == EACH;
    if (receiver->reported || !gets_upcalls) free(receiver);
    return MPI_SUCCESS;
}

static int check_wishes(const struct wishes *wishes) {
    const void *baseptr = wishes->buffer, *count = wishes->count, *function = wishes->function;
    const void *nsources = wishes->nsources;
    bool allocated = wishes->target == ALLOCATED;
    const void *sources = allocated ? (void *)wishes->new_sources : wishes->sources;
    const void *rcounts = allocated ? (void *)wishes->new_rcounts : wishes->rcounts;
    int maxsources = allocated ? 1 : wishes->maxsources;
    return PRESENT_IF(allocated, baseptr) ?: PRESENT_IF(wishes->counted, count)
        ?: PRESENT_IF(wishes->target == EACH, function)
        ?: (wishes->sparse ? PRESENT(nsources) ?: ARRAY(sources, maxsources) ?: ARRAY(rcounts, maxsources) : MPI_SUCCESS);
}

int wasmpi_open_receiver(const struct wishes *wishes, const struct communicator *communicator, struct receiver **opened) {
    static const struct hook_functions functions = {.done = done, .release = release};
    static const struct wishes nothing = {.target = BOUNDED, .datatype = MPI_BYTE};
    struct datatype *type;
    if (!wishes) wishes = &nothing;
    TRY(check_wishes(wishes) ?: find_datatype(wishes->datatype, &type));
    struct receiver *receiver = *opened = wasmpi_allocate(sizeof *receiver);
    receiver->hook.functions = &functions;
    receiver->recipient = (struct recipient){.function = wishes->function, .state = wishes->state};
    receiver->wishes = *wishes;
    receiver->peers = peers_of(communicator);
    receiver->item_size = type->description.size;
    receiver->sink.receipt = wishes->sparse || wishes->counts_by_rank;

    wasmpi_mpi_dynamic_collectives_target_t *target = &receiver->sink.target;
    wasmpi_mpi_dynamic_collectives_on_demand_t on_demand = {ID(wishes->datatype), ADDRESS(&receiver->recipient)};
    buffer_t buffer = *BUFFER(wishes->buffer, wishes->bound, wishes->datatype);
    target->tag = wishes->target;
    switch (wishes->target) {
    case EXACT: target->val.exact = buffer; break;
    case BOUNDED: target->val.bounded = buffer; break;
    case ALLOCATED: target->val.allocated = on_demand; break;
    case EACH: target->val.each = on_demand; break;
    }
    return MPI_SUCCESS;
}

int wasmpi_conclude(struct receiver *receiver, progress_t progress, MPI_Comm comm, MPI_Request *request) {
    if (request && state_of(progress) != REFUSED) {
        *request = record_request(value_of(progress), OWNER(comm), NONBLOCKING, &receiver->hook);
        return MPI_SUCCESS;
    }
    host_status_t outcome = wasmpi_status;
    int error = state_of(progress) == REFUSED ? error_of(progress) : report(receiver, &outcome);
    free(receiver);
    return error;
}
