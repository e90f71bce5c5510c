//! Spawns three workers, and sums the squares that they compute.

use wasmpi_sdk::{Command, op::Sum};

const WORKERS: usize = 3;

fn main() -> wasmpi_sdk::Result<()> {
    let world = wasmpi_sdk::world()?;
    if let Some(managers) = wasmpi_sdk::parent()? {
        let first: usize = std::env::args().nth(1).unwrap().parse().unwrap();
        managers.all_reduce_value((first + world.rank()).pow(2), Sum)?;
        return Ok(());
    }
    let program = std::env::args().next().unwrap();
    let workers = world.spawn(0, &[Command::new(program, WORKERS).argument("2")])?;
    let total = workers.all_reduce_value(0_usize, Sum)?;
    assert_eq!(total, 4 + 9 + 16);
    if world.rank() == 0 {
        println!("the squares sum to {total}: correct");
    }
    Ok(())
}
