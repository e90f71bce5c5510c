//! What one member of a collective sends and expects, by its arguments and its role.

mod reader;
mod sparse;

use std::ops::Range;

use wasmpi_engine::events::{Call, Collective, Transfer};
use wasmpi_engine::{BlockLayout, Mode, Operands, Operation, Rank, Region, Shares};
use wasmpi_marshal::{Operator, PeerBuffer};

use self::reader::Reader;
use super::log::items;
use super::payload::{Block, Payload, Side};
use super::pending::Use;

/// One member's arguments.
pub(super) struct Terms {
    own: Range<u32>,
    pub(super) operation: Operation,
    pub(super) mode: Mode,
    pub(super) root: Option<u32>,
    /// Its name, which is the same for all of the user's.
    pub(super) operator: Option<&'static str>,
    pub(super) payload: Payload,
    /// What a report says of its data.
    words: Vec<String>,
    pub(super) footprint: usize,
}

impl Terms {
    /// Also gives the buffers that the member's call uses, those that it reads first.
    pub(super) fn new(
        mpi: &Rank,
        collective: &Collective<'_>,
        call: &Call,
    ) -> (Self, Vec<(PeerBuffer, Use)>) {
        let communicator = collective.communicator;
        let (member, own) = (communicator.me(), communicator.own());
        let mut terms = Self {
            payload: Payload {
                world_rank: mpi.world_rank(),
                member,
                rank: member - own.start,
                peers: communicator.peers(),
                ..Payload::default()
            },
            own,
            operation: collective.operation,
            mode: collective.mode,
            root: collective.root,
            operator: None,
            words: Vec::new(),
            footprint: 0,
        };
        let mut reader = Reader::new(mpi);
        if let Call::Transfer(transfer) = call {
            match terms.operation {
                Operation::NeighborAllGather
                | Operation::NeighborAllToAll
                | Operation::NeighborAllReduce => {
                    terms.read_neighbors(&mut reader, transfer, &communicator.neighbors())
                }
                _ => terms.read(&mut reader, transfer),
            }
        }
        let words: usize = reader.words.iter().map(String::capacity).sum();
        terms.footprint = terms.payload.footprint() + 2 * (reader.largest + words);
        terms.words = reader.words;
        (terms, reader.buffers)
    }

    fn read(&mut self, reader: &mut Reader<'_>, transfer: &Transfer) {
        match transfer {
            Transfer::Broadcast(data, _) => {
                let data = BlockLayout::Even(*data);
                let receives = !self.is_root() && self.has_block();
                self.payload.sends = reader.side(Some(&data), self.is_root().into(), Use::Read);
                self.payload.receives = reader.side(Some(&data), receives.into(), Use::Write);
            }
            Transfer::Blocks {
                outgoing, incoming, ..
            } => self.read_blocks(reader, outgoing.as_ref(), incoming.as_ref()),
            Transfer::Reduction {
                operands, shares, ..
            } => self.read_reduction(reader, *operands, shares),
            Transfer::Dynamic(call) => self.read_dynamic(reader, call),
        }
    }

    fn is_root(&self) -> bool {
        self.root == Some(self.payload.member)
    }

    /// In a rooted call on an intercommunicator, the root's group has no blocks of its own.
    fn has_block(&self) -> bool {
        self.root
            .is_some_and(|root| self.payload.peers.contains(&root))
    }

    fn read_blocks(
        &mut self,
        reader: &mut Reader<'_>,
        outgoing: Option<&BlockLayout>,
        incoming: Option<&BlockLayout>,
    ) {
        let all = self.payload.peers.len();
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
        let keeps_own = self.operation == Operation::Scatter && incoming.is_none();
        let Payload {
            sends,
            receives,
            rank,
            ..
        } = &mut self.payload;
        *sends = match outgoing {
            Some(layout) if keeps_own => reader.side_without(layout, sent, *rank as usize),
            _ => reader.side(outgoing, sent, Use::Read),
        };
        *receives = reader.side(incoming, received, Use::Write);
        match (outgoing, self.operation, receives.at(*rank, 0)) {
            (None, Operation::AllToAll, _) => *sends = receives.clone(),
            (None, Operation::AllGather, Some(Some(own))) => *sends = Side::Even(own.clone()),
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
                self.payload.shares = (self.own == self.payload.peers).then(|| counts.clone());
                let total = counts
                    .iter()
                    .fold(0, |total: i64, &count| total.saturating_add(count));
                (
                    total,
                    counts.get(self.payload.rank as usize).copied().unwrap_or(0),
                )
            }
        };
        let (gives, gets) = match self.operation {
            Operation::Reduce => (self.has_block(), self.is_root()),
            Operation::ExclusiveScan => (true, self.payload.rank > 0 || input.is_none()),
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
        self.payload.operand = given
            .or(result.flatten())
            .map(|operand| match self.operation {
                // Each member knows only its own part of the whole.
                Operation::RequestedReduceScatter => (
                    Block::new(operand.datatype(), None),
                    operand.datatype().name(),
                ),
                _ => (Block::of(&operand), items(&operand)),
            });
        (reader.words).extend(self.payload.operand.iter().map(|(_, words)| words.clone()));
        let name = Operator::predefined(operator).map_or("a user's operator", Operator::name);
        self.operator = (gives || gets).then_some(name);
    }

    /// What follows the call's name in a report.
    pub(super) fn describe(&self, communicator: &str) -> String {
        let root = self.root.filter(|_| self.has_block());
        let others = [
            self.operator.map(str::to_owned),
            root.map(|root| format!("root {}", root - self.payload.peers.start)),
            Some(communicator.to_owned()),
        ];
        let words = self
            .words
            .iter()
            .cloned()
            .chain(others.into_iter().flatten());
        words.collect::<Vec<_>>().join(", ")
    }
}
