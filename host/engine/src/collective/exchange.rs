//! Getting blocks from the members that have them to those that want them.
//!
//! *Directly*, with one packet a block, among a handful of members. *Through the tree*, for a rooted
//! call within a node. Otherwise *in bundles*: the blocks of a node are brought together, its leader
//! trades with the other nodes, and one bundle is published that all its members read. That takes
//! log(nodes) messages a node, whatever the pattern.

use std::ops::Range;
use std::sync::Arc;

use wasmpi_marshal::{Buffer, Representation};

use super::Blocks;
use super::bundle::{Bundle, EVERYONE};
use super::call::{Call, Outgoing, Stage};
use super::received::Received;
use crate::communicator::Communicator;
use crate::error::{Result, require};
use crate::group::Group;
use crate::transport::{Arrival, Attachment, Piece};

/// Up to this many members of one node send to each other directly.
pub(super) const DIRECT_MEMBERS: u32 = 4;
/// The longest block that goes to another node in a bundle.
const ROUTED_BYTES: usize = 16 << 10;

/// Who has blocks for whom. Each root is a member.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pattern {
    Broadcast(u32),
    Scatter(u32),
    Gather(u32),
    AllGather,
    AllToAll,
    /// Any member has blocks for any others, and none knows what it will get.
    Sparse,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Direct,
    Tree,
    Bundles,
}

impl Pattern {
    #[inline(always)]
    fn route(self, communicator: &Communicator) -> Route {
        let one_node = !communicator.node_map.spans_nodes();
        let is_few = |most: u32| one_node && communicator.members() <= most;
        match self {
            Self::AllGather if is_few(DIRECT_MEMBERS) => Route::Direct,
            // No block is read twice, so a bundle saves only packets.
            Self::AllToAll if is_few(2 * DIRECT_MEMBERS) => Route::Direct,
            Self::AllGather | Self::AllToAll | Self::Sparse => Route::Bundles,
            // A bystander is not told the root, and so can take no part.
            _ if is_few(DIRECT_MEMBERS) || communicator.is_inter() => Route::Direct,
            _ if !one_node => Route::Bundles,
            // Ranks that share a core gain nothing by taking their blocks themselves.
            Self::Scatter(_) if !communicator.process.node.has_core_per_rank() => Route::Direct,
            _ => Route::Tree,
        }
    }

    /// Whether a member whose blocks have up to so many bytes needs no [`Exchange`].
    #[inline(always)]
    pub(super) fn is_direct(self, on: &Communicator, bytes: usize) -> bool {
        on.copies_plainly(bytes) && self.route(on) == Route::Direct
    }

    #[inline(always)]
    pub(super) fn is_in_tree(self, on: &Communicator) -> bool {
        self.route(on) == Route::Tree
    }
}

/// One exchange: `share` or `address` if the caller has blocks, then `finish`.
pub(crate) struct Exchange<'a> {
    call: &'a Call,
    pattern: Pattern,
    /// The members that the caller trades with.
    peers: Range<u32>,
    route: Route,
    own: Option<Outgoing>,
    /// What the caller takes up the tree.
    piece: Option<Piece>,
}

impl<'a> Exchange<'a> {
    #[inline(always)]
    pub(crate) fn new(call: &'a Call, pattern: Pattern) -> Self {
        Self {
            call,
            pattern,
            peers: call.communicator.peers.clone(),
            route: pattern.route(&call.communicator),
            own: None,
            piece: None,
        }
    }

    /// An all-gather in which both groups of an intercommunicator hear from both.
    pub(crate) fn among_all(call: &'a Call) -> Self {
        Self {
            peers: 0..call.communicator.members(),
            ..Self::new(call, Pattern::AllGather)
        }
    }

    /// Gives the root the caller's block, if it has one.
    #[inline(always)]
    pub(crate) fn contribute(&mut self, root: u32, block: Option<&Buffer>) -> Result<()> {
        let call = self.call;
        self.address((block.into_iter()).map(|block| (root, call.typed(block.clone(), false))))
    }

