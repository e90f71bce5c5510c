//! A combining tree, in which the members of a communicator on one node meet.
//!
//! Its leaves are the members, in order. Ranks are dealt to workers in blocks, so the lower levels
//! lie within workers and the upper ones join them; but the shape depends only on the number of
//! members. Each vertex has a slot for each call in flight, and at most [`RADIX`] ranks touch it.
//!
//! Nobody waits on the way up: the last to reach a vertex takes its parts further. On the way down,
//! the first to reach a vertex goes on, and later passes the data to those that came after it. So
//! no rank depends on one that has not made its call.

mod joining;
mod slots;

use std::sync::Arc;

use crossbeam_utils::CachePadded;
use smallvec::SmallVec;

pub(crate) use self::joining::Trees;
use self::slots::Slots;
use super::sync::SpinLock;
use super::{Attachment, Piece};
use crate::account::Charge;
use crate::error::Result;

const RADIX: u32 = if cfg!(loom) { 2 } else { 4 };

/// A context, the number of a call, and its phase.
pub(crate) type Key = (u64, u32, u8);
pub(crate) type Pieces = SmallVec<[Piece; 1]>;
/// World ranks.
type Waiters = SmallVec<[u32; RADIX as usize]>;

/// One member's visit to the tree.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub(crate) key: Key,
    /// Its place among the leaves.
    pub(crate) position: u32,
    pub(crate) visitor: Visitor,
}

/// Who has opened a slot, and in which call. Another call in the same slot is an error.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Visitor {
    pub(crate) world_rank: u32,
    pub(crate) signature: u16,
    /// Whether it combines parts on the way up.
    pub(crate) folds: bool,
}

/// What a rank that runs ahead leaves with its part: a charge, and a send that is deferred.
pub(crate) type Deposit = Option<Box<(Option<Charge>, Option<Arc<Attachment>>)>>;

#[derive(Default)]
struct Rising {
    /// Each with the child that it is from. The last to come leaves none.
    parts: SmallVec<[(u32, Pieces, Deposit); RADIX as usize - 1]>,
}

#[derive(Default)]
struct Falling {
    arrived: u32,
    waiters: Waiters,
    piece: Option<(Piece, Option<Charge>)>,
}

#[derive(Default)]
struct Vertex {
    rising: Slots<Rising>,
    falling: Slots<Falling>,
}

/// A vertex on a member's path.
#[derive(Clone, Copy)]
struct Step<'a> {
    vertex: &'a SpinLock<Vertex>,
    /// Which of its children the member is under.
    child: u32,
    children: u32,
    is_top: bool,
}

pub(crate) struct Tree {
    members: u32,
    /// Level by level, from the leaves.
    vertices: Box<[CachePadded<SpinLock<Vertex>>]>,
}

/// For each level, the index of its first vertex and the number of children below it.
fn levels(members: u32) -> impl Iterator<Item = (u32, u32)> {
    let above = |&(first, width): &(u32, u32)| {
        let vertices = width.div_ceil(RADIX);
        Some((first + vertices, vertices))
    };
    std::iter::successors(Some((0, members)), above).take_while(|&(_, width)| width > 1)
}

impl Tree {
    pub(super) fn new(members: u32) -> Self {
        let vertices = levels(members).last().map_or(0, |(top, _)| top + 1);
        let vertex = |_| CachePadded::new(SpinLock::new(Vertex::default()));
        Self {
            members,
            vertices: (0..vertices).map(vertex).collect(),
        }
    }

