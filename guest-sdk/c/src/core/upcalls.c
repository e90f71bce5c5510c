// The one loop that does what the host cannot: run the user's functions, and allocate guest memory.
#include "core/upcalls.h"

#include "core/objects.h"

host_status_t wasmpi_status;

static void *allocate(const wasmpi_mpi_upcalls_allocation_t *allocation) {
    // malloc aligns to 16, as the host asks.
    void *memory = allocation->size <= SIZE_MAX ? malloc(allocation->size ?: 1) : NULL;
    struct recipient *recipient = POINTER(allocation->token);
    if (recipient) recipient->memory = memory;
    return memory;
}

void wasmpi_apply(const struct callback *operator, void *input, void *inout, MPI_Count count, MPI_Datatype datatype) {
    if (operator->role == LARGE_OPERATOR) ((MPI_User_function_c *)operator->function)(input, inout, &count, &datatype);
    else ((MPI_User_function *)operator->function)(input, inout, &(int){count}, &datatype);
}

static void apply(const wasmpi_mpi_upcalls_application_t *application) {
    wasmpi_apply(wasmpi_callback(application->operator_), POINTER(application->input), POINTER(application->inout),
                 application->count, POINTER(application->datatype));
}

static void deliver(const wasmpi_mpi_upcalls_delivery_t *delivery) {
    const struct recipient *recipient = POINTER(delivery->token);
    recipient->function(delivery->source, POINTER(delivery->address), delivery->count, recipient->state);
}

/// Returns the answer.
static void *serve(const wasmpi_mpi_upcalls_upcall_t *upcall) {
    switch (upcall->tag) {
    case WASMPI_MPI_UPCALLS_UPCALL_ALLOCATE: return allocate(&upcall->val.allocate);
    case WASMPI_MPI_UPCALLS_UPCALL_RELEASE: free(POINTER(upcall->val.release)); break;
    case WASMPI_MPI_UPCALLS_UPCALL_APPLY: apply(&upcall->val.apply); break;
    case WASMPI_MPI_UPCALLS_UPCALL_DELIVER: deliver(&upcall->val.deliver); break;
    }
    return NULL;
}

progress_t wasmpi_serve_upcalls(progress_t progress) {
    uint32_t request = value_of(progress);
    do {
        wasmpi_mpi_upcalls_upcall_t upcall;
        while (wasmpi_mpi_upcalls_next(&upcall)) TRY_OR_REFUSE(HOST(upcalls_answer, ADDRESS(serve(&upcall))));
        if (request) progress = wasmpi_mpi_requests_wait(request);
    } while (request && state_of(progress) == UPCALL);
    return progress;
}
