//! Windows whose memory all members load and store.
//!
//! Each member's guest allocates room for the whole block, and the host maps the same pages over
//! all those rooms. The room goes back to the guest only once it has private pages again.

use std::any::Any;
use std::io;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use wasmpi_marshal::Buffer;

use super::Window;
use super::segment::{Exposure, check_unit, checked_size};
use crate::collective::Call;
use crate::error::{Error, Result, error, require};
use crate::process::Upcall;

/// A multiple of the page size of every host.
const PAGE_BYTES: u64 = 64 << 10;
/// A block starts a cache line, and so does each part of one that need not be contiguous.
const LEAST_ALIGNMENT: u64 = 128;
const MOST_BYTES: u64 = u32::MAX as u64;

/// Zeroed pages that several guests can have in their memories.
pub trait SharedMemory: Send + Sync {
    /// Puts them in the place of `room`, which is as long and starts at a multiple of 64 KiB in its
    /// guest's memory. When the result is dropped, the room has zeroed pages of its own.
    fn map(&self, room: &Buffer) -> io::Result<Box<dyn Any>>;
}

/// What a member asks of `windows.allocate-shared`, which describes the fields.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct SharedRequest {
    pub size: i64,
    pub unit: i64,
    pub alignment: u64,
    pub contiguous: bool,
}

/// A member's memory, as another can load and store it; `windows.wit` describes the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Part {
    pub base: i64,
    pub size: i64,
    pub unit: i64,
}

/// A shared block in one member's memory.
pub(super) struct Block {
    /// What the guest has allocated, and where in it the block starts.
    allocation: i64,
    start: i64,
    offsets: Arc<[Option<u64>]>,
    mapping: Option<Box<dyn Any>>,
}

/// What the members hold between them while they make the block.
struct Making {
    /// Each with whether its member is a component.
    requests: Box<[OnceLock<(SharedRequest, bool)>]>,
    layout: OnceLock<Result<Layout>>,
    failure: OnceLock<Error>,
}

struct Layout {
    /// By member. An empty part of a block that is not contiguous has none.
    offsets: Arc<[Option<u64>]>,
    len: u64,
    alignment: u64,
    /// There are none for one member, or for no bytes.
    pages: Option<Box<dyn SharedMemory>>,
}

/// Makes so many bytes of [`SharedMemory`].
pub type MakeShared = fn(usize) -> io::Result<Box<dyn SharedMemory>>;

fn refused(error: io::Error) -> Error {
    error!(NO_MEM, "the system gave no shared memory: {error}")
}

impl Making {
    fn lay_out(&self, make: MakeShared) -> Result<Layout> {
        let requests = self.requests.iter().map(|request| request.get().copied());
        let requests: Vec<_> = (requests.collect::<Option<_>>())
            .ok_or_else(|| error!(NOT_SAME, "the ranks are in different collectives"))?;
        let is_shared = requests.len() > 1;
        if let Some(rank) = requests
            .iter()
            .position(|&(_, is_component)| is_component && is_shared)
        {
            return Err(error!(
                RMA_SHARED,
                "rank {rank} is a component, whose memory cannot be shared"
            ));
        }
        let requests = || requests.iter().map(|(request, _)| request);
        let mut alignment = requests()
            .map(|request| request.alignment)
            .fold(LEAST_ALIGNMENT, u64::max);
        let spacing = if requests().any(|request| request.contiguous) {
            1
        } else {
            alignment
        };
        let mut len = 0u64;
        let place = |request: &SharedRequest| {
            let offset = len.next_multiple_of(spacing);
            len = (offset + request.size as u64).min(MOST_BYTES);
            (spacing == 1 || request.size > 0).then_some(offset)
        };
        let offsets = requests().map(place).collect();
        let is_mapped = is_shared && len > 0;
        if is_mapped {
            (len, alignment) = (len.next_multiple_of(PAGE_BYTES), alignment.max(PAGE_BYTES));
        }
        require!(
            len + alignment <= MOST_BYTES,
            NO_MEM,
            "the ranks ask for 4 GiB or more between them, and each must hold it all in its memory"
        );
        let pages = is_mapped
            .then(|| make(len as usize))
            .transpose()
            .map_err(refused)?;
        Ok(Layout {
            offsets,
            len,
            alignment,
            pages,
        })
    }
}

