//! Packing units, with and without a header, and external32.

use wasmpi_marshal::{Buffer, Codec, Datatype, Representation, external32};

use crate::conversions::{codecs, encode};
use crate::model::Model;
use crate::support::{contents, emulating, for_seeds, hex, holding, named};

fn unit(len: u64) -> Buffer {
    Buffer::scratch(len, named("PACKED"))
}

/// Sends `data` into `to`, and gives the bytes that it takes there.
fn send(sender: Codec, data: Buffer, receiver: Codec, to: &Buffer) -> u64 {
    let (message, representation) = sender.outgoing(data).unwrap();
    let delivery = receiver.deliver(message.source(), representation, to);
    assert_eq!(delivery.error, None);
    delivery.bytes as u64
}

#[test]
fn packed_and_typed_messages_mix_between_all_representations() {
    for_seeds(100, |rng| {
        let (model, seed) = (Model::random(rng), rng.u64(..));
        let typed = || Buffer::scratch(2, &model.real);
        let values = [Representation::WASM32, Representation::WASM32.big_endian()]
            .map(|memory| encode(&model, 2, seed, memory));
        let held_by = |codec: Codec| values[usize::from(codec.memory().is_big_endian())].clone();
        for (sender, receiver) in codecs()
            .into_iter()
            .flat_map(|sender| codecs().into_iter().map(move |to| (sender, to)))
        {
            let (data, packed) = (typed(), unit(sender.packed_size(2, &model.real).unwrap()));
            data.write(0, held_by(sender)[..].into());
            let middle = sender.pack(&data.items(0, 1), &packed, 0).unwrap();
            let end = sender.pack(&data.items(1, 1), &packed, middle).unwrap();
            assert_eq!(receiver.packed_size(2, &model.real), Ok(packed.count()));
            let packed = packed.items(0, end as u64);

            let to = typed();
            send(sender, packed.clone(), receiver, &to);
            assert_eq!(contents(&to), held_by(receiver));

            for message in [packed, data] {
                let (received, forwarded, to) = (unit(end as u64), unit(end as u64), typed());
                assert_eq!(
                    send(sender, message, emulating("mips"), &received),
                    end as u64
                );
                send(emulating("mips"), received, receiver, &forwarded);
                assert_eq!(receiver.unpack(&forwarded, 0, &to.items(0, 1)), Ok(middle));
                assert_eq!(
                    receiver.unpack(&forwarded, middle, &to.items(1, 1)),
                    Ok(end)
                );
                assert_eq!(contents(&to), held_by(receiver));
            }
        }
    });
}

#[test]
fn a_homogeneous_unit_is_the_buffer_s_own_bytes() {
    let codec = Codec::new(
        Representation::WASM32.big_endian(),
        Representation::WASM32.big_endian(),
        false,
    );
    let (data, packed) = (holding(&hex("01020304"), named("LONG")), unit(6));
    assert_eq!(
        (
            codec.packed_size(1, named("LONG")),
            codec.pack(&data, &packed, 1)
        ),
        (Ok(4), Ok(5))
    );
    assert_eq!(contents(&packed), hex("00 01020304 00"));
}

#[test]
fn a_unit_without_a_header_crosses_unchanged_and_unpacks_everywhere() {
    let (sender, receiver) = (emulating("s390x"), codecs().pop().unwrap());
    let (packed, received, to) = (unit(6), unit(6), Buffer::scratch(1, named("LONG")));
    assert_eq!(
        sender.pack(&holding(&hex("01020304"), named("LONG")), &packed, 2),
        Ok(6)
    );
    assert_eq!(send(sender, packed, receiver, &received), 6);
    assert_eq!(
        (receiver.unpack(&received, 2, &to), contents(&to)),
        (Ok(6), hex("04030201"))
    );
}

