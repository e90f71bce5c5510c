use std::{mem, rc::Rc};

use wasmpi_sdk::{op::Sum, *};

use crate::{
    allocator::{ALLOCATIONS, LIVE_BYTES},
    assert_fails, world,
};

/// Long enough that the receiver reads it from the sender's memory.
const LONG: usize = 100_000;

#[test]
fn hot_calls_do_not_allocate() -> Result<()> {
    #[derive(Clone, Copy, Data)]
    struct Point(f32, u8);

    let (world, rank, size) = world();
    let (left, right) = ((rank + size - 1) % size, (rank + 1) % size);
    let (mut outgoing, mut incoming) = (vec![Point(1.0, 2)], vec![Point(0.0, 0)]);
    let mut all = vec![0; size];
    let mut sum = world.persistent().all_reduce(vec![1], vec![0], Sum)?;
    let mut before = 0;
    for round in 0..3 {
        if round == 1 {
            before = ALLOCATIONS.get();
        }
        let receive = world.nonblocking().receive(incoming, left, 0)?;
        world.send(&outgoing, right, 0)?;
        incoming = receive.wait()?.0;
        let send = world.nonblocking().send(outgoing, right, 0)?;
        world.receive(&mut incoming, Any, Any)?;
        outgoing = send.wait()?.0;
        world.barrier()?;
        world.exchange(&outgoing, right, &mut incoming, left, 0)?;
        world.broadcast(&mut incoming, 0)?;
        world.all_gather(&rank, &mut all)?;
        world.all_reduce_value(1.5, Sum)?;
        all = world
            .nonblocking()
            .all_reduce(in_place(), all, Sum)?
            .wait()?
            .0
            .1;
        sum.run()?;
    }
    assert_eq!(ALLOCATIONS.get(), before);
    Ok(())
}

#[test]
fn a_dropped_or_forgotten_send_is_delivered() -> Result<()> {
    let (world, rank, size) = world();
    let send = |value| {
        world
            .nonblocking()
            .send(vec![value; LONG], (rank + 1) % size, 0)
    };
    drop(send(1)?);
    mem::forget(send(2)?);
    let mut again = world
        .persistent()
        .send(vec![3; LONG], (rank + 1) % size, 0)?;
    again.start()?;
    drop(again);
    world.barrier()?;
    for value in 1..=3 {
        assert!(world.receive_vec::<i32>(Any, 0)?.0 == vec![value; LONG]);
    }
    world.barrier()
}

#[test]
fn a_dropped_receive_takes_no_message() -> Result<()> {
    let (world, rank, _) = world();
    drop(world.nonblocking().receive(vec![0], Any, Any)?);
    let mut persistent = world.persistent().receive(vec![0], Any, Any)?;
    persistent.start()?;
    drop(persistent);
    world.send_with(&7, rank, 0, Completion::Buffered)?;
    assert_eq!(world.receive_value::<i32>(rank, 0)?.0, 7);
    Ok(())
}

#[test]
fn a_forgotten_receive_writes_only_its_own_buffer() -> Result<()> {
    let (world, rank, _) = world();
    mem::forget(world.nonblocking().receive(vec![0; 64], rank, 0)?);
    let neighbors = vec![vec![0; 64]; 8];
    world.send_with(&[7; 64], rank, 0, Completion::Synchronous)?;
    assert_eq!(neighbors, [[0; 64]; 8]);
    Ok(())
}

#[test]
fn detached_buffers_are_released() -> Result<()> {
    let (world, rank, _) = world();
    let mut room = vec![0_u8; LONG];
    let before = LIVE_BYTES.get();
    for _ in 0..200 {
        world
            .nonblocking()
            .send(vec![1_u8; LONG], rank, 0)?
            .detach();
        world.receive(&mut room, rank, 0)?;
    }
    assert!(LIVE_BYTES.get() < before + 10 * LONG);
    Ok(())
}

