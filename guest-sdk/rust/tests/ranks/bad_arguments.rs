//! The host would accept most of these, since they stay inside the rank's memory.

use wasmpi_sdk::{
    Completion, ErrorKind::*, Here, Result, Varying, View, in_place, op::Sum, reduce_local,
    serialize,
};

use crate::{assert_fails, world};

#[test]
fn large_numbers_do_not_become_wildcards() {
    let (world, ..) = world();
    assert_fails(world.receive(&mut 0, usize::MAX, 0), Rank, "4294967295");
    assert_fails(world.send(&0, usize::MAX - 2, 0), Rank, "4294967293");
    assert_fails(world.broadcast(&mut 0, usize::MAX - 3), Rank, "4294967292");
    assert_fails(world.probe(0, u32::MAX - 1), Tag, "4294967294");
    assert_fails(world.split(-32766_i32 as usize), Argument, "4294934530");
    assert_fails(
        world.group().unwrap().select([usize::MAX]),
        Rank,
        "4294967295",
    );
}

#[test]
fn reductions_check_both_lengths() {
    let (world, rank, size) = world();
    let lengths = "input has 3 items but the output has 2";
    assert_fails(world.all_reduce(&[0; 3], &mut [0; 2], Sum), Count, lengths);
    assert_fails(
        world.reduce(&[0; 3], &mut [0; 2], Sum, rank),
        Count,
        lengths,
    );
    assert_fails(
        world.reduce(&[0; 3], &mut [0; 2], Sum, Here),
        Count,
        lengths,
    );
    assert_fails(world.scan(&[0; 3], &mut [0; 2], Sum), Count, lengths);
    assert_fails(reduce_local(&[0; 3], &mut [0; 2], Sum), Count, lengths);
    assert_fails(
        world.reduce_scatter(vec![0; size], &mut [0; 2], Sum),
        Count,
        "shares",
    );
    let shares = vec![2; size];
    let short = world.reduce_scatter_varying(vec![0; 2 * size], &mut 0, Sum, &shares);
    assert_fails(short, Count, "share is 2");
    let short = world.reduce_scatter_varying(in_place(), &mut 0, Sum, &shares);
    assert_fails(short, Count, "shares come to");
    assert_fails(
        world.reduce_scatter_varying(&0, &mut 0, Sum, &[]),
        Count,
        "0 counts",
    );
    let short = world.reduce_scatter_requested(vec![0; size], &mut [0; 2], Sum);
    assert_fails(short, Count, "");
}

#[test]
fn views_stay_inside_their_buffers() -> Result<()> {
    let (world, ..) = world();
    let receive = |view: View<&mut [i32; 6]>| world.receive(view, None, 0);
    let (items, item) = (&mut [0; 6], wasmpi_sdk::Datatype::item());
    let column = item.strided(2, 1, 5)?;
    receive(View::new(&mut *items, &column))?;
    assert_fails(
        receive(View::new(&mut *items, &column).at(1)),
        Buffer,
        "1..7",
    );
    assert_fails(
        receive(View::new(&mut *items, &column).repeat(2)),
        Buffer,
        "0..12",
    );
    assert_fails(receive(View::range(&mut *items, 4..7)), Buffer, "4..7");
    let far = View::range(&mut *items, 0..2).at(usize::MAX);
    assert_fails(receive(far), Buffer, "4294967295");

    for backwards in [
        item.strided(1, 1, 0)?.with_extent(-1)?,
        item.with_extent(-1)?,
    ] {
        receive(View::new(&mut *items, &backwards).at(2).repeat(3))?;
        let before = View::new(&mut *items, &backwards).at(1).repeat(3);
        assert_fails(receive(before), Buffer, "-1..2");
    }
    let narrowed = column.with_extent(1)?;
    assert_fails(
        receive(View::new(&mut *items, &narrowed).repeat(2)),
        Buffer,
        "0..7",
    );
    Ok(())
}

#[test]
fn blocks_stay_inside_their_buffers() {
    let (world, _, size) = world();
    let gather = |blocks: Varying<Vec<i32>>| world.all_gather(&0, blocks);
    let ones = || Varying::new(vec![0; size], vec![1; size]);
    assert_fails(
        gather(Varying::new(vec![0; size - 1], vec![1; size])),
        Buffer,
        "outside",
    );
    assert_fails(gather(ones().at(vec![size; size])), Buffer, "outside");
    assert_fails(gather(ones().at([])), Count, "0 displacements");
    assert_fails(gather(ones().shaped([])), Count, "0 datatypes");
    assert_fails(gather(Varying::new(vec![], [])), Count, "0 counts");
    if size > 1 {
        assert_fails(
            world.all_gather(&0, vec![0; size + 1]),
            Count,
            "equal blocks",
        );
    }
}

#[test]
fn in_place_is_refused_where_it_means_nothing() {
    let (world, ..) = world();
    assert_fails(world.send(in_place::<u8>(), 0, 0), Buffer, "in_place");
    assert_fails(world.all_reduce(&1, in_place(), Sum), Buffer, "in_place");
    assert_fails(
        world.broadcast(View::range(in_place::<u8>(), 0..1), 0),
        Buffer,
        "in_place",
    );
}

#[test]
fn a_message_of_another_type_is_kept() -> Result<()> {
    let (world, rank, _) = world();
    world.send_with(b"abc", rank, 0, Completion::Buffered)?;
    assert_fails(world.receive_vec::<u16>(rank, 0), Datatype, "3 bytes");
    assert_eq!(world.receive_vec::<u8>(rank, 0)?.0, b"abc");

    world.send_with(&[0_u16; 0], rank, 0, Completion::Buffered)?;
    assert_fails(world.receive_value::<u16>(rank, 0), Count, "shorter");
    world.send_with(serialize("text")?, rank, 0, Completion::Buffered)?;
    assert_fails(
        world.receive_serialized::<bool>(rank, 0),
        Serialization,
        "bool",
    );
    Ok(())
}
