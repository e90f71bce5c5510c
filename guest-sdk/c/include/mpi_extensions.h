/* Part of mpi.h: what wasmpi adds to the standard. docs/extensions.md describes each call. */

/* The key of an attribute, an int *, that every communicator has. */
enum { MPIX_HETEROGENEOUS = 16385 };

int MPIX_Comm_is_heterogeneous(MPI_Comm, int *flag);
int MPIX_Comm_get_representation(MPI_Comm, int rank, MPI_Info *);

int MPIX_Charge_time(double seconds, int *is_simulated);

int MPIX_Session_publish_pset(MPI_Session, const char *name, MPI_Group, int *version);

/* WASMPI_EXTENSION(Gatherdv, gatherdv, ...) is MPIX_Gatherdv and MPIX_Igatherdv. */
#define WASMPI_EXTENSION(Name, name, ...)    \
    int MPIX_##Name(__VA_ARGS__, MPI_Comm); \
    int MPIX_I##name(__VA_ARGS__, MPI_Comm, MPI_Request *)
#define WASMPI_BLOCK const void *sbuf, int scount, MPI_Datatype stype

/* Scalable vector collectives: each rank gives only its own count. */
WASMPI_EXTENSION(Gatherdv, gatherdv, WASMPI_BLOCK, void *rbuf, int total, MPI_Datatype rtype, int root);
WASMPI_EXTENSION(Scatterdv, scatterdv, const void *sbuf, int total, MPI_Datatype stype, void *rbuf,
                 int rcount, MPI_Datatype rtype, int root);
WASMPI_EXTENSION(Allgatherdv, allgatherdv, WASMPI_BLOCK, void *rbuf, int total, MPI_Datatype rtype);
WASMPI_EXTENSION(Reduce_scatterdv, reduce_scatterdv, const void *sbuf, void *rbuf, int rcount,
                 MPI_Datatype, MPI_Op);

/* Sparse exchange: senders list their destinations, and receivers learn their sources. */
typedef void MPIX_Block_function(int source, const void *block, int count, void *state);
#define WASMPI_ADDRESSED \
    const void *sbuf, int ndests, const int dests[], const int scounts[], const int sdispls[], MPI_Datatype stype
WASMPI_EXTENSION(Alltoalldv, alltoalldv, WASMPI_ADDRESSED, void *rbuf, int maxcount,
                 MPI_Datatype rtype, int maxsources, int *nsources, int sources[], int rcounts[]);
WASMPI_EXTENSION(Alltoalldv_alloc, alltoalldv_alloc, WASMPI_ADDRESSED, void *baseptr,
                 MPI_Datatype rtype, int *nsources, int **sources, int **rcounts);
WASMPI_EXTENSION(Alltoalldv_each, alltoalldv_each, WASMPI_ADDRESSED, MPI_Datatype rtype,
                 MPIX_Block_function *block_fn, void *state);

/* Dynamically sized collectives: the receiver bounds its buffer (_dyn) or is given one (_alloc). */
#define WASMPI_BOUNDED void *rbuf, int maxcount, MPI_Datatype rtype, int *count
#define WASMPI_ALLOCATED void *baseptr, MPI_Datatype rtype, int *count
WASMPI_EXTENSION(Bcast_dyn, bcast_dyn, WASMPI_BOUNDED, int root);
WASMPI_EXTENSION(Bcast_alloc, bcast_alloc, WASMPI_ALLOCATED, int root);
WASMPI_EXTENSION(Gather_dyn, gather_dyn, WASMPI_BLOCK, WASMPI_BOUNDED, int rcounts[], int root);
WASMPI_EXTENSION(Gather_alloc, gather_alloc, WASMPI_BLOCK, WASMPI_ALLOCATED, int rcounts[], int root);
WASMPI_EXTENSION(Allgather_dyn, allgather_dyn, WASMPI_BLOCK, WASMPI_BOUNDED, int rcounts[]);
WASMPI_EXTENSION(Allgather_alloc, allgather_alloc, WASMPI_BLOCK, WASMPI_ALLOCATED, int rcounts[]);
WASMPI_EXTENSION(Scatter_dyn, scatter_dyn, const void *sbuf, const int scounts[], MPI_Datatype stype,
                 WASMPI_BOUNDED, int root);
WASMPI_EXTENSION(Scatter_alloc, scatter_alloc, const void *sbuf, const int scounts[],
                 MPI_Datatype stype, WASMPI_ALLOCATED, int root);

/* Neighbourhoods */
WASMPI_EXTENSION(Neighbor_allreduce, neighbor_allreduce, const void *sbuf, void *rbuf, int count,
                 MPI_Datatype, MPI_Op);
int MPIX_Neighbor_allreduce_init(const void *sbuf, void *rbuf, int count, MPI_Datatype, MPI_Op,
                                 MPI_Comm, MPI_Info, MPI_Request *);
int MPIX_Cart_to_graph(MPI_Comm cart, int noffsets, const int offsets[], MPI_Info, MPI_Comm *graph);
