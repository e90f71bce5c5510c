//! Messages from one rank to another.

use std::{marker::PhantomData, mem};

use crate::{
    Buffer, BufferMut, Communicator, Data, Destination, Result, Source, Tag,
    error::ensure,
    mode::{Holds, Once},
    operation::{Finish, plain},
    progress::Progress,
    wit::{self, point_to_point},
};

/// What a receive got.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let status = world.exchange(&[1, 2], rank, &mut [0; 8], Any, 5)?;
/// assert_eq!((status.source, status.tag, status.count), (rank, 5, 2));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status<R = usize> {
    /// The sender. It is an `Option` if the receive's source was one.
    pub source: R,
    /// The message's tag, or 0 if there was no sender.
    pub tag: u32,
    /// How many items arrived.
    pub count: usize,
}

/// When a send is complete.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// world.send_with(&7, rank, 0, Completion::Buffered)?;
/// assert_eq!(world.receive_value::<i32>(rank, 0)?.0, 7);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Completion {
    /// When its buffer can be reused, which may not be until it is received.
    #[default]
    Standard,
    /// When a receive has matched it.
    Synchronous,
    /// At once, because the host keeps a copy.
    Buffered,
    /// As `Standard`; the sender promises that the receive is already posted.
    Ready,
}

/// Makes the [`Status`] of a receive of `T` from `S`, which dropping cancels if `CANCELS`.
pub(crate) struct Arrival<T, S, const CANCELS: bool>(pub(crate) PhantomData<fn(T, S)>);

impl<T: Data, S: Source, const CANCELS: bool> Finish<Status<S::Rank>> for Arrival<T, S, CANCELS> {
    #[inline]
    fn finish(&mut self, status: &wit::Status) -> Result<Status<S::Rank>> {
        Ok(Status {
            source: S::decode(status.source),
            tag: status.tag.max(0) as u32,
            count: (status.bytes / T::SIZE as u64) as usize,
        })
    }

    fn cancels(&self) -> bool {
        CANCELS
    }
}

impl<M> Communicator<M> {
    /// Sends a message. It may wait until the message is received.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// match rank {
    ///    0 => world.send(&[1.5, 2.5], 1, 0)?,
    ///    1 => assert_eq!(world.receive_vec::<f64>(0, 0)?.0, [1.5, 2.5]),
    ///    _ => (),
    /// }
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn send<B>(&self, data: B, destination: impl Destination, tag: u32) -> M::Outcome<()>
    where
        B: Buffer,
        M: Holds<B>,
    {
        self.send_with(data, destination, tag, Completion::Standard)
    }

