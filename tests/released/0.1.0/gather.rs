//! Gathers data of unknown length, which takes upcalls, between reading one file and writing another.

use std::fs;

use wasmpi_sdk::op::Sum;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let world = wasmpi_sdk::world()?;
    let rank = world.rank();
    let given: u32 = fs::read_to_string("input.txt")?.trim().parse()?;
    let all = world.all_gather_vec(&vec![given + rank as u32; rank])?;
    let sum = world.all_reduce_value(given, Sum)?;
    if rank == 0 {
        println!("{all:?}");
        fs::write("sum.txt", format!("{sum}\n"))?;
    }
    Ok(())
}
