//! Looking at a message before receiving it, and so receiving one of unknown size.

use std::{any, marker::PhantomData, mem};

use crate::{
    BufferMut, Communicator, Data, Error, ErrorKind, Result, Source, Status, Tag, buffer,
    error::{ensure, host},
    mode::{Holds, Nonblocking, Once},
    operation::plain,
    point_to_point::Arrival,
    progress::{Progress, last_status},
    wit::{self, point_to_point},
};

/// What is known of a message that has not been received.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// world.nonblocking().send(&[1.0, 2.0], rank, 7)?.detach();
/// let Envelope { source, tag, .. } = world.probe(Any, Any)?;
/// assert_eq!(world.receive(&mut [0.0; 2], source, tag)?.tag, 7);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Envelope {
    /// The sender.
    pub source: usize,
    /// The tag.
    pub tag: u32,
    bytes: u64,
    encoding: u8,
}

impl Envelope {
    /// How many items of `T` the message holds. Fails unless that is a whole number.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// world.nonblocking().send(&[1_u8; 3], rank, 0)?.detach();
    /// let envelope = world.probe(rank, 0)?;
    /// assert_eq!(envelope.count::<u8>()?, 3);
    /// assert!(envelope.count::<u16>().is_err());
    /// # world.receive(&mut [0_u8; 3], rank, 0)?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn count<T: Data>(&self) -> Result<usize> {
        let (bytes, size) = (self.bytes, T::SIZE as u64);
        let items = match self.encoding {
            0 => bytes.is_multiple_of(size).then_some(bytes / size),
            encoding => host(wit::datatypes::measure(T::handle(), bytes, encoding))?.items,
        };
        let (source, name) = (self.source, any::type_name::<T>());
        ensure!(
            items.is_some(),
            Datatype,
            "the {bytes} bytes from rank {source} are not a whole number of `{name}`"
        );
        Ok(usize::try_from(items.unwrap_or(0)).unwrap_or(usize::MAX))
    }
}

/// A message that only [`receive_taken`](Communicator::receive_taken) can receive. Dropping it
/// discards the message.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// world.nonblocking().send(&7, rank, 0)?.detach();
/// let message: Message = world.take(rank, 0)?;
/// assert!(world.try_probe(rank, 0)?.is_none());
/// world.receive_taken(&mut 0, message)?;
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping a message discards it"]
pub struct Message {
    /// Its source, tag and size.
    pub envelope: Envelope,
    /// `None` once a receive has begun.
    handle: Option<u32>,
    communicator: Communicator,
}

impl Drop for Message {
    fn drop(&mut self) {
        if let Some(handle) = self.handle {
            // Its sender may be waiting for a receive.
            let _detached =
                <Nonblocking as Holds<()>>::run(&self.communicator.0, (), |(), mode| {
                    plain(|| point_to_point::receive_taken(wit::UNUSED, handle, mode))
                });
        }
    }
}

impl<M> Communicator<M> {
    /// Receives a message that was [taken](Communicator::take).
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// world.nonblocking().send(&[1, 2], rank, 0)?.detach();
    /// let message = world.take(Any, Any)?;
    /// let room = vec![0; message.envelope.count::<i32>()?];
    /// assert_eq!(world.nonblocking().receive_taken(room, message)?.wait()?.0, [1, 2]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn receive_taken<B>(&self, into: B, mut message: Message) -> M::Outcome<Status>
    where
        B: BufferMut,
        M: Once + Holds<B>,
    {
        let communicator = message.communicator.clone();
        M::run(&communicator.0, into, |into, mode| {
            let into = into.region_mut()?;
            let handle = mem::take(&mut message.handle).expect("it is received only once");
            let progress = Progress::of(|| point_to_point::receive_taken(into, handle, mode));
            Ok((progress, Arrival::<B::Item, usize, false>(PhantomData)))
        })
    }
}

