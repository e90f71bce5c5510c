// Cartesian topologies, and the stencils over them.
#include "communicators/topology.h"
#include "core/info.h"

typedef wasmpi_mpi_topologies_dimension_t dimension_t;

#define DIMENSIONS(array, ndims) (NOT_NEGATIVE(ndims, MPI_ERR_DIMS) ?: ARRAY(array, ndims))

static int describe_grid(MPI_Comm comm, topology_t *grid) {
    return describe_topology(comm, WASMPI_MPI_TOPOLOGIES_TOPOLOGY_CARTESIAN, "Cartesian", grid);
}

static int count_dimensions(MPI_Comm comm, int *ndims) {
    RETURNED(wasmpi_mpi_topologies_topology, grid);
    return describe_grid(comm, &grid) ?: STORE(ndims, grid.val.cartesian.len);
}

API(Topo_test, MPI_Comm comm, int *kind) {
    static const int kinds[] = {
        [WASMPI_MPI_TOPOLOGIES_TOPOLOGY_NONE] = MPI_UNDEFINED,
        [WASMPI_MPI_TOPOLOGIES_TOPOLOGY_CARTESIAN] = MPI_CART,
        [WASMPI_MPI_TOPOLOGIES_TOPOLOGY_GRAPH] = MPI_GRAPH,
        [WASMPI_MPI_TOPOLOGIES_TOPOLOGY_DISTRIBUTED] = MPI_DIST_GRAPH,
    };
    RETURNED(wasmpi_mpi_topologies_topology, topology);
    return RAISE(comm, HOST(topologies_describe, ID(comm), &topology) ?: PRESENT(kind) ?: STORE(kind, kinds[topology.tag]));
}

API(Dims_create, int nnodes, int ndims, int dims[]) {
    RETURNED(imports_list_s32, sizes);
    CHECK(UNOWNED, RUNNING() ?: DIMENSIONS(dims, ndims)
        ?: HOST(topologies_balance, nnodes, &LIST(imports_list_s32_t, dims, ndims), &sizes));
    copy_numbers(dims, ndims, ITEMS(sizes), sizes.len);
    return MPI_SUCCESS;
}

API(Cart_create, MPI_Comm comm, int ndims, const int dims[], const int periods[], UNUSED int reorder, MPI_Comm *grid) {
    CHECK(comm, DIMENSIONS(dims, ndims) ?: DIMENSIONS(periods, ndims));
    SCRATCH(dimension_t, dimensions, ndims);
    for (int i = 0; i < ndims; i++) dimensions[i] = (dimension_t){dims[i], periods[i]};
    __auto_type list = LIST(wasmpi_mpi_topologies_list_dimension_t, dimensions, ndims);
    return RAISE(comm, DERIVE(comm, grid, topologies_create_cartesian, &list));
}

API(Cart_sub, MPI_Comm comm, const int remain_dims[], MPI_Comm *subgrid) {
    int ndims;
    CHECK(comm, count_dimensions(comm, &ndims) ?: ARRAY(remain_dims, ndims));
    SCRATCH(bool, keep, ndims);
    for (int i = 0; i < ndims; i++) keep[i] = remain_dims[i];
    return RAISE(comm, DERIVE(comm, subgrid, topologies_create_subgrid, &LIST(imports_list_bool_t, keep, ndims)));
}

API(Cart_map, MPI_Comm comm, int ndims, const int dims[], const int periods[], int *rank) {
    CHECK(comm, DIMENSIONS(dims, ndims) ?: DIMENSIONS(periods, ndims));
    int64_t ranks = 1;
    for (int i = 0; i < ndims && ranks <= INT32_MAX; i++) {
        CHECK(comm, REQUIRE(dims[i] > 0, MPI_ERR_DIMS, "dimension %d has size %d, and must have 1 or more", i, dims[i]));
        ranks *= dims[i];
    }
    return RAISE(comm, map_rank(comm, ranks, rank));
}

API(Cartdim_get, MPI_Comm comm, int *ndims) { return RAISE(comm, PRESENT(ndims) ?: count_dimensions(comm, ndims)); }

static int coordinates_of(MPI_Comm comm, int rank, int maxdims, int coords[]) {
    RETURNED(imports_list_s32, found);
    TRY(HOST(topologies_coordinates, ID(comm), rank, &found) ?: PRESENT_IF(found.len, coords)
        ?: REQUIRE(maxdims >= (int)found.len, MPI_ERR_ARG, "`maxdims` is %d, but the grid has %u dimensions", maxdims, found.len));
    copy_numbers(coords, maxdims, ITEMS(found), found.len);
    return MPI_SUCCESS;
}

API(Cart_coords, MPI_Comm comm, int rank, int maxdims, int coords[]) {
    return RAISE(comm, coordinates_of(comm, rank, maxdims, coords));
}

API(Cart_get, MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[]) {
    struct communicator *record;
    RETURNED(wasmpi_mpi_topologies_topology, grid);
    CHECK(comm, FIND(comm, &record) ?: describe_grid(comm, &grid));
    size_t ndims = grid.val.cartesian.len;
    CHECK(comm, PRESENT_IF(ndims, dims) ?: PRESENT_IF(ndims, periods) ?: coordinates_of(comm, record->rank, maxdims, coords));
    for (size_t i = 0; i < ndims; i++) {
        dims[i] = ITEMS(grid.val.cartesian)[i].size;
        periods[i] = ITEMS(grid.val.cartesian)[i].periodic;
    }
    return MPI_SUCCESS;
}

API(Cart_rank, MPI_Comm comm, const int coords[], int *rank) {
    int ndims;
    return RAISE(comm, count_dimensions(comm, &ndims) ?: ARRAY(coords, ndims) ?: PRESENT(rank)
        ?: HOST(topologies_rank_at, ID(comm), &LIST(imports_list_s32_t, coords, ndims), rank));
}

API(Cart_shift, MPI_Comm comm, int direction, int steps, int *source, int *dest) {
    wasmpi_mpi_topologies_tuple2_rank_rank_t ranks;
    return RAISE(comm, HOST(topologies_shift, ID(comm), direction, steps, &ranks) ?: PRESENT(source) ?: PRESENT(dest)
        ?: STORE(source, ranks.f0) ?: STORE(dest, ranks.f1));
}

int MPIX_Cart_to_graph(MPI_Comm cart, int noffsets, const int offsets[], MPI_Info info, MPI_Comm *graph) {
    int ndims;
    CHECK(cart, count_dimensions(cart, &ndims) ?: NOT_NEGATIVE(noffsets, MPI_ERR_ARG)
        ?: PRESENT_IF(noffsets && ndims, offsets) ?: VALID_INFO(info));
    SCRATCH(imports_list_s32_t, rows, noffsets);
    for (int i = 0; i < noffsets; i++) rows[i] = LIST(imports_list_s32_t, offsets + i * ndims, ndims);
    return RAISE(cart, DERIVE(cart, graph, topologies_create_stencil, &LIST(imports_list_list_s32_t, rows, noffsets)));
}
