//! The check on addresses, and copies between layouts.

use std::ptr::NonNull;

use wasmpi_marshal::{Buffer, Datatype, LinearMemory, Memory, Source};

use crate::model::Model;
use crate::support::{contents, dump, for_seeds, named, noise};

fn guest(len: usize) -> Memory {
    guarded_guest(0, len)
}

#[expect(unsafe_code)]
fn guarded_guest(start: usize, len: usize) -> Memory {
    let base = NonNull::new(vec![0_u8; len].leak().as_mut_ptr()).unwrap();
    // SAFETY: the bytes are leaked, and nothing else refers to them.
    let memory = unsafe { LinearMemory::new(base, len) };
    Memory::guest(Box::leak(Box::new(memory.with_null_guard(start))))
}

#[test]
fn nothing_reaches_below_the_null_guard_or_past_the_end() {
    let memory = guarded_guest(64, 128);
    for (address, len, is_inside) in [
        (64, 64, true),
        (63, 2, false),
        (8, 4, false),
        (127, 2, false),
        (u64::MAX, 2, false),
        (8, 0, true),
    ] {
        let buffer = Buffer::new(&memory, address as i64, len as u64, Datatype::byte());
        assert_eq!(buffer.is_ok(), is_inside, "{len} bytes at {address}");
        assert_eq!(memory.write(address, &vec![7; len]).is_ok(), is_inside);
        let expected = is_inside.then(|| vec![7; len]);
        assert_eq!(memory.to_vec(address, len).ok(), expected);
    }
    let error = memory.to_vec(8, 4).unwrap_err().to_string();
    assert!(error.contains("null pointer"), "{error}");
}

#[test]
fn any_range_of_the_packed_stream_can_be_read() {
    for_seeds(2000, |rng| {
        let model = Model::random(rng);
        let count = model.modest_count(rng);
        let instance = model.instance(rng, count);
        let packed = instance.packed();
        assert_eq!(contents(&instance.buffer), packed);

        let (offset, len) = (rng.usize(..packed.len() + 3), rng.usize(..packed.len() + 3));
        let expected: Vec<_> = packed.iter().copied().skip(offset).take(len).collect();
        assert_eq!(
            instance.buffer.source().slice(offset, len).to_vec(),
            expected
        );

        let (first, items, size) = (
            rng.u64(..count + 2),
            rng.u64(..count + 2),
            model.real.size(),
        );
        let expected: Vec<_> = packed
            .iter()
            .copied()
            .skip((first * size) as usize)
            .take((items * size) as usize)
            .collect();
        assert_eq!(contents(&instance.buffer.items(first, items)), expected);
    });
}

#[test]
fn a_copy_between_any_two_types_writes_just_the_target() {
    for_seeds(4000, |rng| {
        let sender = Model::random(rng);
        let receiver = if rng.u32(..4) == 0 {
            sender.clone()
        } else {
            Model::random(rng)
        };
        let [from, to] = [sender, receiver].map(|model| {
            let count = model.modest_count(rng);
            model.instance(rng, count)
        });
        if to.overlaps_itself() {
            return;
        }
        let [skip, offset] = [&from, &to].map(|side| {
            if rng.bool() {
                0
            } else {
                rng.usize(..=side.addresses.len())
            }
        });
        to.buffer
            .write(offset, from.buffer.source().slice(skip, usize::MAX));
        assert_eq!(
            dump(to.buffer.memory()),
            to.after_writing(offset, &from.packed()[skip..])
        );
    });
}

#[test]
fn streaming_gives_the_same_bytes_at_any_distance_within_a_page() {
    const LEN: usize = 40_001;
    let data = noise(&mut fastrand::Rng::with_seed(0), 2 * LEN);
    let every_other = Datatype::strided(LEN as u64, 1, 2, Datatype::byte()).unwrap();
    let strided = Buffer::new(&Memory::host(data.clone()), 0, 1, &every_other).unwrap();
    let sources = [
        (Source::from(&data[..LEN]), data[..LEN].to_vec()),
        (strided.source(), data.iter().copied().step_by(2).collect()),
    ];
    for (source, packed) in sources {
        for offset in (0..4096).step_by(31) {
            for len in [511, 512, 2048, LEN] {
                let mut target = vec![0; offset + len + 1];
                source.stream(&mut target[offset..][..len]);
                assert!(target == [&vec![0; offset], &packed[..len], &[0]].concat());
            }
        }
    }
}

#[test]
fn vectors_of_any_two_block_sizes_exchange_data() {
    const BLOCKS: [u64; 14] = [1, 2, 3, 4, 8, 12, 16, 24, 32, 48, 65, 256, 300, 1000];
    let data = noise(&mut fastrand::Rng::with_seed(0), 9000);
    let vector = |block: u64| {
        let datatype = Datatype::strided(
            9000_u64.div_ceil(block),
            block,
            block as i64 + 5,
            Datatype::byte(),
        )
        .unwrap();
        Buffer::new(
            &Memory::host(vec![0; datatype.extent() as usize]),
            0,
            1,
            &datatype,
        )
        .unwrap()
    };
    for from in BLOCKS.map(vector) {
        from.write(0, data[..].into());
        for (to, skip) in BLOCKS.map(vector).iter().flat_map(|to| [(to, 0), (to, 7)]) {
            to.write(0, from.source().slice(skip, usize::MAX));
            assert_eq!(contents(to)[..9000 - skip], data[skip..]);
        }
    }
}

