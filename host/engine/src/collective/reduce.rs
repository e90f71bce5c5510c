//! Reduce, allreduce and reduce-scatter: one algorithm, which differs only in who wants which items.
//!
//! Operands are always combined in member order: short ones up a tree whose shape depends only on
//! the number of members, and long ones from the left, with the work divided by items. So the result
//! does not depend on timing or on the number of workers.

use std::ops::Range;

use wasmpi_marshal::{Buffer, Representation, Source};

use super::call::{Call, Outgoing, Stage};
use super::combiner::Combiner;
use super::direct::{Collective, Missing};
use super::exchange::DIRECT_MEMBERS;
use super::fan::Fold;
use crate::communicator::Communicator;
use crate::error::Result;
use crate::group::Group;
use crate::transport::{Arrival, Attachment, Packet, Piece, SHORT_BYTES};

/// Up to here, a few members each combine everything, which saves a step.
const REPEATED_BYTES: usize = 1 << 10;
/// Two members read no more from each other that way, so they do it for longer.
const REPEATED_BY_TWO_BYTES: usize = 64 << 10;
/// Past this, those members of a reduce-scatter are sent only their parts.
const SLICED_BYTES: u64 = 256;
/// The operand bytes that make it worth bringing in one more worker.
const BYTES_PER_WORKER: usize = 64 << 10;

/// Who wants the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    Root(u32),
    Everyone,
    /// Each member wants its own part.
    Parts,
}

pub(crate) struct Reduce {
    pub(crate) combiner: Combiner,
    pub(crate) audience: Audience,
    /// None at the root of an intercommunicator, which only receives.
    pub(crate) input: Option<Buffer>,
    /// Empty where no result is wanted.
    pub(crate) output: Buffer,
    /// The number of items in each input, and the first of them that `output` takes.
    pub(crate) count: u64,
    pub(crate) first: u64,
    pub(crate) in_place: bool,
    /// Where each member's part starts, and the last ends, if that is worth knowing.
    pub(crate) parts: Option<Box<[u64]>>,
}

/// Who does what. Each reducer combines one slice for the whole audience, unless it is `repeated`:
/// then the reducers are the audience, and each combines what it wants itself.
struct Plan {
    contributors: Group,
    reducers: Group,
    audience: Group,
    repeated: bool,
    /// Whether a reducer is sent only the items that it combines.
    sliced: bool,
    /// Whether the operands reach the one reducer through the tree.
    in_tree: bool,
}

impl Collective for Reduce {
    async fn run(&self, call: &Call) -> Result<()> {
        let communicator = &call.communicator;
        let node_map = &communicator.node_map;
        if node_map.spans_nodes()
            && !communicator.is_inter()
            && (node_map.consecutive || self.combiner.is_commutative())
        {
            return Box::pin(self.across_nodes(call)).await;
        }
        let audience = |group: &Range<u32>| match self.audience {
            Audience::Root(root) if group.contains(&root) => Group::one(root),
            Audience::Root(_) => Group::EMPTY,
            _ => Group::range(group.clone()),
        };
        let own = &communicator.own;
        let peers = &communicator.peers;
        let one_node = !node_map.spans_nodes();
        let mut plan = self.plan(call, Group::range(own.clone()), audience(peers), one_node);
        if plan.in_tree {
            return Box::pin(self.through_tree(call, &plan, self.first, &self.output)).await;
        }
        let mut operand = self.contribute(call, &plan)?;
        if communicator.is_inter() {
            plan = self.plan(call, Group::range(peers.clone()), audience(own), one_node);
        }
        self.combine(call, &plan, &mut operand, self.first, &self.output)
            .await
    }

