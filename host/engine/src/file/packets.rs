//! How a task waits for a disk or for a file's home, and the packets that end the wait.

use std::any::Any;
use std::cell::RefCell;
use std::future::{pending, poll_fn};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wasmpi_marshal::Buffer;

use super::home::Lock;
use super::storage::explain;
use super::{Effort, Fault, File, Location};
use crate::error::Result;
use crate::process::Process;
use crate::transport::{Attachment, Contents, Endpoint, Packet, PacketType};

/// What members and a file's home tell each other. The envelope's tag is the asking request. A
/// packet with no signal only has that request's task look again.
#[derive(Serialize, Deserialize)]
pub(super) enum Signal {
    /// Moves the shared pointer on by so many bytes. The answer is where it was.
    Advance(u64),
    /// Answered once it is held.
    Lock(Lock),
    Unlock,
    Answer(u64),
}

/// Hands a rank's packets about files to its files and tasks.
pub(crate) struct Dispatcher {
    process: Rc<Process>,
    by_context: RefCell<FxHashMap<u64, Weak<File>>>,
    /// The requests that wait for a home, each with its answer once that has come.
    answers: RefCell<FxHashMap<u32, Option<u64>>>,
    /// Why the rank must stop.
    stop: RefCell<Option<Box<dyn Any + Send>>>,
}

impl Dispatcher {
    pub(super) fn new(process: &Rc<Process>) -> Self {
        Self {
            process: process.clone(),
            by_context: RefCell::default(),
            answers: RefCell::default(),
            stop: RefCell::default(),
        }
    }

    pub(crate) fn must_stop(&self) -> bool {
        self.stop.borrow().is_some()
    }

    pub(crate) fn take_stop(&self) -> Option<Box<dyn Any + Send>> {
        self.stop.take()
    }

    pub(super) fn files(&self) -> usize {
        self.by_context.borrow().len()
    }

    pub(super) fn add(&self, file: &Rc<File>) {
        let mut files = self.by_context.borrow_mut();
        files.insert(file.communicator.context, Rc::downgrade(file));
    }

    pub(super) fn remove(&self, context: u64) {
        self.by_context.borrow_mut().remove(&context);
    }

    /// Does `work` for the running task, at once or on another thread. `verb` is for its error.
    pub(super) async fn perform<T: Send + 'static>(
        &self,
        location: &dyn Location,
        verb: &str,
        effort: Effort,
        work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<T> {
        let disk = location.disk();
        let outcome = if disk.is_worth_a_thread(effort) {
            let (endpoint, request) = (self.process.port.endpoint, self.process.running.get());
            let outcome = Arc::new(Mutex::new(None));
            let slot = outcome.clone();
            // Only the rank counts these, so it never seems stuck before it has seen the outcome.
            endpoint.disk_operations.fetch_add(1, Relaxed);
            disk.spawn(Box::new(move || {
                let done = work();
                *slot.lock() = Some(done);
                wake(endpoint, request);
            }));
            let done = poll_fn(|_| outcome.lock().take().map_or(Poll::Pending, Poll::Ready)).await;
            endpoint.disk_operations.fetch_sub(1, Relaxed);
            done
        } else {
            work()
        };
        match outcome {
            Ok(value) => Ok(value),
            Err(Fault::Failed(failure)) => Err(explain(&failure, verb, location.name())),
            Err(Fault::Stop(reason)) => {
                self.stop.borrow_mut().get_or_insert(reason);
                pending().await
            }
        }
    }

    /// Acts on a packet, and gives the request whose task can go on.
    pub(crate) fn accept(&self, packet: Packet, immediate: &[u8]) -> Option<u32> {
        let (envelope, request) = (packet.envelope, packet.envelope.tag);
        if let Some(Attachment::RequestToSend(rts)) = packet.attachment.as_deref() {
            // It comes again, in the same envelope, with its data.
            self.process.port.fetch(rts, envelope).ok()?;
            return None;
        }
        let bytes = Contents::new(packet.attachment, immediate)
            .source()
            .to_vec();
        if bytes.is_empty() {
            return Some(request);
        }
        let file = self.by_context.borrow().get(&envelope.context)?.upgrade()?;
        match rmp_serde::from_slice(&bytes).ok()? {
            Signal::Answer(value) => {
                *self.answers.borrow_mut().get_mut(&request)? = Some(value);
                Some(request)
            }
            signal => {
                let is_member = envelope.source < file.communicator.members();
                is_member.then(|| file.serve(signal, (envelope.source, request)))?;
                None
            }
        }
    }
}

/// Has the task of a rank's request look again.
pub(super) fn wake(rank: &Endpoint, request: u32) {
    rank.notify(PacketType::FILE, request);
}

impl File {
    pub(super) fn send(&self, (member, request): (u32, u32), signal: &Signal) {
        let envelope = self.communicator.envelope(PacketType::FILE, request);
        let bytes = rmp_serde::to_vec(signal).expect("plain data serialises");
        (self.communicator).send(member, envelope, Buffer::from_vec(bytes).into());
    }

    /// Waits for the home's answer to the running task.
    pub(super) async fn answer(&self) -> u64 {
        let (answers, request) = (&self.dispatcher.answers, self.running());
        answers.borrow_mut().insert(request, None);
        let answer = || answers.borrow().get(&request).copied().flatten();
        let value = poll_fn(|_| answer().map_or(Poll::Pending, Poll::Ready)).await;
        answers.borrow_mut().remove(&request);
        value
    }

    pub(super) fn running(&self) -> u32 {
        self.communicator.process.running.get()
    }
}
