//! Persistent messages whose parts are sent, and can be used, one by one.

use std::{marker::PhantomData, slice};

use crate::{
    BufferMut, Communicator, Data, PersistentRequest, Result, Tag,
    blocks::first_block,
    error::{ensure, host},
    mode::{Holds, Persistent},
    operation::plain,
    peer::{Encode, narrow},
    wit,
};

type Describe = fn(wit::Buffer, i32, i32, i32, u32) -> Result<u32, u32>;

/// A request whose buffer is reached by partition, and never as a whole.
#[derive(Debug)]
struct Partitions<T: 'static> {
    request: PersistentRequest<Vec<T>>,
    first: wit::Buffer,
    count: usize,
    _items: PhantomData<*mut T>,
}

impl<T: Data> Partitions<T> {
    #[track_caller]
    fn new(
        communicator: &Communicator,
        buffer: Vec<T>,
        count: usize,
        (peer, tag): (usize, u32),
        describe: Describe,
    ) -> Result<Self> {
        let mut first = wit::UNUSED;
        let request = <Persistent as Holds<_>>::run(&communicator.0, buffer, |buffer, _| {
            first = first_block(buffer.region_mut()?, count)?;
            let (count, peer, tag) = (narrow(count)?, peer.encode()?, tag.tag()?);
            let request = host(describe(first, count, peer, tag, communicator.handle()))?;
            plain(|| request.into())
        })?;
        Ok(Self {
            request,
            first,
            count,
            _items: PhantomData,
        })
    }

    /// The start and length of a partition.
    #[track_caller]
    fn locate(&self, index: usize) -> Result<(*mut T, usize)> {
        let (count, length) = (self.count, self.first.count as usize);
        ensure!(
            index < count,
            Argument,
            "there is no partition {index} among {count}"
        );
        let start = wit::pointer::<T>(self.first.address);
        Ok((start.wrapping_add(index * length), length))
    }
}

impl Communicator {
    /// Describes a send of `buffer` in equal partitions. It matches a
    /// [`partitioned_receive`](Self::partitioned_receive).
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut send = world.partitioned_send(vec![7; 6], 3, rank, 0)?;
    /// let mut receive = world.partitioned_receive(vec![0; 6], 3, rank, 0)?;
    /// receive.start()?;
    /// send.run(|_, _| ())?;
    /// assert_eq!(receive.wait()?, [7; 6]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn partitioned_send<T: Data>(
        &self,
        buffer: Vec<T>,
        partitions: usize,
        destination: usize,
        tag: u32,
    ) -> Result<PartitionedSend<T>> {
        let describe = wit::persistent::partitioned_send;
        let all = Partitions::new(self, buffer, partitions, (destination, tag), describe)?;
        let ready = vec![false; partitions];
        Ok(PartitionedSend { all, ready })
    }

    /// Describes a receive into `buffer` in equal partitions, which may differ from the sender's.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut send = world.partitioned_send(vec![7; 6], 3, rank, 0)?;
    /// let mut receive = world.partitioned_receive(vec![0; 6], 2, rank, 0)?;
    /// receive.start()?;
    /// send.run(|index, items| items.fill(index))?;
    /// assert_eq!(receive.wait()?, [0, 0, 1, 1, 2, 2]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn partitioned_receive<T: Data>(
        &self,
        buffer: Vec<T>,
        partitions: usize,
        source: usize,
        tag: u32,
    ) -> Result<PartitionedReceive<T>> {
        let describe = wit::persistent::partitioned_receive;
        Partitions::new(self, buffer, partitions, (source, tag), describe).map(PartitionedReceive)
    }
}

/// A send whose partitions can be written until each is marked ready.
///
/// ```
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut send = world.partitioned_send(vec![0; 4], 2, rank, 0)?;
/// let mut receive = world.partitioned_receive(vec![0; 4], 1, rank, 0)?;
/// receive.start()?;
/// send.start()?;
/// send.ready(1, |items| items.fill(8))?;
/// send.ready(0, |items| items.fill(7))?;
/// send.wait()?;
/// assert_eq!(receive.wait()?, [7, 7, 8, 8]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Debug)]
pub struct PartitionedSend<T: Data> {
    all: Partitions<T>,
    ready: Vec<bool>,
}

