//! Datatypes as the standard defines them: a list with an entry for every basic element.

use std::sync::LazyLock;

use fastrand::Rng;
use wasmpi_marshal::{Buffer, Datatype, DistributedDimension, Distribution, Memory, Slice};

use crate::support::{named, noise};

const MOST_ENTRIES: usize = 3000;

#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub real: Datatype,
    pub entries: Vec<(i64, &'static Datatype)>,
    pub bounds: Option<(i64, i64)>,
    resized: bool,
    alignment: i64,
}

static LEAVES: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let basic = |name: &str| {
        let real = named(name);
        let size = real.size() as i64;
        let alignment = if name.contains("COMPLEX") {
            size / 2
        } else {
            size
        };
        Model {
            real: real.clone(),
            entries: vec![(0, real)],
            bounds: Some((0, size)),
            resized: false,
            alignment,
        }
    };
    let pair = |(value, index_at, extent)| Model {
        real: named(&format!("{value}_INT")).clone(),
        entries: vec![(0, named(value)), (index_at, named("INT"))],
        bounds: Some((0, extent)),
        resized: false,
        alignment: index_at,
    };
    let basics = "BYTE CHAR SHORT INT LONG UNSIGNED_LONG AINT WCHAR INT64_T FLOAT DOUBLE LONG_DOUBLE \
                  C_FLOAT_COMPLEX C_DOUBLE_COMPLEX C_LONG_DOUBLE_COMPLEX";
    let pairs = [
        ("SHORT", 4, 8),
        ("LONG", 4, 8),
        ("DOUBLE", 8, 16),
        ("LONG_DOUBLE", 16, 32),
    ];
    basics
        .split(' ')
        .map(basic)
        .chain(pairs.map(pair))
        .collect()
});

impl Model {
    pub(crate) fn extent(&self) -> i64 {
        self.bounds.map_or(0, |(low, high)| high - low)
    }