    /// Gives one block to every peer.
    #[inline(always)]
    pub(crate) fn share(&mut self, block: Outgoing) -> Result<()> {
        let (call, me) = (self.call, self.call.communicator.me);
        match (self.route, self.pattern) {
            (Route::Direct, _) => {}
            (Route::Tree, _) => return call.publish(&block),
            (Route::Bundles, Pattern::Broadcast(_)) => {
                return call.send(call.communicator.node_map.leader(), Stage::Up, &block);
            }
            (Route::Bundles, _) => {
                self.piece = Some(call.piece(&block)?);
                return Ok(());
            }
        }
        call.send_to_all(&Group::range(self.peers.clone()), Stage::Direct, &block)?;
        if self.pattern == Pattern::AllGather && self.peers.contains(&me) {
            call.hold_converted(&block)?;
            self.own = Some(block);
        }
        Ok(())
    }

    /// Gives each block to one member.
    #[inline]
    pub(crate) fn address(
        &mut self,
        blocks: impl Iterator<Item = (u32, Result<Outgoing>)>,
    ) -> Result<()> {
        let call = self.call;
        if let (Route::Tree, Pattern::Scatter(_)) = (self.route, self.pattern) {
            return self.deal(blocks);
        }
        if self.route != Route::Bundles {
            for (member, block) in blocks {
                if member == call.communicator.me {
                    call.hold_converted(self.own.insert(block?))?;
                } else if self.route == Route::Tree {
                    self.piece = Some(call.piece(&block?)?);
                } else {
                    call.send(member, Stage::Direct, &block?)?;
                }
            }
            return Ok(());
        }
        let (mut bundle, routed_bytes) = (Bundle::default(), self.routed_bytes());
        bundle.entries.reserve(blocks.size_hint().0);
        let mut direct = Vec::new();
        for (member, block) in blocks {
            if let Some(block) = bundle.add(call, member, block?, routed_bytes)? {
                direct.push((member, block));
            }
        }
        // If all began with the same member, they would crowd one link after another.
        direct.sort_by_key(|(member, _)| member.wrapping_sub(call.communicator.me));
        for (member, block) in direct {
            call.send(member, Stage::Direct, &block)?;
        }
        self.hand_in(bundle)
    }

    /// Gives every peer its block of an all-to-all.
    #[inline(always)]
    pub(crate) fn address_all(&mut self, blocks: &Blocks, volatile: bool) -> Result<()> {
        let (call, communicator) = (self.call, &self.call.communicator);
        match blocks {
            Blocks::Even(whole, _)
                if self.route == Route::Bundles
                    && !communicator.node_map.spans_nodes()
                    && !communicator.codec.is_heterogeneous() =>
            {
                self.hand_in(Bundle::even_row(
                    call,
                    call.typed(whole.clone(), volatile)?,
                )?)
            }
            _ => self.address(blocks.outgoing(call, volatile)),
        }
    }

    fn hand_in(&mut self, bundle: Bundle) -> Result<()> {
        let call = self.call;
        let envelope = call.envelope(Stage::Up, Representation::WASM32);
        let bundle = bundle.seal(call)?;
        if let Pattern::Scatter(_) = self.pattern {
            let leader = (call.communicator).world_rank(call.communicator.node_map.leader());
            call.process().port.send_attached(leader, envelope, bundle);
        } else {
            self.piece = Some(Piece::attached(envelope, bundle));
        }
        Ok(())
    }

    /// Where every node sends, each further round passes more data through the same links. A
    /// rooted call is bound by the root's link in any case.
    fn routed_bytes(&self) -> usize {
        let rounds = self.call.communicator.node_map.leaders.len().max(2).ilog2() as usize;
        match self.pattern {
            Pattern::AllToAll | Pattern::Sparse => ROUTED_BYTES / (rounds * rounds),
            _ => ROUTED_BYTES,
        }
    }

    #[inline(never)]
    fn deal(&mut self, blocks: impl Iterator<Item = (u32, Result<Outgoing>)>) -> Result<()> {
        let call = self.call;
        let mut pieces = vec![call.piece(&call.raw(Buffer::empty()))?; self.peers.len()];
        for (member, block) in blocks {
            match member == call.communicator.me {
                true => self.own = Some(block?),
                false => pieces[member as usize] = call.piece(&block?)?,
            }
        }
        call.deal(pieces)
    }

