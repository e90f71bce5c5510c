//! Where blocks go when their receiver did not know their sizes.

use wasmpi_marshal::{Buffer, Datatype};

use super::call::Call;
use super::received::{Block, Received};
use crate::account::Charge;
use crate::datatypes::Region;
use crate::error::{Class, Result, error, require};
use crate::handles::Kind;
use crate::process::Upcall;

pub(crate) static RECEIPTS: Kind = Kind {
    code: 7,
    noun: "receipt",
    class: Class::ARG,
    null: (0, "null"),
    weight: 0,
};

/// Where blocks go; `dynamic-collectives.wit` describes each.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Target {
    Exact(Region),
    Bounded(Region),
    Allocated { datatype: u32, token: u32 },
    Each { datatype: u32, token: u32 },
}

/// A target, and whether to keep a receipt.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Sink {
    pub target: Target,
    pub receipt: bool,
}

/// The source and count of each block.
pub(crate) struct Receipt {
    pub(crate) arrivals: Vec<(i32, i64)>,
    _charge: Charge,
}

/// A sink that has been checked. Its buffer is empty when the memory comes later.
pub(crate) struct CheckedSink {
    sink: Sink,
    buffer: Buffer,
}

impl CheckedSink {
    /// `check` checks a buffer.
    pub(crate) fn new(sink: Sink, check: impl Fn(Region) -> Result<Buffer>) -> Result<Self> {
        let buffer = check(match sink.target {
            Target::Exact(region) | Target::Bounded(region) => region,
            Target::Allocated { datatype, token } | Target::Each { datatype, token } => {
                require!(token != 0, ARG, "the token of a sink must not be 0");
                Region {
                    address: 0,
                    count: 0,
                    datatype,
                }
            }
        })?;
        let upwards = buffer.datatype().true_lower_bound() >= 0 && buffer.datatype().extent() >= 0;
        require!(
            upwards || !matches!(sink.target, Target::Allocated { .. }),
            TYPE,
            "memory cannot be allocated for a datatype whose lower bound or extent is negative"
        );
        Ok(Self { sink, buffer })
    }

    pub(crate) async fn fill(
        &self,
        call: &Call,
        received: &Received<'_>,
    ) -> Result<Option<Receipt>> {
        let (communicator, datatype) = (&call.communicator, self.buffer.datatype());
        let count_of = |block: &Block<'_>| {
            let (codec, len) = (communicator.codec, block.data.len());
            let bytes = codec.received_len(len, block.representation, datatype) as u64;
            match datatype.size() {
                0 => 0,
                size => bytes.div_ceil(size),
            }
        };
        let rank_of = |block: &Block<'_>| (block.source - communicator.peers.start) as i32;
        let total: u64 = received.blocks().map(|block| count_of(&block)).sum();
        call.bytes.set(total * datatype.size());
        let place = |buffer: &Buffer| {
            let mut first = 0;
            for block in received.blocks() {
                block.deliver(call, &buffer.items(first, count_of(&block)));
                first += count_of(&block);
            }
        };
        let bound = self.buffer.count();
        let placed = match self.sink.target {
            Target::Exact(_) | Target::Bounded(_) => {
                if total > bound {
                    call.note(error!(
                        TRUNCATE,
                        "{total} items came, but the buffer holds {bound}"
                    ));
                }
                // A block is also missing when its sender has failed, which says more.
                place(&self.buffer);
                if total < bound && matches!(self.sink.target, Target::Exact(_)) {
                    call.note(error!(
                        COUNT,
                        "{total} items came, but the total was given as {bound}"
                    ));
                }
                Ok(())
            }
            Target::Allocated { token, .. } => allocate(call, total, datatype, token)
                .await
                .map(|buffer| place(&buffer)),
            Target::Each { token, .. } => {
                let hand_over = async {
                    for block in received.blocks() {
                        let count = count_of(&block);
                        let workspace = call.process().workspace(1, count, datatype).await?;
                        let (address, buffer) = &workspace.buffers[0];
                        block.deliver(call, buffer);
                        let deliver = Upcall::Deliver {
                            token,
                            source: rank_of(&block),
                            address: *address,
                            count: count as i64,
                        };
                        call.process().upcall(deliver).await;
                        call.process().release(workspace).await;
                    }
                    Ok(())
                };
                Box::pin(hand_over).await
            }
        };
        placed.unwrap_or_else(|error| call.note(error));
        if !self.sink.receipt {
            return Ok(None);
        }
        let arrival = |block| (rank_of(&block), count_of(&block) as i64);
        let held = received.blocks().len() * size_of::<(i32, i64)>();
        Ok(Some(Receipt {
            _charge: call.process().account.charge(held)?,
            arrivals: received.blocks().map(arrival).collect(),
        }))
    }
}

/// Has the guest allocate `count` items, with the padding of the last.
async fn allocate(call: &Call, count: u64, datatype: &Datatype, token: u32) -> Result<Buffer> {
    let last = (datatype.true_lower_bound() as u64)
        .saturating_add(datatype.true_extent() as u64)
        .max(datatype.extent() as u64);
    let size = count.checked_sub(1).map_or(0, |others| {
        others
            .saturating_mul(datatype.extent() as u64)
            .saturating_add(last)
    });
    require!(
        size <= u32::MAX.into(),
        NO_MEM,
        "{count} items came, which is more than a guest's memory holds"
    );
    call.process()
        .buffer(call.process().allocate(size, token).await?, count, datatype)
}
