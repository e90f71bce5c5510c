//! Tells the next rank its language, and joins a sum. wasmpi's `examples/mixed` has the same
//! program in C and Python, and the three can run in one job.

use wasmpi_sdk::op::Sum;

fn main() -> wasmpi_sdk::Result<()> {
    let world = wasmpi_sdk::world()?;
    let (rank, size) = (world.rank(), world.size());

    let send = world.nonblocking().send(b"Rust", (rank + 1) % size, 0)?;
    let (heard, _) = world.receive_vec((rank + size - 1) % size, 0)?;
    send.wait()?;

    let total = world.all_reduce_value(rank as f64 + 0.5, Sum)?;
    let heard = String::from_utf8_lossy(&heard);
    println!("rank {rank} (Rust) heard from {heard}; the sum is {total}");
    Ok(())
}
