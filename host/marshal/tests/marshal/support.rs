//! Short ways to name types and make buffers.

use std::panic::{self, RefUnwindSafe};

use fastrand::Rng;
use wasmpi_marshal::{Buffer, Codec, Datatype, Memory, Representation};

pub(crate) fn predefined() -> impl Iterator<Item = &'static Datatype> {
    (0..0x1000).filter_map(|handle| Datatype::predefined(handle, Representation::WASM32))
}

/// The predefined type `MPI_{name}`.
pub(crate) fn named(name: &str) -> &'static Datatype {
    let name = format!("MPI_{name}");
    predefined()
        .find(|datatype| datatype.name() == name)
        .expect(&name)
}

pub(crate) fn machine(name: &str) -> Representation {
    Representation::machine(name).unwrap()
}

/// The codec of a rank with `--machine` on a heterogeneous communicator.
pub(crate) fn emulating(name: &str) -> Codec {
    Codec::new(Representation::WASM32, machine(name), true)
}

/// A contiguous buffer with the signature of `datatype` that holds `bytes`.
pub(crate) fn holding(bytes: &[u8], datatype: &Datatype) -> Buffer {
    let buffer = Buffer::scratch(bytes.len() as u64 / datatype.size(), datatype);
    buffer.write(0, bytes.into());
    buffer
}

pub(crate) fn contents(buffer: &Buffer) -> Vec<u8> {
    buffer.source().to_vec()
}

pub(crate) fn dump(memory: &Memory) -> Vec<u8> {
    contents(&Buffer::new(memory, 0, memory.len() as u64, Datatype::byte()).unwrap())
}

pub(crate) fn noise(rng: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes);
    bytes
}

/// The bytes of hexadecimal digits, with spaces anywhere between pairs.
pub(crate) fn hex(digits: &str) -> Vec<u8> {
    let digits = digits.replace(' ', "");
    let byte = |index| u8::from_str_radix(&digits[index..index + 2], 16).unwrap();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// Runs `case` with each seed, and names the one that fails.
pub(crate) fn for_seeds(seeds: u64, case: impl Fn(&mut Rng) + RefUnwindSafe) {
    for seed in 0..seeds {
        let outcome = panic::catch_unwind(|| case(&mut Rng::with_seed(seed)));
        assert!(outcome.is_ok(), "failed with seed {seed}");
    }
}
