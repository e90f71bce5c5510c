//! Lists of hosts, from `--host` or from a hostfile of Open MPI or MPICH.

use std::{collections::HashMap, env, net::IpAddr, path::Path, sync::LazyLock, thread};

use anyhow::{Context, Result, bail, ensure};

use crate::{platform, text};

/// Settings of a hostfile that concern logging in, binding or networks.
const UNUSED_SETTINGS: [&str; 5] = ["port", "user", "username", "binding", "ifhn"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Host {
    pub(crate) name: String,
    /// None stands for all that it has.
    pub(crate) slots: Option<u32>,
}

impl Host {
    pub(super) fn local() -> Self {
        let (name, slots) = ("localhost".to_owned(), None);
        Self { name, slots }
    }

    pub(super) fn is_local(&self) -> bool {
        static OWN_NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
            let names = [platform::host_name(), Host::local().name].into_iter();
            names.chain(env::var("SLURMD_NODENAME")).collect()
        });
        match self.name.parse::<IpAddr>() {
            Ok(address) => address.is_loopback(),
            Err(_) => OWN_NAMES
                .iter()
                .any(|name| short(name) == short(&self.name)),
        }
    }
}

/// A host's name without its domain, for comparing.
pub(super) fn short(name: &str) -> String {
    let is_address = name.parse::<IpAddr>().is_ok();
    let first = name.split('.').next().filter(|_| !is_address);
    first.unwrap_or(name).to_lowercase()
}

/// The slots that Open MPI would find on this machine.
pub(super) fn cores(counts_hardware_threads: bool) -> u32 {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let sharing = match counts_hardware_threads {
        true => 1,
        false => wasmpi_platform::threads_per_core(),
    };
    threads.div_ceil(sharing) as u32
}

/// `a,b:4,c:*`. A bare name is one slot.
pub(super) fn parse_list(list: &str) -> Result<Vec<Host>> {
    let items = list.split(',').filter(|item| !item.trim().is_empty());
    let hosts = items.map(|item| parse_host(item, Some(1)));
    let hosts = hosts.collect::<Result<Vec<_>>>()?;
    ensure!(!hosts.is_empty(), "it names no host");
    Ok(hosts)
}

/// A host a line, as in `a slots=4` or `a:4`. A bare name has all its cores.
pub(crate) fn read_file(path: &Path) -> Result<Vec<Host>> {
    let mut hosts = Vec::new();
    for (number, line) in (1..).zip(text::read(path)?.replace("\r\n", "\n").split(['\n', '\r'])) {
        let line = line.split('#').next().unwrap_or_default().trim();
        if !line.is_empty() {
            let host = parse_host(line, None);
            hosts.push(host.with_context(|| format!("{}:{number}", path.display()))?);
        }
    }
    ensure!(!hosts.is_empty(), "{} names no host", path.display());
    Ok(hosts)
}

fn parse_host(text: &str, bare: Option<u32>) -> Result<Host> {
    let text = text.replace('=', " = ");
    let words: Vec<_> = text.split_whitespace().collect();
    let first = words[0].rsplit('@').next().unwrap_or_default();
    let count = |text: &str| match text.parse::<u32>() {
        _ if text == "*" => Ok(None),
        Ok(count @ ..=0xff_ffff) => Ok(Some(count)),
        _ => bail!("{text:?} is not a number of slots"),
    };
    let (name, mut slots) = match first.rsplit_once(':') {
        Some((name, slots)) if first.parse::<IpAddr>().is_err() => (name, count(slots)?),
        _ => (first, bare),
    };
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.:".contains(letter);
    ensure!(
        name.chars().all(is_plain) && !name.is_empty() && !name.starts_with('-'),
        "{name:?} is not a host's name"
    );
    for setting in words[1..].chunks(3) {
        match (&*setting[0].to_lowercase(), &setting[1..]) {
            ("slots" | "slot" | "cpu" | "count", ["=", value]) => slots = count(value)?,
            ("max_slots" | "max-slots", ["=", value]) => slots = slots.or(count(value)?),
            (key, ["=", _]) if UNUSED_SETTINGS.contains(&key) => {}
            _ => bail!(
                "cannot understand {:?}; write a host as `NAME slots=4` or `NAME:4`",
                setting[0]
            ),
        }
    }
    let name = name.to_owned();
    Ok(Host { name, slots })
}

/// Joins the entries of each host, in the order of their first ones. When a host is listed several
/// times, a bare entry counts one slot.
pub(crate) fn merge(hosts: impl IntoIterator<Item = Host>) -> Vec<Host> {
    let (mut merged, mut places) = (Vec::<Host>::new(), HashMap::new());
    for host in hosts {
        let place = *places.entry(short(&host.name)).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(Host { slots, .. }) => {
                *slots = Some(slots.unwrap_or(1).saturating_add(host.slots.unwrap_or(1)));
            }
            None => merged.push(host),
        }
    }
    merged
}

/// [`merge`], with all of this machine's names as one host.
pub(super) fn merge_local(hosts: Vec<Host>) -> Vec<Host> {
    merge(hosts.into_iter().map(|host| match host.is_local() {
        true => Host {
            slots: host.slots,
            ..Host::local()
        },
        false => host,
    }))
}
