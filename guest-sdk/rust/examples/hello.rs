//! Passes a token round a ring, and sums the ranks.

use wasmpi_sdk::op::Sum;

fn main() -> wasmpi_sdk::Result<()> {
    let world = wasmpi_sdk::world()?;
    let (rank, size) = (world.rank(), world.size());

    let (left, right) = ((rank + size - 1) % size, (rank + 1) % size);
    let mut token = 0;
    world.exchange(&rank, right, &mut token, left, 0)?;
    assert_eq!(token, left);

    let total = world.all_reduce_value(rank, Sum)?;
    assert_eq!(total, size * (size - 1) / 2);
    if rank == 0 {
        println!("the ranks sum to {total}: correct");
    }
    Ok(())
}
