//! What the links have to tell whoever runs the job, as opposed to its ranks.

use std::collections::VecDeque;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::incoming::MAX_CONTROL;
use crate::{Loss, Network};

/// Something that happened on a link.
#[derive(Debug)]
pub enum Event {
    /// A node sent a control message. Those of one node arrive in order.
    Message(Message),
    /// The job has lost a node. Only the first loss is told, since the others follow from it.
    Lost(Loss),
    /// A node closed its links in good order.
    Left(u32),
}

/// A control message, still encoded.
#[derive(Debug)]
pub struct Message {
    /// The node that sent it.
    pub from: u32,
    pub(crate) to: u32,
    pub(crate) bytes: Vec<u8>,
}

impl Message {
    /// What the sender said. A node that says anything else counts as lost.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Loss> {
        rmp_serde::from_slice(&self.bytes).map_err(|error| Loss {
            node: self.from,
            reporter: self.to,
            cause: format!("it sent a garbled control message ({error})"),
        })
    }
}

#[derive(Default)]
pub(crate) struct Events {
    queue: Mutex<VecDeque<Event>>,
    filled: Condvar,
}

impl Events {
    pub(crate) fn push(&self, event: Event) {
        self.queue.lock().push_back(event);
        self.filled.notify_one();
    }
}

impl Network {
    /// Sends a control message to a node, which may be this one.
    pub fn tell(&self, node: u32, message: &impl Serialize) {
        self.tell_each([node], message);
    }

    /// Sends a control message to every other node.
    pub fn tell_all(&self, message: &impl Serialize) {
        self.tell_each(self.peers(), message);
    }

    fn tell_each(&self, nodes: impl IntoIterator<Item = u32>, message: &impl Serialize) {
        let bytes = rmp_serde::to_vec_named(message).expect("control messages are plain data");
        for node in nodes {
            if node == self.node() {
                let (from, to, bytes) = (node, node, bytes.clone());
                self.events
                    .push(Event::Message(Message { from, to, bytes }));
            } else if bytes.len() > MAX_CONTROL {
                let length = bytes.len();
                self.lose(
                    self.node(),
                    format!(
                        "it had {length} bytes to report, and at most {MAX_CONTROL} can be sent"
                    ),
                );
            } else {
                self.write_now(node, |outgoing| outgoing.push_control(&bytes));
            }
        }
    }

    /// Waits for the next event, or until `deadline`.
    pub fn next_event(&self, deadline: Option<Instant>) -> Option<Event> {
        let mut queue = self.events.queue.lock();
        let is_empty = |queue: &mut VecDeque<Event>| queue.is_empty();
        match deadline {
            Some(deadline) => drop(
                self.events
                    .filled
                    .wait_while_until(&mut queue, is_empty, deadline),
            ),
            None => self.events.filled.wait_while(&mut queue, is_empty),
        }
        queue.pop_front()
    }

    /// Makes `events` the next ones again.
    pub(crate) fn put_back(&self, events: Vec<Event>) {
        let mut queue = self.events.queue.lock();
        events
            .into_iter()
            .rev()
            .for_each(|event| queue.push_front(event));
    }
}
