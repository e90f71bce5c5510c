//! What a communicator is, and what can be asked of it.

use std::{cell::OnceCell, fmt, marker::PhantomData, rc::Rc};

use crate::{
    Group, Result, Root, Session, Similarity,
    error::host,
    mode::{Blocking, Nonblocking, Persistent},
    peer::Encode,
    wit::{self, communicators},
};

/// A group of ranks that can talk to each other. Every operation is one of its methods, and runs in
/// its [`mode`](crate::mode) `M`.
///
/// A clone is the same communicator; it is freed when the last clone and request are gone.
///
/// ```
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut token = rank;
/// world.broadcast(&mut token, 3)?;
/// assert_eq!(token, 3);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub struct Communicator<M = Blocking>(pub(crate) Rc<Shared>, PhantomData<M>);

pub(crate) struct Shared {
    handle: wit::Handle,
    description: communicators::Description,
    /// How many sources and destinations the topology gives this rank.
    pub(crate) degrees: OnceCell<(usize, usize)>,
    session: Session,
}

/// The order of the bytes in a number.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// assert_eq!(world.representation(0)?.byte_order, ByteOrder::Little);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// The least significant byte comes first, as in WebAssembly.
    Little,
    /// The most significant byte comes first.
    Big,
}

/// How a rank stores numbers.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let Representation { long_size, long_double_format, .. } = world.representation(0)?;
/// assert_eq!((long_size, &*long_double_format), (4, "binary128"));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Representation {
    /// The order of the bytes in a number.
    pub byte_order: ByteOrder,
    /// The bytes in C's `long`.
    pub long_size: usize,
    /// The format of C's `long double`: `binary128`, `x87` or `binary64`.
    pub long_double_format: String,
}

/// A rank's part in a collective that has a root.
pub(crate) struct Role {
    /// The root as the host takes it.
    pub(crate) root: i32,
    pub(crate) is_root: bool,
    /// Whether it is one of the ranks that the root sends to or receives from.
    pub(crate) is_peer: bool,
}

impl<M> Communicator<M> {
    /// The caller's rank.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert!(world.rank() < world.size());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    pub fn rank(&self) -> usize {
        self.0.description.rank as usize
    }

    /// The number of ranks; of an intercommunicator, in the caller's group.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.size(), 4);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    pub fn size(&self) -> usize {
        self.0.description.size as usize
    }

    /// The size of the other group, if this is an intercommunicator.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.remote_size(), None);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    pub fn remote_size(&self) -> Option<usize> {
        Some(self.0.description.remote_size as usize).filter(|&size| size > 0)
    }

    /// Whether any two members store numbers differently. [`Data`](crate::Data) is then converted
    /// on the way, but a struct sent as its bytes is not.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert!(!world.is_heterogeneous());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn is_heterogeneous(&self) -> bool {
        self.0.description.heterogeneous
    }

    /// How `rank` stores numbers.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.representation(0)?, world.representation(3)?);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn representation(&self, rank: usize) -> Result<Representation> {
        let info = host(communicators::representation(self.handle(), rank.encode()?))?;
        let value = |key| {
            let pair = info.iter().find(|pair| pair.0 == key);
            &*pair.expect("the host gives every key").1
        };
        Ok(Representation {
            byte_order: match value("byte_order") {
                "big" => ByteOrder::Big,
                _ => ByteOrder::Little,
            },
            long_size: value("long_size").parse().expect("a size is a number"),
            long_double_format: value("long_double_format").into(),
        })
    }

    /// This communicator, with operations that start and return a [`Request`](crate::Request).
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let request = world.nonblocking().broadcast(vec![rank], 1)?;
    /// assert_eq!(request.wait()?.0, [1]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    pub fn nonblocking(&self) -> Communicator<Nonblocking> {
        Communicator(self.0.clone(), PhantomData)
    }

    /// This communicator, with operations that return a
    /// [`PersistentRequest`](crate::PersistentRequest).
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut request = world.persistent().broadcast(vec![rank], 1)?;
    /// request.run()?;
    /// assert_eq!(request.buffers()?, [1]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    pub fn persistent(&self) -> Communicator<Persistent> {
        Communicator(self.0.clone(), PhantomData)
    }

    /// The session that it was made from.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.session().group("mpi://SELF")?.size(), 1);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn session(&self) -> &Session {
        &self.0.session
    }

    /// Its members; of an intercommunicator, the caller's group.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.group()?.rank(), Some(rank));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn group(&self) -> Result<Group> {
        Group::adopt(communicators::local_group(self.handle()), self.session())
    }

    /// The other group of an intercommunicator.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let both = world.split(rank % 2)?.connect(0, &world, 1 - rank % 2, 0)?;
    /// assert_eq!(both.remote_group()?.rank(), None);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn remote_group(&self) -> Result<Group> {
        Group::adopt(communicators::remote_group(self.handle()), self.session())
    }

    /// How alike the two are.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.compare(&world.clone())?, Similarity::Identical);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn compare(&self, other: &Self) -> Result<Similarity> {
        host(communicators::compare(self.handle(), other.handle())).map(Similarity::from_host)
    }

    /// Sets what wasmpi's reports call it.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// world.split(rank / 2)?.set_name("row")?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn set_name(&self, name: &str) -> Result<()> {
        host(communicators::set_name(self.handle(), name))
    }

    #[inline]
    pub(crate) fn handle(&self) -> u32 {
        self.0.handle.raw
    }

    /// How many ranks a collective exchanges blocks with.
    #[inline]
    pub(crate) fn peers(&self) -> usize {
        self.remote_size().unwrap_or(self.size())
    }

    #[inline]
    #[track_caller]
    pub(crate) fn role(&self, root: impl Root) -> Result<Role> {
        let root = root.encode()?;
        let one_group = self.remote_size().is_none();
        Ok(Role {
            root,
            is_root: root == wit::ROOT || (one_group && root == self.rank() as i32),
            is_peer: one_group || root >= 0,
        })
    }
}

impl Communicator {
    #[track_caller]
    pub(crate) fn adopt(handle: u32, session: &Session) -> Result<Self> {
        let handle = wit::Handle::new(handle, communicators::free);
        let shared = Shared {
            description: host(communicators::describe(handle.raw))?,
            handle,
            degrees: OnceCell::new(),
            session: session.clone(),
        };
        Ok(Self(Rc::new(shared), PhantomData))
    }
}

impl<M> Clone for Communicator<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<M> fmt::Debug for Communicator<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Communicator(rank {} of {})", self.rank(), self.size())
    }
}
