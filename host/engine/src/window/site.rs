//! What the members of a window on one node share, and the check that keeps an access inside it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use crossbeam_utils::CachePadded;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use wasmpi_marshal::{Buffer, Codec, Datatype};

use super::Window;
use super::locks::Locks;
use crate::account::Charge;
use crate::error::{Error, Result, error, require};
use crate::node::Endpoint;

/// The sites on a node, by context.
#[derive(Default)]
pub(crate) struct Sites(Mutex<FxHashMap<u64, Weak<Site>>>);

impl Sites {
    /// The site of a window with so many members on this node, made by the first who asks.
    pub(super) fn join(&self, context: u64, members: u32) -> Arc<Site> {
        let mut known = self.0.lock();
        if known.len() == known.capacity() {
            known.retain(|_, site| site.strong_count() > 0);
            let room = known.len();
            known.reserve(room);
        }
        // Ranks alone in their windows may well use the same context.
        let joined = known.get(&context).filter(|_| members > 1);
        joined.and_then(Weak::upgrade).unwrap_or_else(|| {
            let site = Arc::new(Site {
                segments: (0..members).map(|_| OnceLock::new()).collect(),
                locks: CachePadded::new(Mutex::new(Locks::new(members))),
            });
            known.insert(context, Arc::downgrade(&site));
            site
        })
    }
}

pub(super) struct Site {
    /// In the order of the roster's local members. All are set before any can be accessed.
    pub(super) segments: Box<[OnceLock<Segment>]>,
    pub(super) locks: CachePadded<Mutex<Locks>>,
}

/// One member's part of a window.
pub(super) struct Segment {
    pub(super) member: u32,
    pub(super) endpoint: &'static Endpoint,
    pub(super) codec: Codec,
    pub(super) memory: Exposure,
    pub(super) freed: AtomicBool,
}

pub(super) enum Exposure {
    Fixed {
        bytes: Buffer,
        unit: i64,
    },
    /// By the address that the guest gave.
    Dynamic(RwLock<BTreeMap<i64, (Buffer, Charge)>>),
}

/// Items in a target's window, as an origin names them.
#[derive(Clone)]
pub(super) struct Reach {
    pub(super) displacement: i64,
    pub(super) count: u64,
    pub(super) datatype: Datatype,
}

impl Reach {
    #[inline]
    pub(super) fn bytes(&self) -> u64 {
        self.count.saturating_mul(self.datatype.size())
    }

    /// The items in the memory of `bytes`, from `offset` past its start.
    #[inline(always)]
    fn from(&self, bytes: &Buffer, offset: i64) -> Option<Buffer> {
        let address = bytes.address().checked_add(offset)?;
        Buffer::new(bytes.memory(), address, self.count, &self.datatype).ok()
    }
}

#[inline]
fn covers(bytes: &Buffer, place: &Buffer) -> bool {
    let (lowest, end) = place.span();
    bytes.address() <= lowest && end <= bytes.address() + bytes.len() as i64
}

impl Segment {
    /// The items, if all their bytes are exposed. `reach` is not empty.
    #[inline(always)]
    pub(super) fn locate(&self, reach: &Reach) -> Result<Buffer> {
        let datatype = reach.datatype.in_memory(self.codec.memory())?.clone();
        let reach = &Reach { datatype, ..*reach };
        let place = match &self.memory {
            _ if self.freed.load(Ordering::Relaxed) => None,
            Exposure::Fixed { bytes, unit } => match reach.displacement.checked_mul(*unit) {
                Some(offset) => reach
                    .from(bytes, offset)
                    .filter(|place| covers(bytes, place)),
                None => None,
            },
            Exposure::Dynamic(regions) => locate_attached(&regions.read(), reach),
        };
        place.ok_or_else(|| self.refuse(reach))
    }

    /// Whether other ranks might reach some of `buffer`, which is the member's own.
    pub(super) fn may_expose(&self, buffer: &Buffer) -> bool {
        match &self.memory {
            Exposure::Fixed { bytes, .. } => {
                !buffer.is_empty() && {
                    let (lowest, end) = buffer.span();
                    bytes.address() < end && lowest < bytes.address() + bytes.len() as i64
                }
            }
            Exposure::Dynamic(_) => true,
        }
    }

    #[cold]
    fn refuse(&self, reach: &Reach) -> Error {
        let (member, displacement) = (self.member, reach.displacement);
        let items = format!("{} of {}", reach.count, reach.datatype.name());
        match &self.memory {
            _ if self.freed.load(Ordering::Relaxed) => {
                error!(RMA_RANGE, "rank {member} has freed its window")
            }
            Exposure::Fixed { bytes, unit } => error!(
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

    pub(super) fn regions(&self) -> Result<&RwLock<BTreeMap<i64, (Buffer, Charge)>>> {
        match &self.memory {
            Exposure::Dynamic(regions) => Ok(regions),
            Exposure::Fixed { .. } => Err(error!(
                RMA_FLAVOR,
                "only a window from MPI_Win_create_dynamic has attached memory"
            )),
        }
    }

    pub(super) fn attach(&self, base: i64, bytes: Buffer, charge: Charge) -> Result<()> {
        let mut regions = self.regions()?.write();
        let end = |base: i64, bytes: &Buffer| base.saturating_add(bytes.len().max(1) as i64);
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
}

fn locate_attached(regions: &BTreeMap<i64, (Buffer, Charge)>, reach: &Reach) -> Option<Buffer> {
    // `MPI_Aint` is signed, and a guest's addresses are not.
    let unsigned = |address: i64| i32::try_from(address).map_or(address, |low| (low as u32).into());
    let address = unsigned(reach.displacement);
    let inside = unsigned(address.checked_add(reach.datatype.true_lower_bound())?);
    let (&base, (bytes, _)) = regions.range(..=inside).next_back()?;
    let place = reach.from(bytes, address.checked_sub(base)?)?;
    if covers(bytes, &place) {
        return Some(place);
    }
    // A datatype may reach into several regions, so long as it misses what lies between.
    let (lowest, end) = Some(place.span()).filter(|_| place.is_guest())?;
    let (&first, _) = regions.range(..=lowest).next_back()?;
    let mut reached = first;
    for (&base, (bytes, _)) in regions.range(first..end) {
        let gap = Buffer::new(
            place.memory(),
            reached,
            (base - reached) as u64,
            Datatype::byte(),
        );
        if gap.ok()?.overlaps(&place) {
            return None;
        }
        reached = base + bytes.len() as i64;
    }
    (end <= reached).then_some(place)
}

impl Window {
    /// A member's segment, if it is on this node.
    #[inline(always)]
    pub(super) fn segment(&self, member: u32) -> Option<&Segment> {
        let position = self.communicator.roster.local.position(member)?;
        self.site.segments.get(position as usize)?.get()
    }

    pub(super) fn own_segment(&self) -> &Segment {
        self.segment(self.communicator.me)
            .expect("a window is made with its member's segment")
    }
}
