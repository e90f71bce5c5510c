//! The memory that one member exposes, and the check that keeps an access inside it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering, fence};

use parking_lot::RwLock;
use wasmpi_marshal::{Buffer, Codec, Datatype, Memory, PeerBuffer};

use super::stripes::Stripes;
use crate::account::Charge;
use crate::communicator::Communicator;
use crate::error::{Error, Result, error, require};
use crate::process::Process;
use crate::transport::sync::spin_until;

/// What the host holds for one attached region.
const REGION_OVERHEAD: usize = 128;

/// One member's part of a window.
pub(crate) struct Segment {
    member: u32,
    pub(super) codec: Codec,
    pub(super) memory: Exposure,
    /// Whether other ranks of its node may write it. Otherwise they send it their accesses.
    pub(super) is_direct: bool,
    is_closed: AtomicBool,
    /// Those of its rank, whose windows may overlap.
    pub(super) stripes: Arc<Stripes>,
}

pub(crate) enum Exposure {
    Fixed {
        base: i64,
        bytes: PeerBuffer,
        unit: i64,
    },
    Dynamic(RwLock<Attached>),
}

#[derive(Default)]
pub(crate) struct Attached {
    /// By the address that the guest gave.
    regions: BTreeMap<i64, (PeerBuffer, Charge)>,
    /// Has a clone for each access under way that began after the last detach.
    accesses: Arc<()>,
}

/// Items in a target's window, as an origin names them.
#[derive(Clone, Copy)]
pub(crate) struct Reach<'a> {
    pub(crate) displacement: i64,
    pub(crate) count: u64,
    pub(crate) datatype: &'a Datatype,
}

impl Reach<'_> {
    #[inline(always)]
    pub(super) fn bytes(&self) -> u64 {
        self.count.saturating_mul(self.datatype.size())
    }
}

impl Exposure {
    pub(crate) fn fixed(process: &Process, base: i64, size: i64, unit: i64) -> Result<Self> {
        check_unit(unit)?;
        let bytes = exposable(process, base, size)?;
        Ok(Self::Fixed { base, bytes, unit })
    }

    pub(crate) fn dynamic() -> Self {
        Self::Dynamic(RwLock::default())
    }
}

pub(super) fn check_unit(unit: i64) -> Result<()> {
    require!(
        unit > 0,
        DISP,
        "the displacement unit is {unit}, and must be 1 or more"
    );
    Ok(())
}

pub(super) fn checked_size(size: i64) -> Result<usize> {
    usize::try_from(size).map_err(|_| error!(SIZE, "the size is {size}, and must be 0 or more"))
}

fn exposable(process: &Process, base: i64, size: i64) -> Result<PeerBuffer> {
    Ok(PeerBuffer::from(match checked_size(size)? {
        0 => Buffer::empty(),
        size => process.bytes(base, size)?,
    }))
}

impl Segment {
    /// The most host memory that one holds, with its lock.
    pub(super) const FOOTPRINT: usize = size_of::<Self>() + size_of::<Stripes>() + 256;

    pub(super) fn new(own: &Communicator, memory: Exposure, stripes: Arc<Stripes>) -> Self {
        let is_direct = match &memory {
            Exposure::Fixed { bytes, .. } => bytes.writable().is_some(),
            Exposure::Dynamic(_) => own.process.port.memory().is_writable_by_peers(),
        };
        Self {
            member: own.me,
            codec: own.codec,
            memory,
            is_direct,
            is_closed: AtomicBool::new(false),
            stripes,
        }
    }

    /// Refuses every later access. There are some only if the members' collectives did not match.
    pub(super) fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    /// Does `work` on the items, if all their bytes are exposed. They stay attached meanwhile. `reach`
    /// is not empty, and `own` is the caller's memory.
    #[inline(always)]
    pub(super) fn at<T>(
        &self,
        reach: Reach<'_>,
        own: &Memory,
        work: impl FnOnce(&Buffer) -> Result<T>,
    ) -> Result<T> {
        let datatype = self.codec.held(reach.datatype)?;
        let reach = Reach { datatype, ..reach };
        let (fixed, attached);
        let place = match &self.memory {
            _ if self.is_closed.load(Ordering::Relaxed) => None,
            Exposure::Fixed { bytes, unit, .. } => {
                fixed = locate_fixed(bytes, *unit, reach, own);
                fixed.as_ref()
            }
            Exposure::Dynamic(regions) => {
                attached = locate_attached(regions, reach, own);
                attached.as_ref().map(|(place, _access)| place)
            }
        };
        work(place.ok_or_else(|| self.refuse(reach))?)
    }

