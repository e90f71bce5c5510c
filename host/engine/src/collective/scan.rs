//! Prefix reductions. A running total passes along the members of a node, which is the least work and
//! pipelines when calls follow each other, and the nodes' totals are scanned in log2(nodes) rounds.
//! Members with a core each scan short integers in such rounds too, which gives the same bits.

use wasmpi_marshal::{Buffer, ElementKind, Source};

use super::between_nodes::distances;
use super::call::{Call, Stage};
use super::combiner::Combiner;
use super::direct::{Collective, Missing};
use super::exchange::DIRECT_MEMBERS;
use crate::communicator::Communicator;
use crate::error::Result;
use crate::group::Group;
use crate::transport::{Arrival, Packet, SHORT_BYTES};

pub(crate) struct Scan {
    pub(crate) combiner: Combiner,
    pub(crate) input: Buffer,
    pub(crate) output: Buffer,
    pub(crate) inclusive: bool,
    pub(crate) in_place: bool,
}

impl Collective for Scan {
    async fn run(&self, call: &Call) -> Result<()> {
        let (combiner, input, output) = (&self.combiner, &self.input, &self.output);
        let (node_map, me) = (&call.communicator.node_map, call.communicator.me);
        if self.is_for_doubling(&call.communicator) {
            return Box::pin(self.by_doubling(call)).await;
        }
        let by_node = node_map.spans_nodes() && node_map.consecutive;
        let chain = if by_node {
            node_map.local.clone()
        } else {
            Group::range(0..call.communicator.members())
        };
        let is_first = me == chain.at(0);
        let next = Some(me + 1).filter(|&next| chain.contains(next));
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
                total = call.result(sum);
                next.map_or(Ok(()), |next| call.send(next, Stage::Up, &total))?;
            }
            if !self.inclusive {
                call.deliver(&operands[0], output);
            }
            call.recycle(operands);
        }
        if by_node {
            let total = next.is_none().then(|| call.own(total));
            Box::pin(self.add_earlier_nodes(call, total, is_first)).await?;
        }
        Ok(())
    }

    #[inline(always)]
    fn is_direct(&self, on: &Communicator) -> bool {
        on.copies_plainly(self.input.len())
            && self.combiner.is_predefined()
            && !self.is_for_doubling(on)
    }

    #[inline(always)]
    fn send(&self, call: &Call) -> Result<Missing> {
        if call.communicator.me > 0 {
            return Ok(Missing::any(Stage::Up, 1));
        }
        pass_on(call, &self.input, false)?;
        if self.inclusive && !self.in_place {
            call.place_own(&self.input, &self.output);
        }
        Ok(Missing::NONE)
    }

    fn read(&self, call: &Call, packet: &Packet, earlier: Source<'_>) {
        let (input, output, on) = (&self.input, &self.output, &call.communicator);
        if (self.inclusive || on.me + 1 < on.members()) && call.is_operand(packet, earlier, input) {
            self.combiner.fold_now(&[earlier, input.source()], output);
        }
        pass_on(call, output, !self.inclusive).unwrap_or_else(|error| call.note(error));
        if !self.inclusive {
            call.place(earlier, packet.envelope.representation, output);
        }
    }
}

/// To the next member, if there is one.
#[inline(always)]
fn pass_on(call: &Call, total: &Buffer, volatile: bool) -> Result<()> {
    let next = call.communicator.me + 1;
    let end = call.communicator.members().min(next + 1);
    call.send_each(next..end, Stage::Up, volatile, |_| total.clone())
}

impl Scan {
    #[inline(always)]
    fn is_for_doubling(&self, communicator: &Communicator) -> bool {
        let is_integer = || {
            let elements = self.input.datatype().elements(1, 1);
            (elements.first())
                .is_some_and(|it| matches!(it.kind, ElementKind::Signed | ElementKind::Unsigned))
        };
        communicator.members() > DIRECT_MEMBERS
            && communicator.process.node.has_core_per_rank()
            && !communicator.node_map.spans_nodes()
            && !communicator.codec.is_heterogeneous()
            && self.combiner.is_predefined()
            && self.input.len() <= SHORT_BYTES
            && is_integer()
    }

    async fn by_doubling(&self, call: &Call) -> Result<()> {
        let own = call.copy(&self.input)?;
        let place = (call.communicator.me, call.communicator.members());
        let earlier = call.scan_by_doubling(&self.combiner, own.clone(), place, |member| member);
        let parts = earlier
            .await?
            .into_iter()
            .chain(self.inclusive.then_some(own));
        let mut operands: Vec<_> = parts.map(|part| call.own(call.raw(part))).collect();
        self.combiner
            .fold_whole(call, &mut operands, &self.output)
            .await
    }

    /// `total` is this node's, at its last member.
    async fn add_earlier_nodes(
        &self,
        call: &Call,
        total: Option<Arrival>,
        is_first: bool,
    ) -> Result<()> {
        let node_map = &call.communicator.node_map;
        let earlier = if let Some(total) = total {
            let copy = call.scratch(self.input.count(), self.input.datatype())?;
            call.deliver(&total, &copy);
            let place = (node_map.here, node_map.leaders.len());
            let members = call.communicator.members();
            let last_of = |node: u32| match node + 1 == place.1 {
                true => members - 1,
                false => node_map.leaders.at(node + 1) - 1,
            };
            let scanned = call.scan_by_doubling(&self.combiner, copy, place, last_of);
            let Some(earlier) = scanned.await? else {
                return Ok(());
            };
            call.publish(&call.result(earlier.clone()))?;
            call.own(call.raw(earlier))
        } else if node_map.here > 0 {
            call.subscribe().await?
        } else {
            return Ok(());
        };
        if is_first && !self.inclusive {
            call.deliver(&earlier, &self.output);
            return Ok(());
        }
        let (combiner, output) = (&self.combiner, &self.output);
        let operands = &mut [earlier, call.own(call.raw(output.clone()))];
        combiner.fold_whole(call, operands, output).await
    }
}

impl Call {
    /// Recursive doubling among some members, of which the caller is number `here` and has `window`.
    /// Returns what those before it have, combined; none on the first.
    async fn scan_by_doubling(
        &self,
        combiner: &Combiner,
        mut window: Buffer,
        (here, players): (u32, u32),
        member_of: impl Fn(u32) -> u32,
    ) -> Result<Option<Buffer>> {
        let mut prefix: Option<Buffer> = None;
        for distance in distances(players) {
            if here + distance < players {
                let sent = self.result(window.clone());
                self.send(member_of(here + distance), Stage::Between, &sent)?;
            }
            let Some(player) = here.checked_sub(distance) else {
                continue;
            };
            let earlier = self.scratch(window.count(), window.datatype())?;
            self.receive_between(member_of(player), &earlier).await?;
            let after_earlier = async |later: Buffer| -> Result<Buffer> {
                let result = self.scratch(later.count(), later.datatype())?;
                let operands = &mut [earlier.clone(), later].map(|data| self.own(self.raw(data)));
                combiner.fold_whole(self, operands, &result).await?;
                Ok(result)
            };
            window = after_earlier(window).await?;
            prefix = Some(match prefix {
                Some(prefix) => after_earlier(prefix).await?,
                None => earlier.clone(),
            });
        }
        Ok(prefix)
    }
}
