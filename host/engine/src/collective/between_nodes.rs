//! The algorithms that the leaders of a communicator's nodes run among themselves.
//!
//! Each takes log2(nodes) rounds, of one message from each node at most.

use wasmpi_marshal::Buffer;

use super::bundle::{Bundle, EVERYONE, Entry};
use super::call::{Call, Stage};
use super::combiner::Combiner;
use super::exchange::Pattern;
use crate::error::Result;

/// From here up a reduction is split, so that each node sends and combines it about twice in all
/// instead of once a round.
const HALVED_BYTES: usize = 64 << 10;

/// 1, 2, 4 and so on, below `limit`.
pub(super) fn distances(limit: u32) -> impl DoubleEndedIterator<Item = u32> {
    (0..limit.next_power_of_two().ilog2()).map(|round| 1 << round)
}

impl Call {
    /// Brings every block to the node of its destination. In each round a node sends to the one
    /// that is a power of two ahead (Bruck's algorithm); a rooted pattern uses only the sends that
    /// form a binomial tree.
    pub(super) async fn route(&self, pattern: Pattern, bundle: &mut Bundle) -> Result<()> {
        let node_map = &self.communicator.node_map;
        let (nodes, here) = (node_map.leaders.len(), node_map.here);
        let ahead = |from: u32, to: u32| to + if to < from { nodes } else { 0 } - from;
        for distance in distances(nodes) {
            let (sends, receives) = match pattern {
                Pattern::Broadcast(root) | Pattern::Scatter(root) => {
                    let past = ahead(node_map.node_of(root), here);
                    (
                        past < distance && past + distance < nodes,
                        past / distance == 1,
                    )
                }
                Pattern::Gather(root) => {
                    let short = ahead(here, node_map.node_of(root));
                    (
                        short % (2 * distance) == distance,
                        short % (2 * distance) == 0 && short + distance < nodes,
                    )
                }
                _ => (true, true),
            };
            if sends {
                let travels = |entry: &Entry| match entry.destination {
                    EVERYONE => ahead(node_map.node_of(entry.source), here) + distance < nodes,
                    member => ahead(here, node_map.node_of(member)) & distance != 0,
                };
                let wire = self.raw(Buffer::from_vec(bundle.encode(self, travels)?));
                let to = node_map.leaders.at((here + distance) % nodes);
                self.send(to, Stage::Between, &wire)?;
            }
            if receives {
                let from = node_map.leaders.at(ahead(distance, here));
                bundle.decode(self, self.receive_from(Stage::Between, from).await?)?;
            }
        }
        Ok(())
    }

    /// Combines one buffer from each node, in node order, by recursive doubling, or for long data
    /// recursive halving and then doubling (Rabenseifner). With a `root` node, only the messages
    /// that lead there are sent, so it gets the same bits as all would, and the others get nothing.
    pub(super) async fn reduce_between_nodes(
        &self,
        combiner: &Combiner,
        mut partial: Buffer,
        root: Option<u32>,
    ) -> Result<Option<Buffer>> {
        let node_map = &self.communicator.node_map;
        let (here, nodes) = (node_map.here, node_map.leaders.len());
        let (count, datatype) = (partial.count(), partial.datatype().clone());
        // The first nodes pair up, so that a power of two is left.
        let players = 1 << nodes.ilog2();
        let pairs = nodes - players;
        let wants = |node: u32| root.is_none_or(|root| root == node);
        let mate = (here < 2 * pairs).then(|| node_map.leaders.at(here ^ 1));
        if let Some(mate) = mate.filter(|_| here % 2 == 1) {
            self.send(mate, Stage::Between, &self.result(partial))?;
            if !wants(here) {
                return Ok(None);
            }
            let result = self.scratch(count, &datatype)?;
            self.receive_between(mate, &result).await?;
            return Ok(Some(result));
        } else if let Some(mate) = mate {
            partial = self.combine_with(combiner, partial, mate, true).await?;
        }
        let player = |node: u32| node - (node.div_ceil(2)).min(pairs);
        let me = player(here);
        // Of two partners, only the one that is further from the root sends, and is then done.
        let is_further =
            |distance: u32| root.is_some_and(|root| (me ^ player(root)) & distance != 0);
        let leader_of = |player: u32| node_map.leaders.at(player + player.min(pairs));
        let partner = |distance: u32| leader_of(me ^ distance);
        let bytes = count * self.communicator.codec.agreed_size(&datatype);
        let halving = bytes >= HALVED_BYTES as u64 && combiner.is_predefined();
        let (mut first, mut given_away) = (0, Vec::new());
        for distance in distances(players) {
            let is_lower = me & distance == 0;
            let mut sent = partial.clone();
            if halving {
                let half = partial.count() / 2;
                let low = partial.items(0, half);
                let high = partial.items(half, partial.count() - half);
                (partial, sent) = if is_lower { (low, high) } else { (high, low) };
                given_away.push((if is_lower { first + half } else { first }, sent.count()));
                first += if is_lower { 0 } else { half };
            }
            if halving || root.is_none() || is_further(distance) {
                self.send(partner(distance), Stage::Between, &self.result(sent))?;
            }
            if !halving && is_further(distance) {
                return Ok(None);
            }
            partial = self
                .combine_with(combiner, partial, partner(distance), is_lower)
                .await?;
        }
        if halving {
            let (result, mut held) = (self.scratch(count, &datatype)?, partial.count());
            result.items(first, held).write(0, partial.source());
            for (distance, (start, len)) in
                distances(players).rev().zip(given_away.into_iter().rev())
            {
                if root.is_none() || is_further(distance) {
                    let sent = self.result(result.items(first, held));
                    self.send(partner(distance), Stage::Between, &sent)?;
                }
                if is_further(distance) {
                    return Ok(None);
                }
                let theirs = result.items(start, len);
                self.receive_between(partner(distance), &theirs).await?;
                (first, held) = (first.min(start), held + len);
            }
            partial = result;
        }
        if let Some(mate) = mate.filter(|_| wants(here ^ 1)) {
            self.send(mate, Stage::Between, &self.result(partial.clone()))?;
        }
        Ok(wants(here).then_some(partial))
    }

    /// Puts the next buffer from `member` into `to`.
    pub(super) async fn receive_between(&self, member: u32, to: &Buffer) -> Result<()> {
        self.deliver(&self.receive_from(Stage::Between, member).await?, to);
        Ok(())
    }

    /// `own` combined with the next buffer from `member`, in new memory since `own` may be in
    /// flight.
    async fn combine_with(
        &self,
        combiner: &Combiner,
        own: Buffer,
        member: u32,
        own_first: bool,
    ) -> Result<Buffer> {
        let result = self.scratch(own.count(), own.datatype())?;
        let mut operands = [
            self.own(self.raw(own)),
            self.receive_from(Stage::Between, member).await?,
        ];
        if !own_first {
            operands.reverse();
        }
        combiner.fold_whole(self, &mut operands, &result).await?;
        Ok(result)
    }
}
