//! Prefix reductions. A running total passes along the members of a node, which pipelines when
//! calls follow each other, and the nodes' totals are scanned in log2(nodes) rounds.

use wasmpi_marshal::Buffer;

use super::call::{Call, Stage};
use super::combiner::Combiner;
use crate::error::Result;
use crate::group::Group;

pub(super) struct Scan {
    pub(super) combiner: Combiner,
    pub(super) input: Buffer,
    pub(super) output: Buffer,
    pub(super) inclusive: bool,
    pub(super) in_place: bool,
}

impl Scan {
    pub(super) async fn run(&self, call: &Call) -> Result<()> {
        let Self {
            combiner,
            input,
            output,
            ..
        } = self;
        let (roster, me) = (&call.communicator.roster, call.communicator.me);
        let by_node = roster.spans_nodes() && roster.consecutive;
        let chain = if by_node {
            roster.local.clone()
        } else {
            Group::range(0..call.communicator.members())
        };
        let (is_first, next) = (
            me == chain.at(0),
            Some(me + 1).filter(|&next| chain.contains(next)),
        );
        // The second member of an exclusive scan still reads the first's input after it has passed on
        // the total, and so perhaps after the earlier nodes' total has reached the first.
        let volatile = self.in_place && by_node && !self.inclusive;
        let mut total = call.typed(input.clone(), volatile)?;
        if !is_first || by_node {
            call.hold_converted(&total)?;
        }
        if is_first {
            next.map_or(Ok(()), |next| call.send(next, Stage::Up, &total))?;
            if self.inclusive && !self.in_place {
                call.deliver(&call.own(total.clone()), output);
            }
        } else {
            let mut operands = call.collect(Stage::Up, 1).await?;
            if self.inclusive || next.is_some() || by_node {
                let sum = if self.inclusive {
                    output.clone()
                } else {
                    call.scratch(input.count(), input.datatype())?
                };
                operands.push(call.own(total));
                combiner.fold_whole(call, &mut operands, &sum).await?;
                total = call.raw(sum);
                next.map_or(Ok(()), |next| call.send(next, Stage::Up, &total))?;
            }
            if !self.inclusive {
                call.deliver(&operands[0], output);
            }
        }
        if by_node {
            Box::pin(self.add_earlier_nodes(
                call,
                next.is_none().then(|| call.own(total)),
                is_first,
            ))
            .await?;
        }
        Ok(())
    }

    /// `total` is this node's, at its last member.
    async fn add_earlier_nodes(
        &self,
        call: &Call,
        total: Option<crate::transport::Arrival>,
        is_first: bool,
    ) -> Result<()> {
        let roster = &call.communicator.roster;
        let earlier = if let Some(total) = total {
            let copy = call.scratch(self.input.count(), self.input.datatype())?;
            call.deliver(&total, &copy);
            let Some(earlier) = call.scan_between_nodes(&self.combiner, copy).await? else {
                return Ok(());
            };
            call.send_to_all(&roster.local, Stage::Down, &call.raw(earlier.clone()))?;
            call.own(call.raw(earlier))
        } else if roster.site > 0 {
            call.collect(Stage::Down, 1).await?.swap_remove(0)
        } else {
            return Ok(());
        };
        if is_first && !self.inclusive {
            call.deliver(&earlier, &self.output);
            return Ok(());
        }
        self.combiner
            .fold_whole(
                call,
                &mut [earlier, call.own(call.raw(self.output.clone()))],
                &self.output,
            )
            .await
    }
}
