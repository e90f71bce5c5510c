//! The one loop in which every call waits: it serves packets until the call has its result.

use super::events::Event;
use super::probes::Probe;
use super::{PACKETS_PER_VISIT, Rank};
use crate::error::Result;
use crate::operation::Mode;
use crate::request::{Manner, Progress, Quorum, Status, Step};

/// What ends the current call. Mostly that is a request, for which any packet may do something.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// The call has its result, and has yet to return it.
    Reached(Status),
    Request(u32),
    /// The quorum of `Rank::many`.
    Many,
    /// The matcher's blocking receive, whose message makes this one of the first two.
    Receive,
    Probe(Probe),
    /// The end of what has been abandoned in this session.
    Close(u32),
}

impl Rank {
    /// The result of a call, or none if it must be resumed after the next packet.
    #[inline]
    pub fn conclude(&mut self, step: Result<Step>) -> Option<Progress> {
        match step {
            Ok(Step::Return(progress)) => Some(progress),
            Ok(Step::Resume) => self.resume(),
            Err(error) => Some(Progress::refused(self.remember(error))),
        }
    }

    /// Serves packets until the current call has a result; none if the mailbox ran dry first.
    ///
    /// It stops at the first result, so that packets which came early stay in the mailbox, where
    /// they cost nothing.
    pub fn resume(&mut self) -> Option<Progress> {
        let untested = (self.manner != Manner::Wait).then(|| Progress::pending(0));
        for _ in 0..PACKETS_PER_VISIT {
            if let Some(progress) = self.reach_goal() {
                self.goal = None;
                return Some(progress);
            }
            if self.process.upcalls.is_pending() {
                return Some(self.pause_for_upcalls());
            }
            if !self.has_mail() {
                return untested;
            }
            self.serve_one();
        }
        // The last packet may have been the one, so the caller must not park.
        self.process.port.endpoint.nudge();
        untested
    }

    #[inline(always)]
    fn reach_goal(&mut self) -> Option<Progress> {
        // Each arm reports its own status, which then never passes through memory.
        match self.goal {
            Some(Goal::Request(request)) => self.collect(request).map(|it| self.report(it)),
            Some(Goal::Reached(status)) => Some(self.report(status)),
            Some(Goal::Receive) => None,
            _ => self.reach_rarer_goal().map(|it| self.report(it)),
        }
    }

    #[inline(never)]
    fn reach_rarer_goal(&mut self) -> Option<Status> {
        match self.goal {
            Some(Goal::Many) => self.collect_many(),
            Some(Goal::Probe(probe)) => self.try_probe(probe),
            Some(Goal::Close(session)) => self.try_close(session),
            _ => Some(Status::EMPTY),
        }
    }

    /// The guest comes back to a call by its request, or else makes the call again.
    #[cold]
    fn pause_for_upcalls(&mut self) -> Progress {
        self.post_blocking_receive();
        match (self.goal, self.manner) {
            (Some(Goal::Request(request)), Manner::Wait) => Progress::upcall(request),
            _ => Progress::upcall(0),
        }
    }

    #[inline(always)]
    fn collect(&mut self, request: u32) -> Option<Status> {
        let status = (self.requests).collect(request, self.manner, &mut self.last_error)?;
        self.tell(Event::Completed(request));
        Some(status)
    }

    fn collect_many(&mut self) -> Option<Status> {
        // Each call reads the whole array, so a burst must not take a call for each message.
        if self.many.quorum == Quorum::Some {
            self.serve_waiting();
        }
        let ((places, mut outcomes), mut first_error) = (self.many.finished(&self.requests)?, None);
        for place in places {
            if let Some(status) = self.collect(self.many.handles[place]) {
                if status.error != 0 && first_error.is_none() {
                    first_error = self.last_error.take();
                }
                outcomes.push(place, status);
            }
        }
        self.last_error = first_error.or(self.last_error.take());
        Some(Status::with_value(outcomes.len as u32))
    }

    /// What a call returns that looks at `goal` in this manner.
    #[inline(always)]
    pub(super) fn look_at(&mut self, goal: Goal, manner: Manner) -> Step {
        (self.goal, self.manner) = (Some(goal), manner);
        Step::Resume
    }

    #[inline(always)]
    pub(super) fn wait_for(&mut self, goal: Goal) -> Step {
        self.look_at(goal, Manner::Wait)
    }

    /// What a call returns once it has made its request.
    #[inline]
    pub(super) fn started(&mut self, request: u32, mode: Mode) -> Step {
        match mode {
            Mode::Blocking => self.wait_for(Goal::Request(request)),
            _ => Step::Return(Progress::pending(request)),
        }
    }

    /// What a call returns that need not wait.
    #[inline(always)]
    pub(super) fn finished(&mut self, status: Status) -> Step {
        Step::Return(self.report(status))
    }

    #[inline(always)]
    fn report(&mut self, status: Status) -> Progress {
        self.last_status = status;
        if let Some(mirror) = &self.status_mirror {
            mirror.write_words(0, status.to_words());
        }
        Progress::done(status)
    }
}