#[test]
fn passing_the_end_of_a_unit_is_an_error_that_writes_nothing() {
    let (data, packed) = (holding(&[7; 8], named("INT")), unit(15));
    for position in [0, 8, 16, usize::MAX] {
        assert_eq!(
            emulating("mips")
                .pack(&data, &packed, position)
                .unwrap_err()
                .class(),
            15
        );
    }
    assert_eq!(
        external32::unpack(&packed, 8, &data).unwrap_err().class(),
        15
    );
    assert_eq!(
        (contents(&packed), contents(&data)),
        (vec![0; 15], vec![7; 8])
    );
    assert_eq!(
        external32::packed_size(u64::MAX, named("INT"))
            .unwrap_err()
            .class(),
        2
    );
}

#[test]
fn external32_is_exact() {
    // Values in Wasm's order, and as the standard's tables have them.
    let cases = [
        (
            "PACKED BYTE CHAR SIGNED_CHAR UNSIGNED_CHAR INT8_T UINT8_T CHARACTER INTEGER1",
            "9c",
            "9c",
        ),
        ("C_BOOL CXX_BOOL", "01", "01"),
        (
            "SHORT UNSIGNED_SHORT INT16_T UINT16_T INTEGER2 REAL2",
            "feff",
            "fffe",
        ),
        (
            "INT UNSIGNED LONG UNSIGNED_LONG INT32_T UINT32_T INTEGER INTEGER4 LOGICAL",
            "040302f1",
            "f1020304",
        ),
        (
            "LONG_LONG UNSIGNED_LONG_LONG INT64_T UINT64_T COUNT OFFSET INTEGER8",
            "08070605040302f1",
            "f102030405060708",
        ),
        ("AINT", "feffffff", "fffffffffffffffe"),
        ("WCHAR", "fdff0000", "fffd"),
        ("FLOAT REAL REAL4", "0000c03f", "3fc00000"),
        (
            "DOUBLE DOUBLE_PRECISION REAL8",
            "9a9999999999b9bf",
            "bfb999999999999a",
        ),
        (
            "LONG_DOUBLE REAL16 INTEGER16",
            "9a999999999999999999999999 99fb3f",
            "3ffb999999999999999999999999999a",
        ),
        (
            "C_FLOAT_COMPLEX CXX_FLOAT_COMPLEX COMPLEX COMPLEX8",
            "0000803f 000000c0",
            "3f800000 c0000000",
        ),
        (
            "C_DOUBLE_COMPLEX DOUBLE_COMPLEX",
            "000000000000f03f 00000000000000c0",
            "3ff0000000000000 c000000000000000",
        ),
        ("SHORT_INT", "0201 06050403", "0102 03040506"),
        (
            "DOUBLE_INT",
            "000000000000f03f 07000000",
            "3ff0000000000000 00000007",
        ),
    ];
    for (names, native, external) in cases {
        let (native, external) = (hex(native).repeat(70), hex(external).repeat(70));
        for datatype in names.split(' ').map(named) {
            let (packed, to) = (
                unit(external.len() as u64 + 1),
                Buffer::scratch(70, datatype),
            );
            assert_eq!(
                external32::packed_size(70, datatype),
                Ok(external.len() as u64),
                "{datatype:?}"
            );
            assert_eq!(
                external32::pack(&holding(&native, datatype), &packed, 1),
                Ok(packed.len())
            );
            assert_eq!(contents(&packed)[1..], external, "{datatype:?}");
            assert_eq!(external32::unpack(&packed, 1, &to), Ok(packed.len()));
            assert_eq!(contents(&to), native, "{datatype:?}");
        }
    }
}

#[test]
fn external32_refuses_values_that_do_not_fit() {
    let emoji = holding(&0x1f600_u32.to_le_bytes(), named("WCHAR"));
    assert_eq!(
        external32::pack(&emoji, &unit(2), 0).unwrap_err().class(),
        59
    );
    let far = holding(&(1_u64 << 31).to_be_bytes(), Datatype::byte());
    assert_eq!(
        external32::unpack(&far, 0, &Buffer::scratch(1, named("AINT")))
            .unwrap_err()
            .class(),
        59
    );
}
