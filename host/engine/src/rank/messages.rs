//! The calls of `point-to-point` that send and receive, and the packets that they wait for.

use std::rc::Rc;

use wasmpi_marshal::Buffer;

use super::Rank;
use super::events::Event;
use super::persistent::Template;
use super::wait::Goal;
use crate::abi::PROC_NULL;
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::{Result, count};
use crate::operation::{Mode, Operation};
use crate::p2p;
use crate::p2p::{BlockingReceive, Completion, Incoming, Pattern, Peer, Receive, Receiver, Send};
use crate::request::{Purpose, Status, Step};
use crate::transport::Packet;

impl Rank {
    /// `point-to-point.send`
    #[inline]
    pub fn send(
        &mut self,
        data: Region,
        to: Peer,
        communicator: u32,
        completion: Completion,
        mode: Mode,
    ) -> Result<Step> {
        if mode == Mode::Nonblocking {
            self.requests.handles.reserve()?;
        }
        let send = self.check_send(data, to, self.communicators.get(communicator)?, completion)?;
        let is_over = mode != Mode::Persistent && !self.is_observed() && send.try_at_once();
        if is_over && mode == Mode::Blocking {
            return Ok(self.finished(Status::EMPTY));
        }
        let operation = match completion {
            Completion::Synchronous => Operation::SynchronousSend,
            _ => Operation::Send,
        };
        let request =
            (self.requests).add(to.purpose(operation, mode, send.communicator.clone()))?;
        if mode == Mode::Persistent {
            (self.templates).insert(request, Template::Send(Box::new(send)));
        } else if !is_over {
            self.transmit(send.clone(), request)
                .inspect_err(|_| self.requests.handles.discard(request))?;
        }
        Ok(self.started(request, mode))
    }

    /// `point-to-point.receive`
    #[inline]
    pub fn receive(
        &mut self,
        data: Region,
        from: Peer,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicators.get(communicator)?.clone();
        let receive = self.check_receive(data, from, &communicator)?;
        // Observers know a receive by its request.
        if mode == Mode::Blocking && from.rank != PROC_NULL && !self.is_observed() {
            self.requests.handles.reserve()?;
            self.matcher.blocking = Some(BlockingReceive {
                receive,
                communicator,
            });
            let step = self.wait_for(Goal::Receive);
            if self.matcher.has_messages() {
                self.receive_unexpected(None);
            }
            return Ok(step);
        }
        let request = (self.requests).add(from.purpose(Operation::Receive, mode, communicator))?;
        match mode {
            Mode::Persistent => {
                (self.templates).insert(request, Template::Receive(Box::new(receive)))
            }
            _ => self.post_receive(receive, request),
        }
        Ok(self.started(request, mode))
    }

    /// `point-to-point.exchange`
    pub fn exchange(
        &mut self,
        outgoing: Option<Region>,
        to: Peer,
        incoming: Region,
        from: Peer,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        mode.require_once("a send-receive cannot be persistent")?;
        let communicator = self.communicators.get(communicator)?;
        let outgoing = outgoing.unwrap_or(incoming);
        let receive = self.check_receive(incoming, from, communicator)?;
        let mut send = self.check_send(outgoing, to, communicator, Completion::Standard)?;
        // One buffer for both is a mistake, but it works for short messages in every MPI.
        send.replaced =
            (outgoing.address, outgoing.datatype) == (incoming.address, incoming.datatype);
        let purpose = from.purpose(Operation::SendReceive, mode, communicator.clone());
        let request = self.requests.add(purpose)?;
        self.post_send(&send, request)
            .inspect_err(|_| self.requests.handles.discard(request))?;
        self.post_receive(receive, request);
        Ok(self.started(request, mode))
    }

    /// `point-to-point.use-buffer`
    pub fn use_buffer(&mut self, communicator: u32, start: i64, size: i64) -> Result<()> {
        let attached = &self.communicators.get(communicator)?.attached;
        attached.set(Some((start, count(size)? as usize)).filter(|_| start != 0));
        Ok(())
    }

    /// `point-to-point.flush-buffer`
    pub fn flush_buffer(&mut self, start: i64, mode: Mode) -> Result<Step> {
        mode.require_once("a flush cannot be persistent")?;
        let handle = (self.requests).add(Purpose::new(Operation::FlushBuffer, mode, None))?;
        let request = self.requests.at(handle);
        request.error = (self.attached.flush(start, &self.process, request, handle)).err();
        Ok(self.started(handle, mode))
    }

    #[inline(always)]
    pub(super) fn check_send(
        &self,
        data: Region,
        to: Peer,
        communicator: &Rc<Communicator>,
        completion: Completion,
    ) -> Result<Send> {
        Ok(Send {
            to: to.check(communicator, false)?,
            data: self.buffer_for(data, to)?,
            context: communicator.context,
            communicator: communicator.clone(),
            completion,
            replaced: false,
        })
    }

