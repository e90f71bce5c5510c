//! Getting blocks from the members that have them to those that want them.
//!
//! *Directly*, with one packet a block, when that is few packets: a rooted call within a node, or a
//! handful of members. Otherwise *through leaders*: members hand their blocks to their node's
//! leader, which trades with the other nodes and sets out one bundle that all its members read.
//! That takes two packets a member and log(nodes) messages a node, whatever the pattern.

use std::ops::Range;
use std::sync::Arc;

use wasmpi_marshal::{Buffer, Representation, Source};

use super::bundle::{Bundle, EVERYONE};
use super::call::{Call, Outgoing, Stage};
use crate::error::{Result, error, require};
use crate::group::Group;
use crate::transport::{Arrival, Attachment, Contents, Transfer, Underway};

/// Up to this many members of one node send to each other directly.
pub(super) const DIRECT_MEMBERS: u32 = 4;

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

/// One exchange: `share` or `address` if the caller has blocks, then `finish`.
pub(crate) struct Exchange<'a> {
    call: &'a Call,
    pattern: Pattern,
    /// The members that the caller trades with.
    peers: Range<u32>,
    direct: bool,
    own: Option<Outgoing>,
}

impl<'a> Exchange<'a> {
    #[inline(always)]
    pub(crate) fn new(call: &'a Call, pattern: Pattern) -> Self {
        let communicator = &call.communicator;
        let one_node = !communicator.roster.spans_nodes();
        let direct = match pattern {
            Pattern::AllGather => one_node && communicator.members() <= DIRECT_MEMBERS,
            // No block is read twice, so a bundle saves only packets.
            Pattern::AllToAll => one_node && communicator.members() <= 2 * DIRECT_MEMBERS,
            Pattern::Sparse => false,
            // A leader might be a bystander, which is not told the root.
            _ => one_node || communicator.is_inter(),
        };
        Self {
            call,
            pattern,
            peers: communicator.peers.clone(),
            direct,
            own: None,
        }
    }

    /// An all-gather in which both groups of an intercommunicator hear from both.
    pub(crate) fn among_all(call: &'a Call) -> Self {
        Self {
            peers: 0..call.communicator.members(),
            ..Self::new(call, Pattern::AllGather)
        }
    }

    /// Offers one block to every peer.
    #[inline(always)]
    pub(crate) fn share(&mut self, block: Outgoing) -> Result<()> {
        let (call, me) = (self.call, self.call.communicator.me);
        if !self.direct {
            return call.send(call.communicator.roster.leader(), Stage::Up, &block);
        }
        call.send_to_all(&Group::range(self.peers.clone()), Stage::Direct, &block)?;
        if self.pattern == Pattern::AllGather && self.peers.contains(&me) {
            call.hold_converted(&block)?;
            self.own = Some(block);
        }
        Ok(())
    }

    /// Offers each block to one member.
    #[inline]
    pub(crate) fn address(
        &mut self,
        blocks: impl Iterator<Item = (u32, Result<Outgoing>)>,
    ) -> Result<()> {
        let call = self.call;
        if self.direct {
            for (member, block) in blocks {
                if member == call.communicator.me {
                    call.hold_converted(self.own.insert(block?))?;
                } else {
                    call.send(member, Stage::Direct, &block?)?;
                }
            }
            return Ok(());
        }
        let mut bundle = Bundle::default();
        bundle.entries.reserve(blocks.size_hint().0);
        for (member, block) in blocks {
            bundle.add(call, member, block?)?;
        }
        let leader = call
            .communicator
            .world_rank(call.communicator.roster.leader());
        call.process().send_attached(
            leader,
            call.envelope(Stage::Up, Representation::WASM32),
            bundle.seal(call)?,
        );
        Ok(())
    }

