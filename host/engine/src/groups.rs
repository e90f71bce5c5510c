//! The groups that a guest holds, and the ways in which it makes one from others.

use std::rc::Rc;

use crate::abi::GROUP_EMPTY;
use crate::account::{Account, Charge};
use crate::error::{Class, Result, rank_below, require};
use crate::group::Group;
use crate::handles::{Kind, Table};
use crate::sessions::Session;

static GROUPS: Kind = Kind {
    code: 2,
    noun: "group",
    class: Class::GROUP,
    null: (0x108, "MPI_GROUP_NULL"),
    weight: 0,
};

/// One rank's groups of world ranks.
pub(crate) struct Groups {
    pub(crate) handles: Table<(Group, Rc<Session>, Charge)>,
    account: &'static Account,
}

impl Groups {
    pub(crate) fn new(account: &'static Account) -> Self {
        let handles = Table::new(&GROUPS, account);
        Self { handles, account }
    }

    /// A group's members, and its session unless it is empty.
    pub(crate) fn get(&self, handle: u32) -> Result<(&Group, Option<&Rc<Session>>)> {
        if handle == GROUP_EMPTY {
            return Ok((const { &Group::EMPTY }, None));
        }
        let (members, session, _) = self.handles.get(handle)?;
        Ok((members, Some(session)))
    }

    pub(crate) fn members(&self, handle: u32) -> Result<&Group> {
        Ok(self.get(handle)?.0)
    }

    pub(crate) fn add(&mut self, members: Group, session: Option<Rc<Session>>) -> Result<u32> {
        let Some(session) = session.filter(|_| members.len() > 0) else {
            return Ok(GROUP_EMPTY);
        };
        let charge = self.account.charge(members.footprint())?;
        self.handles.insert((members, session, charge))
    }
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

impl SetOperation {
    pub(crate) fn apply(self, first: &Group, second: &Group) -> Group {
        let only_in_second = second.iter().filter(|&rank| !first.contains(rank));
        let is_in_second = |rank: &u32| second.contains(*rank);
        Group::new(match self {
            Self::Union => first.iter().chain(only_in_second).collect(),
            Self::Intersection => first.iter().filter(is_in_second).collect(),
            Self::Difference => first.iter().filter(|rank| !is_in_second(rank)).collect(),
        })
    }
}

/// The ranks from a first to a last by a stride.
pub type RankRange = (i32, i32, i32);

/// The ranks below `size` that `ranges` list, or with `exclude` the others.
pub(crate) fn listed_ranks(size: u32, ranges: &[RankRange], exclude: bool) -> Result<Group> {
    let (mut is_listed, mut ranks) = (vec![false; size as usize], Vec::new());
    for &(first, last, stride) in ranges {
        rank_below(first, size)?;
        let (distance, stride) = (i64::from(last) - i64::from(first), i64::from(stride));
        require!(
            stride != 0 && distance * stride.signum() >= 0,
            ARG,
            "stride {stride} does not lead from rank {first} to rank {last}"
        );
        for step in 0..=distance / stride {
            let rank = rank_below((i64::from(first) + step * stride) as i32, size)?;
            let is_repeated = std::mem::replace(&mut is_listed[rank as usize], true);
            require!(!is_repeated, RANK, "rank {rank} is listed twice");
            ranks.push(rank);
        }
    }
    if exclude {
        ranks = (0..size)
            .filter(|&rank| !is_listed[rank as usize])
            .collect();
    }
    Ok(Group::new(ranks))
}
