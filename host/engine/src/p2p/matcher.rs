//! One rank's receives that wait for messages, and its messages that wait for receives.

use super::queue::Queue;
use super::{BlockingReceive, Incoming, Pattern};
use crate::request::Request;
use crate::transport::{Arrival, Attachment, Envelope};

#[derive(Default)]
pub(crate) struct Matcher {
    /// By their requests.
    posted: Queue<u32>,
    /// The receive that the rank is waiting in, and so the latest.
    pub(crate) blocking: Option<BlockingReceive>,
    unexpected: Queue<Arrival>,
}

/// Who takes a message that has come.
pub(crate) enum Receiver {
    Posted(u32),
    Blocking,
    /// No receive so far.
    None,
    /// None ever, because its sender has cancelled it.
    Cancelled,
}

impl Matcher {
    /// Gives a message to the oldest receive that accepts it.
    #[inline(always)]
    pub(crate) fn find_receiver(&mut self, message: Incoming<'_>) -> Receiver {
        let pattern = Pattern::of(message.envelope);
        let accepts = |blocking: &BlockingReceive| blocking.receive.pattern.accepts(pattern);
        match self.posted.find_receive(pattern) {
            None if !self.blocking.as_ref().is_some_and(accepts) => Receiver::None,
            _ if !message.attachment.is_none_or(Attachment::claim) => Receiver::Cancelled,
            None => Receiver::Blocking,
            Some(place) => Receiver::Posted(self.posted.remove(place)),
        }
    }

    /// Has a request wait for a message, when none of those that have come will do.
    #[inline(always)]
    pub(crate) fn post(&mut self, pattern: Pattern, request: &mut Request, handle: u32) {
        request.ticket = self.posted.push(pattern, handle);
    }

    #[inline]
    pub(crate) fn keep(&mut self, message: Arrival) {
        let pattern = Pattern::of(&message.envelope);
        self.unexpected.push(pattern, message);
    }

    #[inline(always)]
    pub(crate) fn has_messages(&self) -> bool {
        !self.unexpected.is_empty()
    }

    /// Takes the oldest message that `pattern` accepts.
    #[inline]
    pub(crate) fn take(&mut self, pattern: Pattern) -> Option<Arrival> {
        loop {
            let place = self.unexpected.find_message(pattern)?;
            let message = self.unexpected.remove(place);
            if message.contents.attachment().is_none_or(Attachment::claim) {
                return Some(message);
            }
        }
    }

    /// The same message, which stays where it is.
    pub(crate) fn peek(&mut self, pattern: Pattern) -> Option<&Arrival> {
        loop {
            let place = self.unexpected.find_message(pattern)?;
            if !self.unexpected.get(place).1.contents.is_cancelled() {
                return Some(&self.unexpected.get(place).1);
            }
            self.unexpected.remove(place);
        }
    }

    /// Takes a receive out of matching; false if it is not waiting for a message.
    pub(crate) fn cancel(&mut self, request: &mut Request) -> bool {
        let Some(place) = self.posted.find_ticket(request.ticket) else {
            return false;
        };
        self.posted.remove(place);
        request.target = None;
        true
    }

    /// If a request waits for a message in context `from`, has it wait in `to`, where none has come.
    pub(crate) fn change_context(&mut self, request: &mut Request, from: u64, to: u64) {
        if let Some(place) = self.posted.find_ticket(request.ticket)
            && let (mut pattern, handle) = *self.posted.get(place)
            && pattern.context == from
        {
            pattern.context = to;
            self.posted.remove(place);
            self.post(pattern, request, handle);
        }
    }

    /// The messages that a receive could still take.
    pub(crate) fn unreceived(&self) -> impl Iterator<Item = Envelope> {
        let live = (self.unexpected.iter()).filter(|message| !message.contents.is_cancelled());
        live.map(|message| message.envelope)
    }

    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Arrival> + use<> {
        self.unexpected.drain()
    }
}