    /// Among a few, each of the audience gets every operand whole, and folds them in turn into its
    /// output. Among more, the tree folds them.
    #[inline(always)]
    fn is_direct(&self, on: &Communicator) -> bool {
        let bytes = self.input.as_ref().map_or(0, |input| input.len());
        let is_overwritten_early = self.in_place && (on.me > 1 || self.first > 0);
        on.copies_plainly(bytes)
            && self.combiner.is_predefined()
            && match on.members() {
                1 => false,
                members @ ..=DIRECT_MEMBERS => {
                    self.is_repeated(members, self.takers(on).len(), bytes)
                        && self.parts.is_none()
                        && !is_overwritten_early
                }
                _ => bytes <= SHORT_BYTES,
            }
    }

    #[inline(always)]
    fn send(&self, call: &Call) -> Result<Missing> {
        let (on, takers) = (&call.communicator, self.takers(&call.communicator));
        let input = (self.input.as_ref()).expect("only an intercommunicator's root has none");
        if on.members() > DIRECT_MEMBERS {
            return self.send_up_the_tree(call, input);
        }
        let mut outgoing = call.raw(input.clone());
        outgoing.volatile = self.in_place;
        call.send_to_all(&takers, Stage::Up, &outgoing)?;
        let others = u32::from(takers.contains(on.me)) * (on.members() - 1);
        Ok(Missing::any(Stage::Up, others).in_order())
    }

    fn read(&self, call: &Call, packet: &Packet, data: Source<'_>) {
        if let Some(Attachment::Pieces(pieces, _)) = packet.attachment.as_deref() {
            return self.read_result(call, pieces);
        }
        let (me, output) = (call.communicator.me, &self.output);
        let Some(own) = (self.input.as_ref()).filter(|own| call.is_operand(packet, data, own))
        else {
            return;
        };
        let offset = (self.first * output.datatype().size()) as usize;
        let (theirs, own) = (
            data.slice(offset, output.len()),
            own.source().slice(offset, output.len()),
        );
        let fold = |operands: &[Source<'_>]| self.combiner.fold_now(operands, output);
        match (packet.envelope.source, me) {
            _ if call.communicator.members() > DIRECT_MEMBERS => output.write(0, theirs),
            (0, 1) => fold(&[theirs, own]),
            (1, 0) => fold(&[own, theirs]),
            (0, _) => output.write(0, theirs),
            (source, _) if source + 1 == me => fold(&[output.source(), theirs, own]),
            _ => fold(&[output.source(), theirs]),
        }
    }
}

impl Reduce {
    /// The audience on an intracommunicator.
    #[inline(always)]
    fn takers(&self, on: &Communicator) -> Group {
        match self.audience {
            Audience::Root(root) => Group::one(root),
            _ => Group::range(0..on.members()),
        }
    }

    /// The last to come has the result, and gives it to the audience.
    fn send_up_the_tree(&self, call: &Call, input: &Buffer) -> Result<Missing> {
        let (me, representation) = (call.communicator.me, call.communicator.codec.memory());
        let piece = Piece::copied(call.envelope(Stage::Up, representation), input.source());
        let mut pieces = match (
            call.climb(Some(piece), self.fold_in_tree(call))?,
            self.audience,
        ) {
            (Some(pieces), Audience::Root(root)) if root != me => {
                call.hand_over(pieces, root);
                return Ok(Missing::NONE);
            }
            (Some(pieces), _) => pieces,
            (None, Audience::Root(root)) => {
                return Ok(Missing::any(Stage::Up, (root == me).into()));
            }
            (None, _) => return call.subscribe_for(self),
        };
        self.read_result(call, &pieces);
        if !matches!(self.audience, Audience::Root(_)) {
            call.publish_result(pieces.swap_remove(0))?;
        }
        Ok(Missing::NONE)
    }

    /// The tree leaves several pieces only if their lengths differ.
    fn read_result(&self, call: &Call, pieces: &[Piece]) {
        let len = self.input.as_ref().map_or(0, |input| input.len());
        let misfit = pieces.iter().find(|piece| piece.source().len() != len);
        let piece = misfit.unwrap_or(&pieces[0]);
        self.read(call, &piece.packet, piece.source());
    }

