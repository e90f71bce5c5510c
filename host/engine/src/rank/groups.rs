//! The calls of `groups`.

use std::rc::Rc;

use super::Rank;
use crate::abi::{GROUP_EMPTY, PROC_NULL, UNDEFINED};
use crate::error::{Result, rank_below, require};
use crate::groups::{RankRange, SetOperation, Similarity, listed_ranks};

impl Rank {
    /// `groups.describe`: the size, and the caller's rank.
    pub fn describe_group(&self, group: u32) -> Result<(u32, Option<u32>)> {
        let members = self.groups.members(group)?;
        Ok((members.len(), members.position(self.process.world_rank)))
    }

    /// `groups.compare`
    pub fn compare_groups(&self, first: u32, second: u32) -> Result<Similarity> {
        let (first, second) = (self.groups.members(first)?, self.groups.members(second)?);
        Ok(Similarity::of(first, second))
    }

    /// `groups.translate`
    pub fn translate_ranks(&self, source: u32, ranks: &[i32], target: u32) -> Result<Vec<i32>> {
        let (source, target) = (self.groups.members(source)?, self.groups.members(target)?);
        let translate = |&rank: &i32| match rank {
            PROC_NULL => Ok(PROC_NULL),
            _ => Ok(target
                .position(source.at(rank_below(rank, source.len())?))
                .map_or(UNDEFINED, |rank| rank as i32)),
        };
        ranks.iter().map(translate).collect()
    }

    /// `groups.combine`
    pub fn combine_groups(&mut self, how: SetOperation, first: u32, second: u32) -> Result<u32> {
        let ((first, one), (second, other)) = (self.groups.get(first)?, self.groups.get(second)?);
        let agree = one
            .zip(other)
            .is_none_or(|(one, other)| Rc::ptr_eq(one, other));
        require!(agree, GROUP, "the two groups come from different sessions");
        let (members, session) = (how.apply(first, second), one.or(other).cloned());
        self.groups.add(members, session)
    }

    /// `groups.select`, or with `exclude` its complement.
    pub fn select_ranks(&mut self, group: u32, ranges: &[RankRange], exclude: bool) -> Result<u32> {
        let (members, session) = self.groups.get(group)?;
        let selected = members.select(&listed_ranks(members.len(), ranges, exclude)?);
        self.groups.add(selected, session.cloned())
    }

    /// `groups.free`
    pub fn free_group(&mut self, group: u32) -> Result<()> {
        if group != GROUP_EMPTY {
            self.groups.handles.remove(group)?;
        }
        Ok(())
    }
}
