//! What the current call waits or tests for, and the loop that gets there.

use super::many::Many;
use super::{Progress, REQUESTS, Request, Status, Step};
use crate::abi::REQUEST_NULL;
use crate::error::Result;
use crate::events::Event;
use crate::p2p::Probe;
use crate::rank::{PACKETS_PER_VISIT, Rank};

/// How a call looks at its requests; `requests.wit` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Manner {
    Wait,
    Test,
    Peek,
}

#[derive(Clone, Copy)]
pub(crate) enum Goal {
    None,
    One {
        request: u32,
        manner: Manner,
    },
    Many(Many),
    Probe(Probe),
    SoleReceive,
    /// The call has its result, and has yet to return it.
    Reached(Status),
    Close {
        session: u32,
    },
}

impl Goal {
    fn waits(&self) -> bool {
        match self {
            Self::One { manner, .. } | Self::Many(Many { manner, .. }) => *manner == Manner::Wait,
            Self::Probe(probe) => probe.wait,
            Self::None | Self::SoleReceive | Self::Reached(_) | Self::Close { .. } => true,
        }
    }
}

impl Rank {
    /// `requests.wait` and `requests.complete`
    #[inline]
    pub fn complete(&mut self, request: u32, manner: Manner) -> Result<Step> {
        if self.active_request(request)?.is_none() {
            return Ok(Step::Return(self.done(Status::EMPTY)));
        }
        self.goal = Goal::One { request, manner };
        Ok(Step::Resume)
    }

    /// A request that the guest names, unless it is null or inactive.
    #[inline]
    pub(super) fn active_request(&self, handle: u32) -> Result<Option<&Request>> {
        match self.requests.find(handle) {
            Some(request) if !request.abandoned => {
                Ok(Some(request).filter(|request| request.active))
            }
            _ if handle == REQUEST_NULL => Ok(None),
            _ => Err(REQUESTS.refuse(handle)),
        }
    }

    /// Serves packets until the current call has a result; none if the mailbox ran dry first.
    ///
    /// It stops at the first result, so that packets which came early stay in the mailbox, where
    /// they cost nothing.
    pub fn resume(&mut self) -> Option<Progress> {
        for _ in 0..PACKETS_PER_VISIT {
            if let Some(progress) = self.reach_goal() {
                self.goal = Goal::None;
                return Some(progress);
            }
            if self.process.upcalls.is_pending() {
                // The guest comes back to a call by its request.
                self.post_sole_receive();
                return Some(Progress::upcall(match self.goal {
                    Goal::One {
                        request,
                        manner: Manner::Wait,
                    } => request,
                    _ => 0,
                }));
            }
            if !self.has_mail() {
                return (!self.goal.waits()).then(|| Progress::pending(0));
            }
            self.serve_one();
        }
        // The last packet may have been the one, so the caller must not park.
        self.process.endpoint.nudge();
        (!self.goal.waits()).then(|| Progress::pending(0))
    }

    #[inline(always)]
    fn reach_goal(&mut self) -> Option<Progress> {
        match self.goal {
            Goal::One { request, manner } => {
                let status = self.collect(request, manner)?;
                Some(self.done(status))
            }
            Goal::SoleReceive => None,
            Goal::Reached(status) => Some(self.done(status)),
            _ => self.reach_wider_goal(),
        }
    }

    #[inline(never)]
    fn reach_wider_goal(&mut self) -> Option<Progress> {
        let status = match self.goal {
            Goal::Many(many) => self.reach_many(many)?,
            Goal::Probe(probe) => self.reach_probe(probe)?,
            Goal::Close { session } => self.reach_close(session)?,
            _ => Status::EMPTY,
        };
        Some(self.done(status))
    }

    /// The status of an active request that is done, which is completed unless we only peek.
    #[inline(always)]
    pub(super) fn collect(&mut self, handle: u32, manner: Manner) -> Option<Status> {
        let request = self
            .requests
            .find_mut(handle)
            .filter(|request| request.is_done() && request.active)?;
        let mut status = request.status;
        if let Some(error) = &request.error {
            status.error = error.class().0;
            self.last_error = Some(error.clone());
        }
        if manner != Manner::Peek {
            request.active = false;
            if request.template.is_none() {
                self.requests.discard(handle);
            }
        }
        self.tell(Event::Completed(handle));
        Some(status)
    }
}
