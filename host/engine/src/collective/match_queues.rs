//! Where the packets of a rank's collectives wait for the algorithms that want them.

use std::cell::RefCell;
use std::future::poll_fn;
use std::task::{Poll, ready};

use rustc_hash::FxHashMap;
use wasmpi_marshal::Source;

use super::call::{Call, Stage};
use crate::error::{Error, Result, error};
use crate::operation::{Mode, Operation};
use crate::transport::mailbox::Immediate;
use crate::transport::{Arrival, Attachment, Contents, Envelope, Packet, Port};

/// About the most that the first queue holds at nobody's expense while its task waits there.
const UNCHARGED_BYTES: usize = 1 << 20;

/// Enough for the members that send to each other directly.
const RECYCLED_ARRIVALS: usize = 8;

/// A communicator's context, and the number of one of its collectives.
type Key = (u64, u32);

/// One queue for each collective. A rank is mostly in one at a time, which then needs no hashing.
#[derive(Default)]
pub(crate) struct MatchQueues(RefCell<Queues>);

#[derive(Default)]
struct Queues {
    first: (Key, MatchQueue),
    others: FxHashMap<Key, MatchQueue>,
}

#[derive(Default)]
struct MatchQueue {
    arrivals: Vec<Arrival>,
    /// The request that waits here, or 0.
    request: u32,
    signature: u16,
    /// Its task cannot go on with fewer arrivals than this.
    wanted: usize,
    /// Nor without one from this member.
    source: Option<u32>,
    /// Whether that task can read a packet in the mailbox.
    reads_in_place: bool,
    /// Whether it is one of the others, of which a guest can make any number.
    is_other: bool,
}

impl MatchQueue {
    #[inline]
    fn is_idle(&self) -> bool {
        self.request == 0 && self.arrivals.is_empty()
    }
}

impl Queues {
    #[inline(always)]
    fn at(&mut self, key: Key) -> &mut MatchQueue {
        if self.first.0 != key {
            if !self.first.1.is_idle() || !self.others.is_empty() && self.others.contains_key(&key)
            {
                return self.other(key);
            }
            self.first.0 = key;
        }
        &mut self.first.1
    }

    #[inline(always)]
    fn has_arrivals(&self, key: Key) -> bool {
        match self.first.0 == key {
            true => !self.first.1.arrivals.is_empty(),
            false => !self.others.is_empty() && self.others.contains_key(&key),
        }
    }

    #[inline(never)]
    fn other(&mut self, key: Key) -> &mut MatchQueue {
        self.others.entry(key).or_insert_with(|| MatchQueue {
            is_other: true,
            ..MatchQueue::default()
        })
    }

    /// Nobody waits at this queue any more. Its arrivals stay for whoever comes next.
    #[inline(always)]
    fn leave(&mut self, key: Key) {
        let queue = self.at(key);
        queue.request = 0;
        if queue.is_idle() && self.first.0 != key {
            self.others.remove(&key);
        }
    }
}

impl MatchQueues {
    pub(crate) fn drain(&self) -> impl Iterator<Item = Arrival> + use<> {
        let Queues { first, others } = self.0.take();
        let queues = others.into_values().chain([first.1]);
        queues.flat_map(|queue| queue.arrivals)
    }

    /// The request whose task waits to read the mailbox's next packet there.
    #[inline(always)]
    pub(crate) fn next_reader(&self, port: &Port) -> Option<u32> {
        let (key, queue) = &self.0.borrow().first;
        if queue.request == 0 || !queue.reads_in_place {
            return None;
        }
        let Envelope { context, tag, .. } = port.reader.borrow().as_ref()?.peek()?.envelope;
        (*key == (context, tag)).then_some(queue.request)
    }

    /// Files a collective's packet, and returns the request to poll, if one can go on.
    #[inline]
    pub(crate) fn accept(
        &self,
        port: &Port,
        packet: Packet,
        immediate: Immediate<'_>,
    ) -> Option<u32> {
        let envelope = packet.envelope;
        let mut queues = self.0.borrow_mut();
        let queue = queues.at((envelope.context, envelope.tag));
        if queue.request == 0 {
            queue.arrivals.push(port.keep(packet, immediate.bytes));
            return None;
        }
        let is_last = queue.arrivals.len() + 1 >= queue.wanted
            && queue.source.is_none_or(|source| source == envelope.source);
        let is_free =
            !queue.is_other && queue.arrivals.len() * immediate.bytes.len() < UNCHARGED_BYTES;
        let uncharged = |contents| Arrival::free(envelope, contents);
        // The last to come is used at once, so it can stay where it is.
        let arrival = match is_last.then(|| immediate.pin()).flatten() {
            Some(pinned) => uncharged(Contents::Pinned(pinned)),
            None if is_free => uncharged(Contents::new(packet.attachment, immediate.bytes)),
            None => port.keep(packet, immediate.bytes),
        };
        queue.arrivals.push(arrival);
        (is_last || envelope.signature != queue.signature).then_some(queue.request)
    }
}