    #[inline(always)]
    pub(super) fn check_receive(
        &self,
        data: Region,
        from: Peer,
        on: &Communicator,
    ) -> Result<Receive> {
        Ok(Receive {
            pattern: from.pattern(on)?,
            data: self.buffer_for(data, from)?,
        })
    }

    /// A buffer for `MPI_PROC_NULL` is never touched, so stencil codes pass any address.
    #[inline(always)]
    fn buffer_for(&self, mut region: Region, peer: Peer) -> Result<Buffer> {
        if peer.rank == PROC_NULL {
            region.count = region.count.min(0);
        }
        self.buffer(region)
    }

    /// Sends as part of `request`.
    #[inline(always)]
    pub(super) fn post_send(&mut self, send: &Send, request: u32) -> Result<()> {
        if !self.is_observed() && send.try_at_once() {
            return Ok(());
        }
        self.transmit(send.clone(), request)
    }

    /// Callers pass a clone, so that their own `Send` can stay in registers.
    #[inline(never)]
    fn transmit(&mut self, mut send: Send, request: u32) -> Result<()> {
        if send.to.rank == PROC_NULL {
            return Ok(());
        } else if self.is_observed() {
            send.completion = self.tell_sent(&send, request);
        }
        send.transmit(&mut self.requests, request, &mut self.attached)
            .inspect_err(|_| self.tell(Event::Unsent(request)))
    }

    /// Receives as part of `handle`.
    #[inline(always)]
    pub(super) fn post_receive(&mut self, Receive { mut pattern, data }: Receive, handle: u32) {
        if pattern.source == PROC_NULL {
            self.requests.at(handle).status = Status::NO_PROCESS;
            return;
        } else if self.is_observed() {
            pattern.source = self.tell_posted(pattern, data.clone(), handle);
        }
        self.requests.at(handle).expect_message(data);
        if !self.matcher.has_messages() || !self.receive_unexpected(Some((pattern, handle))) {
            self.matcher.post(pattern, self.requests.at(handle), handle);
        }
    }

    /// Gives a message that has come already to a request, or else to the blocking receive.
    #[inline(never)]
    fn receive_unexpected(&mut self, request: Option<(Pattern, u32)>) -> bool {
        let blocking = self.matcher.blocking.as_ref().map(|it| it.receive.pattern);
        let pattern = request.map(|(pattern, _)| pattern).or(blocking);
        let Some(message) = pattern.and_then(|pattern| self.matcher.take(pattern)) else {
            return false;
        };
        match request {
            Some((_, request)) => self.deliver(request, Incoming::kept(&message)),
            None => self.deliver_to_blocking(Incoming::kept(&message)),
        }
        true
    }

    #[inline]
    pub(super) fn accept_message(&mut self, packet: Packet, immediate: &[u8]) {
        let message = Incoming::new(&packet, immediate);
        match self.matcher.find_receiver(message) {
            Receiver::Posted(request) => self.deliver(request, message),
            Receiver::Blocking => self.deliver_to_blocking(message),
            Receiver::None => self.matcher.keep(self.process.port.keep(packet, immediate)),
            Receiver::Cancelled => {}
        }
    }

    #[inline(always)]
    pub(super) fn deliver(&mut self, request: u32, message: Incoming<'_>) {
        if self.is_observed() {
            self.tell_matched(request, message);
        }
        p2p::deliver(&mut self.requests, request, message);
    }

    #[inline(always)]
    fn deliver_to_blocking(&mut self, message: Incoming<'_>) {
        if message.request_to_send().is_some() {
            if let Some((_, request)) = self.give_blocking_receive_a_request() {
                p2p::deliver(&mut self.requests, request, message);
            }
        } else if let Some(blocking) = &self.matcher.blocking {
            let delivery = message.copy_to(&blocking.receive.data, &blocking.communicator);
            let mut status = message.status(delivery.bytes);
            if let Some(error) = delivery.error {
                status.error = self.remember(error.into());
            }
            (self.matcher.blocking, self.goal) = (None, Some(Goal::Reached(status)));
        }
    }

    /// Makes the blocking receive, if there is one, a posted one.
    pub(super) fn post_blocking_receive(&mut self) {
        if let Some((pattern, handle)) = self.give_blocking_receive_a_request() {
            self.matcher.post(pattern, self.requests.at(handle), handle);
        }
    }

    #[inline(never)]
    fn give_blocking_receive_a_request(&mut self) -> Option<(Pattern, u32)> {
        let blocking = self.matcher.blocking.take()?;
        let handle = (self.requests.add(blocking.purpose())).expect("one was reserved");
        let Receive { pattern, data } = blocking.receive;
        self.requests.at(handle).expect_message(data);
        self.goal = Some(Goal::Request(handle));
        Some((pattern, handle))
    }
}
