//! Operations that are described once and started many times.

use super::{Status, Task};
use crate::error::{Result, require};
use crate::p2p::{PartitionedSend, Receive, Send};
use crate::rank::Rank;

/// What each start of a persistent request does.
pub(crate) enum Template {
    Send(Send),
    Receive(Receive),
    PartitionedSend(PartitionedSend),
    PartitionedReceive(Receive, u32),
    Collective(Box<dyn FnMut() -> Task>),
}

impl Rank {
    /// `persistent.start`
    pub fn start(&mut self, handle: u32) -> Result<()> {
        self.check_startable(handle)?;
        let request = self.request(handle);
        let mut template = request.template.take();
        (request.active, request.status, request.error) = (true, Status::EMPTY, None);
        let mut started = Ok(());
        match template.as_deref_mut() {
            Some(Template::Send(send)) => started = self.post_send(send, handle),
            Some(Template::Receive(receive) | Template::PartitionedReceive(receive, _)) => {
                self.post_receive(receive.clone(), handle)
            }
            Some(Template::PartitionedSend(send)) => started = self.start_partitioned(send, handle),
            Some(Template::Collective(task)) => self.spawn(handle, task()),
            None => {}
        }
        let request = self.request(handle);
        (request.template, request.active) = (template, started.is_ok());
        started
    }

    /// `persistent.start-all`
    pub fn start_all(&mut self, handles: &[u32]) -> Result<()> {
        handles
            .iter()
            .try_for_each(|&handle| self.check_startable(handle))?;
        handles.iter().try_for_each(|&handle| self.start(handle))
    }

    fn check_startable(&self, handle: u32) -> Result<()> {
        let request = self.requests.get(handle)?;
        require!(
            request.template.is_some(),
            REQUEST,
            "request {handle:#x} is not persistent"
        );
        require!(
            !request.active,
            REQUEST,
            "request {handle:#x} is still active; complete it before starting it again"
        );
        Ok(())
    }
}
