//! 32-bit guests beside 64-bit ones.

use wasmpi_marshal::{
    Buffer, Codec, Datatype, Differences, Operator, Profile, Reduction, Representation, external32,
};

use crate::support::{contents, hex, holding, machine, named};

const NARROW: Representation = Representation::WASM32;
const WIDE: Representation = Representation::WASM64;
const VALUE_TOO_LARGE: u32 = 59;

fn typed(name: &str, guest: Representation) -> &'static Datatype {
    named(name).in_memory(guest).unwrap()
}

fn longs(values: &[i64], guest: Representation) -> Buffer {
    let long = typed("LONG", guest);
    let bytes = |value: &i64| value.to_le_bytes()[..long.size() as usize].to_vec();
    holding(&values.iter().flat_map(bytes).collect::<Vec<_>>(), long)
}

fn codecs<const N: usize>(members: [Profile; N]) -> [Codec; N] {
    members.map(|member| Differences::among(&members).unwrap().codec(member))
}

/// Gives the class of the receiver's error.
fn send(sender: Codec, data: &Buffer, receiver: Codec, to: &Buffer) -> Option<u32> {
    let (message, representation) = sender.outgoing(data.clone()).unwrap();
    let delivery = receiver.deliver(message.source(), representation, to);
    assert_eq!(delivery.bytes, to.len());
    delivery.error.map(|error| error.class())
}

#[test]
fn a_64_bit_guest_has_the_sizes_of_linux() {
    for (name, size, extent) in [
        ("LONG", 8, 8),
        ("UNSIGNED_LONG", 8, 8),
        ("AINT", 8, 8),
        ("LONG_INT", 12, 16),
        ("WCHAR", 4, 4),
    ] {
        let datatype = typed(name, WIDE);
        assert_eq!(
            (datatype.size(), datatype.extent()),
            (size, extent),
            "{name}"
        );
    }
    assert_eq!(typed("LONG_INT", WIDE).bytes_of_elements(3), Some(20));
    let unit = Buffer::from_vec(vec![0; 4]);
    assert_eq!(external32::pack(&longs(&[-2], WIDE), &unit, 0), Ok(4));
    assert_eq!(contents(&unit), hex("fffffffe"));
    let too_large = external32::pack(&longs(&[1 << 31], WIDE), &unit, 0);
    assert_eq!(too_large.unwrap_err().class(), VALUE_TOO_LARGE);
}

#[test]
fn guests_are_unlike_if_their_memories_or_their_machines_are() {
    let as_aarch64 = |memory| Profile {
        memory,
        machine: machine("aarch64"),
    };
    assert_eq!(
        Differences::among(&[Profile::plain(WIDE), as_aarch64(WIDE)]),
        None
    );
    assert!(Differences::among(&[Profile::plain(WIDE), as_aarch64(NARROW)]).is_some());
}

#[test]
fn longs_convert_between_all_profiles_typed_or_packed() {
    let values = [-1, i32::MIN.into(), i32::MAX.into(), 7];
    let profiles = [NARROW, WIDE].into_iter().flat_map(|memory| {
        let machines = Representation::MACHINES.iter();
        machines.map(move |&(_, machine)| Profile { memory, machine })
    });
    for first in profiles.clone() {
        for second in profiles.clone().filter(|&second| second != first) {
            let [sender, receiver] = codecs([first, second]);
            let (data, expected) = (longs(&values, first.memory), longs(&values, second.memory));
            let bound = sender.packed_size(4, data.datatype()).unwrap();
            assert_eq!(receiver.packed_size(4, expected.datatype()), Ok(bound));
            let unit = Buffer::scratch(bound, named("PACKED"));
            let unit = unit.items(0, sender.pack(&data, &unit, 0).unwrap() as u64);
            for message in [&data, &unit] {
                let [direct, unpacked] = [(); 2].map(|()| longs(&[0; 4], second.memory));
                let received = Buffer::scratch(unit.count(), named("PACKED"));
                assert_eq!(send(sender, message, receiver, &direct), None);
                assert_eq!(send(sender, message, receiver, &received), None);
                assert_eq!(receiver.unpack(&received, 0, &unpacked), Ok(unit.len()));
                assert_eq!(contents(&direct), contents(&expected));
                assert_eq!(contents(&unpacked), contents(&expected));
            }
        }
    }
}