#[test]
fn a_dropped_message_releases_its_sender() -> Result<()> {
    let (world, rank, _) = world();
    let send = world
        .nonblocking()
        .send_with(&7, rank, 0, Completion::Synchronous)?;
    drop(world.take(rank, 0)?);
    send.wait()?;
    assert!(world.try_probe(Any, Any)?.is_none());
    Ok(())
}

#[test]
fn a_failed_receive_hands_back_its_buffer() -> Result<()> {
    let (world, rank, _) = world();
    let (receive, line) = (world.nonblocking().receive(vec![0; 2], rank, 0)?, line!());
    world.send(&[1, 2, 3], rank, 0)?;
    let Failed { error, buffers } = receive.wait().unwrap_err();
    assert_eq!((error.kind(), buffers), (ErrorKind::Truncate, vec![1, 2]));
    assert_eq!(error.location().line(), line);
    Ok(())
}

#[test]
fn a_set_gives_each_request_once() -> Result<()> {
    let (world, rank, _) = world();
    let receive = |tag| world.nonblocking().receive(vec![0], rank, tag);
    let mut set = (0..100)
        .map(receive)
        .collect::<Result<RequestSet<_, _>, _>>()?;
    assert!(set.try_next().is_none());
    for first in [1, 0] {
        for tag in (first..100).step_by(2) {
            world.send(vec![tag; 1 + usize::from(tag % 10 == 0)], rank, tag)?;
        }
        let mut seen = Vec::new();
        for (number, result) in set.by_ref().take(50) {
            seen.push(number as u32);
            match number % 10 {
                0 => assert_fails(result, ErrorKind::Truncate, ""),
                _ => assert_eq!(result?.0, [number as u32]),
            }
        }
        seen.sort_unstable();
        assert_eq!(seen, Vec::from_iter((first..100).step_by(2)));
    }
    assert!(set.next().is_none());
    Ok(())
}

#[test]
fn no_request_gets_the_cause_of_another() -> Result<()> {
    let (world, rank, _) = world();
    let mut set = RequestSet::new();
    for length in [777, 888] {
        set.push(world.nonblocking().receive(vec![0_u8], rank, 0)?);
        world.send(vec![0_u8; length], rank, 0)?;
    }
    let mut results = set.wait_all().map(|(_, result)| result);
    assert_fails(results.next().unwrap(), ErrorKind::Truncate, "777");
    assert_fails(results.next().unwrap(), ErrorKind::Truncate, "together");
    Ok(())
}

#[test]
fn a_set_can_grow_or_be_dropped_between_outcomes() -> Result<()> {
    let (world, rank, _) = world();
    let shared = Rc::new(7);
    let send = || (world.nonblocking()).send_with(shared.clone(), rank, 0, Completion::Buffered);
    let mut set = RequestSet::from_iter([send()?, send()?, send()?]);
    let mut numbers = vec![set.next().unwrap().0];
    set.push(send()?);
    set.push(send()?);
    numbers.extend(set.by_ref().take(3).map(|(number, _)| number));
    assert_eq!((numbers, set.len()), (vec![0, 1, 2, 3], 1));
    drop(set);
    assert_eq!(Rc::strong_count(&shared), 1);
    (0..5).try_for_each(|_| world.receive(&mut 0, rank, 0).map(drop))
}

#[test]
fn sends_can_share_a_buffer() -> Result<()> {
    let (world, rank, size) = world();
    let shared = Rc::<[usize]>::from(vec![rank; LONG]);
    let send = |peer| world.nonblocking().send(shared.clone(), peer, 0);
    let sends = (0..size).map(send).collect::<Result<Vec<_>, _>>()?;
    for peer in 0..size {
        assert!(world.receive_vec::<usize>(peer, 0)?.0 == vec![peer; LONG]);
    }
    sends
        .into_iter()
        .try_for_each(|send| send.wait().map(drop))?;
    assert_eq!(Rc::strong_count(&shared), 1);
    Ok(())
}