    /// The blocks for the caller, its own among them, in order of source.
    #[inline(always)]
    pub(crate) async fn finish(&mut self) -> Result<Received<'a>> {
        let (call, me) = (self.call, self.call.communicator.me);
        if self.route == Route::Bundles {
            return Box::pin(self.in_bundles()).await;
        }
        let senders = match self.pattern {
            Pattern::Broadcast(root) | Pattern::Scatter(root) => usize::from(root != me),
            Pattern::Gather(root) if root != me => 0,
            _ => self.peers.len() - usize::from(self.peers.contains(&me)),
        };
        let mut pieces = match self.route {
            Route::Tree => Box::pin(self.through_tree()).await?,
            _ => call.collect(Stage::Direct, senders).await?,
        };
        require!(
            pieces
                .iter()
                .all(|piece| self.peers.contains(&piece.envelope.source)),
            NOT_SAME,
            "the ranks of an intercommunicator disagree on which group has the root"
        );
        if let Some(own) = self.own.take() {
            call.add_own(&mut pieces, own);
        }
        call.next_phase();
        Ok(Received {
            call,
            pieces,
            board: None,
        })
    }

    async fn through_tree(&mut self) -> Result<Vec<Arrival>> {
        let call = self.call;
        Ok(match self.pattern {
            Pattern::Gather(root) => {
                (call.fan_in(self.piece.take(), Some(root), None).await?).unwrap_or_default()
            }
            Pattern::Broadcast(root) if root != call.communicator.me => {
                vec![call.subscribe().await?]
            }
            Pattern::Scatter(root) if root != call.communicator.me => {
                Vec::from_iter(call.dealt().await?)
            }
            _ => Vec::new(),
        })
    }

    async fn in_bundles(&mut self) -> Result<Received<'a>> {
        let (call, me) = (self.call, self.call.communicator.me);
        let board = self.board().await?;
        let mut received = Received {
            call,
            pieces: Vec::new(),
            board: None,
        };
        if let Some(bundle) = board.as_deref().and_then(Bundle::within) {
            let destination = match self.pattern {
                Pattern::Broadcast(_) | Pattern::AllGather => EVERYONE,
                _ => me,
            };
            let mine = bundle.blocks_for(destination, &self.peers);
            if bundle.has_direct {
                let entries = bundle.entries[mine.clone()].iter();
                let direct = entries.filter(|entry| entry.is_direct()).count();
                received.pieces = call.collect(Stage::Direct, direct).await?;
            }
            received.board = board.map(|board| (board, mine));
        }
        call.next_phase();
        Ok(received)
    }

    /// The bundle that has the blocks for this node, if the caller reads any.
    async fn board(&mut self) -> Result<Option<Arc<Attachment>>> {
        let (call, communicator) = (self.call, &self.call.communicator);
        let (node_map, me) = (&communicator.node_map, communicator.me);
        let leader = node_map.spans_nodes().then(|| node_map.leader());
        let handed_in = match self.pattern {
            Pattern::Broadcast(_) | Pattern::Scatter(_) if leader != Some(me) => None,
            Pattern::Broadcast(root) | Pattern::Scatter(root) => Some(
                call.collect(Stage::Up, node_map.local.contains(root).into())
                    .await?,
            ),
            _ => call.fan_in(self.piece.take(), leader, None).await?,
        };
        let Some(handed_in) = handed_in else {
            let arrival = match self.pattern {
                Pattern::Gather(root) if root != me => return Ok(None),
                Pattern::Gather(_) => call.receive_from(Stage::Down, node_map.leader()).await?,
                _ => call.subscribe().await?,
            };
            return Ok(Piece::from(&arrival).packet.attachment);
        };
        let board = self.lead(handed_in).await?;
        let piece = Piece::attached(call.envelope(Stage::Down, Representation::WASM32), board);
        match self.pattern {
            Pattern::Gather(root) if root == me => {}
            Pattern::Gather(root) => {
                if node_map.local.contains(root) {
                    call.process()
                        .port
                        .forward(communicator.world_rank(root), &piece);
                }
                return Ok(None);
            }
            _ => call.publish_piece(&piece)?,
        }
        Ok(piece.packet.attachment)
    }

    async fn lead(&self, handed_in: Vec<Arrival>) -> Result<Arc<Attachment>> {
        let (call, node_map) = (self.call, &self.call.communicator.node_map);
        if self.pattern == Pattern::AllToAll && !node_map.spans_nodes() {
            return Bundle::table(handed_in).seal(call);
        }
        let mut bundle = Bundle::default();
        handed_in
            .into_iter()
            .for_each(|arrival| bundle.absorb(arrival));
        call.route(self.pattern, &mut bundle).await?;
        bundle.arrange(call.communicator.members());
        bundle.seal(call)
    }
}
