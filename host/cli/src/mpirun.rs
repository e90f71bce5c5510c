//! `mpirun` and `mpiexec`: starts the job that Open MPI would, as `wasmpi run` here or under `srun`.

mod batch;
pub(crate) mod hosts;
mod placement;
mod request;
mod slurm;

use std::{env, ffi::OsString, process::ExitCode};

use anyhow::{Context, Result, bail};
use wasmpi_net::Launcher;

use self::{hosts::Host, request::Request, slurm::Allocation};

/// Options for every job, so that an existing script can be given files.
const OPTIONS_VARIABLE: &str = "WASMPI_MPIRUN_OPTIONS";

pub(crate) fn main(words: Vec<OsString>) -> Result<ExitCode> {
    let standing = env::var(OPTIONS_VARIABLE).unwrap_or_default();
    let standing = shlex::split(&standing)
        .with_context(|| format!("{OPTIONS_VARIABLE} has an unclosed quote"))?;
    let mut request = Request::parse(standing.into_iter().map(OsString::from).chain(words))?;
    if let Some(question) = request.question {
        return crate::execute(question.iter().map(OsString::from).collect());
    }
    if !request.ignored.is_empty() && !request.is_quiet {
        eprintln!(
            "note: ignoring {}: wasmpi moves ranks between cores by itself, and has no MCA components",
            request.ignored.join(", ")
        );
    }
    let is_one_node_of_a_job =
        request.names_its_nodes || Launcher::detect(|name| env::var(name).ok())? != Launcher::Alone;
    let allocation = match is_one_node_of_a_job {
        true => None,
        false => Allocation::find()?,
    };
    let named = request.hosts.take().or(request.hostfile.take());
    let (other_system, batch_hosts) =
        match is_one_node_of_a_job || allocation.is_some() || named.is_some() {
            true => None,
            false => batch::allocation()?,
        }
        .unzip();
    let named = named.or(batch_hosts);
    let hosts = match (&allocation, named) {
        (Some(allocation), named) => allocation.select(named)?,
        (None, named) => hosts::merge_local(named.unwrap_or_else(|| vec![Host::local()])),
    };
    let cores = hosts::cores(request.counts_hardware_threads);
    let slots: Vec<_> = hosts
        .iter()
        .map(|host| host.slots.unwrap_or(cores))
        .collect();
    let counts = request.mapping.place(request.ranks()?, &slots)?;
    let used: Vec<_> = (hosts.iter().zip(counts))
        .filter(|&(_, count)| count > 0)
        .collect();
    let total = used.iter().map(|(_, count)| count).sum();
    match (&used[..], allocation) {
        ([(host, _)], _) if host.is_local() => crate::execute(request.into_run(total, [])),
        (_, Some(_)) => slurm::launch(&used, request),
        (_, None) => bail!(
            "cannot start ranks on {}: wasmpi reaches other machines through Slurm, and this is {}\n\
             help: start one process on each with MPICH's mpiexec, or by hand with `wasmpi run --listen` and `--join`; \
             `--host localhost:{total}` keeps the job on this machine",
            (used.iter().map(|(host, _)| host))
                .find(|host| !host.is_local())
                .map_or("", |host| &host.name),
            other_system.map_or("no Slurm allocation".to_owned(), |name| format!(
                "an allocation of {name}"
            )),
        ),
    }
}
