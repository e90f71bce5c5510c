//! The counts and basic types that a member of a collective sends and expects, in a form that can
//! be compared on another node.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use wasmpi_marshal::{Datatype, PeerBuffer, Signature};

use super::messages::describe_mismatch;

/// Items that are sent or received as one.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Block {
    signature: Signature,
    /// None if any number will do.
    count: Option<u64>,
    is_packed: bool,
}

impl Block {
    pub(super) fn new(datatype: &Datatype, count: Option<u64>) -> Self {
        Self {
            signature: datatype.signature(),
            count,
            is_packed: datatype.is_packed(),
        }
    }

    pub(super) fn of(data: &PeerBuffer) -> Self {
        Self::new(data.datatype(), Some(data.count()))
    }

    fn elements(&self) -> Option<u64> {
        Some(self.signature.elements().saturating_mul(self.count?))
    }

    /// How its basic types differ from those that it is received as, as far as the shorter goes.
    pub(super) fn mismatch(&self, received: &Self) -> Option<String> {
        let [sent, room] = [self, received].map(|block| block.count.unwrap_or(u64::MAX));
        let mismatch = self.signature.mismatch(sent, &received.signature, room);
        mismatch.map(describe_mismatch)
    }

    /// How two blocks differ that must have the same signature. One that is none is empty.
    pub(super) fn difference(sent: Option<&Self>, received: Option<&Self>) -> Option<String> {
        let blocks = [sent, received].map(|it| it.filter(|block| block.elements() != Some(0)));
        if let [Some(sent), Some(received)] = blocks {
            if sent.is_packed || received.is_packed {
                return None;
            } else if let Some(mismatch) = sent.mismatch(received) {
                return Some(mismatch);
            }
        }
        let [sent, received] = blocks.map(|block| block.map_or(Some(0), Self::elements));
        let (sent, received) = sent.zip(received)?;
        let noun = if sent == 1 { "element" } else { "elements" };
        (sent != received)
            .then(|| format!("a block of {sent} {noun} is received as one of {received}"))
    }
}

/// The blocks that a member sends or receives. An empty one may be none, whatever its datatype.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) enum Side {
    #[default]
    Nothing,
    /// Like this one for every peer.
    Even(Block),
    Listed(Vec<Option<Block>>),
    /// For these ranks alone, which ascend. A rank's own are in the order in which they travel.
    Addressed(Vec<(u32, Option<Block>)>),
}

impl Side {
    /// The block for the peer with this rank after `skipped` others, if there is one.
    pub(super) fn at(&self, rank: u32, skipped: usize) -> Option<Option<&Block>> {
        match self {
            Self::Nothing => None,
            Self::Even(block) => Some(Some(block)),
            Self::Listed(blocks) => blocks.get(rank as usize).map(Option::as_ref),
            Self::Addressed(blocks) => {
                let first = blocks.partition_point(|&(peer, _)| peer < rank);
                let (peer, block) = blocks.get(first + skipped)?;
                (*peer == rank).then_some(block.as_ref())
            }
        }
    }

    /// Without its signatures.
    fn footprint(&self) -> usize {
        match self {
            Self::Nothing | Self::Even(_) => 0,
            Self::Listed(blocks) => size_of_val(&**blocks),
            Self::Addressed(blocks) => size_of_val(&**blocks),
        }
    }
}

/// All of one member's data.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct Payload {
    pub(super) world_rank: u32,
    pub(super) member: u32,
    /// In its own group.
    pub(super) rank: u32,
    pub(super) peers: Range<u32>,
    pub(super) sends: Side,
    pub(super) receives: Side,
    /// The whole input of a reduction, also in words.
    pub(super) operand: Option<(Block, String)>,
    pub(super) shares: Option<Vec<i64>>,
}

impl Payload {
    /// Without its signatures.
    pub(super) fn footprint(&self) -> usize {
        let shares = self.shares.as_deref().map_or(0, size_of_val);
        self.sends.footprint() + self.receives.footprint() + shares
    }
}
