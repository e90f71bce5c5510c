//! Communicators whose members have neighbours. Ranks are never reordered.

use crate::{
    Communicator, Result,
    error::host,
    peer::{Encode, each, narrow, optional},
    wit::topologies,
};

/// One dimension of a grid.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let cylinder = [Dimension::periodic(2), Dimension::bounded(2)];
/// assert_eq!(world.cartesian(&cylinder)?.unwrap().coordinates(2)?, [1, 0]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    /// How many ranks lie along it.
    pub size: usize,
    /// Whether its ends are neighbours.
    pub periodic: bool,
}

impl Dimension {
    /// A dimension with ends.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert_eq!(Dimension::bounded(4), Dimension { size: 4, periodic: false });
    /// ```
    pub const fn bounded(size: usize) -> Self {
        let periodic = false;
        Self { size, periodic }
    }

    /// A dimension that wraps around.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert_eq!(Dimension::periodic(4), Dimension { size: 4, periodic: true });
    /// ```
    pub const fn periodic(size: usize) -> Self {
        let periodic = true;
        Self { size, periodic }
    }
}

/// How a communicator's ranks are arranged.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// assert_eq!(world.topology()?, Topology::None);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topology {
    /// They have no neighbours.
    None,
    /// A grid, in which the last dimension varies fastest.
    Cartesian(Vec<Dimension>),
    /// The neighbours of each rank.
    Graph(Vec<Vec<usize>>),
    /// Each rank knows only its own neighbours.
    Distributed,
}

/// A rank's neighbours, in the order of the blocks of a neighbourhood collective. `None` is off the
/// edge of a grid.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let line = world.cartesian(&[Dimension::bounded(4)])?.unwrap();
/// let Neighborhood { sources, .. } = line.neighbors()?;
/// assert_eq!(sources[0], rank.checked_sub(1));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Neighborhood {
    /// Those that it receives from.
    pub sources: Vec<Option<usize>>,
    /// Those that it sends to.
    pub destinations: Vec<Option<usize>>,
    /// The weights of the sources and of the destinations, if the edges have any.
    pub weights: Option<(Vec<usize>, Vec<usize>)>,
}

/// Replaces each 0 in `sizes` so that their product is `ranks`, as evenly as possible:
/// `MPI_Dims_create`.
///
/// ```
/// # use wasmpi_sdk::*;
/// assert_eq!(balance(24, [0, 2, 0])?, [4, 2, 3]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[track_caller]
pub fn balance<const N: usize>(ranks: usize, sizes: [usize; N]) -> Result<[usize; N]> {
    let sizes = host(topologies::balance(narrow(ranks)?, &each(sizes, narrow)?))?;
    Ok(std::array::from_fn(|index| sizes[index] as usize))
}

impl<M> Communicator<M> {
    pub(crate) fn degrees(&self) -> Result<(usize, usize)> {
        if let Some(&degrees) = self.0.degrees.get() {
            return Ok(degrees);
        }
        let neighbors = host(topologies::neighbors(self.handle()))?;
        let degrees = (neighbors.sources.len(), neighbors.destinations.len());
        Ok(*self.0.degrees.get_or_init(|| degrees))
    }
}