impl Window {
    /// Comes before [`Self::share`].
    pub(crate) fn check_shared(&self, request: SharedRequest) -> Result<()> {
        checked_size(request.size).and(check_unit(request.unit))?;
        let alignment = request.alignment;
        require!(
            alignment.is_power_of_two() && alignment < MOST_BYTES,
            ARG,
            "the alignment is {alignment}, and must be a power of two below 4 GiB"
        );
        require!(
            !self.communicator.node_map.spans_nodes(),
            RMA_SHARED,
            "ranks on different nodes cannot share memory; split the communicator by MPI_COMM_TYPE_SHARED"
        );
        Ok(())
    }

    /// Gives the window its shared block. It fails at every member, or at none.
    pub(crate) async fn share(
        self: &Rc<Self>,
        call: &Call,
        request: SharedRequest,
        make: MakeShared,
    ) -> Result<()> {
        let making = (self.communicator).once_a_node(self.communicator.context, |members| Making {
            requests: (0..members).map(|_| OnceLock::new()).collect(),
            layout: OnceLock::new(),
            failure: OnceLock::new(),
        });
        let is_component = !self.process().port.memory().is_writable_by_peers();
        if let Some(own) = making.requests.get(self.communicator.me as usize) {
            own.get_or_init(|| (request, is_component));
        }
        call.synchronize().await?;
        let layout = making.layout.get_or_init(|| making.lay_out(make));
        if let Err(error) = self
            .map(layout.as_ref().map_err(Error::clone)?, request)
            .await
        {
            making.failure.get_or_init(|| error);
        }
        let outcome =
            (call.synchronize().await).and(making.failure.get().cloned().map_or(Ok(()), Err));
        if outcome.is_err() {
            self.release_shared().await;
        }
        outcome
    }

    async fn map(self: &Rc<Self>, layout: &Layout, request: SharedRequest) -> Result<()> {
        let (process, me) = (self.process(), self.communicator.me as usize);
        let offset = *layout
            .offsets
            .get(me)
            .ok_or_else(|| error!(NOT_SAME, "the ranks are in different collectives"))?;
        let allocation = process.allocate(layout.len + layout.alignment, 0).await?;
        let start =
            allocation.wrapping_add(allocation.wrapping_neg() & (layout.alignment as i64 - 1));
        let mut shared = self.shared.borrow_mut();
        let offsets = layout.offsets.clone();
        let block = shared.insert(Block {
            allocation,
            start,
            offsets,
            mapping: None,
        });
        let room = process.bytes(start, layout.len as usize)?;
        let mapping = layout.pages.as_ref().map(|pages| pages.map(&room));
        block.mapping = mapping.transpose().map_err(refused)?;
        let base = offset.map_or(0, |offset| start.wrapping_add(offset as i64));
        self.expose(Exposure::fixed(process, base, request.size, request.unit)?)
    }

    /// Gives any shared block back to the guest.
    pub(super) async fn release_shared(&self) {
        if let Some(Block {
            allocation: address,
            mapping,
            ..
        }) = self.shared.take()
        {
            drop(mapping);
            self.process().upcall(Upcall::Release { address }).await;
        }
    }

    /// What the caller can load and store of `member`'s memory or, without one, of the first member
    /// on this node that has any.
    pub(crate) fn part(&self, member: Option<u32>) -> Result<Part> {
        let (me, local) = (self.communicator.me, &self.communicator.node_map.local);
        let exposed = |member| match &self.segment(member)?.memory {
            &Exposure::Fixed {
                base,
                ref bytes,
                unit,
            } => Some(Part {
                base,
                size: bytes.len() as i64,
                unit,
            }),
            Exposure::Dynamic(_) => None,
        };
        let own = exposed(me).ok_or_else(|| error!(RMA_FLAVOR, "a dynamic window has no base"))?;
        let has_any = |&member: &u32| exposed(member).is_some_and(|part| part.size > 0);
        let member = member.or_else(|| local.iter().find(has_any)).unwrap_or(me);
        let part = exposed(member).unwrap_or(own);
        Ok(match &*self.shared.borrow() {
            _ if member == me => own,
            Some(block) => Part {
                base: block.offsets[member as usize]
                    .map_or(0, |offset| block.start + offset as i64),
                ..part
            },
            None => Part {
                base: 0,
                size: 0,
                ..part
            },
        })
    }
}
