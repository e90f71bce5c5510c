//! How a call on a window waits: it is attempted, and attempted again after each of the window's
//! packets. One that succeeds at once needs no request.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use super::Window;
use crate::abi::PROC_NULL;
use crate::error::{Error, Result};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Finished, Made, Purpose, Status, Step};

/// Why an attempt stopped short.
pub(super) enum Halt {
    /// For a packet from this member, or about it.
    Awaiting(u32),
    Failed(Error),
}

pub(super) type Attempt = Result<(), Halt>;

impl Operation {
    /// What the member that a call on a window waits for is to it.
    pub(crate) fn role_of_peer(self) -> Option<&'static str> {
        match self {
            Self::WaitForOrigins => Some("origin"),
            Self::StartEpoch
            | Self::CompleteEpoch
            | Self::Lock
            | Self::Unlock
            | Self::Flush
            | Self::Put
            | Self::Get
            | Self::Accumulate
            | Self::GetAccumulate => Some("target"),
            _ => None,
        }
    }
}

impl Window {
    pub(super) fn purpose(&self, operation: Operation, mode: Mode, peer: Option<u32>) -> Purpose {
        Purpose {
            peer: peer.map_or(PROC_NULL, |member| member as i32),
            ..Purpose::new(operation, mode, Some(self.communicator.clone()))
        }
    }

    /// Repeats `attempt`, as part of the running task, until it no longer waits.
    pub(super) async fn until(&self, mut attempt: impl FnMut(&Self) -> Attempt) -> Result<()> {
        poll_fn(|_| {
            self.waiter.set(None);
            match attempt(self) {
                Ok(()) => Poll::Ready(Ok(())),
                Err(Halt::Failed(error)) => Poll::Ready(Err(error)),
                Err(Halt::Awaiting(member)) => {
                    self.waiter
                        .set(Some((self.communicator.process.running.get(), member)));
                    Poll::Pending
                }
            }
        })
        .await
    }
}

impl Rank {
    /// A blocking call that ends when `attempt` does.
    #[inline]
    pub(super) fn attempt(
        &mut self,
        window: Rc<Window>,
        operation: Operation,
        mut attempt: impl FnMut(&Window) -> Attempt + 'static,
    ) -> Result<Step> {
        self.requests.reserve()?;
        let error = match attempt(&window) {
            Ok(()) => 0,
            Err(Halt::Failed(error)) => self.remember(error),
            Err(Halt::Awaiting(_)) => {
                let request = self.add_request(window.purpose(operation, Mode::Blocking, None))?;
                self.follow(request, window, attempt);
                return Ok(self.started(request, Mode::Blocking));
            }
        };
        Ok(Step::Return(self.done(Status {
            error,
            ..Status::EMPTY
        })))
    }

    /// Keeps `request` from completing until `attempt` no longer waits.
    #[inline(never)]
    pub(super) fn follow(
        &mut self,
        request: u32,
        window: Rc<Window>,
        attempt: impl FnMut(&Window) -> Attempt + 'static,
    ) {
        let followed = window.clone();
        let task = async move {
            let error = followed.until(attempt).await.err();
            Finished {
                made: Made::Nothing,
                bytes: 0,
                error,
            }
        };
        self.spawn(request, Box::pin(task));
        self.note_awaited(&window);
    }

    /// Lets the call that waits on a window look again.
    pub(super) fn wake(&mut self, window: &Window) {
        if let Some((request, _)) = window.waiter.get() {
            self.poll_task(request);
            self.note_awaited(window);
        }
    }

    /// For the report of a deadlock.
    fn note_awaited(&mut self, window: &Window) {
        if let Some((request, member)) = window.waiter.get()
            && let Some(request) = self.requests.find_mut(request)
            && request.purpose.operation.role_of_peer().is_some()
        {
            request.purpose.peer = member as i32;
        }
    }
}
