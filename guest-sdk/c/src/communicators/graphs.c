// Graph and distributed graph topologies.
#include "communicators/topology.h"
#include "core/info.h"

typedef wasmpi_mpi_topologies_neighbor_t neighbor_t;
typedef wasmpi_mpi_topologies_list_neighbor_t neighbors_t;
typedef wasmpi_mpi_topologies_edge_t edge_t;

static int describe_graph(MPI_Comm comm, topology_t *graph) {
    return describe_topology(comm, WASMPI_MPI_TOPOLOGIES_TOPOLOGY_GRAPH, "graph", graph);
}

API(Graph_create, MPI_Comm comm, int nnodes, const int ends[], const int edges[], UNUSED int reorder, MPI_Comm *made) {
    CHECK(comm, ARRAY(ends, nnodes));
    int nedges = nnodes ? ends[nnodes - 1] : 0;
    wasmpi_mpi_topologies_graph_t graph = {LIST(imports_list_s32_t, ends, nnodes),
                                           LIST(wasmpi_mpi_topologies_list_rank_t, edges, nedges)};
    return RAISE(comm, ARRAY(edges, nedges) ?: DERIVE(comm, made, topologies_create_graph, &graph));
}

API(Graph_map, MPI_Comm comm, int nnodes, const int ends[], UNUSED const int edges[], int *rank) {
    return RAISE(comm, ARRAY(ends, nnodes) ?: map_rank(comm, nnodes, rank));
}

API(Graphdims_get, MPI_Comm comm, int *nnodes, int *nedges) {
    RETURNED(wasmpi_mpi_topologies_topology, topology);
    return RAISE(comm, describe_graph(comm, &topology) ?: PRESENT(nnodes) ?: PRESENT(nedges)
        ?: STORE(nnodes, topology.val.graph.ends.len) ?: STORE(nedges, topology.val.graph.edges.len));
}

API(Graph_get, MPI_Comm comm, int maxnodes, int maxedges, int ends[], int edges[]) {
    RETURNED(wasmpi_mpi_topologies_topology, topology);
    CHECK(comm, describe_graph(comm, &topology) ?: ARRAY(ends, maxnodes) ?: ARRAY(edges, maxedges));
    copy_numbers(ends, maxnodes, ITEMS(topology.val.graph.ends), topology.val.graph.ends.len);
    copy_numbers(edges, maxedges, ITEMS(topology.val.graph.edges), topology.val.graph.edges.len);
    return MPI_SUCCESS;
}

/// Copies up to `room` neighbours of `rank`, and counts them all.
static int neighbors_in_graph(MPI_Comm comm, int rank, int room, int neighbors[], int *count) {
    RETURNED(wasmpi_mpi_topologies_topology, topology);
    const wasmpi_mpi_topologies_graph_t *graph = &topology.val.graph;
    TRY(describe_graph(comm, &topology)
        ?: REQUIRE(rank >= 0 && (size_t)rank < graph->ends.len, MPI_ERR_RANK,
                   "there is no rank %d: the graph has 0 to %u", rank, graph->ends.len - 1));
    int first = rank ? ITEMS(graph->ends)[rank - 1] : 0;
    *count = ITEMS(graph->ends)[rank] - first;
    copy_numbers(neighbors, room, ITEMS(graph->edges) + first, *count);
    return MPI_SUCCESS;
}

API(Graph_neighbors_count, MPI_Comm comm, int rank, int *count) {
    return RAISE(comm, PRESENT(count) ?: neighbors_in_graph(comm, rank, 0, &(int){0}, count));
}

API(Graph_neighbors, MPI_Comm comm, int rank, int maxneighbors, int neighbors[]) {
    return RAISE(comm, ARRAY(neighbors, maxneighbors) ?: neighbors_in_graph(comm, rank, maxneighbors, neighbors, &(int){0}));
}

static int check_weights(const int *weights, int64_t count) {
    return REQUIRE(!count || (weights && weights != MPI_WEIGHTS_EMPTY), MPI_ERR_ARG,
                   "%lld edges have no weights: pass an array or MPI_UNWEIGHTED", (long long)count);
}

static int weight_at(const int *weights, int64_t index) { return weights == MPI_UNWEIGHTED ? 1 : weights[index]; }

static neighbors_t list_neighbors(neighbor_t *neighbors, int degree, const int ranks[], const int *weights) {
    for (int i = 0; i < degree; i++) neighbors[i] = (neighbor_t){ranks[i], weight_at(weights, i)};
    return LIST(neighbors_t, neighbors, degree);
}

