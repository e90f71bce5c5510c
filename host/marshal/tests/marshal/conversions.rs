//! Messages between every pair of representations, against an encoder written from the formats.

use fastrand::Rng;
use wasmpi_marshal::{Buffer, Codec, Datatype, Representation};

use crate::model::Model;
use crate::support::{
    contents, dump, emulating, for_seeds, hex, holding, machine, named, noise, predefined,
};

pub(crate) fn codecs() -> Vec<Codec> {
    let big = Codec::new(
        Representation::WASM32.big_endian(),
        Representation::WASM32.big_endian(),
        true,
    );
    Representation::MACHINES
        .iter()
        .map(|(name, _)| emulating(name))
        .chain([big])
        .collect()
}

/// The bytes of a scalar that stands for `seed`, with a value that every representation holds.
fn encode_scalar(name: &str, size: usize, seed: u64, representation: Representation) -> Vec<u8> {
    let [(_, order), (_, long_size), (_, long_double)] = representation.info();
    let (sign, exponent, fraction) = (
        u128::from(seed >> 63),
        u128::from(seed >> 52 & 0x3ff) + 500,
        u128::from(seed << 12 >> 12),
    );
    let (bits, size) = match (name, long_double) {
        ("MPI_LONG" | "MPI_AINT", _) => (seed as i32 as u128, long_size.parse().unwrap()),
        ("MPI_UNSIGNED_LONG", _) => (u128::from(seed as u32), long_size.parse().unwrap()),
        _ if !name.contains("LONG_DOUBLE") => (seed.into(), size),
        (_, "binary64") => (sign << 63 | exponent << 52 | fraction, 8),
        (_, "x87") => (
            sign << 79 | (exponent + 16383 - 1023) << 64 | 1 << 63 | fraction << 11,
            16,
        ),
        _ => (
            sign << 127 | (exponent + 16383 - 1023) << 112 | fraction << 60,
            16,
        ),
    };
    if order == "big" {
        bits.to_be_bytes()[16 - size..].to_vec()
    } else {
        bits.to_le_bytes()[..size].to_vec()
    }
}

/// The packed stream of `count` items whose values follow from `seed`.
pub(crate) fn encode(
    model: &Model,
    count: u64,
    seed: u64,
    representation: Representation,
) -> Vec<u8> {
    let (mut rng, mut bytes) = (Rng::with_seed(seed), Vec::new());
    for (_, basic) in (0..count).flat_map(|_| &model.entries) {
        let name = basic.name();
        let scalars = if name.contains("COMPLEX") { 2 } else { 1 };
        for _ in 0..scalars {
            bytes.extend(encode_scalar(
                &name,
                basic.size() as usize / scalars,
                rng.u64(..),
                representation,
            ));
        }
    }
    bytes
}

#[test]
fn what_is_received_equals_what_was_sent() {
    for_seeds(250, |rng| {
        let model = Model::random(rng);
        let (count, seed) = (model.modest_count(rng), rng.u64(..));
        let capacity = if rng.u32(..4) == 0 {
            rng.u64(..count + 3)
        } else {
            count
        };
        let from = model.instance(rng, count);
        if from.overlaps_itself() || model.instance(rng, capacity).overlaps_itself() {
            return;
        }
        let expected = [Representation::WASM32, Representation::WASM32.big_endian()]
            .map(|memory| encode(&model, count, seed, memory));
        let held_by = |codec: Codec| &expected[usize::from(codec.memory().is_big_endian())][..];
        for sender in codecs() {
            from.buffer.write(0, held_by(sender).into());
            let (message, representation) = sender.outgoing(from.buffer.clone()).unwrap();
            if !message.memory().is_shared() {
                assert_eq!(sender.outgoing_cost(&from.buffer), message.len());
            }
            let sent = encode(&model, count, seed, sender.wire());
            let raw = Buffer::from_vec(vec![0; sent.len()]);
            sender.deliver(message.source(), representation, &raw);
            assert_eq!(contents(&raw), sent);
            for receiver in codecs() {
                let (to, parts) = (model.instance(rng, capacity), rng.usize(1..4));
                let deliver = |part| {
                    receiver.deliver_part(message.source(), representation, &to.buffer, part, parts)
                };
                let deliveries: Vec<_> = (0..parts).rev().map(deliver).collect();
                assert_eq!(
                    dump(to.buffer.memory()),
                    to.after_writing(0, held_by(receiver))
                );

                let (delivery, len) = (
                    receiver.deliver(message.source(), representation, &to.buffer),
                    from.buffer.len(),
                );
                assert!(deliveries.iter().all(|part| *part == delivery));
                assert_eq!(delivery.bytes, len.min(to.buffer.len()));
                assert_eq!(
                    delivery.error.map(|error| error.class()),
                    (len > to.buffer.len()).then_some(15)
                );
                assert_eq!(
                    receiver.received_len(message.len(), representation, &model.real),
                    len
                );
            }
        }
    });
}