#[test]
fn contiguous_copies_may_overlap() {
    let initial = noise(&mut fastrand::Rng::with_seed(0), 300);
    for (len, from, to) in (0..200).flat_map(|len| [(len, 0, 1), (len, 9, 2), (len, 5, 5)]) {
        let buffer = Buffer::from_vec(initial.clone());
        buffer.write(to, buffer.source().slice(from, len));
        let mut expected = initial.clone();
        expected.copy_within(from..from + len, to);
        assert_eq!(contents(&buffer), expected, "{len} bytes");
    }
}

#[test]
fn a_buffer_is_accepted_exactly_when_every_byte_is_inside() {
    for_seeds(2000, |rng| {
        let (model, count) = (Model::random(rng), rng.u64(1..4));
        let offsets = model.offsets(count);
        let (Some(low), Some(last)) = (offsets.iter().min(), offsets.iter().max()) else {
            assert!(
                Buffer::new(&Memory::host(Vec::new()), i64::MIN, u64::MAX, &model.real)
                    .unwrap()
                    .is_empty()
            );
            return;
        };
        let memory = Memory::host(vec![0; (last - low + 2) as usize]);
        let class = |address| {
            Buffer::new(&memory, address, count, &model.real)
                .err()
                .map(|error| error.class())
        };
        let addresses = [-low - 1, -low, -low + 1, -low + 2, i64::MAX, i64::MIN];
        assert_eq!(
            addresses.map(class),
            [Some(1), None, None, Some(1), Some(1), Some(1)]
        );
    });
}

#[test]
fn bad_buffers_are_named() {
    let (memory, int) = (guest(4096), named("INT"));
    let refusal =
        |address, count, datatype| Buffer::new(&memory, address, count, datatype).unwrap_err();
    assert_eq!(
        refusal(0, 2, int).to_string(),
        "the buffer is a null pointer, but it should hold 8 bytes"
    );
    assert_eq!(
        refusal(4092, 2, int).to_string(),
        "the buffer at address 4092 covers bytes 4092 to 4099, outside the memory of 4096 bytes"
    );
    assert_eq!(refusal(8, 1 << 62, int).class(), 2);
    let stacked = Datatype::resized(int, 0, 0).unwrap();
    assert_eq!(refusal(8, 1 << 33, &stacked).class(), 2);
    assert!(Buffer::new(&memory, 0, 0, int).unwrap().is_empty());
    assert!(size_of::<Buffer>() <= 40 && size_of::<Source>() <= 32);
}

#[test]
fn displacements_of_32_bits_wrap_like_addresses() {
    let memory = guest((1 << 31) + 4096);
    let (low, high, higher) = (64, (1 << 31) + 8, (1 << 31) + 100);
    let lists = [
        &[low][..],
        &[high],
        &[low, high],
        &[high, low],
        &[higher, high],
        &[higher, low, high],
    ];
    for (addresses, base) in lists
        .into_iter()
        .flat_map(|list| [0, 4, higher + 8].map(|base| (list, base)))
    {
        let fields: Vec<_> = addresses
            .iter()
            .map(|&address: &i64| (i64::from((address - base) as i32), 2, named("CHAR").clone()))
            .collect();
        let buffer = Buffer::new(&memory, base, 1, &Datatype::structure(&fields).unwrap()).unwrap();
        let data = noise(
            &mut fastrand::Rng::with_seed(addresses.len() as u64 + addresses[0] as u64),
            2 * addresses.len(),
        );
        buffer.write(0, data[..].into());
        let read =
            |&address| contents(&Buffer::new(&memory, address, 2, Datatype::byte()).unwrap());
        assert_eq!(addresses.iter().flat_map(read).collect::<Vec<_>>(), data);
    }
}

#[test]
fn overlap_is_exact() {
    for_seeds(3000, |rng| {
        let (model, count) = (Model::random(rng), rng.u64(1..4));
        let one = model.instance(rng, count);
        assert_eq!(one.buffer.overlaps_itself(), one.overlaps_itself());

        let other = if rng.bool() {
            model
        } else {
            Model::random(rng)
        };
        let address = one.buffer.address() + rng.i64(-16..=16);
        if let Ok(buffer) = Buffer::new(one.buffer.memory(), address, 1, &other.real) {
            let mut used = vec![false; one.initial.len()];
            one.addresses
                .iter()
                .for_each(|&address| used[address] = true);
            let expected = other
                .offsets(1)
                .iter()
                .any(|offset| used[(address + offset) as usize]);
            assert_eq!(
                (one.buffer.overlaps(&buffer), buffer.overlaps(&one.buffer)),
                (expected, expected)
            );
        }
        assert!(!one.buffer.overlaps(&other.instance(rng, 1).buffer));
    });
}

#[test]
fn host_memory_knows_when_it_is_shared() {
    let memory = Memory::host(vec![0; 8]);
    let buffer = Buffer::new(&memory, 0, 8, Datatype::byte()).unwrap();
    assert!(memory.is_shared());
    drop(buffer);
    assert!(!memory.is_shared());
}