    /// Sends a message, with another rule for when that is complete.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let send = world.nonblocking().send_with(&7, rank, 0, Completion::Synchronous)?;
    /// assert!(!send.is_done());
    /// world.receive(&mut 0, rank, 0)?;
    /// send.wait()?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn send_with<B>(
        &self,
        data: B,
        destination: impl Destination,
        tag: u32,
        completion: Completion,
    ) -> M::Outcome<()>
    where
        B: Buffer,
        M: Holds<B>,
    {
        let completion = match completion {
            Completion::Standard => point_to_point::Completion::Standard,
            Completion::Synchronous => point_to_point::Completion::Synchronous,
            Completion::Buffered => point_to_point::Completion::Buffered,
            Completion::Ready => point_to_point::Completion::Ready,
        };
        M::run(
            &self.0,
            data,
            #[inline(always)]
            |data, mode| {
                let (data, to, tag) = (data.region()?, destination.encode()?, tag.tag()?);
                let on = self.handle();
                plain(|| match mode {
                    wit::Mode::Nonblocking => {
                        point_to_point::start_send(data, to, tag, on, completion)
                    }
                    _ => point_to_point::send(data, to, tag, on, completion, mode),
                })
            },
        )
    }

    /// Receives a message into the start of a buffer. One that is too long fills the buffer, and
    /// fails with [`ErrorKind::Truncate`](crate::ErrorKind::Truncate).
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// world.nonblocking().send(&[1, 2], rank, 0)?.detach();
    /// let mut room = [0; 8];
    /// let status = world.receive(&mut room, rank, 0)?;
    /// assert_eq!(room[..status.count], [1, 2]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn receive<B, S>(&self, into: B, source: S, tag: impl Tag) -> M::Outcome<Status<S::Rank>>
    where
        B: BufferMut,
        S: Source,
        M: Holds<B>,
    {
        M::run(
            &self.0,
            into,
            #[inline(always)]
            |into, mode| {
                let (into, from, tag) = (into.region_mut()?, source.encode()?, tag.tag()?);
                let on = self.handle();
                let progress = Progress::of(|| match mode {
                    wit::Mode::Nonblocking => point_to_point::start_receive(into, from, tag, on),
                    _ => point_to_point::receive(into, from, tag, on, mode),
                });
                Ok((progress, Arrival::<B::Item, S, true>(PhantomData)))
            },
        )
    }

    /// Sends and receives at once, so that ranks which all do so cannot deadlock: `MPI_Sendrecv`.
    /// `tags` is one tag for both, or `(send_tag, receive_tag)`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let (left, right) = ((rank + 3) % 4, (rank + 1) % 4);
    /// let mut from_left = 0;
    /// world.exchange(&rank, right, &mut from_left, left, 0)?;
    /// assert_eq!(from_left, left);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn exchange<O, I, S>(
        &self,
        outgoing: O,
        destination: impl Destination,
        incoming: I,
        source: S,
        tags: impl Tags,
    ) -> M::Outcome<Status<S::Rank>>
    where
        O: Buffer,
        I: BufferMut,
        S: Source,
        M: Once + Holds<(O, I)>,
    {
        M::run(&self.0, (outgoing, incoming), |(outgoing, into), mode| {
            let (data, into) = (outgoing.region_unless_in_place()?, into.region_mut()?);
            let (to, from, on) = (destination.encode()?, source.encode()?, self.handle());
            let (send_tag, tag) = tags.tags()?;
            let call = || point_to_point::exchange(data, to, send_tag, into, from, tag, on, mode);
            let arrival = Arrival::<I::Item, S, false>(PhantomData);
            Ok((Progress::of(call), arrival))
        })
    }
}

/// The tags of an [`exchange`](Communicator::exchange): one for both ways, or a pair.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut value = rank;
/// let status = world.exchange(in_place::<usize>(), rank ^ 1, &mut value, Any, (7, Any))?;
/// assert_eq!((value, status.tag), (rank ^ 1, 7));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait Tags: Copy {
    #[doc(hidden)]
    fn tags(self) -> Result<(i32, i32)>;
}

impl Tags for u32 {
    #[inline]
    fn tags(self) -> Result<(i32, i32)> {
        (self, self).tags()
    }
}

impl<T: Tag> Tags for (u32, T) {
    #[inline]
    fn tags(self) -> Result<(i32, i32)> {
        Ok((self.0.tag()?, self.1.tag()?))
    }
}

impl Communicator {
    /// Receives a message of exactly one item.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// world.nonblocking().send(&1.5, rank, 0)?.detach();
    /// let (value, status) = world.receive_value::<f64>(Any, 0)?;
    /// assert_eq!((value, status.source), (1.5, rank));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn receive_value<T: Data>(
        &self,
        source: impl Source<Rank = usize>,
        tag: impl Tag,
    ) -> Result<(T, Status)> {
        // SAFETY: any bits are valid for `Data`.
        let mut value: T = unsafe { mem::zeroed() };
        let status = self.receive(&mut value, source, tag)?;
        let source = status.source;
        ensure!(
            status.count == 1,
            Count,
            "the message from rank {source} is shorter than one item"
        );
        Ok((value, status))
    }
}
