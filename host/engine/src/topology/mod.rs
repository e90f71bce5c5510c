//! Topologies. Whatever its kind, one comes down to a rank's sources and destinations.

mod balance;
mod cartesian;
mod graph;

use std::rc::Rc;

pub use balance::balance;
pub use cartesian::Dimension;
pub(crate) use cartesian::Grid;
pub use graph::{Edge, Graph};
pub(crate) use graph::{EdgeLists, sort_edges};

use crate::abi::PROC_NULL;
use crate::account::{Account, Charge};
use crate::error::Result;

/// A kind of topology, with what was given to make it.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Topology {
    Cartesian(Vec<Dimension>),
    Graph(Graph),
    Distributed,
}

/// A rank's neighbours, each a rank and a weight, in the order of a collective's blocks.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Neighborhood {
    pub sources: Vec<(i32, i32)>,
    pub destinations: Vec<(i32, i32)>,
    pub weighted: bool,
}

impl Neighborhood {
    fn unweighted(
        sources: impl IntoIterator<Item = i32>,
        destinations: impl IntoIterator<Item = i32>,
    ) -> Self {
        let weigh = |rank| (rank, 1);
        Self {
            sources: sources.into_iter().map(weigh).collect(),
            destinations: destinations.into_iter().map(weigh).collect(),
            weighted: false,
        }
    }
}

/// One rank's place in a topology.
pub(crate) struct Layout {
    pub(crate) topology: Topology,
    pub(crate) neighborhood: Neighborhood,
    /// The slot and member of each block to send, in the order of sending.
    pub(crate) sends: Vec<(u32, u32)>,
    /// The slots to fill, by member and then in the order in which that member sends.
    pub(crate) receives: Vec<u32>,
    _charge: Charge,
}

impl Layout {
    pub(crate) fn new(
        topology: Topology,
        neighborhood: Neighborhood,
        account: &'static Account,
    ) -> Result<Rc<Self>> {
        let (sources, destinations) = (&neighborhood.sources, &neighborhood.destinations);
        // On a grid, what goes up arrives from below, and the slot from below comes first. The order
        // matters when one rank is on both sides.
        let flip = u32::from(matches!(topology, Topology::Cartesian(_)));
        let slots = (0..destinations.len() as u32).map(|slot| slot ^ flip);
        let sends = slots
            .filter_map(|slot| Some((slot, u32::try_from(destinations[slot as usize].0).ok()?)))
            .collect();
        let mut receives: Vec<u32> = (0..sources.len() as u32)
            .filter(|&slot| sources[slot as usize].0 != PROC_NULL)
            .collect();
        receives.sort_by_key(|&slot| sources[slot as usize].0);
        let given = match &topology {
            Topology::Graph(graph) => graph.ends.len() + graph.edges.len(),
            _ => 0,
        };
        Ok(Rc::new(Self {
            _charge: account.charge(4 * given + 24 * (sources.len() + destinations.len()))?,
            topology,
            neighborhood,
            sends,
            receives,
        }))
    }
}
