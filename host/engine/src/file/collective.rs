//! A collective read or write.
//!
//! Members tell each other what their pieces are like. One with long runs moves its own, since
//! merging would only add a copy. The others' meet on their node's board, and cross to other nodes
//! only where the nodes' bytes interleave.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::board::{BLOCK_BYTES, Board};
use super::piece::Piece;
use super::{Access, Storage};
use crate::collective::Call;
use crate::error::{Error, Refusal, Result};
use crate::node_map::NodeMap;

/// From this length a run makes a good request by itself.
const LONG_RUN_BYTES: usize = 256 << 10;

/// What a member tells the others first.
#[derive(Serialize, Deserialize)]
struct Summary {
    /// What it has laid on its board.
    span: Range<u64>,
    bytes: u64,
    has_another_stage: bool,
}

/// What follows from all the summaries.
#[derive(Default)]
struct Plan {
    /// The members that have laid a piece.
    pieces: usize,
    /// What the pieces of all nodes span, and those of this one.
    span: Range<u64>,
    local_span: Range<u64>,
    local_bytes: u64,
    crosses_nodes: bool,
    has_another_stage: bool,
}

impl Plan {
    fn new(summaries: &[Summary], node_map: &NodeMap) -> Self {
        let (mut plan, mut bytes) = (Self::default(), 0_u128);
        let mut spans = vec![0..0; node_map.leaders.len() as usize];
        for (member, summary) in (0..).zip(summaries) {
            plan.has_another_stage |= summary.has_another_stage;
            if summary.span.is_empty() {
                continue;
            }
            let node = node_map.node_of(member);
            plan.pieces += 1;
            bytes += u128::from(summary.bytes);
            if node == node_map.here {
                plan.local_bytes = plan.local_bytes.saturating_add(summary.bytes);
            }
            widen(&mut spans[node as usize], &summary.span);
            widen(&mut plan.span, &summary.span);
        }
        let length = |span: &Range<u64>| u128::from(span.end - span.start);
        let (whole, apart) = (length(&plan.span), spans.iter().map(length).sum::<u128>());
        // Sending pays if the nodes interleave, and if their bytes together leave few gaps. Where
        // many read the same bytes, each node reads them once for its own.
        plan.crosses_nodes = 2 * apart > 3 * whole && (whole / 2..=2 * whole).contains(&bytes);
        plan.local_span = spans.swap_remove(node_map.here as usize);
        plan
    }
}

fn widen(span: &mut Range<u64>, other: &Range<u64>) {
    *span = match span.is_empty() {
        true => other.clone(),
        false => span.start.min(other.start)..span.end.max(other.end),
    };
}

impl Access {
    /// Moves one stage of each member. Gives what came of the caller's, and whether any has another.
    pub(super) async fn merge(
        &self,
        call: &Call,
        round: u64,
        piece: &Piece,
        has_another_stage: bool,
    ) -> Result<(Result<usize>, bool)> {
        let later = (round > 0).then(|| subcall(call, 2 * round)).transpose()?;
        let call = later.as_ref().unwrap_or(call);
        let (own, selection) = (&call.communicator, &piece.selection);
        let is_laid = piece.len() > 0
            && selection.is_ascending()
            && piece.len() / LONG_RUN_BYTES < selection.count_runs().saturating_sub(2).max(1);
        let board = own.once_a_node(call.derive_context(0), |_| Board::default());
        if is_laid {
            board.lay(piece.clone());
        }
        let summary = Summary {
            span: if is_laid { selection.span() } else { 0..0 },
            bytes: piece.len() as u64,
            has_another_stage,
        };
        let plan = call.agree(&summary, |all| Ok(Plan::new(&all, &own.node_map)));
        let plan = plan.await?;
        if plan.pieces <= 1 {
            return Ok((self.transfer_alone(piece).await, plan.has_another_stage));
        }
        let alone = match is_laid {
            true => None,
            false => Some(self.transfer_alone(piece).await),
        };
        let found = match plan.crosses_nodes {
            true => {
                let laid = is_laid.then_some(piece);
                self.merge_between_nodes(call, &board, laid, &plan.span)
                    .await?
            }
            false if is_laid => self.help(board.clone(), &plan).await,
            false => Ok(None),
        };
        let lowest = |all: Vec<Result<Option<u64>, Refusal>>| {
            let ends = all.into_iter().collect::<Result<Vec<_>, _>>();
            Ok((ends.map(|ends| ends.into_iter().flatten().min())).map_err(Error::from))
        };
        let end_of_file = call.agree(&found.map_err(Refusal::from), lowest).await?;
        let merged = || (*end_of_file).clone().map(|end| piece.bytes_until(end));
        Ok((alone.unwrap_or_else(merged), plan.has_another_stage))
    }

    /// Works on the node's board, unless enough others do.
    async fn help(&self, board: Arc<Board>, plan: &Plan) -> Result<Option<u64>> {
        let (span, direction) = (plan.local_span.clone(), self.direction);
        let blocks = plan.local_bytes.div_ceil(BLOCK_BYTES) as usize;
        let workers = (self.file.communicator.process.node.config.workers).clamp(1, blocks.max(1));
        if !board.enlist(workers) {
            return Ok(None);
        }
        let effort = self.effort(plan.local_bytes as usize / workers);
        let work = move |file: &dyn Storage| board.work(file, direction, span);
        self.file.perform(direction.verb(), effort, work).await
    }
}

/// A further part of `call`, with a context of its own, since one call has room for few steps.
pub(super) fn subcall(call: &Call, number: u64) -> Result<Call> {
    let own = &call.communicator;
    Ok(call.nested(own.private_copy(call.sequence, number, &own.name())?))
}
