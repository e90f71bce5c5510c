//! Constructors, queries and limits.

use wasmpi_marshal::{
    Buffer, Datatype, DistributedDimension, Distribution, MAX_TYPE_DEPTH, Memory, Mismatch,
    Representation, Signature, Slice,
};

use crate::model::Model;
use crate::support::{contents, for_seeds, named, predefined};

#[test]
fn sizes_and_bounds_follow_the_type_map() {
    for_seeds(3000, |rng| {
        let model = Model::random(rng);
        let (real, offsets) = (&model.real, model.offsets(1));
        assert_eq!(real.size(), offsets.len() as u64);
        assert_eq!(
            real.lower_bound(),
            model.bounds.map_or(0, |bounds| bounds.0)
        );
        assert_eq!(real.extent(), model.extent());
        let low = offsets.iter().min().map_or(0, |low| *low);
        let high = offsets.iter().max().map_or(0, |last| last + 1);
        assert_eq!(
            (real.true_lower_bound(), real.true_extent()),
            (low, high - low)
        );
    });
}

#[test]
fn elements_are_counted_in_every_representation() {
    for_seeds(1000, |rng| {
        let model = Model::random(rng);
        if model.entries.is_empty() {
            assert_eq!(
                model.real.measure(0, Representation::WASM32),
                (Some(0), Some(0))
            );
            assert_eq!(model.real.measure(1, Representation::WASM32), (None, None));
            return;
        }
        let elements = rng.usize(..3 * model.entries.len());
        let mut basics = model.entries.iter().cycle().map(|entry| entry.1);
        let taken: Vec<_> = basics.by_ref().take(elements).collect();
        let next = basics.next().unwrap();
        let items = elements
            .is_multiple_of(model.entries.len())
            .then_some((elements / model.entries.len()) as u64);
        for &(_, representation) in Representation::MACHINES {
            let bytes = taken
                .iter()
                .map(|basic| basic.size_in(representation))
                .sum();
            assert_eq!(
                model.real.measure(bytes, representation),
                (items, Some(elements as u64))
            );
            if next.size() > 1 {
                assert_eq!(model.real.measure(bytes + 1, representation), (None, None));
            }
        }
        let bytes = taken.iter().map(|basic| basic.size()).sum();
        assert_eq!(model.real.bytes_of_elements(elements as u64), Some(bytes));
    });
}

#[test]
fn the_first_mismatch_is_found() {
    for_seeds(2000, |rng| {
        let sender = Model::random(rng);
        let receiver = match rng.u32(..3) {
            0 => Model::random(rng),
            1 => sender.strided(rng),
            _ => {
                let mut copy = sender.clone();
                if !copy.entries.is_empty() && rng.bool() {
                    let changed = rng.usize(..copy.entries.len());
                    copy.entries[changed].1 = named("UINT16_T");
                }
                let fields: Vec<_> = copy
                    .entries
                    .iter()
                    .map(|&(offset, basic)| (offset, 1, basic.clone()))
                    .collect();
                copy.real = Datatype::structure(&fields).unwrap();
                copy
            }
        };
        let counts = (rng.usize(..5), rng.usize(..5));
        let handles = |model: &Model, count| {
            model
                .entries
                .iter()
                .map(|entry| entry.1.handle())
                .collect::<Vec<_>>()
                .repeat(count)
        };
        let pairs = handles(&sender, counts.0)
            .into_iter()
            .zip(handles(&receiver, counts.1));
        let expected = (0..)
            .zip(pairs)
            .find(|(_, (sent, received))| sent != received)
            .map(|found| found.0);
        let shipped: Signature =
            rmp_serde::from_slice(&rmp_serde::to_vec(&sender.real.signature()).unwrap()).unwrap();
        let found = shipped.mismatch(counts.0 as u64, &receiver.real.signature(), counts.1 as u64);
        assert_eq!(found.map(|mismatch| mismatch.element), expected);
    });
}

