//! A few of the benchmark's cases on the Rust SDK. The data, the timing and the output follow
//! `../harness`, so that the two guests differ only in their SDK.

mod cases;

use std::{
    env,
    process::ExitCode,
    time::{SystemTime, UNIX_EPOCH},
};

use wasmpi_sdk::{Result, in_place, op::Max};

use crate::cases::{Bench, Step};

const GOAL_MICROSECONDS: f64 = 2000.0;
const FEWEST_STEPS: usize = 4;
const GREATEST_GROWTH: f64 = 16.0;

fn nanoseconds() -> i64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    now.expect("the clock is past 1970").as_nanos() as i64
}

/// Microseconds from the first rank's start to the last rank's finish.
fn time_batch(bench: &mut Bench, step: Step, steps: usize) -> Result<f64> {
    let start = nanoseconds();
    for _ in 0..steps {
        bench.run(step)?;
    }
    let mut span = [-start, nanoseconds()];
    bench.world.all_reduce(in_place(), &mut span, Max)?;
    Ok((span[1] + span[0]) as f64 / 1e3)
}

fn time_step(bench: &mut Bench, step: Step) -> Result<f64> {
    let mut steps = 1;
    let mut elapsed = time_batch(bench, step, steps)?;
    loop {
        let growth = GREATEST_GROWTH.min(GOAL_MICROSECONDS / elapsed);
        steps = ((steps as f64 * growth) as usize / FEWEST_STEPS + 1) * FEWEST_STEPS;
        elapsed = time_batch(bench, step, steps)?;
        if elapsed >= 0.7 * GOAL_MICROSECONDS {
            return Ok(elapsed / steps as f64);
        }
    }
}

fn main() -> Result<ExitCode> {
    let world = wasmpi_sdk::world()?;
    let say = |line: &str| {
        if world.rank() == 0 {
            println!("{line}");
        }
    };
    say("ready");
    let mut status = ExitCode::SUCCESS;
    for request in env::args().skip(1) {
        world.barrier()?;
        let (name, bytes) = request.split_once(':').unwrap_or((&request, ""));
        let answer = match (cases::find(name), bytes.parse()) {
            (Some((step, operations)), Ok(bytes)) => {
                let mut bench = Bench::new(&world, bytes);
                let time = time_step(&mut bench, step)? / operations as f64;
                bench.check(step)?.then_some(time).ok_or("wrong")
            }
            _ => Err("missing"),
        };
        match answer {
            Ok(time) => say(&format!("{request} {time:.4}")),
            Err(failure) => say(&format!("{request} {failure}")),
        }
        if answer.is_err() && world.rank() == 0 {
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
