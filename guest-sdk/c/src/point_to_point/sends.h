// What the four send modes share.
#pragma once

#include "core/requests.h"

#define SEND_PARAMETERS(Count) const void *buffer, Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm
#define SEND_ARGUMENTS(completion) \
    BUFFER(buffer, count, datatype), dest, tag, ID(comm), WASMPI_MPI_POINT_TO_POINT_COMPLETION_##completion

#define SEND(completion, mode) RUN(point_to_point_send, SEND_ARGUMENTS(completion), mode)
#define START_SEND(completion) wasmpi_mpi_point_to_point_start_send(SEND_ARGUMENTS(completion))