#[test]
fn a_mismatch_names_both_types_and_packed_matches_all() {
    let pair = named("DOUBLE_INT").signature();
    let expected = Mismatch {
        element: 1,
        sent: "MPI_INT",
        received: "MPI_DOUBLE",
    };
    assert_eq!(
        pair.mismatch(1, &named("DOUBLE").signature(), 2),
        Some(expected)
    );
    assert_eq!(pair.mismatch(1, &named("PACKED").signature(), 12), None);
    assert_eq!(
        named("2INT")
            .signature()
            .mismatch(u64::MAX, &named("INT").signature(), u64::MAX),
        None
    );
    assert!(named("BYTE").signature().is_untyped() && !named("CHAR").signature().is_untyped());
}

#[test]
fn a_type_survives_the_wire() {
    for_seeds(1000, |rng| {
        let mut model = Model::random(rng);
        let describe = |real: &Datatype| {
            (
                real.name(),
                real.lower_bound(),
                real.extent(),
                real.true_extent(),
            )
        };
        let decoded = Datatype::from_wire(&model.real.to_wire()).unwrap();
        assert_eq!(describe(&decoded), describe(&model.real));
        assert_eq!(
            decoded.signature().mismatch(2, &model.real.signature(), 2),
            None
        );
        model.real = decoded;
        let instance = model.instance(rng, 2);
        assert_eq!(contents(&instance.buffer), instance.packed());
    });
}

#[test]
fn a_damaged_encoding_is_refused_or_gives_a_sound_type() {
    for_seeds(5000, |rng| {
        let mut wire = Model::random(rng).real.to_wire();
        assert_eq!(
            Datatype::from_wire(&wire[..wire.len() - 1])
                .unwrap_err()
                .class(),
            3
        );
        let position = rng.usize(..wire.len());
        wire[position] = rng.u8(..);
        let Ok(datatype) = Datatype::from_wire(&wire) else {
            return;
        };
        let (margin, span) = (64, datatype.true_extent().min(1 << 16) as usize);
        let memory = Memory::host([vec![1; margin], vec![0; span], vec![1; margin]].concat());
        if span < 1 << 16 && datatype.size() < 1 << 20 {
            let buffer = Buffer::new(
                &memory,
                margin as i64 - datatype.true_lower_bound(),
                1,
                &datatype,
            )
            .unwrap();
            assert_eq!(contents(&buffer), vec![0; datatype.size() as usize]);
        }
    });
}

#[test]
fn every_predefined_type_is_one_word_and_knows_its_handle() {
    assert_eq!(size_of::<Datatype>(), size_of::<usize>());
    assert_eq!(predefined().count(), 70);
    for datatype in predefined() {
        assert_eq!(
            Datatype::predefined(datatype.handle().unwrap(), Representation::WASM64)
                .unwrap()
                .name(),
            datatype.name()
        );
        assert_eq!(datatype.unit().unwrap().handle(), datatype.handle());
    }
    for handle in [0x200, u32::MAX] {
        assert!(Datatype::predefined(handle, Representation::WASM32).is_none());
    }
}

#[test]
fn the_compiled_form_does_not_grow_with_counts() {
    let cube = |edge| {
        let slice = Slice {
            size: edge + 2,
            length: edge,
            start: 1,
        };
        Datatype::subarray(&[slice; 3], false, named("SHORT_INT")).unwrap()
    };
    assert_eq!(cube(100_000).size(), 6 * 100_000_u64.pow(3));
    assert_eq!(cube(100_000).footprint(), cube(100).footprint());
}

#[test]
fn sizes_past_the_limit_are_refused() {
    let int = named("INT");
    let attempts = [
        Datatype::strided(u64::MAX, u64::MAX, 0, int),
        Datatype::strided(1 << 40, 1 << 40, 0, int),
        Datatype::strided(3, 1, i64::MIN, int),
        Datatype::indexed(&[(i64::MAX, 1)], int),
        Datatype::indexed(&[(0, 1 << 57); 40], int),
        Datatype::structure(&[(i64::MIN, 1, int.clone())]),
        Datatype::resized(int, i64::MAX, i64::MAX),
        Datatype::subarray(
            &[Slice {
                size: i64::MAX,
                length: 1,
                start: 0,
            }],
            true,
            int,
        ),
    ];
    for attempt in attempts {
        assert_eq!(attempt.unwrap_err().class(), 3);
    }
    let empty = Datatype::strided(0, u64::MAX, i64::MAX, int).unwrap();
    assert_eq!(
        Datatype::strided(u64::MAX, u64::MAX, i64::MAX, &empty)
            .unwrap()
            .size(),
        0
    );
}

