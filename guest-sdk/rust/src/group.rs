//! Ordered sets of processes.

use crate::{
    Communicator, Result, Session,
    error::host,
    peer::{Encode, each, optional},
    progress::Progress,
    wit::{
        self, communicators,
        groups::{self, SetOperation},
    },
};

/// An ordered set of processes. Only the calls that make a communicator involve other ranks.
///
/// ```
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let even = world.group()?.select([0, 2])?;
/// assert_eq!(even.rank(), [Some(0), None, Some(1), None][rank]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Debug)]
pub struct Group {
    handle: wit::Handle,
    description: groups::Description,
    session: Session,
}

/// How alike two groups or communicators are.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// assert_eq!(world.compare(&world.duplicate()?)?, Similarity::Congruent);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Similarity {
    /// One communicator, or groups with the same members in the same order.
    Identical,
    /// Different communicators with identical groups.
    Congruent,
    /// The same members in another order.
    Similar,
    /// Different members.
    Unequal,
}

impl Similarity {
    pub(crate) fn from_host(similarity: groups::Similarity) -> Self {
        match similarity {
            groups::Similarity::Identical => Self::Identical,
            groups::Similarity::Congruent => Self::Congruent,
            groups::Similarity::Similar => Self::Similar,
            groups::Similarity::Unequal => Self::Unequal,
        }
    }
}

impl Group {
    /// The number of members.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.group()?.size(), 4);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn size(&self) -> usize {
        self.description.size as usize
    }

    /// The caller's rank, if it is a member.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.group()?.exclude([rank])?.rank(), None);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn rank(&self) -> Option<usize> {
        self.description.rank.map(|rank| rank as usize)
    }

    /// These ranks, in this order.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.group()?.select((0..4).rev())?.rank(), Some(3 - rank));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn select(&self, ranks: impl IntoIterator<Item = usize>) -> Result<Self> {
        let made = groups::select(self.handle(), &ranges(ranks)?);
        Self::adopt(made, &self.session)
    }

    /// All but these ranks.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.group()?.exclude([0])?.size(), 3);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn exclude(&self, ranks: impl IntoIterator<Item = usize>) -> Result<Self> {
        let made = groups::exclude(self.handle(), &ranges(ranks)?);
        Self::adopt(made, &self.session)
    }

    /// The members of this group, and then the rest of `other`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let all = world.group()?;
    /// assert_eq!(all.select(0..2)?.union(&all.select(1..3)?)?.size(), 3);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn union(&self, other: &Self) -> Result<Self> {
        self.combine(SetOperation::Union, other)
    }

    /// The members that are also in `other`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let all = world.group()?;
    /// assert_eq!(all.select(0..2)?.intersection(&all.select(1..3)?)?.size(), 1);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn intersection(&self, other: &Self) -> Result<Self> {
        self.combine(SetOperation::Intersection, other)
    }

    /// The members that are not in `other`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let all = world.group()?;
    /// assert_eq!(all.difference(&all.select([1])?)?.size(), 3);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn difference(&self, other: &Self) -> Result<Self> {
        self.combine(SetOperation::Difference, other)
    }

    /// How alike the two are.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let all = world.group()?;
    /// assert_eq!(all.compare(&all.select((0..4).rev())?)?, Similarity::Similar);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn compare(&self, other: &Self) -> Result<Similarity> {
        host(groups::compare(self.handle(), other.handle())).map(Similarity::from_host)
    }

    /// The ranks that these members have in `target`, if they are in it.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let all = world.group()?;
    /// assert_eq!(all.translate([0, 3], &all.select([3])?)?, [None, Some(0)]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn translate(
        &self,
        ranks: impl IntoIterator<Item = usize>,
        target: &Self,
    ) -> Result<Vec<Option<usize>>> {
        let ranks = each(ranks, Encode::encode)?;
        let ranks = host(groups::translate(self.handle(), &ranks, target.handle()))?;
        Ok(ranks.into_iter().map(optional).collect())
    }

    /// A communicator of the members, each of which calls this with the same `label`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let pair = world.group()?.select([rank & 2, rank | 1])?.communicator("pair")?;
    /// assert_eq!(pair.rank(), rank % 2);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn communicator(&self, label: &str) -> Result<Communicator> {
        let progress = Progress::of(|| communicators::from_group(self.handle(), label));
        Communicator::adopt(progress.result()?, &self.session)
    }

    /// An intercommunicator between this group and `remote`. The members of both call it, with the
    /// same `label`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let local = world.group()?.select([rank & 2, rank | 1])?;
    /// let remote = world.group()?.difference(&local)?;
    /// assert_eq!(local.connect(0, &remote, 0, "halves")?.remote_size(), Some(2));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn connect(
        &self,
        leader: usize,
        remote: &Self,
        remote_leader: usize,
        label: &str,
    ) -> Result<Communicator> {
        let (local, remote) = (self.handle(), remote.handle());
        let (leader, remote_leader) = (leader.encode()?, remote_leader.encode()?);
        let connect = || communicators::connect_groups(local, leader, remote, remote_leader, label);
        Communicator::adopt(Progress::of(connect).result()?, &self.session)
    }

    #[track_caller]
    fn combine(&self, operation: SetOperation, other: &Self) -> Result<Self> {
        let made = groups::combine(operation, self.handle(), other.handle());
        Self::adopt(made, &self.session)
    }

    #[track_caller]
    pub(crate) fn adopt(made: Result<u32, u32>, session: &Session) -> Result<Self> {
        let handle = wit::Handle::new(host(made)?, groups::free);
        Ok(Self {
            description: host(groups::describe(handle.raw))?,
            handle,
            session: session.clone(),
        })
    }

    pub(crate) fn handle(&self) -> u32 {
        self.handle.raw
    }
}

/// Runs of consecutive ranks, which the host keeps without listing them.
#[track_caller]
fn ranges(ranks: impl IntoIterator<Item = usize>) -> Result<Vec<groups::Range>> {
    let mut ranges = Vec::<groups::Range>::new();
    for rank in ranks {
        let rank = rank.encode()?;
        match ranges.last_mut() {
            Some(range) if range.last == rank - 1 => range.last = rank,
            _ => ranges.push(groups::Range {
                first: rank,
                last: rank,
                stride: 1,
            }),
        }
    }
    Ok(ranges)
}
