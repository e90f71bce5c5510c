//! `spread NODES WASMPI run -n RANKS ...` runs a job with its ranks spread over several nodes of
//! this machine, under MPICH's `mpiexec`. It is a prefix for `WASMPI_TEST_COMMAND`.
//!
//! A job with a seed, or of several programs, means something else on several nodes, so it stays on one.
//! So does a command that is already one node of a job.

use std::{env, ffi::OsString, os::unix::process::CommandExt, process::Command};

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let mut words = env::args_os().skip(1);
    let number = |word: &OsString| word.to_str()?.parse::<usize>().ok();
    let nodes = words
        .next()
        .as_ref()
        .and_then(number)
        .context("usage: spread NODES WASMPI run -n RANKS ...")?;
    let mut job: Vec<OsString> = words.collect();
    let place = job
        .iter()
        .position(|word| word == "-n")
        .map_or(job.len(), |flag| flag + 1);
    let ranks = job.get(place).and_then(number).unwrap_or(1);
    let nodes = nodes.min(ranks);
    let is_launched = env::var_os("PMI_SIZE").is_some();
    // Between nodes the checker warns of what it leaves out, which a test for one node does not expect.
    let is_check_for_one =
        env::var_os("WASMPI_TEST_COMMAND").is_some() && job.iter().any(|word| word == "check");
    if nodes <= 1
        || is_launched
        || is_check_for_one
        || job.iter().any(|word| word == ":" || word == "--seed")
    {
        let (program, arguments) = job.split_first().context("no command to run")?;
        return Err(Command::new(program).args(arguments).exec().into());
    }
    let target = env::current_exe()?
        .ancestors()
        .nth(2)
        .context("spread is in TARGET/PROFILE")?
        .to_owned();
    let mut mpiexec = wasmpi_tests::mpiexec_in(&target.join("tools/mpich"));
    for node in 0..nodes {
        job[place] = (ranks * (node + 1) / nodes - ranks * node / nodes)
            .to_string()
            .into();
        mpiexec
            .args((node > 0).then_some(":"))
            .args(["-n", "1"])
            .args(&job);
    }
    Err(mpiexec.exec().into())
}
