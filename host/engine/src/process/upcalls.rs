//! Work that a task needs from its guest: memory, a user operator, or taking a block.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::Poll;

use wasmpi_marshal::{Buffer, Datatype};

use crate::error::{Result, error, require};
use crate::process::Process;

/// The largest workspace that is kept for the next operation instead of being released.
const KEPT_WORKSPACE_BYTES: u64 = 256 << 10;
const ALIGNMENT: i128 = 16;

/// A request to the guest; `upcalls.wit` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Upcall {
    Allocate {
        size: u64,
        token: u32,
    },
    Release {
        address: i64,
    },
    Apply {
        operator: u32,
        input: i64,
        inout: i64,
        count: i64,
        datatype: u32,
    },
    Deliver {
        token: u32,
        source: i32,
        address: i64,
        count: i64,
    },
}

#[derive(Default)]
pub(crate) struct Upcalls {
    /// Each with the request whose task waits for it.
    queue: RefCell<VecDeque<(Upcall, u32)>>,
    /// Set only while the task that asked is polled.
    answer: Cell<Option<i64>>,
    spare: Cell<Option<(i64, u64)>>,
}

impl Upcalls {
    #[inline]
    pub(crate) fn is_pending(&self) -> bool {
        !self.queue.borrow().is_empty()
    }

    pub(crate) fn oldest(&self) -> Option<Upcall> {
        self.queue.borrow().front().map(|&(upcall, _)| upcall)
    }

    /// Answers the oldest, for as long as `poll` takes to poll the task of the request that it is given.
    pub(crate) fn answer(&self, value: i64, poll: impl FnOnce(u32)) -> Result<()> {
        let oldest = self.queue.borrow_mut().pop_front();
        let (_, request) = oldest.ok_or_else(|| error!(OTHER, "there is no upcall to answer"))?;
        self.answer.set(Some(value));
        poll(request);
        self.answer.set(None);
        Ok(())
    }
}

/// Guest memory in which a task lays out operands.
pub(crate) struct Workspace {
    allocation: (i64, u64),
    /// Each with the address by which the guest knows it.
    pub(crate) buffers: Vec<(i64, Buffer)>,
}

impl Process {
    pub(crate) async fn upcall(&self, upcall: Upcall) -> i64 {
        let Upcalls { queue, answer, .. } = &self.upcalls;
        queue.borrow_mut().push_back((upcall, self.running.get()));
        poll_fn(|_| answer.take().map_or(Poll::Pending, Poll::Ready)).await
    }

    pub(crate) async fn allocate(&self, size: u64, token: u32) -> Result<i64> {
        let address = self.upcall(Upcall::Allocate { size, token }).await;
        require!(
            address != 0,
            NO_MEM,
            "the guest could not allocate {size} bytes"
        );
        Ok(address)
    }

    /// Room in the guest for `copies` buffers of `count` items each.
    pub(crate) async fn workspace(
        &self,
        copies: u64,
        count: u64,
        datatype: &Datatype,
    ) -> Result<Workspace> {
        let reach = i128::from(count.saturating_sub(1)) * i128::from(datatype.extent());
        let low = (i128::from(datatype.true_lower_bound()) + reach.min(0)).div_euclid(ALIGNMENT)
            * ALIGNMENT;
        // User code may assign whole structures, so the last item gets its padding too.
        let item = datatype.true_extent().max(datatype.extent());
        let high = i128::from(datatype.true_lower_bound()) + reach.max(0) + i128::from(item);
        let span = u32::try_from(high - low).map_err(|_| {
            error!(
                NO_MEM,
                "{count} items of this datatype span more than a guest's memory"
            )
        })?;
        let span = u64::from(span).next_multiple_of(ALIGNMENT as u64);
        let size = span * copies;
        let allocation = match self.upcalls.spare.take() {
            Some(spare) if spare.1 >= size => spare,
            spare => {
                if let Some((address, _)) = spare {
                    self.upcall(Upcall::Release { address }).await;
                }
                (self.allocate(size, 0).await?, size)
            }
        };
        let buffer = |copy: u64| {
            let address = (i128::from(allocation.0) + i128::from(copy * span) - low) as i64;
            Ok((address, self.buffer(address, count, datatype)?))
        };
        Ok(Workspace {
            allocation,
            buffers: (0..copies).map(buffer).collect::<Result<_>>()?,
        })
    }

    pub(crate) async fn release(&self, Workspace { allocation, .. }: Workspace) {
        if allocation.1 <= KEPT_WORKSPACE_BYTES && self.upcalls.spare.get().is_none() {
            self.upcalls.spare.set(Some(allocation));
        } else {
            let (address, _) = allocation;
            self.upcall(Upcall::Release { address }).await;
        }
    }
}
