//! The allocations of PBS, LSF and Grid Engine. wasmpi starts nothing through these, but a job
//! that is meant for several of their nodes must not run on one in silence.

use std::{env, path::Path};

use anyhow::{Context, Result};

use super::hosts::{self, Host};
use crate::text;

/// The name of the batch system around this process, and the hosts that it has given.
pub(super) fn allocation() -> Result<Option<(&'static str, Vec<Host>)>> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let (system, name, list) = if let Some(path) = variable("PBS_NODEFILE") {
        // A line for each slot.
        let list = text::read(Path::new(&path)).map(|file| list_of(file.lines(), 1));
        ("PBS", "PBS_NODEFILE", list)
    } else if let Some(pairs) = variable("LSB_MCPU_HOSTS") {
        let words: Vec<_> = pairs.split_whitespace().collect();
        let hosts: Vec<_> = words.chunks(2).map(|pair| pair.join(":")).collect();
        ("LSF", "LSB_MCPU_HOSTS", Ok(hosts.join(",")))
    } else if let Some(path) = variable("PE_HOSTFILE") {
        // A host, its slots, and then its queue and binding.
        let list = text::read(Path::new(&path)).map(|file| list_of(file.lines(), 2));
        ("Grid Engine", "PE_HOSTFILE", list)
    } else {
        return Ok(None);
    };
    let hosts = list.and_then(|list| hosts::parse_list(&list));
    let hosts = hosts.with_context(|| format!("cannot read the {system} allocation in {name}"))?;
    Ok(Some((system, hosts)))
}

/// The first `words` of each line, as `--host` would have them.
fn list_of<'a>(lines: impl Iterator<Item = &'a str>, words: usize) -> String {
    let host = |line: &str| Vec::from_iter(line.split_whitespace().take(words)).join(":");
    Vec::from_iter(lines.map(host)).join(",")
}
