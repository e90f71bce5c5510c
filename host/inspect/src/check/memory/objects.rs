//! Finds the object that an address is in or near, from the poison around it and the header that
//! its maker left (`guest-sdk/c/shims/checking`). All of that is the guest's, and may be nonsense.

use std::ops::Range;

use wasmpi_engine::events::SiteId;
use wasmpi_marshal::Shadow;

use super::{Global, Memory};

/// The kinds of poison. Those of frames are clang's.
const BEFORE_BLOCK: u8 = 0xfa;
const AFTER_BLOCK: u8 = 0xfb;
const FREED: u8 = 0xfd;
const BEYOND_SIZE: u8 = 0xfc;
const BEFORE_ARRAY: u8 = 0xca;
const AFTER_ARRAY: u8 = 0xcb;
const AFTER_GLOBAL: u8 = 0xf9;
const BEFORE_FRAME: u8 = 0xf1;
const RETURNED: u8 = 0xf5;
const OUT_OF_SCOPE: u8 = 0xf8;

/// The first word of a frame, while its function runs and after it.
const FRAME_MARKS: [u32; 2] = [0x41b5_8ab3, 0x45e0_360e];
const FRAME_ALIGNMENT: i64 = 32;
const LONGEST_FRAME_DESCRIPTION: usize = 1 << 14;
/// Before a block or an array: its size, a word that is 0 until it is freed, and the sites of its
/// allocation and its release.
const HEADER: i64 = 16;
const GRANULE: i64 = Shadow::GRANULE;

/// Where an object is kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    Heap,
    /// With its name, unless its length varies or it is a temporary.
    Stack(Option<String>),
    /// With its name, unless it is a literal.
    Static(Option<String>),
}

/// Why an address may not be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Outside,
    /// It is within a vector's capacity.
    BeyondSize,
    Freed(SiteId),
    Returned,
    OutOfScope,
}

pub(super) struct Object {
    pub(super) bytes: Range<i64>,
    pub(super) storage: Storage,
    /// Where it was allocated or declared.
    pub(super) origin: SiteId,
    /// Where it was freed, if it was.
    pub(super) release: Option<SiteId>,
}

impl Object {
    /// The gap between it and some other bytes.
    fn distance(&self, other: &Range<i64>) -> i64 {
        (self.bytes.start - other.end)
            .max(other.start - self.bytes.end)
            .max(0)
    }

    pub(super) fn size(&self) -> i64 {
        self.bytes.end - self.bytes.start
    }
}

/// The size of the live block that starts at `address`, in a guest whose heap has redzones.
pub(in crate::check) fn live_block(memory: &wasmpi_marshal::Memory, address: i64) -> Option<u64> {
    let shadow = memory.shadow()?;
    let is_start = address % HEADER == 0
        && shadow.at(address.checked_sub(1)?) == BEFORE_BLOCK
        && shadow.at(address) != BEFORE_BLOCK;
    let block = after_header(memory, address, Storage::Heap).filter(|_| is_start)?;
    block.release.is_none().then(|| block.size() as u64)
}

fn words<const N: usize>(memory: &wasmpi_marshal::Memory, address: i64) -> Option<[u32; N]> {
    let mut words = [[0; 4]; N];
    memory.read(address as u64, words.as_flattened_mut()).ok()?;
    Some(words.map(u32::from_le_bytes))
}

fn after_header(memory: &wasmpi_marshal::Memory, start: i64, storage: Storage) -> Option<Object> {
    let [size, freed, origin, release] = words(memory, start.checked_sub(HEADER)?)?;
    Some(Object {
        bytes: start..start + i64::from(size),
        storage,
        origin: SiteId(origin),
        release: (freed != 0).then_some(SiteId(release)),
    })
}

impl Memory {
    /// For an `address` that may not be used: the object that is nearest to the bytes of which it is
    /// one, and why.
    pub(super) fn explain(&self, address: i64, used: &Range<i64>) -> (Option<Object>, Fault) {
        let Some(shadow) = self.shadow() else {
            return (None, Fault::Outside);
        };
        // The rest of a granule that is partly usable belongs to the poison after it.
        let is_poisoned = shadow.at(address) >= Shadow::POISON;
        let poison = match shadow.at(address + if is_poisoned { 0 } else { GRANULE }) {
            // Only a vector's items can end just before what is usable.
            ..Shadow::POISON => BEYOND_SIZE,
            poison => poison,
        };
        let object = match poison {
            BEFORE_BLOCK | BEFORE_ARRAY => {
                let mut granules = (address / GRANULE..).map(|granule| granule * GRANULE);
                let start = granules.find(|&next| shadow.at(next) != poison);
                start.and_then(|start| self.after(poison, start))
            }
            AFTER_BLOCK | FREED | BEYOND_SIZE => self.after_last(BEFORE_BLOCK, address),
            AFTER_ARRAY => self.after_last(BEFORE_ARRAY, address),
            AFTER_GLOBAL => self.global_near(address, used),
            _ => self.local_near(address, used, address),
        };
        let is_within = (object.as_ref()).is_some_and(|object| object.bytes.contains(&address));
        let fault = match (poison, object.as_ref().and_then(|object| object.release)) {
            (_, Some(site)) => Fault::Freed(site),
            (BEYOND_SIZE, _) => Fault::BeyondSize,
            (AFTER_BLOCK, _) if is_within => Fault::BeyondSize,
            (RETURNED, _) => Fault::Returned,
            (OUT_OF_SCOPE, _) => Fault::OutOfScope,
            _ => Fault::Outside,
        };
        (object, fault)
    }