#[test]
fn guests_that_differ_only_in_width_pack_without_a_header() {
    let [narrow, wide] = codecs([NARROW, WIDE].map(Profile::plain));
    for codec in [narrow, wide] {
        let unit = Buffer::scratch(12, named("PACKED"));
        assert_eq!(codec.packed_size(1, named("INT")), Ok(4));
        assert_eq!(
            codec.pack(&holding(&hex("01000000"), named("INT")), &unit, 0),
            Ok(4)
        );
        assert_eq!(codec.pack(&longs(&[-2], codec.memory()), &unit, 4), Ok(12));
        assert_eq!(contents(&unit), hex("01000000 feffffffffffffff"));
    }
    let error = send(wide, &longs(&[1 << 31], WIDE), narrow, &longs(&[0], NARROW));
    assert_eq!(error, Some(VALUE_TOO_LARGE));
}

#[test]
fn only_a_long_for_a_32_bit_guest_needs_more_than_a_copy() {
    let [narrow, wide] = codecs([NARROW, WIDE].map(Profile::plain));
    for (receiver, sender, copies_longs) in [(narrow, wide, false), (wide, narrow, true)] {
        let copies = |name| receiver.only_copies(sender.wire(), typed(name, receiver.memory()));
        assert_eq!(
            ["DOUBLE", "PACKED", "LONG"].map(copies),
            [true, true, copies_longs]
        );
    }
    let [big, _] = codecs([NARROW.big_endian(), WIDE].map(Profile::plain));
    assert!(!big.only_copies(wide.wire(), named("DOUBLE")));
}

#[test]
fn a_target_reads_a_type_as_it_would_have_made_it() {
    let [narrow, wide] = codecs([NARROW, WIDE].map(Profile::plain));
    let every_other = |guest| {
        let long = typed("LONG", guest);
        Datatype::strided(3, 1, 2 * long.extent(), long).unwrap()
    };
    assert!(wide.held(&every_other(NARROW)).is_err());
    let made = every_other(NARROW).with_twin(every_other(WIDE)).unwrap();
    let arrived = Datatype::from_wire(&made.to_wire()).unwrap();
    let extents = [narrow, wide].map(|target| target.held(&arrived).unwrap().extent());
    assert_eq!(extents, [20, 40]);
}

#[test]
fn reductions_use_the_width_of_the_datatype() {
    let fold = |operator, left: &Buffer, right: &Buffer| {
        let reduction = Reduction::new(operator, left.datatype(), WIDE).unwrap();
        reduction.fold(&[left.source(), right.source()], left);
        contents(left)
    };
    let sum = fold(
        Operator::Sum,
        &longs(&[u32::MAX.into()], WIDE),
        &longs(&[1], WIDE),
    );
    assert_eq!(sum, contents(&longs(&[1 << 32], WIDE)));
    let pair = |digits| holding(&hex(digits), typed("LONG_INT", WIDE));
    let (small, large) = ("0900000000000000 01000000", "0000000001000000 02000000");
    assert_eq!(
        fold(Operator::MaxLoc, &pair(small), &pair(large)),
        hex(large)
    );
}

#[test]
fn a_sum_that_only_a_32_bit_guest_would_wrap_is_an_error() {
    let check = |operator: Operator, name, last: [i64; 3]| {
        let operands = last.map(|last| longs(&[&[1; 300][..], &[last]].concat(), NARROW));
        let inputs = operands.each_ref().map(|operand| operand.source());
        let outcome = operator.check_overflow(named(name), NARROW, &inputs);
        outcome.map_err(|error| error.class())
    };
    let most = i32::MAX.into();
    assert_eq!(check(Operator::Sum, "LONG", [most, 1, -1]), Ok(()));
    assert_eq!(
        check(Operator::Sum, "LONG", [most, 1, 0]),
        Err(VALUE_TOO_LARGE)
    );
    assert_eq!(
        check(Operator::Sum, "UNSIGNED_LONG", [most, most, 1]),
        Ok(())
    );
    assert_eq!(
        check(Operator::Prod, "UNSIGNED_LONG", [most, 3, 1]),
        Err(VALUE_TOO_LARGE)
    );
    assert_eq!(check(Operator::Sum, "INT", [most, 1, 0]), Ok(()));
}