/// The call and mode in a signature.
fn call_of(signature: u16) -> (Option<Operation>, Mode) {
    let mode = match signature >> 6 & 3 {
        0 => Mode::Blocking,
        1 => Mode::Nonblocking,
        _ => Mode::Persistent,
    };
    let operation = Operation::ALL.get(usize::from(signature & 63));
    (operation.map(|entry| entry.0), mode)
}

impl Call {
    /// Waits for `count` packets of a stage, and returns them in order of source.
    #[inline(always)]
    pub(crate) fn collect(
        &self,
        stage: Stage,
        count: usize,
    ) -> impl Future<Output = Result<Vec<Arrival>>> {
        self.receive(stage, None, count)
    }

    /// Has one packet from a member on this node `read`. If it is next in the mailbox, it is never filed.
    pub(super) fn read_next(
        &self,
        stage: Stage,
        source: Option<u32>,
        read: &dyn Fn(&Packet, Source<'_>),
    ) -> Poll<Result<()>> {
        let (process, key) = (self.process(), self.key());
        let mut queues = self.queues.0.borrow_mut();
        if queues.has_arrivals(key) {
            drop(queues);
            return self.read_filed(stage, source, read);
        }
        let is_next = |Packet { envelope, .. }: &Packet| {
            (envelope.context, envelope.tag) == key
                && self.wants(envelope, stage, source)
                && self.is_from_member(envelope)
        };
        let mut reader = process.port.reader.borrow_mut();
        let Some(reader) = reader.as_mut().filter(|it| it.peek().is_some_and(is_next)) else {
            self.listen(queues.at(key), 1, source).reads_in_place = true;
            return Poll::Pending;
        };
        if self.listening.replace(false) {
            queues.leave(key);
        }
        process.port.has_read.set(true);
        reader.pop(|packet, immediate| read(&packet, packet.source(immediate.bytes)));
        Poll::Ready(Ok(()))
    }

    #[inline(never)]
    fn read_filed(
        &self,
        stage: Stage,
        source: Option<u32>,
        read: &dyn Fn(&Packet, Source<'_>),
    ) -> Poll<Result<()>> {
        let arrivals = ready!(self.take(stage, source, 1))?;
        read(&arrivals[0].packet(), arrivals[0].contents.source());
        self.recycle(arrivals);
        Poll::Ready(Ok(()))
    }

    /// Drops what [`Self::collect`] gave, and leaves a short list's memory for the next call.
    #[inline(always)]
    pub(super) fn recycle(&self, mut arrivals: Vec<Arrival>) {
        arrivals.clear();
        let first = &mut self.queues.0.borrow_mut().first.1.arrivals;
        if first.capacity() == 0 && arrivals.capacity() <= RECYCLED_ARRIVALS {
            *first = arrivals;
        }
    }

    /// Waits for the next packet of a stage from one member.
    pub(crate) async fn receive_from(&self, stage: Stage, member: u32) -> Result<Arrival> {
        Ok(self.only(self.receive(stage, Some(member), 1).await?))
    }

    /// The one packet that has been collected.
    #[inline]
    pub(super) fn only(&self, mut arrivals: Vec<Arrival>) -> Arrival {
        let only = arrivals.swap_remove(0);
        self.recycle(arrivals);
        only
    }

    #[inline(always)]
    fn receive(
        &self,
        stage: Stage,
        source: Option<u32>,
        count: usize,
    ) -> impl Future<Output = Result<Vec<Arrival>>> {
        let mut fetching = None;
        poll_fn(move |_| {
            if count == 0 {
                Poll::Ready(Ok(Vec::new()))
            } else if self.communicator.node_map.spans_nodes() {
                self.take_and_fetch(stage, source, count, &mut fetching)
            } else {
                self.take(stage, source, count)
            }
        })
    }

    /// As [`Self::take`], and then waits for the data of any requests to send among them.
    #[inline(never)]
    fn take_and_fetch(
        &self,
        stage: Stage,
        source: Option<u32>,
        count: usize,
        fetching: &mut Option<(Vec<Arrival>, usize)>,
    ) -> Poll<Result<Vec<Arrival>>> {
        let (arrivals, requests) = match fetching {
            Some(taken) => taken,
            None => {
                let arrivals = ready!(self.take(stage, source, count))?;
                let requests = self.fetch_rendezvous(&arrivals)?;
                fetching.insert((arrivals, requests))
            }
        };
        if *requests > 0 {
            let mut fetched = ready!(self.take(Stage::Reply, None, *requests))?;
            let is_rts = |it: &&mut Arrival| {
                it.contents
                    .attachment()
                    .and_then(Attachment::request_to_send)
                    .is_some()
            };
            if fetched.iter_mut().any(|arrival| is_rts(&arrival)) {
                return Poll::Ready(Err(error!(
                    INTERN,
                    "another node sent a request to send instead of data"
                )));
            }
            (arrivals.iter_mut().filter(is_rts).zip(fetched))
                .for_each(|(rts, fetched)| *rts = fetched);
        }
        Poll::Ready(Ok(std::mem::take(arrivals)))
    }

    /// Asks other nodes for the long data among `arrivals`, and returns how many there are.
    #[inline(never)]
    fn fetch_rendezvous(&self, arrivals: &[Arrival]) -> Result<usize> {
        let mut requests = 0;
        for arrival in arrivals {
            if let Some(Attachment::RequestToSend(rts)) = arrival.contents.attachment() {
                let mut reply = arrival.envelope;
                reply.kind = self.kind(Stage::Reply);
                self.process().port.fetch(rts, reply)?;
                requests += 1;
            }
        }
        Ok(requests)
    }

    fn take(&self, stage: Stage, source: Option<u32>, count: usize) -> Poll<Result<Vec<Arrival>>> {
        let mut queues = self.queues.0.borrow_mut();
        let key = self.key();
        let queue = queues.at(key);
        let is_wanted = |envelope: &Envelope| self.wants(envelope, stage, source);
        let mut found = 0;
        for Arrival { envelope, .. } in &queue.arrivals {
            if envelope.signature != self.signature && !self.overlooks(envelope)
                || !self.is_from_member(envelope)
            {
                let error = self.mismatch(envelope.signature, envelope.sender);
                queue.arrivals.clear();
                queues.leave(key);
                return Poll::Ready(Err(error));
            }
            found += usize::from(is_wanted(envelope));
        }
        if found < count {
            if !queue.is_other {
                // The caller may add a block of its own.
                queue.arrivals.reserve(count - found + 1);
            }
            self.listen(queue, count - found, source).reads_in_place = false;
            return Poll::Pending;
        }
        self.listening.set(false);
        let mut taken = if queue.arrivals.len() == count {
            std::mem::take(&mut queue.arrivals)
        } else {
            queue
                .arrivals
                .extract_if(.., |arrival| is_wanted(&arrival.envelope))
                .take(count)
                .collect()
        };
        queues.leave(key);
        if count > 1 && !taken.is_sorted_by_key(|arrival| arrival.envelope.source) {
            taken.sort_by_cached_key(|arrival| arrival.envelope.source);
        }
        Poll::Ready(Ok(taken))
    }

    #[inline(always)]
    fn wants(&self, envelope: &Envelope, stage: Stage, source: Option<u32>) -> bool {
        envelope.kind == self.kind(stage)
            && envelope.signature == self.signature
            && source.is_none_or(|source| envelope.source == source)
    }

    /// Has the running task polled when so many more packets have come.
    #[inline(always)]
    fn listen<'a>(
        &self,
        queue: &'a mut MatchQueue,
        missing: usize,
        source: Option<u32>,
    ) -> &'a mut MatchQueue {
        self.listening.set(true);
        (queue.wanted, queue.source) = (queue.arrivals.len() + missing, source);
        (queue.request, queue.signature) = (self.process().running.get(), self.signature);
        queue
    }

