//! The two-phase exchange, for nodes whose bytes interleave in the file.
//!
//! In each round every node has one domain of the file. Members send their part of another node's
//! domain to its leader, who merges those with the pieces on its own board.

use std::ops::Range;
use std::sync::Arc;

use wasmpi_marshal::{Buffer, MAX_FILE_BYTES, Selection};

use super::board::{BLOCK_BYTES, Board};
use super::collective::subcall;
use super::piece::Piece;
use super::{Access, Direction, Storage};
use crate::collective::{Call, Exchange, Pattern, Received};
use crate::error::{Result, error};

/// What a leader holds in one round.
const DOMAIN_BYTES: u64 = 8 * BLOCK_BYTES;

impl Access {
    /// The inner result is the caller's own: the lowest offset that it found missing, or a failure
    /// after which it went on, so that the others finish.
    pub(super) async fn merge_between_nodes(
        &self,
        call: &Call,
        board: &Board,
        piece: Option<&Piece>,
        span: &Range<u64>,
    ) -> Result<Result<Option<u64>>> {
        let node_map = &call.communicator.node_map;
        let nodes = u64::from(node_map.leaders.len());
        let end = span.end.min(MAX_FILE_BYTES);
        let start = (span.start - span.start % BLOCK_BYTES).min(end);
        let width = (end - start).div_ceil(nodes).next_multiple_of(BLOCK_BYTES);
        let width = width.clamp(BLOCK_BYTES, DOMAIN_BYTES);
        let mut outcome = Ok(None);
        for (round, first) in (0..).zip((start..end).step_by((nodes * width) as usize)) {
            let domain = |node: u32| {
                let start = first + u64::from(node) * width;
                start..start + width
            };
            let elsewhere = (0..nodes as u32).filter(|&node| node != node_map.here);
            let parts: Vec<_> = elsewhere
                .filter_map(|node| Some((node_map.leaders.at(node), piece?.within(&domain(node)))))
                .filter(|(_, part)| part.len() > 0)
                .collect();
            let call = subcall(call, 2 * round + 1)?;
            let found = self
                .trade(&call, &parts, board, domain(node_map.here))
                .await?;
            outcome = outcome.and_then(|earlier| Ok(earlier.or(found?)));
        }
        Ok(outcome)
    }

    /// One round. `parts` are the caller's for other leaders, in their order.
    async fn trade(
        &self,
        call: &Call,
        parts: &[(u32, Piece)],
        board: &Board,
        domain: Range<u64>,
    ) -> Result<Result<Option<u64>>> {
        let (own, direction) = (&call.communicator, self.direction);
        let requests = parts.iter().map(|(leader, part)| {
            let mut bytes = rmp_serde::to_vec(&part.selection).expect("plain data serialises");
            if direction == Direction::Write {
                part.source().append_to(&mut bytes);
            }
            (*leader, bytes)
        });
        let received = exchange(call, requests).await?;
        let (theirs, found) = match self.unpack(call, &received) {
            Ok(theirs) if own.me == own.node_map.leader() => {
                drop(received);
                let merged = Arc::new(Board::default());
                let pieces = theirs.iter().map(|(_, piece)| piece.clone());
                (pieces.chain(board.within(&domain))).for_each(|piece| merged.lay(piece));
                let effort = self.effort(DOMAIN_BYTES as usize);
                let work = move |file: &dyn Storage| merged.work(file, direction, domain);
                let found = self.file.perform(direction.verb(), effort, work).await;
                (theirs, found)
            }
            unpacked => (Vec::new(), unpacked.map(|_| None)),
        };
        if direction == Direction::Read {
            let answers = theirs.into_iter().filter_map(|(member, piece)| {
                let len = piece.bytes_until(*found.as_ref().ok()?);
                Some((member, piece.source().slice(0, len).to_vec()))
            });
            for answer in exchange(call, answers).await?.blocks() {
                let asked = parts.binary_search_by_key(&answer.source, |(leader, _)| *leader);
                asked
                    .into_iter()
                    .for_each(|index| parts[index].1.fill(answer.data));
            }
        }
        Ok(found)
    }

    /// The pieces that other nodes have sent, each with its member.
    fn unpack(&self, call: &Call, received: &Received<'_>) -> Result<Vec<(u32, Piece)>> {
        let pieces = received.blocks().map(|block| {
            let malformed = || error!(INTERN, "member {} sent a malformed piece", block.source);
            let bytes = block.data.to_vec();
            let mut rest = &bytes[..];
            let selection: Selection = rmp_serde::from_read(&mut rest).map_err(|_| malformed())?;
            let (len, data_start) = (selection.len(), bytes.len() - rest.len());
            let expected = if self.direction == Direction::Write {
                len
            } else {
                0
            };
            if !selection.is_ascending() || rest.len() != expected || len as u64 > DOMAIN_BYTES {
                return Err(malformed());
            }
            call.hold(len + 2 * data_start)?;
            let data = match self.direction {
                Direction::Read => Buffer::from_vec(vec![0; len]),
                Direction::Write => Buffer::from_vec(bytes).items(data_start as u64, len as u64),
            };
            Ok((block.source, Piece::new(selection, data)))
        });
        pieces.collect()
    }
}

/// Gives each block to its member, and returns those that the caller was given.
async fn exchange(
    call: &Call,
    blocks: impl Iterator<Item = (u32, Vec<u8>)>,
) -> Result<Received<'_>> {
    let mut exchange = Exchange::new(call, Pattern::Sparse);
    exchange.address(blocks.map(|(member, bytes)| {
        let held = call.hold(bytes.len());
        (member, held.map(|()| call.raw(Buffer::from_vec(bytes))))
    }))?;
    exchange.finish().await
}
