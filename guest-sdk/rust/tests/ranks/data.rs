#![forbid(unsafe_code)]

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wasmpi_sdk::*;

use crate::world;

#[derive(Clone, Copy, Data, Debug, Default, PartialEq)]
struct Pair<T>(u8, T);

#[derive(Clone, Copy, Data, Debug, Default, PartialEq)]
struct Record {
    kind: u16,
    matrix: [[f32; 2]; 2],
    nested: [Pair<Pair<i64>>; 2],
    last: u8,
}

impl Record {
    fn sample(seed: u8) -> Self {
        let pair = Pair(seed, Pair(2, -0x0102_0304_0506));
        Self {
            kind: 0x0a0b,
            matrix: [[1.5, 2.5], [3.5, seed.into()]],
            nested: [pair; 2],
            last: 9,
        }
    }
}

#[test]
fn structs_arrive_whole() -> Result<()> {
    let (world, rank, size) = world();
    let mine = vec![Record::sample(rank as u8); rank + 1];
    let send = world.nonblocking().send(mine, (rank + 1) % size, 0)?;
    let (records, Status { source, count, .. }) = world.receive_vec::<Record>(Any, 0)?;
    assert_eq!(records, vec![Record::sample(source as u8); count]);
    assert_eq!(count, source + 1);

    let all = world.all_gather_dynamic(send.wait()?.0, Allocate)?;
    for (source, records) in all.iter() {
        assert_eq!(records, vec![Record::sample(source as u8); source + 1]);
    }
    Ok(())
}

#[test]
fn structs_are_converted_between_byte_orders() -> Result<()> {
    #[derive(Clone, Copy, Data, Debug, PartialEq)]
    #[repr(C, packed)]
    struct Header(u8, u32, [u16; 2]);

    let (_, rank, size) = world();
    let big = rank % 2 == 1;
    let session = Session::open_with(&[("byte_order", if big { "big" } else { "little" })])?;
    let mixed = session.group("mpi://WORLD")?.communicator("mixed")?;
    assert!(mixed.is_heterogeneous() || size == 1);
    let header = match big {
        true => Header(1, 2_u32.to_be(), [3, 4].map(u16::to_be)),
        false => Header(1, 2, [3, 4]),
    };
    assert_eq!(mixed.all_gather_vec(&header)?, vec![header; size]);
    assert_eq!(mixed.all_gather_serialized(&1000)?, vec![1000; size]);
    Ok(())
}

#[test]
fn serde_values_arrive_whole() -> Result<()> {
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    enum Task {
        Stop,
        Count {
            #[serde(default, skip_serializing_if = "Option::is_none")]
            limit: Option<u8>,
            words: BTreeMap<String, usize>,
        },
    }
    let task = |rank| match rank {
        1 => Task::Stop,
        _ => Task::Count {
            limit: None,
            words: BTreeMap::from([("é".repeat(rank), rank)]),
        },
    };
    let (world, rank, size) = world();
    let all = world.all_gather_serialized(&task(rank))?;
    assert_eq!(all, Vec::from_iter((0..size).map(task)));
    Ok(())
}
