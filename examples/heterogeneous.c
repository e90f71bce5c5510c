// The last rank holds big-endian data, as read from a FITS or NetCDF file. Broadcast as bytes, its
// struct reaches the others as nonsense. The program then asks the communicator, and uses a datatype.
//
//     wasmpi run -n 2 examples/heterogeneous.c

#include <arpa/inet.h>
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    uint16_t station;
    uint32_t pascals;
} Reading;

enum { STATION = 7, PASCALS = 101325 };

static MPI_Datatype reading_type(void) {
    const int lengths[] = {1, 1};
    const MPI_Aint offsets[] = {offsetof(Reading, station), offsetof(Reading, pascals)};
    const MPI_Datatype fields[] = {MPI_UINT16_T, MPI_UINT32_T};
    MPI_Datatype type;
    MPI_Type_create_struct(2, lengths, offsets, fields, &type);
    MPI_Type_commit(&type);
    return type;
}

static void show(const char *how, Reading reading) {
    printf("%-15s station %u, %u Pa\n", how, reading.station, reading.pascals);
}

int main(void) {
    MPI_Init(NULL, NULL);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int reader = size - 1;

    // A session says what its rank's buffers hold.
    MPI_Info info;
    MPI_Info_create(&info);
    if (rank == reader)
        MPI_Info_set(info, "byte_order", "big");
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "readings", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);

    Reading reading = {0};
    if (rank == reader)
        reading = (Reading){htons(STATION), htonl(PASCALS)};

    MPI_Bcast(&reading, sizeof reading, MPI_BYTE, reader, comm);
    if (rank == 0)
        show("As bytes:", reading);

    int heterogeneous;
    MPIX_Comm_is_heterogeneous(comm, &heterogeneous);
    if (heterogeneous) {
        MPI_Datatype type = reading_type();
        MPI_Bcast(&reading, 1, type, reader, comm);
        MPI_Type_free(&type);
        if (rank == 0)
            show("As a datatype:", reading);
    }

    if (rank == reader)
        reading = (Reading){ntohs(reading.station), ntohl(reading.pascals)};
    int wrong = reading.station != STATION || reading.pascals != PASCALS;
    if (rank == 0)
        printf("The reading: %s\n", wrong ? "WRONG" : "correct");

    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Info_free(&info);
    MPI_Session_finalize(&session);
    MPI_Finalize();
    return wrong;
}
