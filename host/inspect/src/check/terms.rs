//! What one member of a collective sends and expects, by its arguments and its role.

use std::ops::Range;

use wasmpi_engine::events::{Call, Collective, Transfer};
use wasmpi_engine::{BlockLayout, Mode, Operands, Operation, Rank, Region, Shares};
use wasmpi_marshal::{Operator, PeerBuffer};

use super::log::items;
use super::pending::Use;

/// The blocks that a member sends or receives.
#[derive(Clone, Default)]
pub(super) enum Side {
    #[default]
    Nothing,
    /// Like this one for every peer.
    Even(PeerBuffer),
    /// None for an empty block, whose datatype may be anything.
    Listed(Vec<Option<PeerBuffer>>),
}

impl Side {
    /// The block for the peer with this rank, if it takes part.
    pub(super) fn at(&self, rank: u32) -> Option<Option<&PeerBuffer>> {
        match self {
            Self::Nothing => None,
            Self::Even(block) => Some(Some(block)),
            Self::Listed(blocks) => blocks.get(rank as usize).map(Option::as_ref),
        }
    }

    fn describe(&self, verb: &str) -> Option<String> {
        match self {
            Self::Nothing => None,
            Self::Even(block) => Some(format!("{verb} {}", items(block))),
            Self::Listed(_) => Some(format!("{verb} listed blocks")),
        }
    }

    fn footprint(&self) -> usize {
        match self {
            Self::Nothing => 0,
            Self::Even(block) => block.datatype().footprint(),
            Self::Listed(blocks) => {
                let largest = blocks
                    .iter()
                    .flatten()
                    .map(|block| block.datatype().footprint())
                    .max();
                size_of_val(&**blocks) + largest.unwrap_or(0)
            }
        }
    }
}

/// One member's arguments.
pub(super) struct Terms {
    pub(super) member: u32,
    own: Range<u32>,
    pub(super) peers: Range<u32>,
    pub(super) operation: Operation,
    pub(super) mode: Mode,
    pub(super) root: Option<u32>,
    /// Its name, which is the same for all of the user's.
    pub(super) operator: Option<&'static str>,
    pub(super) sends: Side,
    pub(super) receives: Side,
    /// The whole input of a reduction.
    pub(super) operand: Option<PeerBuffer>,
    pub(super) shares: Option<Vec<i64>>,
}

/// Fills in terms, and lists the buffers behind them.
struct Reader<'a> {
    mpi: &'a Rank,
    buffers: Vec<(PeerBuffer, Use)>,
}

impl Reader<'_> {
    fn buffer(&mut self, region: Region, usage: Use) -> Option<PeerBuffer> {
        let buffer = self.mpi.resolve(region)?;
        if !buffer.is_empty() {
            self.buffers.push((buffer.clone(), usage));
        }
        Some(buffer)
    }

    fn side(&mut self, layout: Option<&BlockLayout>, blocks: usize, usage: Use) -> Side {
        match layout {
            Some(&BlockLayout::Even(first)) if blocks > 0 => {
                let count = first.count.saturating_mul(blocks as i64);
                let whole = self.buffer(Region { count, ..first }, usage);
                whole.map_or(Side::Nothing, |whole| {
                    Side::Even(whole.items(0, first.count as u64))
                })
            }
            Some(BlockLayout::Listed(list)) if blocks > 0 => Side::Listed(
                list.iter()
                    .map(|&block| self.buffer(block, usage))
                    .collect(),
            ),
            _ => Side::Nothing,
        }
    }
}

impl Terms {
    /// Also gives the buffers that the member's call uses, those that it reads first.
    pub(super) fn new(
        mpi: &Rank,
        collective: &Collective<'_>,
        call: &Call,
    ) -> (Self, Vec<(PeerBuffer, Use)>) {
        let communicator = collective.communicator;
        let mut terms = Self {
            member: communicator.me(),
            own: communicator.own(),
            peers: communicator.peers(),
            operation: collective.operation,
            mode: collective.mode,
            root: collective.root,
            operator: None,
            sends: Side::Nothing,
            receives: Side::Nothing,
            operand: None,
            shares: None,
        };
        let mut reader = Reader {
            mpi,
            buffers: Vec::new(),
        };
        match call {
            Call::Transfer(Transfer::Broadcast(data, _)) => {
                let data = BlockLayout::Even(*data);
                let receives = !terms.is_root() && terms.has_block();
                terms.sends = reader.side(Some(&data), terms.is_root().into(), Use::Read);
                terms.receives = reader.side(Some(&data), receives.into(), Use::Write);
            }
            Call::Transfer(Transfer::Blocks {
                outgoing, incoming, ..
            }) => {
                terms.read_blocks(&mut reader, outgoing.as_ref(), incoming.as_ref());
            }
            Call::Transfer(Transfer::Reduction {
                operands, shares, ..
            }) => {
                terms.read_reduction(&mut reader, *operands, shares);
            }
            _ => {}
        }
        (terms, reader.buffers)
    }

