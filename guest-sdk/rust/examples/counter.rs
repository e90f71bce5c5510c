//! Ranks count primes, and take their next batch of numbers from a counter in rank 0's window. No
//! rank is set aside to hand out work.

use wasmpi_sdk::{Result, op::Sum};

const LIMIT: u32 = 100_000;
const BATCH: u32 = 1000;

fn is_prime(number: &u32) -> bool {
    *number > 1 && (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}

fn main() -> Result<()> {
    let world = wasmpi_sdk::world()?;
    let counter = world.window(vec![0; usize::from(world.rank() == 0)])?;

    let mine = counter.lock_all(|epoch| {
        let mut primes = 0;
        loop {
            let first = epoch.fetch(BATCH, Sum, 0, 0)?;
            if first >= LIMIT {
                return Ok(primes);
            }
            primes += (first..first + BATCH).filter(is_prime).count();
        }
    })?;

    let primes = world.all_reduce_value(mine, Sum)?;
    assert_eq!(primes, 9592);
    if world.rank() == 0 {
        println!("{primes} primes below {LIMIT}: correct");
    }
    Ok(())
}
