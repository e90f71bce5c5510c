use wasmpi_sdk::{op::Sum, *};

use crate::{assert_fails, world};

#[test]
fn every_form_in_place() -> Result<()> {
    let (world, rank, size) = world();
    let (ranks, root) = (Vec::from_iter(0..size), size - 1);

    let mut all = vec![rank; size];
    match rank == root {
        true => world.gather(in_place(), &mut all, root)?,
        false => world.gather(&rank, &mut [], root)?,
    }
    let mut mine = root;
    match rank == root {
        true => world.scatter(&all, in_place(), root)?,
        false => world.scatter(&[], &mut mine, root)?,
    }
    assert_eq!(mine, rank);

    all.fill(rank);
    world.all_to_all(in_place(), &mut all)?;
    assert_eq!(all, ranks);
    world.reduce_scatter(in_place(), &mut all, Sum)?;
    assert_eq!(all[0], rank * size);

    let mut total = 1;
    world.reduce(in_place(), &mut total, Sum, root)?;
    assert_eq!(total, if rank == root { size } else { 1 });
    Ok(())
}

#[test]
fn groups_of_unequal_size() -> Result<()> {
    let (world, rank, size) = world();
    let (alone, others) = (rank == 0, size - 1);
    if others == 0 {
        assert_fails(world.remote_group(), ErrorKind::Communicator, "");
        return Ok(());
    }
    let both = world
        .split(alone.into())?
        .connect(0, &world, alone.into(), 0)?;
    let mut remote = vec![0; both.remote_size().unwrap()];
    both.all_gather(&rank, &mut remote)?;
    assert_eq!(remote, Vec::from_iter(if alone { 1..size } else { 0..1 }));

    // Rank 0 of the larger group is not the root, though it names rank 0.
    let mut total = 0;
    if alone {
        both.reduce(&[], &mut total, Sum, Here)?;
        assert_eq!(total, others);
        assert_eq!(both.gather_vec(&rank, Here)?, remote);
        both.reduce(&7, &mut [], Sum, 0)?;
    } else {
        both.reduce(&1_usize, &mut [], Sum, 0)?;
        assert_eq!(both.gather_vec(&rank, 0)?, []);
        match rank {
            1 => both.reduce(&[], &mut total, Sum, Here)?,
            _ => both.reduce(&[0_usize; 0], &mut [], Sum, None)?,
        }
        assert_eq!(total, if rank == 1 { 7 } else { 0 });
    }
    Ok(())
}

#[test]
fn only_the_rank_with_too_little_room_fails() -> Result<()> {
    let (world, rank, size) = world();
    let room = vec![9; if rank == 0 { size } else { 2 * size + 1 }];
    let request = world
        .nonblocking()
        .all_gather_dynamic(vec![1; 2], Bounded(room))?;
    match request.wait() {
        Ok(((_, Bounded(room)), blocks)) => {
            assert_eq!((rank > 0, blocks.len(), room[2 * size]), (true, size, 9));
        }
        Err(Failed { error, buffers }) => {
            assert_eq!((rank, error.kind()), (0, ErrorKind::Truncate));
            assert_eq!(buffers.1.0, vec![1; size]);
        }
    }
    assert_eq!(world.all_gather_vec(&[0_u8; 0])?, []);
    Ok(())
}

#[test]
fn a_communicator_keeps_its_session_open() -> Result<()> {
    let (_, rank, size) = world();
    let everyone = Session::open()?
        .group("mpi://WORLD")?
        .communicator("kept")?;
    let request = everyone
        .nonblocking()
        .all_gather(vec![rank], vec![0; size])?;
    drop(everyone);
    assert_eq!(request.wait()?.0.1, Vec::from_iter(0..size));
    Ok(())
}
