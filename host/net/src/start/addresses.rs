//! Where this node is, and at which addresses the others can reach it.

use std::net::{IpAddr, Ipv4Addr};

use crate::StartError;

/// More would not fit in one value of a launcher's store.
const MAX_ADDRESSES: usize = 8;

/// The same for all processes under one running kernel, which share its cores.
pub(super) fn host_identity() -> Result<String, StartError> {
    const PATH: &str = "/proc/sys/kernel/random/boot_id";
    let identity = std::fs::read_to_string(PATH);
    let identity = identity.map_err(StartError::during(format!("read {PATH}")))?;
    Ok(identity.trim().to_owned())
}

/// The same for all processes that share a loopback interface.
pub(super) fn network_identity() -> Result<String, StartError> {
    const PATH: &str = "/proc/self/ns/net";
    let namespace = rustix::fs::stat(PATH).map_err(StartError::during(format!("read {PATH}")))?;
    Ok(format!("{}-{}", host_identity()?, namespace.st_ino))
}

/// The addresses to listen at, in the order in which the others should try them.
pub(super) fn choose(interface: Option<&str>, one_host: bool) -> Result<Vec<IpAddr>, StartError> {
    if interface.is_none() && one_host {
        return Ok(vec![Ipv4Addr::LOCALHOST.into()]);
    }
    let mut known = if_addrs::get_if_addrs().map_err(StartError::during("list interfaces"))?;
    known.retain(|candidate| candidate.ip().is_ipv4() || !candidate.is_link_local());
    let suits = |candidate: &&if_addrs::Interface| match interface {
        Some(wanted) => candidate.name == wanted || wanted.parse() == Ok(candidate.ip()),
        None => !candidate.is_loopback(),
    };
    known.sort_by_key(|found| (!found.is_oper_up(), found.ip().is_ipv6()));
    let mut chosen: Vec<_> = known.iter().filter(suits).map(|found| found.ip()).collect();

    chosen.truncate(MAX_ADDRESSES);
    match interface {
        _ if !chosen.is_empty() => Ok(chosen),
        None => Err(StartError::NoAddress),
        Some(wanted) => {
            let describe = |found: &if_addrs::Interface| format!("{} ({})", found.name, found.ip());
            Err(StartError::Interface {
                wanted: wanted.to_owned(),
                known: known.iter().map(describe).collect::<Vec<_>>().join(", "),
            })
        }
    }
}
