//! The calls of `persistent`: operations that are described once and started many times.

use super::Rank;
use crate::abi::PROC_NULL;
use crate::datatypes::Region;
use crate::error::{Result, error, require};
use crate::operation::{Mode, Operation};
use crate::p2p::{Completion, PartitionedSend, Peer, Receive, Send};
use crate::request::Status;
use crate::transport::{MESSAGE_OVERHEAD, Packet};

/// What each start of a persistent request does.
pub(super) enum Template {
    Send(Box<Send>),
    Receive(Box<Receive>),
    PartitionedSend(Box<PartitionedSend>),
    /// With its number of partitions.
    PartitionedReceive(Box<Receive>, u32),
    Collective(Box<Spawn>),
}

/// Spawns a task for a request.
type Spawn = dyn FnMut(&mut Rank, u32);

impl Rank {
    /// `persistent.start`
    pub fn start(&mut self, handle: u32) -> Result<()> {
        self.check_startable(handle)?;
        let request = self.requests.at(handle);
        (request.active, request.status, request.error) = (true, Status::EMPTY, None);
        let mut template = self.templates.remove(handle).expect("it was checked");
        let mut started = Ok(());
        match &mut template {
            Template::Send(send) => started = self.post_send(send, handle),
            Template::Receive(receive) | Template::PartitionedReceive(receive, _) => {
                self.post_receive(Receive::clone(receive), handle)
            }
            Template::PartitionedSend(partitioned) => match partitioned.restart() {
                true => started = self.post_send(&partitioned.send, handle),
                false => self.requests.at(handle).parts += 1,
            },
            Template::Collective(spawn) => spawn(self, handle),
        }
        self.templates.insert(handle, template);
        self.requests.at(handle).active = started.is_ok();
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
        let is_active = self.requests.handles.get(handle)?.active;
        require!(
            self.templates.find(handle).is_some(),
            REQUEST,
            "request {handle:#x} is not persistent"
        );
        require!(
            !is_active,
            REQUEST,
            "request {handle:#x} is still active; complete it before starting it again"
        );
        Ok(())
    }

    /// `persistent.partitioned-send`
    pub fn partitioned_send(
        &mut self,
        partition: Region,
        partitions: i32,
        to: Peer,
        communicator: u32,
    ) -> Result<u32> {
        let communicator = self.communicators.get(communicator)?;
        let data = whole(partition, partitions)?;
        let send = self.check_send(data, to, communicator, Completion::Standard)?;
        let mut partitioned = Box::new(PartitionedSend::new(send, partitions as usize)?);
        self.requests.handles.reserve()?;
        if to.rank != PROC_NULL {
            partitioned.send.context = self.pairings.announce(&partitioned.send)?;
        }
        let purpose = to.purpose(
            Operation::PartitionedSend,
            Mode::Persistent,
            communicator.clone(),
        );
        let request = self.requests.add(purpose)?;
        (self.templates).insert(request, Template::PartitionedSend(partitioned));
        Ok(request)
    }

    /// `persistent.partitioned-receive`
    pub fn partitioned_receive(
        &mut self,
        partition: Region,
        partitions: i32,
        from: Peer,
        communicator: u32,
    ) -> Result<u32> {
        let communicator = self.communicators.get(communicator)?.clone();
        let data = whole(partition, partitions)?;
        let from = from.check(&communicator, false)?;
        let mut receive = self.check_receive(data, from, &communicator)?;
        let charge = self.process.account.charge(MESSAGE_OVERHEAD)?;
        let sender = communicator.world_rank_of_peer(from.rank);
        let purpose = from.purpose(
            Operation::PartitionedReceive,
            Mode::Persistent,
            communicator,
        );
        let request = self.requests.add(purpose)?;
        if let Some(sender) = sender {
            let mut pattern = receive.pattern;
            pattern.source = sender as i32;
            receive.pattern.context = self.pairings.pair(pattern, request, charge);
        }
        let template = Template::PartitionedReceive(Box::new(receive), partitions as u32);
        self.templates.insert(request, template);
        Ok(request)
    }

    #[inline(never)]
    pub(super) fn accept_pairing(&mut self, packet: Packet) {
        let Some((handle, unpaired, paired)) = self.pairings.accept(packet, &self.process.port)
        else {
            return;
        };
        // The receive may have been freed, and its handle given to another.
        if let Some(Template::PartitionedReceive(receive, _)) = self.templates.find_mut(handle)
            && receive.pattern.context == unpaired
        {
            receive.pattern.context = paired;
        }
        if let Some(request) = self.requests.handles.find_mut(handle) {
            self.matcher.change_context(request, unpaired, paired);
        }
    }

    /// `persistent.mark-ready`
    pub fn mark_ready(&mut self, handle: u32, first: i32, last: i32) -> Result<()> {
        let is_active = self.requests.handles.get(handle)?.active;
        let template = self.templates.find_mut(handle).filter(|_| is_active);
        let Some(Template::PartitionedSend(partitioned)) = template else {
            return Err(error!(
                REQUEST,
                "request {handle:#x} is not an active partitioned send"
            ));
        };
        if !partitioned.mark_ready(first, last)? {
            return Ok(());
        }
        let send = partitioned.send.clone();
        let sent = self.post_send(&send, handle);
        self.requests.finish_part(handle);
        sent
    }

    /// `persistent.has-arrived`
    pub fn has_arrived(&self, handle: u32, partition: i32) -> Result<bool> {
        let request = self.requests.handles.get(handle)?;
        let Some(&Template::PartitionedReceive(_, partitions)) = self.templates.find(handle) else {
            return Err(error!(
                REQUEST,
                "request {handle:#x} is not a partitioned receive"
            ));
        };
        require!(
            (partition as u32) < partitions,
            ARG,
            "partition {partition} is not among the {partitions} of this request"
        );
        Ok(request.is_done())
    }
}

fn whole(partition: Region, partitions: i32) -> Result<Region> {
    require!(
        partitions >= 0,
        ARG,
        "the number of partitions, {partitions}, is negative"
    );
    partition.times(partitions.into(), "partitions")
}
