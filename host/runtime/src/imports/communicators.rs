//! Groups, communicators and topologies.

use wasmpi_engine as engine;
use wasmpi_engine::events::{Call, Event, Outcome};

use super::wait::finish;
use super::wit::groups::{self, Range, SetOperation, Similarity};
use super::wit::topologies::{Dimension, Edge, Graph, Neighbor, Neighborhood, Topology};
use super::wit::{communicators, types::Mode};
use super::{convert_all, interface};

interface! {
    groups {
        local describe(mpi, group: u32) -> groups::Description =
            mpi.describe_group(group).map(|(size, rank)| groups::Description { size, rank });
        local compare(mpi, first: u32, second: u32) -> Similarity = mpi.compare_groups(first, second).map(Into::into);
        local translate(mpi, source: u32, ranks: Vec<i32>, target: u32) -> Vec<i32> = mpi.translate_ranks(source, &ranks, target);
        local combine(mpi, operation: SetOperation, first: u32, second: u32) -> u32 = mpi.combine_groups(operation.into(), first, second)
            => Call::Make;
        local select(mpi, group: u32, ranges: Vec<Range>) -> u32 = mpi.select_ranks(group, &convert_all(ranges), false) => Call::Make;
        local exclude(mpi, group: u32, ranges: Vec<Range>) -> u32 = mpi.select_ranks(group, &convert_all(ranges), true) => Call::Make;
        local free(mpi, group: u32) -> () = mpi.free_group(group);
    }
}

interface! {
    communicators {
        local describe(mpi, communicator: u32) -> communicators::Description = mpi.describe_communicator(communicator).map(Into::into);
        local representation(mpi, communicator: u32, rank: i32) -> Vec<(String, String)> =
            mpi.representation(communicator, rank).map(|info| info.map(|(key, value)| (key.into(), value.into())).into());
        local traffic(mpi, communicator: u32) -> communicators::Counters = mpi.traffic(communicator).map(Into::into);
        local local_group(mpi, communicator: u32) -> u32 = mpi.group_of(communicator, false) => Call::Make;
        local remote_group(mpi, communicator: u32) -> u32 = mpi.group_of(communicator, true) => Call::Make;
        local compare(mpi, first: u32, second: u32) -> Similarity = mpi.compare_communicators(first, second).map(Into::into);
        local set_name(mpi, communicator: u32, name: String) -> () = mpi.name_communicator(communicator, &name);
        waits split(mpi, communicator: u32, color: i32, key: i32) = mpi.split(communicator, color, key);
        waits create(mpi, communicator: u32, members: u32) = mpi.create(communicator, members);
        waits create_among(mpi, communicator: u32, members: u32, tag: i32) = mpi.create_among(communicator, members, tag);
        waits from_group(mpi, members: u32, label: String) = mpi.create_from_group(members, &label);
        waits connect(mpi, local: u32, local_leader: i32, bridge: u32, remote_leader: i32, tag: i32) =
            mpi.connect(local, local_leader, bridge, remote_leader, tag);
        waits connect_groups(mpi, local: u32, local_leader: i32, remote: u32, remote_leader: i32, label: String) =
            mpi.connect_groups(local, local_leader, remote, remote_leader, &label);
        waits merge(mpi, intercommunicator: u32, high: bool) = mpi.merge(intercommunicator, high);
        local free(mpi, communicator: u32) -> () = mpi.free_communicator(communicator);
    } {
        async fn duplicate(mut caller, communicator: u32, mode: Mode) -> wasmtime::Result<Result<(u32, u64), u32>> {
            interface!(@enter caller);
            let mpi = &mut caller.get().mpi;
            Ok(match mpi.duplicate(communicator, mode.into()) {
                Ok((copy, step)) => {
                    mpi.tell(Event::Made(copy));
                    Ok((copy, finish(caller.get(), Ok(step)).await?))
                }
                Err(error) => {
                    mpi.tell(Event::Leave(Outcome { has_failed: true, ..Outcome::default() }));
                    Err(mpi.remember(error))
                }
            })
        }
    }
}

