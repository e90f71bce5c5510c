//! Ends its job in the way that its argument names.

use std::{env, mem, process};

use wasmpi_sdk::{Any, Completion, Data, Result, Session, job};

/// A struct's datatype is freed with the last session, and made again for the next.
fn sessions() -> Result<()> {
    #[derive(Clone, Copy, Data, Debug, PartialEq)]
    struct Pair(u8, f64);

    for round in 0..2 {
        let everyone = Session::open()?.group("mpi://WORLD")?.communicator("all")?;
        let pair = Pair(round, 0.5);
        assert_eq!(everyone.all_gather_vec(&pair)?, [pair; 2]);
    }
    Ok(())
}

fn main() -> Result<()> {
    let ending = env::args().nth(1).expect("an ending");
    if ending == "sessions" {
        return sessions();
    }
    let world = wasmpi_sdk::world()?;
    let rank = world.rank();
    match &*ending {
        "error" => world.send(&1, 99, 0)?,
        "error-while-pending" => {
            let never_received = Completion::Synchronous;
            let _send = (world.nonblocking()).send_with(&1, 1 - rank, 0, never_received)?;
            world.send(&1, 99, 0)?;
        }
        "fail" => world.send(&1, 99, 0).unwrap_or_else(|it| job::fail(it)),
        "abort" => job::abort(7),
        "deadlock" => _ = world.receive(&mut 0, 1 - rank, 7)?,
        "panic-in-operator" => _ = world.all_reduce_value(1, |_, _| panic!("no sum today"))?,
        "wait-in-operator" => {
            let request = world.nonblocking().receive(vec![0], Any, 0)?;
            world.all_reduce_value(1, |a, _| a + i32::from(request.is_done()))?;
        }
        "exit" => process::exit(0),
        "forgotten" => mem::forget(world.nonblocking().receive(vec![0], Any, 0)?),
        // Rank 0 leaves `main` before rank 1 can have received or reduced anything.
        "detached" if rank == 0 => {
            let world = world.nonblocking();
            let add = |a: i32, b: i32| a + b;
            let send = world.send_with(vec![7; 100_000], 1, 0, Completion::Synchronous)?;
            drop((send, world.all_reduce(vec![1], vec![0], add)?));
        }
        "detached" => {
            std::thread::sleep(std::time::Duration::from_millis(20));
            let received: i32 = world.receive_vec(0, 0)?.0.iter().sum();
            let add = |a: i32, b: i32| a + b;
            let total = world.nonblocking().all_reduce(vec![2], vec![0], add)?;
            println!("{received} {}", total.wait()?.0.1[0]);
        }
        ending => panic!("there is no ending {ending}"),
    }
    Ok(())
}
