// The guest's part of requests: the completion families, generalized requests and buffered sends.
#include "expect.h"

static void expect_empty(const MPI_Status *status) {
    int count;
    OK(MPI_Get_count(status, MPI_INT, &count));
    EXPECT(status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG && count == 0);
}

static void completion_families(void) {
    int value, which, flag, indices[3];
    MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[3];
    OK(MPI_Recv_init(&value, 1, MPI_INT, 0, 5, MPI_COMM_SELF, &requests[1]));
    OK(MPI_Waitany(3, requests, &which, statuses));
    EXPECT_EQUAL(which, MPI_UNDEFINED);
    expect_empty(statuses);
    OK(MPI_Testsome(3, requests, &which, indices, statuses));
    EXPECT_EQUAL(which, MPI_UNDEFINED);

    OK(MPI_Start(&requests[1]) ?: MPI_Isend(&world_size, 1, MPI_INT, 0, 6, MPI_COMM_SELF, &requests[2]));
    OK(MPI_Testall(3, requests, &flag, statuses));
    EXPECT(!flag && requests[2] != MPI_REQUEST_NULL);
    OK(MPI_Recv(&value, 1, MPI_INT, 0, 6, MPI_COMM_SELF, MPI_STATUS_IGNORE) ?: MPI_Send(&world_rank, 1, MPI_INT, 0, 5, MPI_COMM_SELF));
    do OK(MPI_Request_get_status_some(3, requests, &which, indices, statuses));
    while (which < 2);
    EXPECT(indices[0] == 1 && statuses[0].MPI_TAG == 5 && requests[2] != MPI_REQUEST_NULL);
    OK(MPI_Waitall(3, requests, statuses));
    expect_empty(&statuses[0]);
    EXPECT(statuses[1].MPI_TAG == 5 && requests[1] != MPI_REQUEST_NULL && requests[2] == MPI_REQUEST_NULL);
    OK(MPI_Request_free(&requests[1]));
}

/// More outcomes than the library keeps on the stack.
static void many_requests(void) {
    enum { PAIRS = 4000 };
    static int sent[PAIRS], received[PAIRS];
    static MPI_Request requests[2 * PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        sent[i] = i;
        OK(MPI_Irecv(&received[i], 1, MPI_INT, 0, i, MPI_COMM_SELF, &requests[2 * i]));
        OK(MPI_Isend(&sent[i], 1, MPI_INT, 0, i, MPI_COMM_SELF, &requests[2 * i + 1]));
    }
    OK(MPI_Waitall(2 * PAIRS, requests, MPI_STATUSES_IGNORE));
    EXPECT_SAME(received, sent, PAIRS);
}

static int query(void *events, MPI_Status *status) {
    strcat(events, "q");
    return MPI_Status_set_tag(status, 9) ?: MPI_Status_set_elements(status, MPI_INT, 3);
}

static int release(void *events) { return strcat(events, "f"), MPI_SUCCESS; }

static int cancel(void *events, int finished) { return strcat(events, finished ? "C" : "c"), MPI_SUCCESS; }

static void generalized(void) {
    char events[16] = "";
    MPI_Request request, copy;
    MPI_Status status;
    int flag, count;
    OK(MPI_Grequest_start(query, release, cancel, events, &request) ?: MPI_Test(&request, &flag, &status));
    EXPECT(!flag);
    OK(MPI_Cancel(&request) ?: MPI_Grequest_complete(request) ?: MPI_Cancel(&request));
    OK(MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE) ?: MPI_Wait(&request, &status));
    OK(MPI_Get_count(&status, MPI_INT, &count));
    EXPECT(status.MPI_TAG == 9 && count == 3 && request == MPI_REQUEST_NULL);
    EXPECT_TEXT(events, "cCqqf");

    *events = '\0';
    OK(MPI_Grequest_start(query, release, cancel, events, &request));
    copy = request;
    OK(MPI_Request_free(&request));
    EXPECT_TEXT(events, "");
    OK(MPI_Grequest_complete(copy));
    EXPECT_TEXT(events, "f");
    EXPECT_EQUAL(MPI_Grequest_complete(copy), MPI_ERR_REQUEST);
}

static void buffered(void) {
    static char space[MPI_BSEND_OVERHEAD + 8], message[2 * sizeof space];
    MPI_Request request;
    EXPECT_EQUAL(MPI_Bsend(message, 8, MPI_CHAR, 0, 0, MPI_COMM_SELF), MPI_ERR_BUFFER);
    OK(MPI_Bsend(message, 8, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_SELF));
    OK(MPI_Bsend_init(message, 8, MPI_CHAR, 0, 0, MPI_COMM_SELF, &request));
    EXPECT_EQUAL(MPI_Start(&request), MPI_ERR_BUFFER);
    OK(MPI_Buffer_attach(space, sizeof space));
    EXPECT_EQUAL(MPI_Buffer_attach(space, sizeof space), MPI_ERR_BUFFER);
    OK(MPI_Start(&request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE) ?: MPI_Request_free(&request));
    EXPECT_EQUAL(MPI_Bsend(message, sizeof message, MPI_CHAR, 0, 0, MPI_COMM_SELF), MPI_ERR_BUFFER);
    OK(MPI_Comm_attach_buffer(MPI_COMM_SELF, MPI_BUFFER_AUTOMATIC, 0));
    OK(MPI_Bsend(message, sizeof message, MPI_CHAR, 0, 0, MPI_COMM_SELF));
    for (int i = 0; i < 2; i++) OK(MPI_Recv(message, sizeof message, MPI_CHAR, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));

    void *address;
    int size;
    OK(MPI_Buffer_iflush(&request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE) ?: MPI_Buffer_detach(&address, &size));
    EXPECT(address == space && size == sizeof space);
}

int main(void) {
    start();
    completion_families();
    many_requests();
    generalized();
    buffered();
    return finish();
}
