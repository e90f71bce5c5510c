//! Ordered sets of ranks, held so that no rank pays for the size of the job.

use std::ops::Range;
use std::sync::Arc;

use crate::context::{Domain, derive};

/// Distinct ranks in an order. Equal groups have equal forms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    /// The stride wraps, so it can also count down.
    Strided {
        first: u32,
        stride: u32,
        len: u32,
    },
    Listed(Arc<List>),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct List {
    fingerprint: u64,
    members: Box<[u32]>,
    /// Positions, in ascending order of member.
    by_member: Box<[u32]>,
}

impl Group {
    pub(crate) const EMPTY: Self = Self::strided(0, 1, 0);

    #[inline]
    pub(crate) const fn strided(first: u32, stride: u32, len: u32) -> Self {
        Self::Strided { first, stride, len }
    }

    pub(crate) fn new(members: Vec<u32>) -> Self {
        let (first, stride) = match members[..] {
            [] => return Self::EMPTY,
            [only] => return Self::one(only),
            [first, second, ..] => (first, second.wrapping_sub(first)),
        };
        let has_stride = |pair: &[u32]| pair[1].wrapping_sub(pair[0]) == stride;
        if stride != 0 && members.windows(2).all(has_stride) {
            return Self::strided(first, stride, members.len() as u32);
        }
        let mut by_member: Box<[u32]> = (0..members.len() as u32).collect();
        by_member.sort_unstable_by_key(|&position| members[position as usize]);
        let fingerprint = derive(Domain::ListedGroup, members.iter().map(|&rank| rank.into()));
        Self::Listed(Arc::new(List {
            fingerprint,
            members: members.into(),
            by_member,
        }))
    }

    #[inline]
    pub(crate) fn range(ranks: Range<u32>) -> Self {
        match ranks.len() as u32 {
            0 => Self::EMPTY,
            len => Self::strided(ranks.start, 1, len),
        }
    }

    #[inline]
    pub(crate) fn one(rank: u32) -> Self {
        Self::strided(rank, 1, 1)
    }

    #[inline]
    pub(crate) fn len(&self) -> u32 {
        match self {
            Self::Strided { len, .. } => *len,
            Self::Listed(list) => list.members.len() as u32,
        }
    }

    /// The member at a position below `len`.
    #[inline]
    pub(crate) fn at(&self, position: u32) -> u32 {
        match self {
            Self::Strided { first, stride, .. } => {
                first.wrapping_add(stride.wrapping_mul(position))
            }
            Self::Listed(list) => list.members[position as usize],
        }
    }

    #[inline]
    pub(crate) fn position(&self, member: u32) -> Option<u32> {
        match self {
            &Self::Strided {
                first,
                stride: 1,
                len,
            } => Some(member.wrapping_sub(first)).filter(|&position| position < len),
            &Self::Strided { first, stride, len } => {
                let distance = i64::from(member) - i64::from(first);
                let stride = i64::from(stride as i32);
                u32::try_from(distance / stride)
                    .ok()
                    .filter(|&position| position < len && distance % stride == 0)
            }
            Self::Listed(list) => {
                let found = list
                    .by_member
                    .binary_search_by_key(&member, |&position| list.members[position as usize]);
                found.ok().map(|index| list.by_member[index])
            }
        }
    }

    #[inline]
    pub(crate) fn contains(&self, member: u32) -> bool {
        self.position(member).is_some()
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = u32> + Clone {
        (0..self.len()).map(|position| self.at(position))
    }

    /// The members at these positions.
    pub(crate) fn select(&self, positions: &Group) -> Self {
        match (self, positions) {
            _ if *positions == Self::range(0..self.len()) => self.clone(),
            (Self::Strided { stride: outer, .. }, &Self::Strided { first, stride, len })
                if len > 1 =>
            {
                Self::strided(self.at(first), outer.wrapping_mul(stride), len)
            }
            _ => Self::new(positions.iter().map(|position| self.at(position)).collect()),
        }
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        match self {
            &Self::Strided { first, stride, len } => {
                derive(Domain::StridedGroup, [first, stride, len].map(u64::from))
            }
            Self::Listed(list) => list.fingerprint,
        }
    }

    /// The heap memory that it holds, divided among those who share it.
    pub(crate) fn footprint(&self) -> usize {
        match self {
            Self::Strided { .. } => 0,
            Self::Listed(list) => 8 * list.members.len() / Arc::strong_count(list),
        }
    }
}