    /// Whether, within a node, it is cheapest that each taker combines everything that it wants.
    #[inline(always)]
    fn is_repeated(&self, givers: u32, takers: u32, bytes: usize) -> bool {
        let is_cheap = bytes <= REPEATED_BYTES
            || self.audience == Audience::Parts
            || givers <= 2 && (takers == 1 || bytes <= REPEATED_BY_TWO_BYTES);
        givers.max(takers) <= DIRECT_MEMBERS && is_cheap
    }

    #[inline(always)]
    fn plan(&self, call: &Call, contributors: Group, audience: Group, one_node: bool) -> Plan {
        let communicator = &call.communicator;
        let bytes = (self.count * communicator.codec.agreed_size(self.output.datatype())) as usize;
        let (givers, takers) = (contributors.len(), audience.len());
        if takers == 0 || one_node && self.is_repeated(givers, takers, bytes) {
            return Plan {
                contributors,
                reducers: audience.clone(),
                audience,
                repeated: true,
                sliced: self.parts.is_some(),
                in_tree: false,
            };
        }
        let divisible = one_node
            && self.combiner.is_predefined()
            && !communicator.codec.is_heterogeneous()
            && !communicator.is_inter();
        let workers = if divisible {
            call.process().node.config.workers.min(givers as usize)
        } else {
            1
        };
        let shares = (bytes.saturating_mul(givers as usize) / BYTES_PER_WORKER).min(workers) as u32;
        let in_tree = one_node && !communicator.is_inter() && givers > DIRECT_MEMBERS;
        if shares <= 1 || in_tree && self.fold_in_tree(call).is_some() {
            return Plan {
                in_tree,
                contributors,
                reducers: Group::one(audience.at(0)),
                audience,
                repeated: takers == 1,
                sliced: false,
            };
        }
        // Ranks are dealt to workers in blocks, so evenly spaced ones run at once.
        let reducers = contributors.select(&Group::strided(0, givers / shares, shares));
        Plan {
            contributors,
            reducers,
            audience,
            repeated: false,
            sliced: true,
            in_tree: false,
        }
    }

    /// How members combine each other's operands, if any of them can and those are short.
    fn fold_in_tree(&self, call: &Call) -> Option<Fold<'_>> {
        let (Combiner::Predefined(reduction, _), datatype) =
            (&self.combiner, self.output.datatype())
        else {
            return None;
        };
        let is_short = self.count.saturating_mul(datatype.size()) <= SHORT_BYTES as u64;
        (is_short && !call.communicator.codec.is_heterogeneous()).then_some(Fold {
            reduction,
            count: self.count,
            datatype,
        })
    }

    /// For all the members on a node, with either one of them or all as the audience.
    async fn through_tree(
        &self,
        call: &Call,
        plan: &Plan,
        first: u64,
        output: &Buffer,
    ) -> Result<()> {
        let (fold, reducer) = (self.fold_in_tree(call), plan.reducers.at(0));
        let input = (self.input.clone()).expect("only an intercommunicator's root has none");
        let input = call.typed(input, false)?;
        let keeps_own = fold.is_none() && call.communicator.me == reducer;
        let piece = match keeps_own {
            true => call.hold_converted(&input).map(|()| None)?,
            false => Some(call.piece(&input)?),
        };
        // What has been combined on the way needs no particular member to finish it.
        let to = (plan.repeated || fold.is_none()).then_some(reducer);
        let Some(mut operands) = call.fan_in(piece, to, fold).await? else {
            if !plan.repeated {
                take_overlap(call, &call.subscribe().await?, 0..self.count, first, output);
            }
            return Ok(());
        };
        if keeps_own {
            call.add_own(&mut operands, input);
        }
        let is_whole = output.count() == self.count;
        let result = match is_whole {
            true => output.clone(),
            false => call.scratch(self.count, output.datatype())?,
        };
        self.combiner
            .fold_whole(call, &mut operands, &result)
            .await?;
        drop(operands);
        let result = call.result(result);
        if !plan.repeated {
            call.publish(&result)?;
        }
        if !is_whole {
            take_overlap(call, &call.own(result), 0..self.count, first, output);
        }
        Ok(())
    }