#[test]
fn the_deepest_type_works_on_a_small_stack_and_a_deeper_one_is_refused() {
    let test = || {
        let (mut datatype, mut levels) = (Datatype::strided(9, 1, 8, named("INT")).unwrap(), 0);
        let error = loop {
            let fields = [
                (0, 1, datatype.clone()),
                (
                    datatype.extent() + 4,
                    1,
                    named(["LONG", "FLOAT"][levels % 2]).clone(),
                ),
            ];
            match Datatype::structure(&fields) {
                Ok(deeper) => (datatype, levels) = (deeper, levels + 1),
                Err(error) => break error,
            }
        };
        assert_eq!((error.class(), levels), (3, MAX_TYPE_DEPTH as usize));
        let datatype = Datatype::from_wire(&datatype.to_wire()).unwrap();
        let buffer = || Buffer::new(&Memory::host(vec![0; 1 << 16]), 0, 2, &datatype).unwrap();
        let codec = crate::support::emulating("s390x");
        let (sent, representation) = codec.outgoing(buffer()).unwrap();
        assert_eq!(
            codec
                .deliver(sent.source(), representation, &buffer())
                .bytes,
            buffer().len()
        );
        buffer().write(0, buffer().source());
    };
    std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn shared_parts_cost_no_exponential_time() {
    let doubled = |item: Datatype, level: u64| {
        let fields = [
            (0, 1, item.clone()),
            (1, level % 2, named("CHAR").clone()),
            (3, 1, item),
        ];
        Datatype::structure(&fields).unwrap()
    };
    let huge = (0..50).fold(named("SHORT_INT").clone(), doubled);
    assert!(huge.size() > 1 << 50 && huge.footprint() < 1 << 20 && huge.to_wire().len() < 1 << 16);
    assert_eq!(
        huge.measure(huge.size() - 4, Representation::WASM32).1,
        Some(huge.signature().elements() - 1)
    );
    assert_eq!(
        Buffer::new(&Memory::host(vec![0; 4096]), 0, 1, &huge)
            .unwrap_err()
            .class(),
        2
    );
}

#[test]
fn array_errors_name_the_value_and_its_range() {
    let slices = [
        Slice {
            size: 4,
            length: 2,
            start: 0,
        },
        Slice {
            size: 10,
            length: 4,
            start: 7,
        },
    ];
    let error = Datatype::subarray(&slices, false, named("INT")).unwrap_err();
    assert_eq!(
        (error.class(), error.to_string().as_str()),
        (13, "the start of dimension 1 is 7; it must be from 0 to 6")
    );
    assert_eq!(
        Datatype::subarray(&[], false, named("INT"))
            .unwrap_err()
            .class(),
        13
    );

    let attempt = |total, process, processes, distribution| {
        let dimension = DistributedDimension {
            size: 10,
            processes,
            distribution,
        };
        Datatype::distributed_array(total, process, &[dimension], false, named("INT"))
            .map_err(|error| error.to_string())
    };
    assert!(
        attempt(2, 0, 2, Distribution::Block(Some(4)))
            .unwrap_err()
            .contains("block size of dimension 0 is 4")
    );
    assert!(
        attempt(2, 0, 2, Distribution::Cyclic(Some(0)))
            .unwrap_err()
            .contains("block size of dimension 0 is 0")
    );
    assert!(
        attempt(2, 2, 2, Distribution::Cyclic(None))
            .unwrap_err()
            .contains("rank is 2")
    );
    assert!(
        attempt(4, 0, 2, Distribution::Cyclic(None))
            .unwrap_err()
            .contains("in the grid is 2")
    );
    assert!(
        attempt(4, 0, 0, Distribution::Cyclic(None))
            .unwrap_err()
            .contains("dimension 0 is 0")
    );
    assert_eq!(
        attempt(2, 1, 2, Distribution::Cyclic(Some(i64::MAX)))
            .unwrap()
            .size(),
        0
    );
}