#[test]
fn no_receiver_can_tell_that_a_long_message_was_not_swapped() {
    let values = noise(&mut Rng::with_seed(0), 20_000);
    for (name, width) in [("INT", 4), ("DOUBLE", 8)] {
        let data = holding(&values, named(name));
        let (message, owing) = emulating("s390x").outgoing(data.clone()).unwrap();
        assert!(message.memory().is_shared(), "it was copied");
        assert_eq!(Representation::from_byte(owing.to_byte()), Some(owing));
        let scalars = values.chunks(width);
        let swapped: Vec<u8> = scalars
            .flat_map(|scalar| scalar.iter().rev())
            .copied()
            .collect();
        for (receiver, datatype) in codecs().into_iter().flat_map(|receiver| {
            [name, "BYTE", "PACKED", "SHORT", "LONG"].map(|name| (receiver, named(name)))
        }) {
            let [lazy, eager] = [(); 2].map(|()| Buffer::scratch(20_008, datatype));
            let deliver = |part| receiver.deliver_part(message.source(), owing, &lazy, part, 3);
            let [.., first] = [2, 1, 0].map(deliver);
            let expected = receiver.deliver(swapped[..].into(), machine("s390x"), &eager);
            assert_eq!(first, expected);
            assert!(
                contents(&lazy) == contents(&eager),
                "{name} as {}",
                datatype.name()
            );
        }
    }
}

#[test]
fn a_homogeneous_communicator_converts_nothing() {
    let codec = Codec::new(Representation::WASM32, machine("s390x"), false);
    let (message, representation) = codec
        .outgoing(holding(&hex("01020304"), named("LONG")))
        .unwrap();
    assert_eq!(
        (contents(&message), representation),
        (hex("01020304"), Representation::WASM32)
    );
    let to = Buffer::scratch(2, named("LONG"));
    let delivery = codec.deliver(message.source(), representation, &to);
    assert_eq!(
        (delivery.bytes, delivery.converted, contents(&to)),
        (4, 0, hex("01020304 00000000"))
    );
}

#[test]
fn only_bytes_that_change_count_as_converted() {
    let converted = |name, from| {
        emulating("wasm32")
            .deliver(
                [0; 16][..].into(),
                machine(from),
                &Buffer::scratch(16, named(name)),
            )
            .converted
    };
    assert_eq!(
        [
            converted("BYTE", "s390x"),
            converted("INT", "x86_64"),
            converted("LONG_DOUBLE", "aarch64")
        ],
        [0; 3]
    );
    assert_eq!(
        [
            converted("INT", "mips"),
            converted("LONG", "x86_64"),
            converted("LONG_DOUBLE", "x86_64")
        ],
        [16; 3]
    );
}

#[test]
fn an_emulated_machine_counts_what_the_real_one_would_convert() {
    let to = Buffer::scratch(2, named("DOUBLE"));
    let converted = |from| {
        emulating("s390x")
            .deliver([0; 16][..].into(), machine(from), &to)
            .converted
    };
    assert_eq!([converted("wasm32"), converted("s390x")], [16, 0]);
}

#[test]
fn an_integer_that_does_not_fit_is_an_error() {
    let receive = |name, value: i128| {
        let to = Buffer::scratch(1, named(name));
        let delivery = emulating("wasm32").deliver(
            (value as u64).to_be_bytes()[..].into(),
            machine("s390x"),
            &to,
        );
        delivery
            .error
            .map(|error| (error.class(), error.to_string()))
    };
    for (name, lowest, highest) in [
        ("LONG", -1 << 31, (1 << 31) - 1),
        ("UNSIGNED_LONG", 0, (1 << 32) - 1),
    ] {
        assert_eq!(
            (receive(name, lowest), receive(name, highest)),
            (None, None)
        );
        assert_eq!(receive(name, lowest - 1).unwrap().0, 59);
        let (class, message) = receive(name, highest + 1).unwrap();
        assert!(
            class == 59 && message.contains(&format!("MPI_{name} value {}", highest + 1)),
            "{message}"
        );
    }
}

#[test]
fn any_bytes_of_any_length_arrive_as_any_type() {
    for_seeds(20, |rng| {
        for (datatype, &(_, from)) in predefined().flat_map(|datatype| {
            Representation::MACHINES
                .iter()
                .map(move |from| (datatype, from))
        }) {
            let len = rng.usize(..200);
            let (bytes, to) = (noise(rng, len), Buffer::scratch(rng.u64(..9), datatype));
            let (codec, size) = (emulating("wasm32"), datatype.size_in(from) as usize);
            let received = codec.received_len(len, from, datatype);
            assert_eq!(
                codec.deliver(bytes[..].into(), from, &to).bytes,
                received.min(to.len())
            );
            if !datatype.is_packed() {
                let items = datatype.measure(received as u64, Representation::WASM32).0;
                assert_eq!(
                    items,
                    len.is_multiple_of(size).then_some((len / size) as u64),
                    "{datatype:?}"
                );
            }
        }
    });
}

#[test]
fn a_swap_is_right_when_the_source_splits_its_scalars() {
    let threes = Datatype::strided(8, 3, 5, Datatype::byte()).unwrap();
    let from = Buffer::new(&wasmpi_marshal::Memory::host(vec![0; 40]), 0, 1, &threes).unwrap();
    from.write(0, [1_u64, 2, 3].map(u64::to_be_bytes).as_flattened().into());
    let to = Buffer::scratch(3, named("INT64_T"));
    emulating("wasm32").deliver(from.source(), machine("mips"), &to);
    assert_eq!(contents(&to), [1_u64, 2, 3].map(u64::to_le_bytes).concat());
}

#[test]
fn a_representation_is_one_byte_that_is_never_zero() {
    let known: Vec<_> = (0..=255).filter_map(Representation::from_byte).collect();
    assert_eq!(
        (
            known.len(),
            size_of::<Representation>(),
            Representation::from_byte(0)
        ),
        (15, 1, None)
    );
    assert!(
        codecs()
            .iter()
            .all(|codec| Representation::from_byte(codec.wire().to_byte()) == Some(codec.wire()))
    );
}