    /// Sends the caller's input to the reducers, and returns its own operand if it is one.
    #[inline(always)]
    fn contribute(&self, call: &Call, plan: &Plan) -> Result<Option<Outgoing>> {
        let Some(input) = &self.input else {
            return Ok(None);
        };
        // A part lands at the start of the buffer, on items that are still to be read.
        let shifted = self.in_place && self.audience == Audience::Parts;
        let input = if shifted {
            call.copy(input)?
        } else {
            input.clone()
        };
        if plan.sliced {
            return self.deal_slices(call, plan, input);
        }
        let input = call.typed(input, self.in_place && plan.repeated && !shifted)?;
        call.send_to_all(&plan.reducers, Stage::Up, &input)?;
        if !plan.reducers.contains(call.communicator.me) {
            return Ok(None);
        }
        call.hold_converted(&input)?;
        Ok(Some(input))
    }

    #[inline(never)]
    fn deal_slices(&self, call: &Call, plan: &Plan, input: Buffer) -> Result<Option<Outgoing>> {
        let mut own = None;
        for (member, reducer) in plan.reducers.iter().zip(0..) {
            let slice = self.slice(plan, reducer);
            let operand = call.typed(input.items(slice.start, slice.end - slice.start), false)?;
            if member == call.communicator.me {
                call.hold_converted(own.insert(operand))?;
            } else {
                call.send(member, Stage::Up, &operand)?;
            }
        }
        Ok(own)
    }

    /// Does the caller's share of the plan, and fills `output` with the items from `first`.
    #[inline(always)]
    async fn combine(
        &self,
        call: &Call,
        plan: &Plan,
        own: &mut Option<Outgoing>,
        first: u64,
        output: &Buffer,
    ) -> Result<()> {
        let me = call.communicator.me;
        let mut operands = Vec::new();
        if plan.reducers.contains(me) {
            let others = plan.contributors.len() as usize - usize::from(own.is_some());
            operands = call.collect(Stage::Up, others).await?;
            if let Some(own) = own.take() {
                call.add_own(&mut operands, own);
            }
        }
        if !plan.repeated {
            return Box::pin(self.combine_for_all(call, plan, operands, first, output)).await;
        }
        if operands.is_empty() {
            return Ok(());
        }
        let (count, first) = if plan.sliced {
            (output.count(), 0)
        } else {
            (self.count, first)
        };
        let folded = (self.combiner).fold(call, &mut operands, count, first, output);
        folded.await.map(|()| call.recycle(operands))
    }

    /// Each reducer combines its slice, and sends that to the audience.
    async fn combine_for_all(
        &self,
        call: &Call,
        plan: &Plan,
        mut operands: Vec<Arrival>,
        first: u64,
        output: &Buffer,
    ) -> Result<()> {
        let me = call.communicator.me;
        if let Some(reducer) = plan.reducers.position(me) {
            let slice = self.slice(plan, reducer);
            let len = slice.end - slice.start;
            let within = first <= slice.start && slice.end <= first + output.count();
            let result = if within {
                output.items(slice.start - first, len)
            } else {
                call.scratch(len, output.datatype())?
            };
            self.combiner
                .fold_whole(call, &mut operands, &result)
                .await?;
            drop(operands);
            let result = call.result(result);
            call.send_to_all(&plan.audience, Stage::Down, &result)?;
            if !within {
                take_overlap(call, &call.own(result), slice, first, output);
            }
        }
        if plan.audience.contains(me) {
            let others = plan.reducers.len() as usize - usize::from(plan.reducers.contains(me));
            for result in &call.collect(Stage::Down, others).await? {
                let reducer = plan.reducers.position(result.envelope.source).unwrap_or(0);
                take_overlap(call, result, self.slice(plan, reducer), first, output);
            }
        }
        Ok(())
    }