    pub(super) fn rank(&self) -> u32 {
        self.member - self.own.start
    }

    fn is_root(&self) -> bool {
        self.root == Some(self.member)
    }

    /// In a rooted call on an intercommunicator, the root's group has no blocks of its own.
    fn has_block(&self) -> bool {
        self.root.is_some_and(|root| self.peers.contains(&root))
    }

    fn read_blocks(
        &mut self,
        reader: &mut Reader<'_>,
        outgoing: Option<&BlockLayout>,
        incoming: Option<&BlockLayout>,
    ) {
        let all = self.peers.len();
        let (at_root, own) = (
            if self.is_root() { all } else { 0 },
            self.has_block().into(),
        );
        let (sent, received) = match self.operation {
            Operation::Gather => (own, at_root),
            Operation::Scatter => (at_root, own),
            Operation::AllGather => (1, all),
            _ => (all, all),
        };
        self.sends = reader.side(outgoing, sent, Use::Read);
        self.receives = reader.side(incoming, received, Use::Write);
        match (outgoing, self.operation, self.receives.at(self.rank())) {
            (None, Operation::AllToAll, _) => self.sends = self.receives.clone(),
            (None, Operation::AllGather, Some(Some(own))) => self.sends = Side::Even(own.clone()),
            _ => {}
        }
    }

    fn read_reduction(&mut self, reader: &mut Reader<'_>, operands: Operands, shares: &Shares) {
        let Operands {
            input,
            output,
            datatype,
            operator,
        } = operands;
        let (total, share) = match shares {
            &Shares::Even(count) if self.operation == Operation::ReduceScatter => {
                (count.saturating_mul(self.own.len() as i64), count)
            }
            &Shares::Even(count) => (count, count),
            Shares::Listed(counts) => {
                self.shares = (self.own == self.peers).then(|| counts.clone());
                let total = counts
                    .iter()
                    .fold(0, |total: i64, &count| total.saturating_add(count));
                (
                    total,
                    counts.get(self.rank() as usize).copied().unwrap_or(0),
                )
            }
        };
        let (gives, gets) = match self.operation {
            Operation::Reduce => (self.has_block(), self.is_root()),
            Operation::ExclusiveScan => (true, self.rank() > 0 || input.is_none()),
            _ => (true, true),
        };
        let region = |address, count| Region {
            address,
            count,
            datatype,
        };
        let given = input
            .filter(|_| gives)
            .and_then(|input| reader.buffer(region(input, total), Use::Read));
        let count = if input.is_some() { share } else { total };
        let result = gets.then(|| reader.buffer(region(output, count), Use::Write));
        self.operand = given.or(result.flatten());
        let name = Operator::predefined(operator).map_or("a user's operator", Operator::name);
        self.operator = (gives || gets).then_some(name);
    }

    pub(super) fn footprint(&self) -> usize {
        let operand = self
            .operand
            .as_ref()
            .map_or(0, |operand| operand.datatype().footprint());
        let shares = self.shares.as_deref().map_or(0, size_of_val);
        self.sends.footprint() + self.receives.footprint() + operand + shares
    }

    /// What follows the call's name in a report.
    pub(super) fn describe(&self, communicator: &str) -> String {
        let root = self.root.filter(|_| self.has_block());
        let words = [
            self.sends.describe("sends"),
            self.receives.describe("receives"),
            self.operand.as_ref().map(items),
            self.operator.map(str::to_owned),
            root.map(|root| format!("root {}", root - self.peers.start)),
            Some(communicator.to_owned()),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
