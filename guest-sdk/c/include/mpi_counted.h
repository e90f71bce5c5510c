/* Part of mpi.h, read twice: the calls that also have a large-count form, NAME_c.
 *
 *                         NAME      NAME_c
 *   WASMPI_COUNT          int       MPI_Count
 *   WASMPI_DISPLACEMENT   int       MPI_Aint
 *   WASMPI_BYTES          MPI_Aint  MPI_Count */

#define WASMPI_OUTGOING const void *sendbuf, WASMPI_COUNT sendcount, MPI_Datatype sendtype
#define WASMPI_INCOMING void *recvbuf, WASMPI_COUNT recvcount, MPI_Datatype recvtype
#define WASMPI_BUFFER void *buf, WASMPI_COUNT count, MPI_Datatype datatype

/* Point-to-point. WASMPI_SEND(Send, send) is MPI_Send, MPI_Isend and MPI_Send_init. */
#define WASMPI_SEND(Name, name)                                                               \
    WASMPI_COUNTED(Name, const WASMPI_BUFFER, int dest, int tag, MPI_Comm);                   \
    WASMPI_COUNTED(I##name, const WASMPI_BUFFER, int dest, int tag, MPI_Comm, MPI_Request *); \
    WASMPI_COUNTED(Name##_init, const WASMPI_BUFFER, int dest, int tag, MPI_Comm, MPI_Request *)
WASMPI_SEND(Send, send);
WASMPI_SEND(Ssend, ssend);
WASMPI_SEND(Bsend, bsend);
WASMPI_SEND(Rsend, rsend);
WASMPI_COUNTED(Recv, WASMPI_BUFFER, int source, int tag, MPI_Comm, MPI_Status *);
WASMPI_COUNTED(Irecv, WASMPI_BUFFER, int source, int tag, MPI_Comm, MPI_Request *);
WASMPI_COUNTED(Recv_init, WASMPI_BUFFER, int source, int tag, MPI_Comm, MPI_Request *);
WASMPI_COUNTED(Mrecv, WASMPI_BUFFER, MPI_Message *, MPI_Status *);
WASMPI_COUNTED(Imrecv, WASMPI_BUFFER, MPI_Message *, MPI_Request *);
WASMPI_COUNTED(Sendrecv, WASMPI_OUTGOING, int dest, int sendtag, WASMPI_INCOMING, int source,
               int recvtag, MPI_Comm, MPI_Status *);
WASMPI_COUNTED(Isendrecv, WASMPI_OUTGOING, int dest, int sendtag, WASMPI_INCOMING, int source,
               int recvtag, MPI_Comm, MPI_Request *);
WASMPI_COUNTED(Sendrecv_replace, WASMPI_BUFFER, int dest, int sendtag, int source, int recvtag,
               MPI_Comm, MPI_Status *);
WASMPI_COUNTED(Isendrecv_replace, WASMPI_BUFFER, int dest, int sendtag, int source, int recvtag,
               MPI_Comm, MPI_Request *);

WASMPI_COUNTED(Buffer_attach, void *buffer, WASMPI_COUNT size);
WASMPI_COUNTED(Buffer_detach, void *buffer_addr, WASMPI_COUNT *size);
WASMPI_COUNTED(Comm_attach_buffer, MPI_Comm, void *buffer, WASMPI_COUNT size);
WASMPI_COUNTED(Comm_detach_buffer, MPI_Comm, void *buffer_addr, WASMPI_COUNT *size);
WASMPI_COUNTED(Session_attach_buffer, MPI_Session, void *buffer, WASMPI_COUNT size);
WASMPI_COUNTED(Session_detach_buffer, MPI_Session, void *buffer_addr, WASMPI_COUNT *size);

WASMPI_COUNTED(Get_count, const MPI_Status *, MPI_Datatype, WASMPI_COUNT *count);
WASMPI_COUNTED(Get_elements, const MPI_Status *, MPI_Datatype, WASMPI_COUNT *count);
WASMPI_COUNTED(Status_set_elements, MPI_Status *, MPI_Datatype, WASMPI_COUNT count);

/* Collectives. WASMPI_COLLECTIVE(Bcast, bcast, ...) is MPI_Bcast, MPI_Ibcast and MPI_Bcast_init. */
#define WASMPI_COLLECTIVE(Name, name, ...)                          \
    WASMPI_COUNTED(Name, __VA_ARGS__, MPI_Comm);                    \
    WASMPI_COUNTED(I##name, __VA_ARGS__, MPI_Comm, MPI_Request *); \
    WASMPI_COUNTED(Name##_init, __VA_ARGS__, MPI_Comm, MPI_Info, MPI_Request *)
#define WASMPI_OUTGOING_V(displs) \
    const void *sendbuf, const WASMPI_COUNT sendcounts[], const WASMPI_DISPLACEMENT displs[], MPI_Datatype sendtype
#define WASMPI_INCOMING_V(displs) \
    void *recvbuf, const WASMPI_COUNT recvcounts[], const WASMPI_DISPLACEMENT displs[], MPI_Datatype recvtype
#define WASMPI_BOTH_W(Displacement)                                                        \
    const void *sendbuf, const WASMPI_COUNT sendcounts[], const Displacement sdispls[],    \
        const MPI_Datatype sendtypes[], void *recvbuf, const WASMPI_COUNT recvcounts[], \
        const Displacement rdispls[], const MPI_Datatype recvtypes[]
#define WASMPI_OPERANDS const void *sendbuf, void *recvbuf, WASMPI_COUNT count, MPI_Datatype, MPI_Op

WASMPI_COLLECTIVE(Bcast, bcast, void *buffer, WASMPI_COUNT count, MPI_Datatype, int root);
WASMPI_COLLECTIVE(Gather, gather, WASMPI_OUTGOING, WASMPI_INCOMING, int root);
WASMPI_COLLECTIVE(Gatherv, gatherv, WASMPI_OUTGOING, WASMPI_INCOMING_V(displs), int root);
WASMPI_COLLECTIVE(Scatter, scatter, WASMPI_OUTGOING, WASMPI_INCOMING, int root);
WASMPI_COLLECTIVE(Scatterv, scatterv, WASMPI_OUTGOING_V(displs), WASMPI_INCOMING, int root);
WASMPI_COLLECTIVE(Allgather, allgather, WASMPI_OUTGOING, WASMPI_INCOMING);
WASMPI_COLLECTIVE(Allgatherv, allgatherv, WASMPI_OUTGOING, WASMPI_INCOMING_V(displs));
WASMPI_COLLECTIVE(Alltoall, alltoall, WASMPI_OUTGOING, WASMPI_INCOMING);
WASMPI_COLLECTIVE(Alltoallv, alltoallv, WASMPI_OUTGOING_V(sdispls), WASMPI_INCOMING_V(rdispls));
WASMPI_COLLECTIVE(Alltoallw, alltoallw, WASMPI_BOTH_W(WASMPI_DISPLACEMENT));

WASMPI_COLLECTIVE(Neighbor_allgather, neighbor_allgather, WASMPI_OUTGOING, WASMPI_INCOMING);
WASMPI_COLLECTIVE(Neighbor_allgatherv, neighbor_allgatherv, WASMPI_OUTGOING, WASMPI_INCOMING_V(displs));
WASMPI_COLLECTIVE(Neighbor_alltoall, neighbor_alltoall, WASMPI_OUTGOING, WASMPI_INCOMING);
WASMPI_COLLECTIVE(Neighbor_alltoallv, neighbor_alltoallv, WASMPI_OUTGOING_V(sdispls), WASMPI_INCOMING_V(rdispls));
WASMPI_COLLECTIVE(Neighbor_alltoallw, neighbor_alltoallw, WASMPI_BOTH_W(MPI_Aint));

WASMPI_COLLECTIVE(Reduce, reduce, WASMPI_OPERANDS, int root);
WASMPI_COLLECTIVE(Allreduce, allreduce, WASMPI_OPERANDS);
WASMPI_COLLECTIVE(Scan, scan, WASMPI_OPERANDS);
WASMPI_COLLECTIVE(Exscan, exscan, WASMPI_OPERANDS);
WASMPI_COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, const void *sendbuf, void *recvbuf,
                  WASMPI_COUNT recvcount, MPI_Datatype, MPI_Op);
WASMPI_COLLECTIVE(Reduce_scatter, reduce_scatter, const void *sendbuf, void *recvbuf,
                  const WASMPI_COUNT recvcounts[], MPI_Datatype, MPI_Op);
WASMPI_COUNTED(Reduce_local, const void *inbuf, void *inoutbuf, WASMPI_COUNT count, MPI_Datatype, MPI_Op);

/* Datatypes */
#define WASMPI_OLD_AND_NEW MPI_Datatype oldtype, MPI_Datatype *newtype
WASMPI_COUNTED(Type_contiguous, WASMPI_COUNT count, WASMPI_OLD_AND_NEW);
WASMPI_COUNTED(Type_vector, WASMPI_COUNT count, WASMPI_COUNT blocklength, WASMPI_COUNT stride,
               WASMPI_OLD_AND_NEW);
WASMPI_COUNTED(Type_create_hvector, WASMPI_COUNT count, WASMPI_COUNT blocklength,
               WASMPI_BYTES stride, WASMPI_OLD_AND_NEW);
WASMPI_COUNTED(Type_indexed, WASMPI_COUNT count, const WASMPI_COUNT array_of_blocklengths[],
               const WASMPI_COUNT array_of_displacements[], WASMPI_OLD_AND_NEW);
WASMPI_COUNTED(Type_create_hindexed, WASMPI_COUNT count, const WASMPI_COUNT array_of_blocklengths[],
               const WASMPI_BYTES array_of_displacements[], WASMPI_OLD_AND_NEW);
WASMPI_COUNTED(Type_create_indexed_block, WASMPI_COUNT count, WASMPI_COUNT blocklength,
               const WASMPI_COUNT array_of_displacements[], WASMPI_OLD_AND_NEW);
WASMPI_COUNTED(Type_create_hindexed_block, WASMPI_COUNT count, WASMPI_COUNT blocklength,
               const WASMPI_BYTES array_of_displacements[], WASMPI_OLD_AND_NEW);
WASMPI_COUNTED(Type_create_struct, WASMPI_COUNT count, const WASMPI_COUNT array_of_blocklengths[],
               const WASMPI_BYTES array_of_displacements[], const MPI_Datatype array_of_types[], MPI_Datatype *newtype);
WASMPI_COUNTED(Type_create_subarray, int ndims, const WASMPI_COUNT array_of_sizes[],
               const WASMPI_COUNT array_of_subsizes[], const WASMPI_COUNT array_of_starts[], int order,
               WASMPI_OLD_AND_NEW);
WASMPI_COUNTED(Type_create_darray, int size, int rank, int ndims, const WASMPI_COUNT array_of_gsizes[],
               const int array_of_distribs[], const int array_of_dargs[], const int array_of_psizes[], int order,
               WASMPI_OLD_AND_NEW);
WASMPI_COUNTED(Type_create_resized, MPI_Datatype oldtype, WASMPI_BYTES lb, WASMPI_BYTES extent,
               MPI_Datatype *newtype);
WASMPI_COUNTED(Type_size, MPI_Datatype, WASMPI_COUNT *size);
WASMPI_COUNTED(Type_get_extent, MPI_Datatype, WASMPI_BYTES *lb, WASMPI_BYTES *extent);
WASMPI_COUNTED(Type_get_true_extent, MPI_Datatype, WASMPI_BYTES *true_lb, WASMPI_BYTES *true_extent);

/* Packing */
WASMPI_COUNTED(Pack, const void *inbuf, WASMPI_COUNT incount, MPI_Datatype, void *outbuf, WASMPI_COUNT outsize,
               WASMPI_COUNT *position, MPI_Comm);
WASMPI_COUNTED(Unpack, const void *inbuf, WASMPI_COUNT insize, WASMPI_COUNT *position, void *outbuf,
               WASMPI_COUNT outcount, MPI_Datatype, MPI_Comm);
WASMPI_COUNTED(Pack_size, WASMPI_COUNT incount, MPI_Datatype, MPI_Comm, WASMPI_COUNT *size);
WASMPI_COUNTED(Pack_external, const char *datarep, const void *inbuf, WASMPI_COUNT incount, MPI_Datatype, void *outbuf,
               WASMPI_BYTES outsize, WASMPI_BYTES *position);
WASMPI_COUNTED(Unpack_external, const char *datarep, const void *inbuf, WASMPI_BYTES insize, WASMPI_BYTES *position,
               void *outbuf, WASMPI_COUNT outcount, MPI_Datatype);
WASMPI_COUNTED(Pack_external_size, const char *datarep, WASMPI_COUNT incount, MPI_Datatype, WASMPI_BYTES *size);

#undef WASMPI_COUNTED
#undef WASMPI_COUNT
#undef WASMPI_DISPLACEMENT
#undef WASMPI_BYTES
