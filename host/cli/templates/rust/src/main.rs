use wasmpi_sdk::{Result, op};

fn main() -> Result<()> {
    let world = wasmpi_sdk::world()?;
    let rank = world.rank() as u32;
    let sum = world.all_reduce_value(rank, op::Sum)?;
    println!("rank {rank}: the ranks add up to {sum}");
    Ok(())
}
