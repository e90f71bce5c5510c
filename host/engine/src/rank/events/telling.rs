//! How a rank tells its observers.

use std::cell::Cell;

use wasmpi_marshal::{Buffer, PeerBuffer};

use super::{Collective, Event, Message, Observer, Selection, Sent, View};
use crate::collective::Header;
use crate::communicator::Communicator;
use crate::p2p::{Completion, Incoming, Pattern, Send};
use crate::rank::Rank;

impl Rank {
    /// Gives the rank its observers, before its first call.
    pub fn observe_with(&mut self, observers: Vec<Box<dyn Observer>>) {
        self.observers = observers;
    }

    /// Whether anyone reads its events.
    #[inline]
    pub fn is_observed(&self) -> bool {
        !self.observers.is_empty()
    }

    /// Tells its observers, if it has any.
    #[inline]
    pub fn tell(&mut self, event: Event<'_>) {
        if self.is_observed() {
            self.tell_each(&event);
        }
    }

    #[cold]
    fn tell_each(&mut self, event: &Event<'_>) {
        let mut observers = std::mem::take(&mut self.observers);
        for observer in &mut observers {
            observer.observe(self, event);
        }
        self.observers = observers;
    }

    /// For a collective that has its request and has not taken its number.
    #[cold]
    pub(crate) fn tell_collective(&mut self, request: u32, on: &Communicator, header: Header) {
        self.tell(Event::Collective(Collective {
            request,
            operation: header.operation,
            mode: header.mode,
            root: header.root,
            sequence: on.sequence.get() as u32,
            communicator: View(on),
        }));
    }

    /// For a send to a real rank. Returns the completion that it is to have.
    #[cold]
    pub(crate) fn tell_sent(&mut self, send: &Send, request: u32) -> Completion {
        let (communicator, completion) = (&send.communicator, Cell::new(send.completion));
        self.tell(Event::Sent(Sent {
            request,
            message: Message {
                context: send.context,
                peer: communicator.world_rank(communicator.peers.start + send.to.rank as u32),
                tag: send.to.tag,
                bytes: send.data.len(),
            },
            destination: send.to.rank,
            data: &send.data,
            completion: &completion,
            communicator: View(communicator),
        }));
        completion.get()
    }

    /// Returns the source that the receive is to use.
    #[cold]
    pub(crate) fn tell_posted(&mut self, pattern: Pattern, data: Buffer, request: u32) -> i32 {
        let (data, source) = (&PeerBuffer::from(data), &Cell::new(pattern.source));
        if let Some(communicator) = &self.requests.at(request).purpose.communicator.clone() {
            let selection = Selection::new(communicator, source, pattern.tag);
            self.tell(Event::Posted {
                request,
                data,
                selection,
            });
        }
        source.get()
    }

    /// Returns the source that the probe is to use.
    #[cold]
    pub(crate) fn tell_probing(&mut self, pattern: Pattern, on: &Communicator) -> i32 {
        let source = &Cell::new(pattern.source);
        self.tell(Event::Probing(Selection::new(on, source, pattern.tag)));
        source.get()
    }

    #[cold]
    pub(crate) fn tell_matched(&mut self, request: u32, incoming: Incoming<'_>) {
        let message = Message {
            context: incoming.envelope.context,
            peer: incoming.envelope.sender,
            tag: incoming.envelope.tag as i32,
            bytes: incoming.len(),
        };
        self.tell(Event::Matched { request, message });
    }
}

impl<'a> Selection<'a> {
    fn new(on: &'a Communicator, source: &'a Cell<i32>, tag: i32) -> Self {
        Self {
            communicator: View(on),
            source,
            tag,
        }
    }
}
