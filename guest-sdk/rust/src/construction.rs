//! Making communicators from others. Unless a call says otherwise, every member makes it.

use crate::{
    Communicator, Group, Result, Tag,
    mode::{Holds, Once},
    peer::{Encode, narrow},
    progress::Progress,
    wit::{self, communicators},
};

impl<M> Communicator<M> {
    /// A communicator with the same members and topology, whose messages never mix with these.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let private = world.duplicate()?;
    /// let ((), another) = world.nonblocking().duplicate()?.wait()?;
    /// assert_eq!(private.compare(&another)?, Similarity::Congruent);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn duplicate(&self) -> M::Outcome<Communicator>
    where
        M: Once + Holds<()>,
    {
        M::run(&self.0, (), |(), mode| {
            let mut made = wit::COMMUNICATOR_NULL;
            let mut refusal = Ok(());
            let progress = Progress::of(|| match communicators::duplicate(self.handle(), mode) {
                Ok((handle, progress)) => {
                    made = handle;
                    progress
                }
                Err(class) => {
                    refusal = Err(class);
                    0
                }
            });
            crate::error::host(refusal)?;
            let session = self.session().clone();
            let adopt = move |_: &wit::Status| Communicator::adopt(made, &session);
            Ok((progress, adopt))
        })
    }
}

impl Communicator {
    /// One communicator for each `color`, with its members in their present order.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let row = world.split(rank / 2)?;
    /// assert_eq!((row.rank(), row.size()), (rank % 2, 2));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn split(&self, color: usize) -> Result<Self> {
        let color = narrow(color)?;
        self.make(|| communicators::split(self.handle(), color, 0))
    }

    /// As [`split`](Self::split), in order of `key`. A rank that has no colour gets no
    /// communicator.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let workers = world.split_by((rank > 0).then_some(0), -(rank as i32))?;
    /// assert_eq!(workers.map(|workers| workers.rank()), [None, Some(2), Some(1), Some(0)][rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn split_by(&self, color: Option<usize>, key: i32) -> Result<Option<Self>> {
        let color = match color {
            Some(color) => narrow(color)?,
            None => wit::UNDEFINED,
        };
        self.make_for_some(|| communicators::split(self.handle(), color, key))
    }

    /// A communicator for those who are in `members`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let first_two = world.create(&world.group()?.select(0..2)?)?;
    /// assert_eq!(first_two.is_some(), rank < 2);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn create(&self, members: &Group) -> Result<Option<Self>> {
        self.make_for_some(|| communicators::create(self.handle(), members.handle()))
    }

    /// As [`create`](Self::create), but called only by `members`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// if rank < 2 {
    ///    assert_eq!(world.create_among(&world.group()?.select(0..2)?, 0)?.size(), 2);
    /// }
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn create_among(&self, members: &Group, tag: u32) -> Result<Self> {
        let tag = tag.tag()?;
        self.make(|| communicators::create_among(self.handle(), members.handle(), tag))
    }

    /// An intercommunicator between this communicator and another. Their leaders meet on `bridge`,
    /// where the other's has the rank `remote_leader`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let both = world.split(rank % 2)?.connect(0, &world, 1 - rank % 2, 0)?;
    /// assert_eq!(both.all_reduce_value(rank, op::Sum)?, [1 + 3, 0 + 2][rank % 2]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn connect(
        &self,
        leader: usize,
        bridge: &Self,
        remote_leader: usize,
        tag: u32,
    ) -> Result<Self> {
        let (leader, remote_leader, tag) = (leader.encode()?, remote_leader.encode()?, tag.tag()?);
        let (local, bridge) = (self.handle(), bridge.handle());
        self.make(|| communicators::connect(local, leader, bridge, remote_leader, tag))
    }

    /// One communicator of both groups of an intercommunicator, with the one that is `high` last.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let both = world.split(rank % 2)?.connect(0, &world, 1 - rank % 2, 0)?;
    /// assert_eq!(both.merge(rank % 2 == 1)?.rank(), [0, 2, 1, 3][rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn merge(&self, high: bool) -> Result<Self> {
        self.make(|| communicators::merge(self.handle(), high))
    }

    #[track_caller]
    pub(crate) fn make(&self, call: impl FnMut() -> u64) -> Result<Self> {
        Self::adopt(Progress::of(call).result()?, self.session())
    }

    #[track_caller]
    pub(crate) fn make_for_some(&self, call: impl FnMut() -> u64) -> Result<Option<Self>> {
        match Progress::of(call).result()? {
            wit::COMMUNICATOR_NULL => Ok(None),
            handle => Self::adopt(handle, self.session()).map(Some),
        }
    }
}