    /// The blocks for the caller, its own among them, in order of source.
    #[inline(always)]
    pub(crate) async fn finish(&mut self) -> Result<Received> {
        let (call, me) = (self.call, self.call.communicator.me);
        if !self.direct {
            return Box::pin(self.through_leaders()).await;
        }
        let senders = match self.pattern {
            Pattern::Broadcast(root) | Pattern::Scatter(root) => usize::from(root != me),
            Pattern::Gather(root) if root != me => 0,
            _ => self.peers.len() - usize::from(self.peers.contains(&me)),
        };
        let mut pieces = call.collect(Stage::Direct, senders).await?;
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
            pieces,
            board: None,
            reader: call.communicator.rank(),
        })
    }

    async fn through_leaders(&self) -> Result<Received> {
        let (call, communicator) = (self.call, &self.call.communicator);
        let (roster, me) = (&communicator.roster, communicator.me);
        let readers = match self.pattern {
            Pattern::Gather(root) if roster.local.contains(root) => Group::one(root),
            Pattern::Gather(_) => Group::EMPTY,
            _ => roster.local.clone(),
        };
        let mut board = None;
        if me == roster.leader() {
            board = Some(self.lead().await?).filter(|board| {
                call.attach_to_all(
                    &readers,
                    call.envelope(Stage::Down, Representation::WASM32),
                    board,
                );
                readers.contains(me)
            });
        } else if readers.contains(me)
            && let Contents::Attached(attachment) = call
                .receive_from(Stage::Down, roster.leader())
                .await?
                .contents
        {
            board = Some(attachment);
        }
        let mut received = Received {
            pieces: Vec::new(),
            board: None,
            reader: call.communicator.rank(),
        };
        if let Some(Attachment::Bundle(bundle)) = board.as_deref() {
            let destination = if matches!(self.pattern, Pattern::Broadcast(_) | Pattern::AllGather)
            {
                EVERYONE
            } else {
                me
            };
            let mine = bundle.blocks_for(destination, &self.peers);
            if bundle.has_direct {
                let direct = bundle.entries[mine.clone()]
                    .iter()
                    .filter(|entry| entry.is_direct())
                    .count();
                received.pieces = call.collect(Stage::Direct, direct).await?;
            }
            received.board = board.map(|board| (board, mine));
        }
        call.next_phase();
        Ok(received)
    }

    async fn lead(&self) -> Result<Arc<Attachment>> {
        let (call, roster) = (self.call, &self.call.communicator.roster);
        let senders = match self.pattern {
            Pattern::Broadcast(root) | Pattern::Scatter(root) => roster.local.contains(root).into(),
            _ => roster.local.len(),
        };
        let handed_in = call.collect(Stage::Up, senders as usize).await?;
        if self.pattern == Pattern::AllToAll && !roster.spans_nodes() {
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

/// One block that has come for the caller.
pub(crate) struct Block<'a> {
    /// The sender's member.
    pub(crate) source: u32,
    pub(crate) representation: Representation,
    pub(crate) data: Source<'a>,
    piece: Option<&'a Arrival>,
}

impl Block<'_> {
    #[inline]
    pub(crate) fn deliver(&self, call: &Call, to: &Buffer) {
        match self.piece {
            Some(piece) => call.deliver(piece, to),
            None => call.place(self.data, self.representation, to),
        }
    }

    /// Has the block's sender start on it, if it is long and that rank can help.
    #[inline]
    pub(super) fn invite<'a>(&self, call: &'a Call, to: &Buffer) -> Option<Underway<'a>> {
        let (from, lender) = self.piece?.contents.buffer()?;
        let (process, codec) = (call.process(), call.communicator.codec);
        (lender.is_some() && to.is_contiguous() && process.is_worth_sharing(from.len())).then(
            || {
                process.begin_copy(
                    Transfer::whole(from, self.representation, codec, to),
                    lender,
                )
            },
        )
    }
}

/// The blocks that an exchange brought. Senders get their buffers back when it is dropped.
pub(crate) struct Received {
    pieces: Vec<Arrival>,
    /// A leader's bundle, and which of its entries are the caller's.
    board: Option<(Arc<Attachment>, Range<usize>)>,
    reader: u32,
}

impl Received {
    #[inline]
    pub(super) fn bundle(&self) -> Option<(&Bundle, &Range<usize>)> {
        let (board, mine) = self.board.as_ref()?;
        let Attachment::Bundle(bundle) = &**board else {
            return None;
        };
        Some((bundle, mine))
    }

    #[inline]
    pub(crate) fn blocks(&self) -> impl ExactSizeIterator<Item = Block<'_>> {
        let bundle = self.bundle();
        let mut pieces = self.pieces.iter();
        bundle
            .map_or(0..self.pieces.len(), |(_, mine)| mine.clone())
            .map(move |index| {
                let listed = bundle.map(|(bundle, _)| bundle.block(index, self.reader));
                if let Some((entry, data)) = listed.filter(|(entry, _)| !entry.is_direct()) {
                    return Block {
                        source: entry.source,
                        representation: entry.representation,
                        data,
                        piece: None,
                    };
                }
                let piece = pieces
                    .next()
                    .expect("one piece was collected for each direct entry");
                let source = listed.map_or(piece.envelope.source, |(entry, _)| entry.source);
                Block {
                    source,
                    representation: piece.envelope.representation,
                    data: piece.contents.source(),
                    piece: Some(piece),
                }
            })
    }

    /// The block of a broadcast or scatter.
    #[inline]
    pub(crate) fn only(&self) -> Result<Block<'_>> {
        self.blocks().next().ok_or_else(|| {
            error!(
                NOT_SAME,
                "the root sent nothing; the ranks disagree on which it is"
            )
        })
    }
}
