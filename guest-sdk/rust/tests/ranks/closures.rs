use std::{cell::Cell, mem, rc::Rc};

use wasmpi_sdk::*;

use crate::world;

/// `x * scale + shift`. Composition is associative, and not commutative.
#[derive(Clone, Copy, Data, Debug, PartialEq)]
#[repr(C)]
struct Affine {
    scale: u64,
    /// Followed by padding, which the host need not make room for.
    shift: u8,
}

impl Affine {
    fn of(rank: usize) -> Self {
        let (scale, shift) = (2 * rank as u64 + 3, rank as u8 + 2);
        Self { scale, shift }
    }

    fn then(self, next: Self) -> Self {
        let shift = self.shift.wrapping_mul(next.scale as u8);
        Self {
            scale: self.scale.wrapping_mul(next.scale),
            shift: shift.wrapping_add(next.shift),
        }
    }

    fn up_to(ranks: usize) -> Self {
        (0..ranks).map(Self::of).reduce(Self::then).unwrap()
    }
}

#[test]
fn operands_come_in_order_of_rank() -> Result<()> {
    let (world, rank, size) = world();
    for count in [1, 3, 20_000] {
        let mine = vec![Affine::of(rank); count];
        let mut result = mine.clone();
        world.all_reduce(&mine, &mut result, Affine::then)?;
        assert!(result == vec![Affine::up_to(size); count]);
        world.scan(&mine, &mut result, Affine::then)?;
        assert!(result == vec![Affine::up_to(rank + 1); count]);
    }
    Ok(())
}

#[test]
fn any_wait_serves_any_operation() -> Result<()> {
    let (world, rank, size) = world();
    let start = |bias: usize| {
        let add = move |a: usize, b: usize| a + b + bias;
        world.nonblocking().all_reduce(vec![rank], vec![0], add)
    };
    let sums = (0..8).map(start).collect::<Result<Vec<_>, _>>()?;
    let gather = world
        .nonblocking()
        .all_gather_dynamic(vec![rank], Allocate)?;
    // The last rank takes part in the barrier only once it has every result.
    let other = world.duplicate()?;
    while rank == size - 1 && !(gather.is_done() && sums.iter().all(Request::is_done)) {}
    other.barrier()?;

    for (bias, sum) in sums.into_iter().enumerate().rev() {
        assert_eq!(sum.wait()?.0.1, [(size - 1) * (size + 2 * bias) / 2]);
    }
    assert_eq!(gather.wait()?.1.items, Vec::from_iter(0..size));
    Ok(())
}

#[test]
fn a_set_serves_closures() -> Result<()> {
    let (world, _, size) = world();
    let mut set = RequestSet::new();
    for value in 0..8 {
        let add = |a: usize, b: usize| a + b;
        set.push(world.nonblocking().all_reduce(vec![value], vec![0], add)?);
    }
    for (value, result) in set {
        assert_eq!(result?.0.1, [value * size]);
    }
    Ok(())
}

#[test]
fn a_closure_lives_as_long_as_its_operation() -> Result<()> {
    let (world, _, size) = world();
    let calls = Rc::new(Cell::new(0));
    let counting = || {
        let calls = calls.clone();
        move |a: usize, b: usize| {
            calls.set(calls.get() + 1);
            a + b
        }
    };
    assert_eq!(world.all_reduce_value(1, counting())?, size);
    assert_eq!(Rc::strong_count(&calls), 1);

    let mut sum = world
        .persistent()
        .all_reduce(vec![1], vec![0], counting())?;
    for _ in 0..3 {
        sum.run()?;
        assert_eq!(sum.buffers()?.1, [size]);
    }
    drop(sum);
    assert_eq!(Rc::strong_count(&calls), 1);
    assert!(world.all_reduce_value(calls.get(), op::Sum)? >= 4 * (size - 1));
    Ok(())
}

#[test]
fn a_forgotten_reduction_still_serves_its_peers() -> Result<()> {
    let (world, rank, size) = world();
    let table = [0, 1].to_vec();
    let add = move |a: usize, b: usize| a + b * table[1];
    let sum = world.nonblocking().all_reduce(vec![1], vec![0], add)?;
    match rank % 3 {
        0 => assert_eq!(sum.wait()?.0.1, [size]),
        1 => drop(sum),
        _ => mem::forget(sum),
    }
    world.barrier()
}

#[test]
fn a_sink_can_start_and_drop_operations() -> Result<()> {
    let (world, rank, size) = world();
    let reply = Each::new(|source, items: &[Affine]| {
        drop(world.nonblocking().send(items.to_vec(), source, 0));
    });
    let mine = [Affine::of(rank); 3];
    world.all_to_all_dynamic((0..size).map(|peer| (peer, &mine)), reply)?;
    for peer in 0..size {
        assert_eq!(world.receive_vec::<Affine>(peer, 0)?.0, mine);
    }
    Ok(())
}