impl Communicator {
    /// Receives a message of any length. If it is not made of `T`, it stays to be received.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// world.nonblocking().send(vec![7_u8; rank], (rank + 1) % 4, 0)?.detach();
    /// let (items, status) = world.receive_vec::<u8>(Any, 0)?;
    /// assert_eq!(items, vec![7; status.source]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn receive_vec<T: Data>(
        &self,
        source: impl Source<Rank = usize>,
        tag: impl Tag,
    ) -> Result<(Vec<T>, Status)> {
        let envelope = self.probe(source, tag)?;
        let count = envelope.count::<T>()?;
        let mut items = Vec::<T>::new();
        if items.try_reserve_exact(count).is_err() {
            let cause = format_args!("no room for a message of {} bytes", envelope.bytes);
            return Err(Error::new(ErrorKind::NoMemory, cause));
        }
        let room = Spare(buffer::region(items.as_mut_ptr(), count), PhantomData::<T>);
        let status = self.receive(room, envelope.source, envelope.tag)?;
        // SAFETY: the host has written that many items, and no more than there was room for.
        unsafe { items.set_len(status.count.min(count)) };
        Ok((items, status))
    }

    /// Waits for a message, and leaves it to be received.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// world.nonblocking().send(&1, rank, 7)?.detach();
    /// assert_eq!(world.probe(rank, Any)?.tag, 7);
    /// world.receive(&mut 0, rank, 7)?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn probe(&self, source: impl Source<Rank = usize>, tag: impl Tag) -> Result<Envelope> {
        let found = self.look(source, tag, true, false)?;
        Ok(found.expect("it waited").0)
    }

    /// As [`probe`](Self::probe), but returns `None` rather than wait.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert!(world.try_probe(Any, Any)?.is_none());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn try_probe(
        &self,
        source: impl Source<Rank = usize>,
        tag: impl Tag,
    ) -> Result<Option<Envelope>> {
        Ok(self.look(source, tag, false, false)?.map(|found| found.0))
    }

    /// Waits for a message, and takes it out of the way of other receives: `MPI_Mprobe`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// world.nonblocking().send(&1, rank, 7)?.detach();
    /// let message = world.take(rank, Any)?;
    /// assert_eq!(world.receive_taken(&mut 0, message)?.tag, 7);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn take(&self, source: impl Source<Rank = usize>, tag: impl Tag) -> Result<Message> {
        let found = self.look(source, tag, true, true)?;
        Ok(self.message(found.expect("it waited")))
    }

    /// As [`take`](Self::take), but returns `None` rather than wait.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert!(world.try_take(Any, Any)?.is_none());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn try_take(
        &self,
        source: impl Source<Rank = usize>,
        tag: impl Tag,
    ) -> Result<Option<Message>> {
        let found = self.look(source, tag, false, true)?;
        Ok(found.map(|found| self.message(found)))
    }

    fn message(&self, (envelope, handle): (Envelope, u32)) -> Message {
        Message {
            envelope,
            handle: Some(handle),
            communicator: self.clone(),
        }
    }

    #[inline]
    #[track_caller]
    fn look(
        &self,
        source: impl Source,
        tag: impl Tag,
        wait: bool,
        take: bool,
    ) -> Result<Option<(Envelope, u32)>> {
        let (from, tag) = (source.encode()?, tag.tag()?);
        let progress = Progress::of(|| point_to_point::probe(from, tag, self.handle(), wait, take));
        let message = progress.result()?;
        let status = last_status();
        let envelope = Envelope {
            source: status.source as usize,
            tag: status.tag as u32,
            bytes: status.bytes,
            encoding: status.encoding,
        };
        Ok((!progress.is_pending()).then_some((envelope, message)))
    }
}

/// The spare capacity of a `Vec`, which saves filling it first.
struct Spare<T>(wit::Buffer, PhantomData<T>);

impl<T: Data> crate::Buffer for Spare<T> {
    type Item = T;

    fn region(&self) -> Result<wit::Buffer> {
        Ok(self.0)
    }
}

impl<T: Data> BufferMut for Spare<T> {
    fn region_mut(&mut self) -> Result<wit::Buffer> {
        Ok(self.0)
    }
}
