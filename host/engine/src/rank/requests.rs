//! The calls of `requests`.

use super::Rank;
use super::wait::Goal;
use crate::error::{Result, require};
use crate::operation::{Mode, Operation};
use crate::p2p;
use crate::request::{Manner, Purpose, Quorum, Status, Step};

impl Rank {
    /// `requests.wait` and `requests.complete`
    #[inline]
    pub fn complete(&mut self, request: u32, manner: Manner) -> Result<Step> {
        Ok(match self.requests.is_active(request)? {
            true => self.look_at(Goal::Request(request), manner),
            false => self.finished(Status::EMPTY),
        })
    }

    /// `requests.complete-many`
    pub fn complete_many(
        &mut self,
        requests: i64,
        length: i32,
        quorum: Quorum,
        manner: Manner,
        outcomes: i64,
    ) -> Result<Step> {
        let (process, array) = (&self.process, (requests, length));
        let is_any_active = (self.many).begin(process, &self.requests, array, quorum, outcomes)?;
        Ok(match is_any_active {
            true => self.look_at(Goal::Many, manner),
            false => self.finished(Status::EMPTY),
        })
    }

    /// `requests.last-status`
    pub fn last_status(&self) -> Status {
        self.last_status
    }

    /// `requests.mirror-status`
    pub fn mirror_status(&mut self, address: i64) -> Result<()> {
        self.status_mirror = Some(self.process.bytes(address, Status::BYTES)?);
        Ok(())
    }

    /// `requests.cancel`
    pub fn cancel(&mut self, handle: u32) -> Result<()> {
        let request = self.requests.handles.get_mut(handle)?;
        let is_cancelled = match request.purpose.operation {
            _ if !request.active || request.is_done() => false,
            Operation::Receive | Operation::PartitionedReceive => self.matcher.cancel(request),
            Operation::Send | Operation::SynchronousSend => {
                p2p::cancel_send(request, &self.process)?
            }
            Operation::Barrier => self.cancel_barrier(handle),
            _ => false,
        };
        if is_cancelled {
            self.requests.finish_cancelled(handle);
        }
        Ok(())
    }

    /// `requests.free`
    pub fn free_request(&mut self, handle: u32) -> Result<()> {
        self.requests.free(handle)?;
        self.templates.remove(handle);
        Ok(())
    }

    /// `requests.start-generalized`
    pub fn start_generalized(&mut self) -> Result<u32> {
        let purpose = Purpose::new(Operation::Generalized, Mode::Nonblocking, None);
        let handle = self.requests.add(purpose)?;
        self.requests.at(handle).parts = 1;
        Ok(handle)
    }

    /// `requests.finish-generalized`
    pub fn finish_generalized(&mut self, handle: u32) -> Result<()> {
        let request = self.requests.handles.get(handle)?;
        require!(
            request.purpose.operation == Operation::Generalized && !request.is_done(),
            REQUEST,
            "request {handle:#x} is not an unfinished generalized request"
        );
        self.requests.finish_part(handle);
        Ok(())
    }
}
