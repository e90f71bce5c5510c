//! Partitioned messages. A rank has one thread, so the partitions travel together when the last
//! is ready.

use super::receive::Receive;
use super::{Completion, Peer, Send};
use crate::account::Charge;
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::{Result, count, error, require};
use crate::group::fingerprint;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::Template;

pub(crate) struct PartitionedSend {
    send: Send,
    ready: Vec<bool>,
    unready: usize,
    _charge: Charge,
}

fn whole(partition: Region, partitions: i32) -> Result<Region> {
    require!(
        partitions >= 0,
        ARG,
        "the number of partitions, {partitions}, is negative"
    );
    let total = (count(partition.count)? as i64).checked_mul(partitions.into());
    Ok(Region {
        count: total.ok_or_else(|| {
            error!(
                COUNT,
                "{partitions} partitions of {} items are too many", partition.count
            )
        })?,
        ..partition
    })
}

impl Rank {
    /// `persistent.partitioned-send`
    pub fn partitioned_send(
        &mut self,
        partition: Region,
        partitions: i32,
        to: Peer,
        communicator: u32,
    ) -> Result<u32> {
        let communicator = self.communicator(communicator)?.clone();
        let mut send = self.check_send(
            whole(partition, partitions)?,
            to,
            &communicator,
            Completion::Standard,
        )?;
        let charge = self.process.endpoint.account.charge(partitions as usize)?;
        send.context = self.pair_context(&communicator, to, Operation::PartitionedSend)?;
        let request = self.add_request(to.purpose(
            Operation::PartitionedSend,
            Mode::Persistent,
            communicator,
        ))?;
        let send = PartitionedSend {
            send,
            ready: vec![false; partitions as usize],
            unready: 0,
            _charge: charge,
        };
        self.request(request).template = Some(Box::new(Template::PartitionedSend(send)));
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
        let communicator = self.communicator(communicator)?.clone();
        let mut receive: Receive = self.check_receive(
            whole(partition, partitions)?,
            from.check(&communicator, false)?,
            &communicator,
        )?;
        receive.pattern.context =
            self.pair_context(&communicator, from, Operation::PartitionedReceive)?;
        let request = self.add_request(from.purpose(
            Operation::PartitionedReceive,
            Mode::Persistent,
            communicator,
        ))?;
        self.request(request).template = Some(Box::new(Template::PartitionedReceive(
            receive,
            partitions as u32,
        )));
        Ok(request)
    }

    /// The n-th partitioned send to a peer and tag, and the n-th receive there, get one context.
    fn pair_context(
        &mut self,
        communicator: &Communicator,
        peer: Peer,
        side: Operation,
    ) -> Result<u64> {
        let nth = self.occurrence(fingerprint([
            communicator.context,
            peer.rank as u64,
            peer.tag as u64,
            side as u64,
        ]))?;
        Ok(fingerprint([
            communicator.context,
            Operation::PartitionedSend as u64,
            nth,
        ]))
    }

    pub(crate) fn start_partitioned(
        &mut self,
        partitioned: &mut PartitionedSend,
        handle: u32,
    ) -> Result<()> {
        partitioned.ready.fill(false);
        partitioned.unready = partitioned.ready.len();
        if partitioned.unready == 0 {
            return self.post_send(&partitioned.send, handle);
        }
        self.request(handle).parts += 1;
        Ok(())
    }

    /// `persistent.mark-ready`
    pub fn mark_ready(&mut self, handle: u32, first: i32, last: i32) -> Result<()> {
        let request = self.requests.get_mut(handle)?;
        let Some(Template::PartitionedSend(partitioned)) =
            request.template.as_deref_mut().filter(|_| request.active)
        else {
            return Err(error!(
                REQUEST,
                "request {handle:#x} is not an active partitioned send"
            ));
        };
        let partitions = partitioned.ready.len();
        let marked = partitioned
            .ready
            .get_mut(first as u32 as usize..=last as u32 as usize)
            .filter(|marked| !marked.is_empty());
        let marked = marked.ok_or_else(|| {
            error!(
                ARG,
                "partitions {first} to {last} are not among the {partitions} of this request"
            )
        })?;
        require!(
            !marked.contains(&true),
            ARG,
            "one of partitions {first} to {last} is already marked ready"
        );
        marked.fill(true);
        partitioned.unready -= marked.len();
        if partitioned.unready > 0 {
            return Ok(());
        }
        let send = partitioned.send.clone();
        let sent = self.post_send(&send, handle);
        self.finish_part(handle);
        sent
    }

    /// `persistent.has-arrived`
    pub fn has_arrived(&self, handle: u32, partition: i32) -> Result<bool> {
        let request = self.requests.get(handle)?;
        let Some(&Template::PartitionedReceive(_, partitions)) = request.template.as_deref() else {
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