interface! {
    topologies {
        local balance(mpi, ranks: i32, sizes: Vec<i32>) -> Vec<i32> = engine::balance(ranks, sizes);
        waits create_cartesian(mpi, communicator: u32, dimensions: Vec<Dimension>) = mpi.create_cartesian(communicator, convert_all(dimensions));
        waits create_subgrid(mpi, grid: u32, keep: Vec<bool>) = mpi.create_subgrid(grid, &keep);
        waits create_graph(mpi, communicator: u32, graph: Graph) =
            mpi.create_graph(communicator, engine::Graph { ends: graph.ends, edges: graph.edges });
        waits create_adjacent(mpi, communicator: u32, neighborhood: Neighborhood) = mpi.create_adjacent(communicator, neighborhood.into());
        waits create_distributed(mpi, communicator: u32, edges: Vec<Edge>, weighted: bool) =
            mpi.create_distributed(communicator, &convert_all(edges), weighted);
        waits create_stencil(mpi, grid: u32, offsets: Vec<Vec<i32>>) = mpi.create_stencil(grid, &offsets);
        local describe(mpi, communicator: u32) -> Topology =
            mpi.topology(communicator).map(|topology| topology.map_or(Topology::None, Into::into));
        local neighbors(mpi, communicator: u32) -> Neighborhood = mpi.neighbors(communicator).map(Into::into);
        local coordinates(mpi, grid: u32, rank: i32) -> Vec<i32> = mpi.coordinates(grid, rank);
        local rank_at(mpi, grid: u32, coordinates: Vec<i32>) -> i32 = mpi.rank_at(grid, &coordinates);
        local shift(mpi, grid: u32, dimension: i32, steps: i32) -> (i32, i32) = mpi.shift(grid, dimension, steps);
    }
}

super::same_cases!(engine::Similarity => Similarity: Identical, Congruent, Similar, Unequal);
super::same_cases!(SetOperation => engine::SetOperation: Union, Intersection, Difference);
super::same_fields!(engine::Description => communicators::Description: rank, size, remote_size, heterogeneous);
super::same_fields!(engine::Traffic => communicators::Counters: messages, bytes, converted_bytes);
super::same_fields!(Dimension => engine::Dimension: size, periodic);
super::same_fields!(engine::Dimension => Dimension: size, periodic);
super::same_fields!(Edge => engine::Edge: source, destination, weight);

impl From<Range> for engine::RankRange {
    fn from(range: Range) -> Self {
        (range.first, range.last, range.stride)
    }
}

impl From<engine::Topology> for Topology {
    fn from(topology: engine::Topology) -> Self {
        match topology {
            engine::Topology::Cartesian(dimensions) => Self::Cartesian(convert_all(dimensions)),
            engine::Topology::Graph(engine::Graph { ends, edges }) => {
                Self::Graph(Graph { ends, edges })
            }
            engine::Topology::Distributed => Self::Distributed,
        }
    }
}

impl From<Neighborhood> for engine::Neighborhood {
    fn from(
        Neighborhood {
            sources,
            destinations,
            weighted,
        }: Neighborhood,
    ) -> Self {
        let pairs = |neighbors: Vec<Neighbor>| {
            neighbors
                .iter()
                .map(|neighbor| (neighbor.rank, neighbor.weight))
                .collect()
        };
        Self {
            sources: pairs(sources),
            destinations: pairs(destinations),
            weighted,
        }
    }
}

impl From<engine::Neighborhood> for Neighborhood {
    fn from(
        engine::Neighborhood {
            sources,
            destinations,
            weighted,
        }: engine::Neighborhood,
    ) -> Self {
        let neighbors = |pairs: Vec<(i32, i32)>| {
            pairs
                .into_iter()
                .map(|(rank, weight)| Neighbor { rank, weight })
                .collect()
        };
        Self {
            sources: neighbors(sources),
            destinations: neighbors(destinations),
            weighted,
        }
    }
}