    /// The block or local variable that has this usable address, and starts within `reach` of it.
    pub(super) fn object_at(&self, address: i64, reach: i64) -> Option<Object> {
        let (start, poison) = self.poison_before(address, reach, |_| true)?;
        let object = match poison {
            BEFORE_BLOCK | BEFORE_ARRAY => self.after(poison, start),
            BEFORE_FRAME..=OUT_OF_SCOPE => self.local_near(address, &(address..address + 1), reach),
            _ => None,
        };
        object.filter(|object| object.bytes.contains(&address))
    }

    /// The end and the kind of the last `wanted` poison before `address`.
    fn poison_before(
        &self,
        address: i64,
        reach: i64,
        wanted: impl Fn(u8) -> bool,
    ) -> Option<(i64, u8)> {
        let shadow = self.shadow()?;
        let granules = (address - reach).max(0) / GRANULE..=address / GRANULE;
        (granules.rev())
            .map(|granule| ((granule + 1) * GRANULE, shadow.at(granule * GRANULE)))
            .find(|&(_, value)| value >= Shadow::POISON && wanted(value))
    }

    fn after_last(&self, poison: u8, address: i64) -> Option<Object> {
        let (start, _) = self.poison_before(address, address, |value| value == poison)?;
        self.after(poison, start)
    }

    fn after(&self, poison: u8, start: i64) -> Option<Object> {
        let storage = match poison {
            BEFORE_BLOCK => Storage::Heap,
            _ => Storage::Stack(None),
        };
        after_header(&self.bytes, start, storage)
    }

    fn global_near(&self, address: i64, used: &Range<i64>) -> Option<Object> {
        let (shadow, declarations) = (self.shadow()?, &self.shadowed.as_ref()?.declarations);
        let object = |global: Global| {
            Some(Object {
                bytes: global.address..shadow.first_invalid(global.address..i64::MAX)?,
                storage: Storage::Static(global.name),
                origin: global.site,
                release: None,
            })
        };
        let neighbours = declarations.globals_around(address).into_iter().flatten();
        (neighbours.filter_map(object)).min_by_key(|object| object.distance(used))
    }

    fn local_near(&self, address: i64, used: &Range<i64>, reach: i64) -> Option<Object> {
        let shadow = self.shadow()?;
        let places = (address - reach).max(0) / FRAME_ALIGNMENT..=address / FRAME_ALIGNMENT;
        let (frame, header) = (places.rev().map(|place| place * FRAME_ALIGNMENT))
            .filter(|&frame| matches!(shadow.at(frame), BEFORE_FRAME | RETURNED))
            .filter_map(|frame| Some((frame, words::<3>(&self.bytes, frame)?)))
            .find(|(_, header)| FRAME_MARKS.contains(&header[0]))?;
        // The second field, whichever width fields have.
        let text = self.text(if header[1] == 0 { header[2] } else { header[1] })?;
        let objects = variables(&text).map(|(offset, size, label)| {
            let start = frame + i64::from(offset);
            let object = Object {
                bytes: start..start + i64::from(size),
                storage: Storage::Stack(None),
                origin: SiteId::default(),
                release: None,
            };
            (object, label)
        });
        let (mut object, label) = objects.min_by_key(|(object, _)| object.distance(used))?;
        // Only what the user declared has a line.
        if let Some((name, line)) = label.rsplit_once(':')
            && let Ok(line) = line.parse()
            && let Some((name, site)) = self.shadowed.as_ref()?.declarations.local(name, line)
        {
            (object.storage, object.origin) = (Storage::Stack(Some(name)), site);
        }
        Some(object)
    }

    fn text(&self, address: u32) -> Option<String> {
        let len = self.bytes.len().checked_sub(address as usize)?;
        let bytes = (self.bytes).to_vec(address.into(), len.min(LONGEST_FRAME_DESCRIPTION));
        Some(String::from_utf8_lossy(bytes.ok()?.split(|&byte| byte == 0).next()?).into_owned())
    }
}

/// The offset, size and label of each variable, from `2 32 40 3 a:7 112 4 3 x:9`.
fn variables(description: &str) -> impl Iterator<Item = (u32, u32, &str)> {
    let mut rest = description.split_once(' ').map_or("", |(_, rest)| rest);
    std::iter::from_fn(move || {
        let mut fields = rest.trim_start().splitn(4, ' ');
        let mut number = || fields.next()?.parse::<u32>().ok();
        let (offset, size, length) = (number()?, number()?, number()?);
        let label;
        (label, rest) = fields.next()?.split_at_checked(length as usize)?;
        Some((offset, size, label))
    })
}