    /// Copies of types, each at a displacement.
    fn placed<'a>(real: Datatype, copies: impl IntoIterator<Item = (i64, &'a Self)>) -> Self {
        let mut model = Self {
            real,
            entries: Vec::new(),
            bounds: None,
            resized: false,
            alignment: 1,
        };
        for (displacement, item) in copies {
            model.entries.extend(
                item.entries
                    .iter()
                    .map(|&(offset, basic)| (displacement + offset, basic)),
            );
            if !item.entries.is_empty() {
                model.alignment = model.alignment.max(item.alignment);
            }
            if item.resized && !model.resized {
                (model.resized, model.bounds) = (true, None);
            }
            if let Some((low, high)) = item.bounds.filter(|_| item.resized == model.resized) {
                let (low, high) = (low + displacement, high + displacement);
                let (lowest, highest) = model.bounds.unwrap_or((low, high));
                model.bounds = Some((lowest.min(low), highest.max(high)));
            }
        }
        model
    }

    fn block(&self, displacement: i64, length: u64) -> impl Iterator<Item = (i64, &Self)> {
        (0..length as i64).map(move |index| (displacement + index * self.extent(), self))
    }

    fn with_bounds(self, low: i64, extent: i64) -> Self {
        Self {
            bounds: Some((low, low + extent)),
            resized: true,
            ..self
        }
    }

    /// The elements of an array for which `keep` holds of each dimension and index.
    fn array(
        &self,
        real: Datatype,
        sizes: &[i64],
        column_major: bool,
        keep: impl Fn(usize, i64) -> bool,
    ) -> Self {
        let total = sizes.iter().product();
        let is_kept = |&(mut rest): &i64| {
            (0..sizes.len()).all(|step| {
                let dimension = if column_major {
                    step
                } else {
                    sizes.len() - 1 - step
                };
                let index = rest % sizes[dimension];
                rest /= sizes[dimension];
                keep(dimension, index)
            })
        };
        let copies = (0..total)
            .filter(is_kept)
            .map(|index| (index * self.extent(), self));
        Self::placed(real, copies).with_bounds(0, total * self.extent())
    }

    pub(crate) fn random(rng: &mut Rng) -> Self {
        let depth = rng.u32(0..5);
        Self::nested(rng, depth)
    }

    fn nested(rng: &mut Rng, depth: u32) -> Self {
        if depth == 0 {
            return LEAVES[rng.usize(..LEAVES.len())].clone();
        }
        let item = Self::nested(rng, depth - 1);
        let model = match rng.u32(..8) {
            0..3 => item.strided(rng),
            3 => item.indexed(rng),
            4 | 5 => item.structure(rng, depth - 1),
            6 => item.resized(rng),
            _ if rng.bool() => item.subarray(rng),
            _ => item.distributed_array(rng),
        };
        let is_small = model.entries.len() <= MOST_ENTRIES && model.extent().abs() < 1 << 16;
        if is_small { model } else { item }
    }

    /// Mostly a little more than `needed`, so that data does not overlap; sometimes anything.
    fn distance(rng: &mut Rng, needed: i64) -> i64 {
        match rng.u32(..8) {
            0 => rng.i64(-40..40),
            1 => -needed - rng.i64(0..9),
            2 | 3 => needed,
            _ => needed + rng.i64(0..17),
        }
    }

    fn count(rng: &mut Rng) -> u64 {
        match rng.u32(..20) {
            0 => 0,
            1..4 => rng.u64(9..70),
            _ => rng.u64(1..4),
        }
    }

    pub(crate) fn strided(&self, rng: &mut Rng) -> Self {
        let (blocks, length) = (Self::count(rng), Self::count(rng));
        let blocks = blocks.min(1 + 20_000 / (1 + length * self.entries.len() as u64));
        let stride = Self::distance(rng, length as i64 * self.extent());
        let real = Datatype::strided(blocks, length, stride, &self.real).unwrap();
        Self::placed(
            real,
            (0..blocks as i64).flat_map(|block| self.block(block * stride, length)),
        )
    }

    fn runs(rng: &mut Rng, items: &[&Self]) -> Vec<(i64, u64)> {
        let mut next = rng.i64(-8..20);
        let run = |item: &&Self| {
            let length = Self::count(rng).min(1 + 2000 / (1 + item.entries.len() as u64));
            let run = (next, length);
            next += Self::distance(rng, length as i64 * item.extent());
            run
        };
        items.iter().map(run).collect()
    }

    fn indexed(&self, rng: &mut Rng) -> Self {
        let count = Self::count(rng).min(12) as usize;
        let runs = Self::runs(rng, &vec![self; count]);
        let real = Datatype::indexed(&runs, &self.real).unwrap();
        Self::placed(
            real,
            runs.iter()
                .flat_map(|&(displacement, length)| self.block(displacement, length)),
        )
    }

    fn structure(&self, rng: &mut Rng, depth: u32) -> Self {
        let (nested, leaf) = (Self::nested(rng, depth), Self::nested(rng, 0));
        let items: Vec<_> = (0..rng.usize(1..5))
            .map(|_| [self, &nested, &leaf][rng.usize(..3)])
            .collect();
        let runs = Self::runs(rng, &items);
        let fields = || runs.iter().zip(&items);
        let real: Vec<_> = fields()
            .map(|(run, item)| (run.0, run.1, item.real.clone()))
            .collect();
        let copies = fields().flat_map(|(run, item)| item.block(run.0, run.1));
        let mut model = Self::placed(Datatype::structure(&real).unwrap(), copies);
        while !model.resized && model.extent() % model.alignment != 0 {
            model.bounds = model.bounds.map(|(low, high)| (low, high + 1));
        }
        model
    }

    fn resized(&self, rng: &mut Rng) -> Self {
        let (low, extent) = (rng.i64(-9..9), Self::distance(rng, self.extent()));
        let real = Datatype::resized(&self.real, low, extent).unwrap();
        Self {
            real,
            ..self.clone()
        }
        .with_bounds(low, extent)
    }

    fn subarray(&self, rng: &mut Rng) -> Self {
        let slice = |rng: &mut Rng| {
            let size = rng.i64(1..7);
            let length = rng.i64(1..=size);
            Slice {
                size,
                length,
                start: rng.i64(0..=size - length),
            }
        };
        let slices: Vec<_> = (0..rng.usize(1..4)).map(|_| slice(rng)).collect();
        let (sizes, column_major): (Vec<_>, _) =
            (slices.iter().map(|slice| slice.size).collect(), rng.bool());
        let real = Datatype::subarray(&slices, column_major, &self.real).unwrap();
        self.array(real, &sizes, column_major, |dimension, index| {
            (0..slices[dimension].length).contains(&(index - slices[dimension].start))
        })
    }

    fn distributed_array(&self, rng: &mut Rng) -> Self {
        let (mut dimensions, mut sizes, mut dealing) = (Vec::new(), Vec::new(), Vec::new());
        let (mut total, mut process) = (1, 0);
        for _ in 0..rng.usize(1..3) {
            let (size, processes, given) = (rng.i64(1..12), rng.i64(1..4), rng.i64(1..4));
            let share = (size + processes - 1) / processes;
            let (distribution, block) = match rng.u32(..5) {
                0 if processes == 1 => (Distribution::Whole, size),
                0 | 1 => (Distribution::Block(None), share),
                2 => (Distribution::Block(Some(share + given)), share + given),
                3 => (Distribution::Cyclic(None), 1),
                _ => (Distribution::Cyclic(Some(given)), given),
            };
            let coordinate = rng.i64(0..processes);
            (total, process) = (total * processes, process * processes + coordinate);
            dimensions.push(DistributedDimension {
                size,
                processes: processes as i32,
                distribution,
            });
            sizes.push(size);
            dealing.push((block, processes, coordinate));
        }
        let column_major = rng.bool();
        let real = Datatype::distributed_array(
            total as i32,
            process as i32,
            &dimensions,
            column_major,
            &self.real,
        );
        self.array(real.unwrap(), &sizes, column_major, |dimension, index| {
            let (block, processes, coordinate) = dealing[dimension];
            index / block % processes == coordinate
        })
    }

    /// The offset of each byte of `count` items, in the order of the packed stream.
    pub(crate) fn offsets(&self, count: u64) -> Vec<i64> {
        let starts = self.block(0, count).map(|(start, _)| start);
        let entries = starts.flat_map(|start| {
            self.entries
                .iter()
                .map(move |&(offset, basic)| (start + offset, basic))
        });
        entries
            .flat_map(|(offset, basic)| offset..offset + basic.size() as i64)
            .collect()
    }

    /// A count that keeps a buffer to some kilobytes.
    pub(crate) fn modest_count(&self, rng: &mut Rng) -> u64 {
        let most = 20_000 / (self.real.size() + 1).max(self.extent().unsigned_abs() / 8);
        if rng.bool() {
            rng.u64(0..4)
        } else {
            rng.u64(1..=most.max(1))
        }
    }

    /// `count` items in memory full of noise, with a margin on each side.
    pub(crate) fn instance(&self, rng: &mut Rng, count: u64) -> Instance {
        let offsets = self.offsets(count);
        let address = 16 - offsets.iter().min().unwrap_or(&0);
        let addresses: Vec<_> = offsets
            .iter()
            .map(|offset| (address + offset) as usize)
            .collect();
        let initial = noise(rng, addresses.iter().max().unwrap_or(&0) + 17);
        let buffer =
            Buffer::new(&Memory::host(initial.clone()), address, count, &self.real).unwrap();
        Instance {
            buffer,
            addresses,
            initial,
        }
    }
}

pub(crate) struct Instance {
    pub buffer: Buffer,
    /// Of each byte of the packed stream.
    pub addresses: Vec<usize>,
    pub initial: Vec<u8>,
}

impl Instance {
    pub(crate) fn packed(&self) -> Vec<u8> {
        self.addresses
            .iter()
            .map(|&address| self.initial[address])
            .collect()
    }

    /// The memory after `bytes` are written at `offset` in the packed stream.
    pub(crate) fn after_writing(&self, offset: usize, bytes: &[u8]) -> Vec<u8> {
        let mut memory = self.initial.clone();
        for (&address, &byte) in self.addresses.iter().skip(offset).zip(bytes) {
            memory[address] = byte;
        }
        memory
    }

    pub(crate) fn overlaps_itself(&self) -> bool {
        let mut seen = vec![false; self.initial.len()];
        self.addresses
            .iter()
            .any(|&address| std::mem::replace(&mut seen[address], true))
    }
}
