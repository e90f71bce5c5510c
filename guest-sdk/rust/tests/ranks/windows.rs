use std::mem;

use wasmpi_sdk::{op::Sum, *};

use crate::{allocator::LIVE_BYTES, assert_fails, world};

#[test]
fn structs_go_through_windows() -> Result<()> {
    #[derive(Clone, Copy, Data, Debug, Default, PartialEq)]
    struct Entry(u8, f64);

    let (world, rank, size) = world();
    let (entry, all) = (|rank| Entry(rank as u8, 0.5), world.group()?);
    let window = world.window(vec![Entry::default(); size])?;
    let mine = entry(rank);
    window.fence(|epoch| epoch.put_all(&mine, &all, rank))?;

    let mut ends = [Entry::default(); 3];
    let outer = Datatype::item().strided(1, 1, 0)?;
    window.fence(|epoch| epoch.get(View::new(&mut ends, &outer).at(2), 0, size - 1))?;
    assert_eq!(ends, [Entry::default(), Entry::default(), entry(size - 1)]);
    assert_eq!(window.free()?, Vec::from_iter((0..size).map(entry)));
    Ok(())
}

#[test]
fn an_epoch_is_closed_after_an_error() -> Result<()> {
    let (world, rank, size) = world();
    let window = world.window(vec![7; 2])?;
    let mut item = 0;
    let outside = window.fence(|epoch| {
        epoch.get(&mut item, (rank + 1) % size, 1)?;
        epoch.put(&[1, 2], rank, 1)
    });
    assert_fails(outside, ErrorKind::WindowRange, "");
    assert_eq!(item, 7);

    let outside = window.lock(0, Lock::Exclusive, |epoch| epoch.fetch(1, Sum, 0, 2));
    assert_fails(outside, ErrorKind::WindowRange, "");
    window.lock(0, Lock::Exclusive, |_| Ok(()))?;
    assert_eq!(window.free()?, [7, 7]);
    Ok(())
}

#[test]
fn an_inner_epoch_cannot_lend_to_an_outer_one() -> Result<()> {
    let (world, _, size) = world();
    let (window, all) = (world.window(vec![0])?, world.group()?);
    let first = all.select([0])?;
    for inner in 1..size {
        window.lock(0, Lock::Shared, |_| {
            let mut item = 0;
            let get = window.lock(inner, Lock::Shared, |epoch| epoch.get(&mut item, 0, 0));
            assert_fails(get, ErrorKind::WindowSynchronization, "not 0");
            let get = window.lock(inner, Lock::Shared, |epoch| {
                epoch.get_all(&mut item, &first, 0)
            });
            assert_fails(get, ErrorKind::WindowSynchronization, "not 0");
            Ok(())
        })?;
    }
    // Nor to the epoch that a closing fence leaves open.
    window.fence(|_| Ok(()))?;
    let get = window.access(&all.select([])?, |epoch| epoch.put(&1, 0, 0));
    assert_fails(get, ErrorKind::WindowSynchronization, "");
    Ok(())
}

#[test]
fn a_dropped_window_lasts_while_others_use_it() -> Result<()> {
    let (world, rank, _) = world();
    let window = world.window(vec![7; 1000])?;
    if rank == 0 {
        drop(window);
        return world.barrier();
    }
    world.barrier()?;
    assert_eq!(
        window.lock_all(|epoch| epoch.fetch(0, op::NoOp, 0, 999))?,
        7
    );
    Ok(())
}

#[test]
fn dropped_windows_are_released() -> Result<()> {
    let (world, ..) = world();
    let before = LIVE_BYTES.get();
    for _ in 0..100 {
        drop(world.window(vec![0_u8; 100_000])?);
    }
    assert!(LIVE_BYTES.get() < before + 2_000_000);
    Ok(())
}

#[test]
fn detached_memory_is_out_of_reach() -> Result<()> {
    let (world, rank, _) = world();
    let window = world.dynamic_window()?;
    let (dropped, forgotten) = (window.attach(vec![1])?, window.attach(vec![2])?);
    let places = [dropped.displacement(0), forgotten.displacement(0)];
    drop(dropped);
    mem::forget(forgotten);
    let read = |place| window.lock_all(|epoch| epoch.fetch(0, op::NoOp, rank, place));
    assert_fails(read(places[0]), ErrorKind::WindowRange, "");
    assert_eq!(read(places[1])?, 2);
    Ok(())
}

#[test]
fn a_shared_window_is_one_block_that_is_released() -> Result<()> {
    let node = world().0.split_shared()?;
    let (rank, size, before) = (node.rank(), node.size(), LIVE_BYTES.get());
    for _ in 0..20 {
        let window = node.shared_window::<usize>(20_000)?;
        assert_eq!(window.local()[1].get(), 0);
        window.part((rank + 1) % size)?[0].set(rank);
        window.fence(|epoch| epoch.accumulate(&1, Sum, 0, 19_999))?;
        assert_eq!(window.local()[0].get(), (rank + size - 1) % size);
        assert_eq!(window.whole()?[19_999].get(), size);
        window.free()?;
    }
    assert!(LIVE_BYTES.get() < before + 100_000);
    Ok(())
}

#[test]
fn a_misaligned_part_is_refused() -> Result<()> {
    let node = world().0.split_shared()?;
    if node.rank() == 0 {
        return node.shared_window::<u8>(1).map(drop);
    }
    assert_fails(
        node.shared_window::<u64>(1),
        ErrorKind::Argument,
        "misaligned",
    );
    Ok(())
}