    /// Another node could say anything, and the algorithms trust what comes from their own.
    #[inline(always)]
    fn is_from_member(&self, envelope: &Envelope) -> bool {
        envelope.source < self.communicator.members()
            && self.communicator.world_rank(envelope.source) == envelope.sender
    }

    /// A nonblocking barrier may yet be cancelled, and then another collective takes its number.
    fn overlooks(&self, other: &Envelope) -> bool {
        call_of(self.signature) == (Some(Operation::Barrier), Mode::Nonblocking)
            && call_of(other.signature).0 != Some(Operation::Barrier)
    }

    #[cold]
    pub(super) fn mismatch(&self, other: u16, world_rank: u32) -> Error {
        let name = |signature| match call_of(signature) {
            (Some(operation), mode) => operation.name(mode),
            (None, _) => "an unknown collective".to_owned(),
        };
        let (mine, theirs, communicator) =
            (name(self.signature), name(other), self.communicator.name());
        let difference = match other ^ self.signature {
            bits if bits & 0xff != 0 => format!("called {theirs}"),
            bits if bits & 0xf00 != 0 => "gave another operator".to_owned(),
            _ => "gave another root".to_owned(),
        };
        error!(
            NOT_SAME,
            "this rank called {mine} on {communicator}, but world rank {world_rank} {difference}"
        )
    }
}

impl Drop for Call {
    /// A call that is dropped while it waits leaves its arrivals for whatever takes its number.
    #[inline]
    fn drop(&mut self) {
        if self.listening.get() {
            self.queues.0.borrow_mut().leave(self.key());
        }
    }
}