impl Communicator {
    /// A grid of the first ranks; any that are left over get none.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.cartesian(&[Dimension::bounded(3)])?.is_some(), rank < 3);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn cartesian(&self, dimensions: &[Dimension]) -> Result<Option<Self>> {
        let dimensions = each(dimensions, |&Dimension { size, periodic }| {
            let size = narrow(size)?;
            Ok(topologies::Dimension { size, periodic })
        })?;
        self.make_for_some(|| topologies::create_cartesian(self.handle(), &dimensions))
    }

    /// Slices a grid into smaller ones, which have the dimensions marked in `keep`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let grid = world.cartesian(&[Dimension::bounded(2); 2])?.unwrap();
    /// assert_eq!(grid.subgrid(&[true, false])?.rank(), rank / 2);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn subgrid(&self, keep: &[bool]) -> Result<Self> {
        self.make(|| topologies::create_subgrid(self.handle(), keep))
    }

    /// A grid with any stencil: destination k lies at `offsets[k]` from the caller, and source k as
    /// far the other way. Send block k lands in receive block k.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let ring = world.cartesian(&[Dimension::periodic(4)])?.unwrap();
    /// let mut upwind = [0; 2];
    /// ring.stencil(&[[1], [2]])?.neighbor_all_gather(&rank, &mut upwind)?;
    /// assert_eq!(upwind, [(rank + 3) % 4, (rank + 2) % 4]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn stencil(&self, offsets: &[impl AsRef<[i32]>]) -> Result<Self> {
        let offsets = Vec::from_iter(offsets.iter().map(|offset| offset.as_ref().to_vec()));
        self.make(|| topologies::create_stencil(self.handle(), &offsets))
    }

    /// A graph of the first ranks, for which every rank lists the neighbours of all.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let star = world.graph(&[vec![1, 2, 3], vec![0], vec![0], vec![0]])?.unwrap();
    /// assert_eq!(star.neighbors()?.sources.len(), [3, 1, 1, 1][rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn graph(&self, neighbors: &[impl AsRef<[usize]>]) -> Result<Option<Self>> {
        let (mut ends, mut edges) = (Vec::new(), Vec::new());
        for ranks in neighbors {
            edges.extend(each(ranks.as_ref(), |rank| rank.encode())?);
            ends.push(narrow(edges.len())?);
        }
        let graph = topologies::Graph { ends, edges };
        self.make_for_some(|| topologies::create_graph(self.handle(), &graph))
    }

    /// A graph for which each rank gives its own neighbours.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mine = Neighborhood {
    ///    sources: vec![Some((rank + 3) % 4)],
    ///    destinations: vec![Some((rank + 1) % 4)],
    ///    weights: Some((vec![5], vec![5])),
    /// };
    /// assert_eq!(world.adjacent_graph(&mine)?.neighbors()?, mine);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn adjacent_graph(&self, neighbors: &Neighborhood) -> Result<Self> {
        let weights = neighbors.weights.as_ref();
        let neighborhood = topologies::Neighborhood {
            sources: weigh(&neighbors.sources, weights.map(|both| &*both.0), neighbor)?,
            destinations: weigh(
                &neighbors.destinations,
                weights.map(|both| &*both.1),
                neighbor,
            )?,
            weighted: weights.is_some(),
        };
        self.make(|| topologies::create_adjacent(self.handle(), &neighborhood))
    }

    /// A graph for which any rank may give any edge, as `(source, destination)`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let edges = if rank == 0 { &[(1, 2), (3, 2)][..] } else { &[] };
    /// let graph = world.distributed_graph(edges, None)?;
    /// assert_eq!(graph.neighbors()?.sources.len(), [0, 0, 2, 0][rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn distributed_graph(
        &self,
        edges: &[(usize, usize)],
        weights: Option<&[usize]>,
    ) -> Result<Self> {
        let edges = weigh(edges, weights, |(source, destination), weight| {
            Ok(topologies::Edge {
                source: source.encode()?,
                destination: destination.encode()?,
                weight,
            })
        })?;
        self.make(|| topologies::create_distributed(self.handle(), &edges, weights.is_some()))
    }

    /// How the ranks are arranged.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let ring = [Dimension::periodic(4)];
    /// assert_eq!(world.cartesian(&ring)?.unwrap().topology()?, Topology::Cartesian(ring.into()));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn topology(&self) -> Result<Topology> {
        Ok(match host(topologies::describe(self.handle()))? {
            topologies::Topology::None => Topology::None,
            topologies::Topology::Distributed => Topology::Distributed,
            topologies::Topology::Cartesian(dimensions) => {
                let dimensions = dimensions.iter().map(|dimension| Dimension {
                    size: dimension.size as usize,
                    periodic: dimension.periodic,
                });
                Topology::Cartesian(dimensions.collect())
            }
            topologies::Topology::Graph(graph) => {
                let starts = [0].iter().chain(&graph.ends);
                let ranges = starts.zip(&graph.ends);
                let edges = ranges.map(|(&start, &end)| &graph.edges[start as usize..end as usize]);
                Topology::Graph(edges.map(widen).collect())
            }
        })
    }

    /// The caller's neighbours, in any topology.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let ring = world.cartesian(&[Dimension::periodic(4)])?.unwrap();
    /// assert_eq!(ring.neighbors()?.destinations[1], Some((rank + 1) % 4));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn neighbors(&self) -> Result<Neighborhood> {
        let all = host(topologies::neighbors(self.handle()))?;
        let [sources, destinations] = [all.sources, all.destinations].map(|neighbors| {
            let pairs = neighbors.iter();
            let pairs = pairs.map(|neighbor| (optional(neighbor.rank), neighbor.weight as usize));
            pairs.unzip()
        });
        Ok(Neighborhood {
            sources: sources.0,
            destinations: destinations.0,
            weights: all.weighted.then_some((sources.1, destinations.1)),
        })
    }

    /// Where `rank` lies in a grid.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let grid = world.cartesian(&[Dimension::bounded(2); 2])?.unwrap();
    /// assert_eq!(grid.coordinates(rank)?, [rank / 2, rank % 2]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn coordinates(&self, rank: usize) -> Result<Vec<usize>> {
        let coordinates = topologies::coordinates(self.handle(), rank.encode()?);
        Ok(widen(&host(coordinates)?))
    }

    /// The rank at these coordinates of a grid. Periodic ones wrap around.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let torus = world.cartesian(&[Dimension::periodic(2); 2])?.unwrap();
    /// assert_eq!(torus.rank_at(&[-1, 2])?, 2);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn rank_at(&self, coordinates: &[i32]) -> Result<usize> {
        Ok(host(topologies::rank_at(self.handle(), coordinates))? as usize)
    }

    /// The source and the destination for moving data by `steps` along one dimension of a grid.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let line = world.cartesian(&[Dimension::bounded(4)])?.unwrap();
    /// let (source, destination) = line.shift(0, 1)?;
    /// let mut from_left = 0;
    /// line.exchange(&rank, destination, &mut from_left, source, 0)?;
    /// assert_eq!(from_left, rank.saturating_sub(1));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn shift(&self, dimension: usize, steps: i32) -> Result<(Option<usize>, Option<usize>)> {
        let ranks = host(topologies::shift(self.handle(), narrow(dimension)?, steps))?;
        Ok((optional(ranks.0), optional(ranks.1)))
    }
}

/// Joins each edge with its weight, which is 1 if there are none.
#[track_caller]
fn weigh<E: Copy, T>(
    edges: &[E],
    weights: Option<&[usize]>,
    join: impl Fn(E, i32) -> Result<T>,
) -> Result<Vec<T>> {
    let (count, given) = (edges.len(), weights.map_or(edges.len(), <[_]>::len));
    crate::error::ensure!(
        given == count,
        Argument,
        "{given} weights for {count} edges"
    );
    each(edges.iter().enumerate(), |(index, &edge)| {
        join(edge, narrow(weights.map_or(1, |weights| weights[index]))?)
    })
}

fn neighbor(rank: Option<usize>, weight: i32) -> Result<topologies::Neighbor> {
    let rank = rank.encode()?;
    Ok(topologies::Neighbor { rank, weight })
}

fn widen(numbers: &[i32]) -> Vec<usize> {
    numbers.iter().map(|&number| number as usize).collect()
}
