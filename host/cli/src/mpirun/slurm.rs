//! The Slurm allocation around this process, and how a job is started in it.

use std::{
    collections::HashMap,
    env,
    ffi::OsStr,
    os::unix::{ffi::OsStrExt, process::CommandExt},
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, bail, ensure};
use wasmpi_net::MAX_NODES;

use super::{
    hosts::{self, Host, short},
    request::Request,
};
use crate::platform;

/// Its nodes in Slurm's order, each with the tasks that were asked for on it.
pub(super) struct Allocation(Vec<Host>);

impl Allocation {
    pub(super) fn find() -> Result<Option<Self>> {
        let Ok(list) = env::var("SLURM_JOB_NODELIST").or_else(|_| env::var("SLURM_NODELIST"))
        else {
            return Ok(None);
        };
        let names = expand_names(&list)?;
        // Inside a step, the first describes only the step's nodes.
        let slots = ["SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"]
            .into_iter()
            .filter_map(|name| expand_counts(&env::var(name).ok()?))
            .find(|slots| slots.len() == names.len())
            .with_context(|| format!("SLURM_TASKS_PER_NODE does not describe the nodes {list}"))?;
        let slots = slots.into_iter().map(Some);
        let host = |(name, slots)| Host { name, slots };
        Ok(Some(Self(names.into_iter().zip(slots).map(host).collect())))
    }

    /// The nodes that the user `named`, or else all. `srun` numbers them in its own order.
    pub(super) fn select(&self, named: Option<Vec<Host>>) -> Result<Vec<Host>> {
        let Some(named) = named else {
            return Ok(self.0.clone());
        };
        let places: HashMap<_, _> = (self.0.iter().enumerate())
            .map(|(place, node)| (short(&node.name), place))
            .collect();
        let own = self.0.iter().position(Host::is_local);
        let resolve = |host: &Host| match places.get(&short(&host.name)).copied() {
            Some(place) => Ok(self.0[place].name.clone()),
            None if host.is_local() => {
                Ok(own.map_or(Host::local().name, |own| self.0[own].name.clone()))
            }
            None => bail!("{} is not in this Slurm allocation", host.name),
        };
        let named = named.into_iter().map(|host| {
            let name = resolve(&host)?;
            Ok(Host { name, ..host })
        });
        let mut named = hosts::merge(named.collect::<Result<Vec<_>>>()?);
        let place = |host: &Host| places.get(&short(&host.name)).copied();
        named.sort_by_key(place);
        ensure!(
            named.len() == 1 || place(&named[0]).is_some(),
            "this machine is not in the Slurm allocation, so it cannot share a job with its nodes"
        );
        for host in &mut named {
            host.slots = host
                .slots
                .or(place(host).and_then(|place| self.0[place].slots));
        }
        Ok(named)
    }
}

/// `n[1-3],m` is four names.
fn expand_names(list: &str) -> Result<Vec<String>> {
    if !list.contains('[') {
        return Ok(list.split(',').map(str::to_owned).collect());
    }
    let mut scontrol = Command::new("scontrol");
    let output = scontrol.args(["show", "hostnames", list]).output();
    let output = output.context("cannot run scontrol to list the allocation's nodes")?;
    ensure!(
        output.status.success(),
        "scontrol cannot list the nodes {list}: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    let names = String::from_utf8_lossy(&output.stdout);
    Ok(names.lines().map(str::to_owned).collect())
}

/// `32(x2),16` is 32, 32 and 16.
fn expand_counts(list: &str) -> Option<Vec<u32>> {
    let mut counts = Vec::new();
    for item in list.split(',') {
        let (count, times) = item.split_once("(x").unwrap_or((item, "1)"));
        let times = times.strip_suffix(')')?.parse().ok();
        let times = times.filter(|&times| times <= MAX_NODES as usize)?;
        counts.extend(std::iter::repeat_n(count.parse::<u32>().ok()?, times));
    }
    Some(counts)
}

/// Becomes an `srun` of one `wasmpi run` on each host, which has that many ranks.
pub(super) fn launch(hosts: &[(&Host, u32)], request: Request) -> Result<ExitCode> {
    let names: Vec<_> = hosts.iter().map(|(host, _)| &*host.name).collect();
    let counts: Vec<_> = hosts.iter().map(|(_, count)| count.to_string()).collect();
    let total = hosts.iter().map(|(_, count)| count).sum();
    let spread = format!("--node-ranks={}", counts.join(","));
    let mut node = vec![platform::own_path()?.into_os_string()];
    node.extend(request.into_run(total, [spread.into()]));
    // srun would take a `:` for its own, so the words go to a shell as one.
    let node = shlex::bytes::try_join(node.iter().map(|word| word.as_bytes()))?;
    let error = Command::new("srun")
        .args([
            "--quiet",
            "--mpi=pmi2",
            "--export=ALL",
            "--input=0",
            "--ntasks-per-node=1",
        ])
        .args([
            format!("--nodes={}", names.len()),
            format!("--ntasks={}", names.len()),
        ])
        .arg(format!("--nodelist={}", names.join(",")))
        // The one task gets all of the job's cores on its node, even those of an interactive shell.
        .args(["--whole", "--overlap", "--cpu-bind=none"])
        .env_remove("SRUN_CPUS_PER_TASK")
        .env_remove("SLURM_TRES_PER_TASK")
        .env_remove("SLURM_DISTRIBUTION")
        .args(["/bin/sh", "-c"])
        .arg(OsStr::from_bytes(&[b"exec ", &node[..]].concat()))
        .exec();
    Err(error).context("cannot run srun")
}