    fn path(&self, mut position: u32) -> impl Iterator<Item = Step<'_>> {
        levels(self.members).filter_map(move |(first, width)| {
            let child = position % RADIX;
            position /= RADIX;
            let children = RADIX.min(width - position * RADIX);
            (children > 1).then(|| Step {
                vertex: &self.vertices[(first + position) as usize],
                child,
                children,
                is_top: width <= RADIX,
            })
        })
    }

    /// Takes `pieces` up, and returns everyone's, in order, to the last member to come. `fold` may
    /// shorten those of each vertex. Where they stay, `deposit` is told whether it has to pay.
    pub(crate) fn climb(
        &self,
        visit: &Visit,
        mut pieces: Pieces,
        mut fold: impl FnMut(&mut Pieces),
        mut deposit: impl FnMut(&Pieces, bool) -> Deposit,
    ) -> Result<Option<Pieces>, Visitor> {
        for step in self.path(visit.position) {
            let parts = step.vertex.with(|Vertex { rising, falling }| {
                rising.open(visit, falling)?;
                let (Rising { parts }, is_other) = rising.get(visit.key).expect("it is open");
                if parts.len() as u32 + 1 < step.children {
                    let deposit = deposit(&pieces, is_other);
                    parts.push((step.child, std::mem::take(&mut pieces), deposit));
                    return Ok(None);
                }
                let parts = std::mem::take(parts);
                rising.close(visit.key);
                Ok(Some(parts))
            })?;
            let Some(mut parts) = parts else {
                return Ok(None);
            };
            let others: usize = parts.iter().map(|part| part.1.len()).sum();
            if others + pieces.len() == 0 {
                continue;
            }
            let mut all = Pieces::with_capacity(others + pieces.len());
            for child in 0..step.children {
                let part = parts.iter_mut().find(|part| part.0 == child);
                all.append(part.map_or(&mut pieces, |part| &mut part.1));
            }
            fold(&mut all);
            pieces = all;
        }
        Ok(Some(pieces))
    }

    /// Asks for what one member publishes: it is here already, or will be sent. Also returns for how
    /// many vertices the caller must then [`Self::pass_on`].
    pub(crate) fn subscribe(&self, visit: &Visit) -> Result<(Option<Piece>, usize), Visitor> {
        for (served, step) in self.path(visit.position).enumerate() {
            let outcome = step.vertex.with(|Vertex { rising, falling }| {
                let is_first = falling.open(visit, rising)?;
                let (slot, _) = falling.get(visit.key).expect("it is open");
                slot.arrived += 1;
                let Some((piece, _)) = &slot.piece else {
                    let waits = !is_first || step.is_top;
                    if waits {
                        slot.waiters.push(visit.visitor.world_rank);
                    }
                    return Ok(waits.then_some(None));
                };
                if slot.arrived < step.children {
                    return Ok(Some(Some(piece.clone())));
                }
                let piece = std::mem::take(slot).piece.map(|(piece, _)| piece);
                falling.close(visit.key);
                Ok(Some(piece))
            })?;
            if let Some(piece) = outcome {
                return Ok((piece, served));
            }
        }
        Ok((None, 0))
    }

    /// Leaves `piece` at the lowest `served` vertices of the path, and calls `send` for each rank
    /// that waits there. `charge` pays for a copy that has to be paid for.
    pub(crate) fn pass_on(
        &self,
        visit: &Visit,
        served: usize,
        piece: &Piece,
        charge: impl Fn() -> Option<Charge>,
        mut send: impl FnMut(u32),
    ) {
        let steps: SmallVec<[_; 4]> = self.path(visit.position).take(served).collect();
        for step in steps.iter().rev() {
            let fill = |vertex: &mut Vertex| vertex.fill(visit, step, piece, &charge);
            step.vertex.with(fill).into_iter().for_each(&mut send);
        }
    }

    /// As [`Self::pass_on`], for the member that has the data in the first place.
    pub(crate) fn publish(
        &self,
        visit: &Visit,
        piece: &Piece,
        charge: impl Fn() -> Option<Charge>,
        send: impl FnMut(u32),
    ) -> Result<(), Visitor> {
        // From the bottom, so that no slot can have been filled and closed before this visit.
        let (mut waiters, mut speaks_for_child) = (SmallVec::<[u32; 16]>::new(), true);
        for step in self.path(visit.position) {
            step.vertex.with(|vertex| {
                let is_first = vertex.falling.open(visit, &vertex.rising)?;
                let (slot, _) = vertex.falling.get(visit.key).expect("it is open");
                slot.arrived += u32::from(speaks_for_child);
                speaks_for_child &= is_first;
                waiters.extend(vertex.fill(visit, &step, piece, &charge));
                Ok(())
            })?;
        }
        waiters.into_iter().rev().for_each(send);
        Ok(())
    }
}

impl Vertex {
    /// Returns who waits for `piece`, and keeps it for those that have yet to come.
    fn fill(
        &mut self,
        visit: &Visit,
        step: &Step<'_>,
        piece: &Piece,
        charge: impl Fn() -> Option<Charge>,
    ) -> Waiters {
        // The publisher may have been here.
        let Some((slot, is_other)) = self.falling.get(visit.key) else {
            return Waiters::new();
        };
        let waiters = std::mem::take(&mut slot.waiters);
        if slot.arrived == step.children {
            *slot = Falling::default();
            self.falling.close(visit.key);
        } else if slot.piece.is_none() {
            slot.piece = Some((piece.clone(), is_other.then(charge).flatten()));
        }
        waiters
    }
}
