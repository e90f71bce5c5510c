//! The addresses at which the other nodes can reach this one.

use std::net::{IpAddr, Ipv4Addr};

use crate::StartError;

/// More would not fit in one value of a launcher's store.
const MAX_ADDRESSES: usize = 8;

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