impl<T: Data> PartitionedSend<T> {
    /// Starts a run, in which no partition is ready yet.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// # let mut send = world.partitioned_send(vec![7], 1, rank, 0)?;
    /// # let mut receive = world.partitioned_receive(vec![0], 1, rank, 0)?;
    /// # receive.start()?;
    /// send.start()?;
    /// send.ready(0, |_| ())?;
    /// # assert_eq!(receive.wait()?, [7]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn start(&mut self) -> Result<()> {
        self.all.request.start()?;
        self.ready.fill(false);
        Ok(())
    }

    /// Has `fill` write a partition, and then lets it be sent. Fails the second time in a run.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// # let mut send = world.partitioned_send(vec![0], 1, rank, 0)?;
    /// # let mut receive = world.partitioned_receive(vec![0], 1, rank, 0)?;
    /// # receive.start()?;
    /// # send.start()?;
    /// send.ready(0, |items| items.fill(7))?;
    /// assert!(send.ready(0, |items| items.fill(8)).is_err());
    /// # assert_eq!(receive.wait()?, [7]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn ready(&mut self, partition: usize, fill: impl FnOnce(&mut [T])) -> Result<()> {
        let (start, length) = self.all.locate(partition)?;
        let operation = &self.all.request.0;
        ensure!(operation.active, Request, "the send has not been started");
        ensure!(
            !self.ready[partition],
            Argument,
            "partition {partition} is already ready"
        );
        // SAFETY: it is inside our buffer, and no one reads it until it is marked.
        fill(unsafe { slice::from_raw_parts_mut(start, length) });
        let index = partition as i32;
        host(wit::persistent::mark_ready(operation.request, index, index))?;
        self.ready[partition] = true;
        Ok(())
    }

    /// Waits for the run. Fails, rather than wait for ever, if a partition is not ready.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// # let mut send = world.partitioned_send(vec![7], 1, rank, 0)?;
    /// # let mut receive = world.partitioned_receive(vec![0], 1, rank, 0)?;
    /// # receive.start()?;
    /// send.start()?;
    /// assert!(send.wait().is_err());
    /// send.ready(0, |_| ())?;
    /// send.wait()?;
    /// # receive.wait()?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn wait(&mut self) -> Result<()> {
        let missing = self.ready.iter().position(|ready| !ready);
        ensure!(
            missing.is_none() || !self.all.request.0.active,
            Request,
            "partition {} is not ready",
            missing.unwrap_or_default()
        );
        self.all.request.wait()
    }

    /// Makes a whole run, in which `fill` writes each partition in turn.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// # let mut send = world.partitioned_send(vec![0; 2], 2, rank, 0)?;
    /// # let mut receive = world.partitioned_receive(vec![0; 2], 1, rank, 0)?;
    /// # receive.start()?;
    /// send.run(|partition, items| items.fill(partition))?;
    /// assert_eq!(receive.wait()?, [0, 1]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn run(&mut self, mut fill: impl FnMut(usize, &mut [T])) -> Result<()> {
        self.start()?;
        for partition in 0..self.all.count {
            self.ready(partition, |items| fill(partition, items))?;
        }
        self.wait()
    }
}

/// A receive whose partitions can be read as they arrive.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut send = world.partitioned_send(vec![7; 4], 2, rank, 0)?;
/// let mut receive: PartitionedReceive<i32> = world.partitioned_receive(vec![0; 4], 2, rank, 0)?;
/// receive.start()?;
/// send.run(|_, _| ())?;
/// assert_eq!(receive.wait()?, [7; 4]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Debug)]
pub struct PartitionedReceive<T: Data>(Partitions<T>);

impl<T: Data> PartitionedReceive<T> {
    /// Starts a run.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// # let mut send = world.partitioned_send(vec![7], 1, rank, 0)?;
    /// # let mut receive = world.partitioned_receive(vec![0], 1, rank, 0)?;
    /// receive.start()?;
    /// assert_eq!(receive.arrived(0)?, None);
    /// # send.run(|_, _| ())?;
    /// # receive.wait()?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn start(&mut self) -> Result<()> {
        self.0.request.start()
    }

    /// Advances the run, and returns a partition if it has arrived.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// # let mut send = world.partitioned_send(vec![7, 8], 2, rank, 0)?;
    /// # let mut receive = world.partitioned_receive(vec![0; 2], 2, rank, 0)?;
    /// # receive.start()?;
    /// # send.run(|_, _| ())?;
    /// while receive.arrived(1)?.is_none() {}
    /// assert_eq!(receive.arrived(1)?.unwrap(), [8]);
    /// # receive.wait()?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn arrived(&self, partition: usize) -> Result<Option<&[T]>> {
        let (start, length) = self.0.locate(partition)?;
        let operation = &self.0.request.0;
        let arrived = operation.is_done()
            || host(wit::persistent::has_arrived(
                operation.request,
                partition as i32,
            ))?;
        // SAFETY: it is inside our buffer, and is not written again until `start` borrows `self`.
        Ok(arrived.then(|| unsafe { slice::from_raw_parts(start, length) }))
    }

    /// Waits for the run, and returns all of the items.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// # let mut send = world.partitioned_send(vec![7, 8], 2, rank, 0)?;
    /// # let mut receive = world.partitioned_receive(vec![0; 2], 2, rank, 0)?;
    /// # receive.start()?;
    /// # send.run(|_, _| ())?;
    /// assert_eq!(receive.wait()?, [7, 8]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn wait(&mut self) -> Result<&mut [T]> {
        self.0.request.wait()?;
        self.0.request.buffers()
    }
}