API(Dist_graph_create_adjacent, MPI_Comm comm, int indegree, const int sources[], const int *sourceweights,
    int outdegree, const int destinations[], const int *destweights, MPI_Info info, UNUSED int reorder, MPI_Comm *made) {
    CHECK(comm, ARRAY(sources, indegree) ?: ARRAY(destinations, outdegree) ?: VALID_INFO(info)
        ?: check_weights(sourceweights, indegree) ?: check_weights(destweights, outdegree));
    SCRATCH(neighbor_t, neighbors, (uint64_t)indegree + outdegree);
    wasmpi_mpi_topologies_neighborhood_t neighborhood = {
        list_neighbors(neighbors, indegree, sources, sourceweights),
        list_neighbors(neighbors + indegree, outdegree, destinations, destweights),
        .weighted = sourceweights != MPI_UNWEIGHTED && destweights != MPI_UNWEIGHTED,
    };
    return RAISE(comm, DERIVE(comm, made, topologies_create_adjacent, &neighborhood));
}

API(Dist_graph_create, MPI_Comm comm, int n, const int sources[], const int degrees[], const int destinations[],
    const int *weights, MPI_Info info, UNUSED int reorder, MPI_Comm *made) {
    CHECK(comm, ARRAY(sources, n) ?: ARRAY(degrees, n) ?: VALID_INFO(info));
    int64_t total = 0;
    for (int i = 0; i < n; total += degrees[i++]) CHECK(comm, NOT_NEGATIVE(degrees[i], MPI_ERR_ARG));
    CHECK(comm, ARRAY(destinations, total) ?: check_weights(weights, total));
    SCRATCH(edge_t, edges, total);
    __auto_type list = LIST(wasmpi_mpi_topologies_list_edge_t, edges, 0);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < degrees[i]; j++, list.len++)
            edges[list.len] = (edge_t){sources[i], destinations[list.len], weight_at(weights, list.len)};
    return RAISE(comm, DERIVE(comm, made, topologies_create_distributed, &list, weights != MPI_UNWEIGHTED));
}

static int distributed_neighbors(MPI_Comm comm, wasmpi_mpi_topologies_neighborhood_t *neighborhood) {
    RETURNED(wasmpi_mpi_topologies_topology, topology);
    return describe_topology(comm, WASMPI_MPI_TOPOLOGIES_TOPOLOGY_DISTRIBUTED, "distributed graph", &topology)
        ?: HOST(topologies_neighbors, ID(comm), neighborhood);
}

API(Dist_graph_neighbors_count, MPI_Comm comm, int *indegree, int *outdegree, int *weighted) {
    RETURNED(wasmpi_mpi_topologies_neighborhood, neighborhood);
    return RAISE(comm, distributed_neighbors(comm, &neighborhood)
        ?: PRESENT(indegree) ?: PRESENT(outdegree) ?: PRESENT(weighted)
        ?: STORE(indegree, neighborhood.sources.len) ?: STORE(outdegree, neighborhood.destinations.len)
        ?: STORE(weighted, neighborhood.weighted));
}

static int export_neighbors(neighbors_t neighbors, bool weighted, int room, int ranks[], int *weights) {
    TRY(NOT_NEGATIVE(room, MPI_ERR_ARG));
    int count = (size_t)room < neighbors.len ? room : (int)neighbors.len;
    weighted &= weights != MPI_UNWEIGHTED;
    TRY(ARRAY(ranks, count) ?: check_weights(weights, weighted ? count : 0));
    for (int i = 0; i < count; i++) {
        ranks[i] = ITEMS(neighbors)[i].rank;
        if (weighted) weights[i] = ITEMS(neighbors)[i].weight;
    }
    return MPI_SUCCESS;
}

API(Dist_graph_neighbors, MPI_Comm comm, int maxindegree, int sources[], int *sourceweights, int maxoutdegree,
    int destinations[], int *destweights) {
    RETURNED(wasmpi_mpi_topologies_neighborhood, neighborhood);
    return RAISE(comm, distributed_neighbors(comm, &neighborhood)
        ?: export_neighbors(neighborhood.sources, neighborhood.weighted, maxindegree, sources, sourceweights)
        ?: export_neighbors(neighborhood.destinations, neighborhood.weighted, maxoutdegree, destinations, destweights));
}