    /// The items that a reducer combines, in a plan that is sliced or not repeated.
    fn slice(&self, plan: &Plan, reducer: u32) -> Range<u64> {
        let boundary = |reducer: u32| match &self.parts {
            Some(parts) if plan.repeated => parts[reducer as usize],
            _ if plan.reducers.len() == 1 => self.count * u64::from(reducer),
            _ => {
                (u128::from(self.count) * u128::from(reducer) / u128::from(plan.reducers.len()))
                    as u64
            }
        };
        boundary(reducer)..boundary(reducer + 1)
    }

    /// For a reduce-scatter with these counts, the value of `parts`.
    pub(crate) fn parts(
        communicator: &Communicator,
        bytes: u64,
        counts: impl Iterator<Item = u64>,
    ) -> Option<Box<[u64]>> {
        let is_direct = communicator.members() <= DIRECT_MEMBERS
            && !communicator.node_map.spans_nodes()
            && !communicator.is_inter();
        let ends = counts.scan(0, |end, count| {
            *end += count;
            Some(*end)
        });
        (is_direct && bytes > SLICED_BYTES).then(|| [0].into_iter().chain(ends).collect())
    }

    /// Within each node, then between their leaders, then from each leader to its audience.
    async fn across_nodes(&self, call: &Call) -> Result<()> {
        let (communicator, datatype) = (&call.communicator, self.output.datatype());
        let (node_map, me) = (&communicator.node_map, communicator.me);
        let leads = me == node_map.leader();
        let alone =
            node_map.local.len() == 1 && !self.in_place && !communicator.codec.is_heterogeneous();
        let total = match &self.input {
            Some(input) if alone => input.clone(),
            _ => {
                let total = call.scratch(if leads { self.count } else { 0 }, datatype)?;
                let leader = Group::one(node_map.leader());
                let plan = self.plan(call, node_map.local.clone(), leader, true);
                if plan.in_tree {
                    self.through_tree(call, &plan, 0, &total).await?;
                } else {
                    self.combine(call, &plan, &mut self.contribute(call, &plan)?, 0, &total)
                        .await?;
                }
                total
            }
        };
        call.next_phase();
        let audience = match self.audience {
            Audience::Root(root) if node_map.local.contains(root) => Group::one(root),
            Audience::Root(_) => Group::EMPTY,
            _ => node_map.local.clone(),
        };
        let result = if leads {
            let root = match self.audience {
                Audience::Root(root) => Some(node_map.node_of(root)),
                _ => None,
            };
            let reduced = call.reduce_between_nodes(&self.combiner, total, root);
            let Some(result) = reduced.await?.map(|result| call.result(result)) else {
                return Ok(());
            };
            match root {
                Some(_) => call.send_to_all(&audience, Stage::Down, &result)?,
                None => call.publish(&result)?,
            }
            call.own(result)
        } else if !matches!(self.audience, Audience::Root(_)) {
            call.subscribe().await?
        } else if audience.contains(me) {
            call.receive_from(Stage::Down, node_map.leader()).await?
        } else {
            return Ok(());
        };
        take_overlap(call, &result, 0..self.count, self.first, &self.output);
        Ok(())
    }
}

/// Copies what `result`, the items of `slice`, has of the items that `output` takes from `first`.
fn take_overlap(call: &Call, result: &Arrival, slice: Range<u64>, first: u64, output: &Buffer) {
    let start = slice.start.max(first);
    let end = slice.end.min(first + output.count());
    if start >= end {
        return;
    }
    let to = output.items(start - first, end - start);
    let representation = result.envelope.representation;
    if (start..end) == slice || representation == Representation::FAILURE {
        return call.deliver(result, &to);
    }
    let bytes = |items: u64| (items * output.datatype().size_in(representation)) as usize;
    let data = (result.contents.source()).slice(bytes(start - slice.start), bytes(end - start));
    call.place(data, representation, &to);
}