    #[cold]
    fn refuse(&self, reach: Reach<'_>) -> Error {
        let (member, displacement) = (self.member, reach.displacement);
        let items = format!("{} of {}", reach.count, reach.datatype.name());
        match &self.memory {
            _ if self.is_closed.load(Ordering::Relaxed) => {
                error!(RMA_RANGE, "rank {member} has freed its window")
            }
            Exposure::Fixed { bytes, unit, .. } => error!(
                RMA_RANGE,
                "{items} at displacement {displacement}, in units of {unit} bytes, would be \
                 outside the window of rank {member}, which has {} bytes",
                bytes.len()
            ),
            Exposure::Dynamic(_) => error!(
                RMA_RANGE,
                "{items} at address {displacement:#x} would be outside the memory that rank \
                 {member} has attached"
            ),
        }
    }

    fn attached(&self) -> Result<&RwLock<Attached>> {
        match &self.memory {
            Exposure::Dynamic(attached) => Ok(attached),
            Exposure::Fixed { .. } => Err(error!(
                RMA_FLAVOR,
                "only a window from MPI_Win_create_dynamic has attached memory"
            )),
        }
    }

    /// For its own member.
    pub(crate) fn attach(&self, process: &Process, base: i64, size: i64) -> Result<()> {
        let (attached, bytes) = (self.attached()?, exposable(process, base, size)?);
        let charge = process.account.charge(REGION_OVERHEAD)?;
        let regions = &mut attached.write().regions;
        let end = |base: i64, bytes: &PeerBuffer| base.saturating_add(bytes.len().max(1) as i64);
        if let Some((&other, (attached, _))) = regions.range(..end(base, &bytes)).next_back() {
            require!(
                end(other, attached) <= base,
                RMA_ATTACH,
                "{} bytes at {base:#x} overlap the {} that are attached at {other:#x}",
                bytes.len(),
                attached.len()
            );
        }
        regions.insert(base, (bytes, charge));
        Ok(())
    }

    /// For its own member, who may reuse the memory at once. So it waits for the accesses that have
    /// begun, without holding up new ones.
    pub(crate) fn detach(&self, base: i64) -> Result<()> {
        let mut attached = self.attached()?.write();
        let region = attached.regions.remove(&base);
        require!(
            region.is_some(),
            RMA_ATTACH,
            "no memory is attached at {base:#x}"
        );
        let accesses = std::mem::take(&mut attached.accesses);
        drop(attached);
        spin_until(|| Arc::strong_count(&accesses) == 1);
        fence(Ordering::Acquire);
        Ok(())
    }
}

#[inline(always)]
fn locate_fixed(bytes: &PeerBuffer, unit: i64, reach: Reach<'_>, own: &Memory) -> Option<Buffer> {
    let offset = reach.displacement.checked_mul(unit)?;
    (bytes.writable_by(own)?).inner(offset, reach.count, reach.datatype)
}

#[inline(never)]
fn locate_attached(
    attached: &RwLock<Attached>,
    reach: Reach<'_>,
    own: &Memory,
) -> Option<(Buffer, Arc<()>)> {
    let Attached { regions, accesses } = &*attached.read();
    // `MPI_Aint` is signed, and a guest's addresses are not.
    let unsigned = |address: i64| i32::try_from(address).map_or(address, |low| (low as u32).into());
    let address = unsigned(reach.displacement);
    let inside = unsigned(address.checked_add(reach.datatype.true_lower_bound())?);
    let (&base, (bytes, _)) = regions.range(..=inside).next_back()?;
    let (bytes, offset) = (bytes.writable_by(own)?, address.checked_sub(base)?);
    let place = bytes
        .inner(offset, reach.count, reach.datatype)
        .or_else(|| {
            let place = Buffer::new(bytes.memory(), address, reach.count, reach.datatype).ok()?;
            (place.is_guest() && misses_gaps(regions, &place)?).then_some(place)
        })?;
    Some((place, accesses.clone()))
}

/// A datatype may reach into several regions, so long as it misses what lies between.
fn misses_gaps(regions: &BTreeMap<i64, (PeerBuffer, Charge)>, place: &Buffer) -> Option<bool> {
    let (lowest, end) = place.span();
    let (&first, _) = regions.range(..=lowest).next_back()?;
    let mut reached = first;
    for (&base, (bytes, _)) in regions.range(first..end) {
        let gap = Buffer::new(
            place.memory(),
            reached,
            (base - reached) as u64,
            Datatype::byte(),
        );
        if gap.ok()?.overlaps(place) {
            return Some(false);
        }
        reached = base + bytes.len() as i64;
    }
    Some(end <= reached)
}
