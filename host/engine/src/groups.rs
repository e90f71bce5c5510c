//! The calls on groups.

use std::rc::Rc;

use crate::abi::{GROUP_EMPTY, PROC_NULL, UNDEFINED};
use crate::account::Charge;
use crate::error::{Class, Result, require};
use crate::group::Group;
use crate::handles::Kind;
use crate::rank::Rank;
use crate::sessions::Session;

pub(crate) static GROUPS: Kind = Kind {
    code: 2,
    noun: "group",
    class: Class::GROUP,
    null: (0x108, "MPI_GROUP_NULL"),
    weight: 0,
};

/// A group of world ranks, as a guest holds it.
pub(crate) struct OwnedGroup {
    members: Group,
    session: Rc<Session>,
    _charge: Charge,
}

/// How alike two groups or communicators are; `groups.wit` describes each case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Similarity {
    Identical,
    Congruent,
    Similar,
    Unequal,
}

impl Similarity {
    pub(crate) fn of(first: &Group, second: &Group) -> Self {
        if first == second {
            Self::Identical
        } else if first.len() == second.len() && first.iter().all(|member| second.contains(member))
        {
            Self::Similar
        } else {
            Self::Unequal
        }
    }
}

/// How two groups make a third.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum SetOperation {
    Union,
    Intersection,
    Difference,
}

/// The ranks from a first to a last by a stride.
pub type RankRange = (i32, i32, i32);

/// A rank from the guest, which must be below `size`.
#[inline]
pub(crate) fn rank_below(rank: i32, size: u32) -> Result<u32> {
    require!(
        (rank as u32) < size,
        RANK,
        "rank {rank} is not between 0 and {}",
        i64::from(size) - 1
    );
    Ok(rank as u32)
}

impl Rank {
    /// A group's members, and its session unless it is empty.
    pub(crate) fn group(&self, handle: u32) -> Result<(&Group, Option<&Rc<Session>>)> {
        if handle == GROUP_EMPTY {
            return Ok((&Group::EMPTY, None));
        }
        let group = self.groups.get(handle)?;
        Ok((&group.members, Some(&group.session)))
    }

    pub(crate) fn add_group(
        &mut self,
        members: Group,
        session: Option<Rc<Session>>,
    ) -> Result<u32> {
        let Some(session) = session.filter(|_| members.len() > 0) else {
            return Ok(GROUP_EMPTY);
        };
        let charge = self.process.endpoint.account.charge(members.footprint())?;
        self.groups.insert(OwnedGroup {
            members,
            session,
            _charge: charge,
        })
    }

    /// `groups.describe`: the size, and the caller's rank.
    pub fn describe_group(&self, group: u32) -> Result<(u32, Option<u32>)> {
        let (members, _) = self.group(group)?;
        Ok((members.len(), members.position(self.process.world_rank)))
    }

    /// `groups.compare`
    pub fn compare_groups(&self, first: u32, second: u32) -> Result<Similarity> {
        Ok(Similarity::of(self.group(first)?.0, self.group(second)?.0))
    }

    /// `groups.translate`
    pub fn translate_ranks(&self, source: u32, ranks: &[i32], target: u32) -> Result<Vec<i32>> {
        let (source, target) = (self.group(source)?.0, self.group(target)?.0);
        let translate = |&rank: &i32| match rank {
            PROC_NULL => Ok(PROC_NULL),
            _ => Ok(target
                .position(source.at(rank_below(rank, source.len())?))
                .map_or(UNDEFINED, |rank| rank as i32)),
        };
        ranks.iter().map(translate).collect()
    }

    /// `groups.combine`
    pub fn combine_groups(
        &mut self,
        operation: SetOperation,
        first: u32,
        second: u32,
    ) -> Result<u32> {
        let ((first, first_session), (second, second_session)) =
            (self.group(first)?, self.group(second)?);
        let same_session = first_session
            .zip(second_session)
            .is_none_or(|(one, other)| Rc::ptr_eq(one, other));
        require!(
            same_session,
            GROUP,
            "the two groups come from different sessions"
        );
        let members = match operation {
            SetOperation::Union => first
                .iter()
                .chain(second.iter().filter(|&member| !first.contains(member)))
                .collect(),
            SetOperation::Intersection => first
                .iter()
                .filter(|&member| second.contains(member))
                .collect(),
            SetOperation::Difference => first
                .iter()
                .filter(|&member| !second.contains(member))
                .collect(),
        };
        self.add_group(
            Group::new(members),
            first_session.or(second_session).cloned(),
        )
    }

    /// `groups.select`, or with `exclude` its complement.
    pub fn select_ranks(&mut self, group: u32, ranges: &[RankRange], exclude: bool) -> Result<u32> {
        let (members, session) = self.group(group)?;
        let mut listed = vec![false; members.len() as usize];
        let mut positions = Vec::new();
        for &(first, last, stride) in ranges {
            rank_below(first, members.len())?;
            let distance = i64::from(last) - i64::from(first);
            let reaches = stride != 0 && distance * i64::from(stride.signum()) >= 0;
            require!(
                reaches,
                ARG,
                "stride {stride} does not lead from rank {first} to rank {last}"
            );
            for step in 0..=distance / i64::from(stride) {
                let rank = rank_below(
                    (i64::from(first) + step * i64::from(stride)) as i32,
                    members.len(),
                )?;
                require!(
                    !std::mem::replace(&mut listed[rank as usize], true),
                    RANK,
                    "rank {rank} is listed twice"
                );
                positions.push(rank);
            }
        }
        if exclude {
            positions = (0..members.len())
                .filter(|&rank| !listed[rank as usize])
                .collect();
        }
        self.add_group(members.select(&Group::new(positions)), session.cloned())
    }

    /// `groups.free`
    pub fn free_group(&mut self, group: u32) -> Result<()> {
        if group != GROUP_EMPTY {
            self.groups.remove(group)?;
        }
        Ok(())
    }
}
