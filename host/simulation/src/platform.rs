//! A cluster as the user describes it, and the nodes of it that a job takes.

mod simgrid;
mod written;

use std::ops::{Range, RangeInclusive};

/// Each is a name and a platform file. The first is used when none is named.
pub const PRESETS: &[(&str, &str)] = &[
    ("ethernet", include_str!("../presets/ethernet.toml")),
    ("infiniband", include_str!("../presets/infiniband.toml")),
    ("wan", include_str!("../presets/wan.toml")),
];

/// A full-duplex link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// In nanoseconds.
    pub latency: u64,
    /// In bytes a second, in each direction.
    pub bandwidth: f64,
}

/// The nodes that a group has.
#[derive(Clone, Debug, PartialEq)]
pub enum Nodes {
    /// As many as a job needs, named after the group.
    Unbounded,
    /// One for each number.
    Numbered {
        /// What stands before the number in a node's name.
        prefix: String,
        /// In order.
        numbers: Vec<RangeInclusive<u32>>,
        /// What follows it.
        suffix: String,
    },
    /// Each has a name, and may have its own number of cores, above 0.
    Listed(Vec<(String, Option<u32>)>),
}

/// Like nodes on one switch.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// What its shared links are named after.
    pub name: String,
    /// In the order in which ranks fill them.
    pub nodes: Nodes,
    /// How many ranks a node takes.
    pub cores: u32,
    /// How many times as fast as the usual one each core is.
    pub speed: f64,
    /// The data representation of its nodes, if not the guest's own.
    pub machine: Option<String>,
    /// Each node's link. The latency is that from one node to another.
    pub link: Link,
    /// The bytes a second that all traffic through the switch shares, if that is bounded.
    pub backbone: Option<f64>,
    /// The link from its switch to the one between groups, if that takes any time.
    pub uplink: Option<Link>,
}

/// A cluster that jobs can be placed on.
#[derive(Clone, Debug, PartialEq)]
pub struct Platform {
    /// At least one.
    pub groups: Vec<Group>,
    /// The bytes a second that all reading and writing of files shares, if that takes any time.
    pub file_system: Option<f64>,
}

/// What is wrong with a platform file, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Mistake {
    /// In bytes from the start of its text.
    pub offset: usize,
    /// The cause.
    pub message: String,
}

/// A node that has ranks.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    /// What `MPI_Get_processor_name` gives.
    pub name: String,
    /// An index among the cluster's groups.
    pub group: usize,
    /// Its world ranks.
    pub ranks: Range<u32>,
}

/// A job's part of a platform.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    /// Those of the platform.
    pub groups: Vec<Group>,
    /// In the order of their ranks.
    pub hosts: Vec<Host>,
    /// That of the platform.
    pub file_system: Option<f64>,
}

impl Group {
    /// How many ranks it has room for, if that is bounded.
    fn room(&self) -> Option<u64> {
        let cores = |own: Option<u32>| u64::from(own.unwrap_or(self.cores));
        match &self.nodes {
            Nodes::Unbounded => None,
            Nodes::Numbered { numbers, .. } => {
                let lengths = numbers.iter().map(|range| range.end() - range.start());
                let nodes: u64 = lengths.map(|length| u64::from(length) + 1).sum();
                Some(nodes.saturating_mul(cores(None)))
            }
            Nodes::Listed(nodes) => Some(nodes.iter().map(|node| cores(node.1)).sum()),
        }
    }

    /// The name and the cores of each node.
    fn each_node(&self) -> Box<dyn Iterator<Item = (String, u32)> + '_> {
        match &self.nodes {
            Nodes::Unbounded => {
                Box::new((0_u32..).map(|number| (format!("{}-{number}", self.name), self.cores)))
            }
            Nodes::Numbered {
                prefix,
                numbers,
                suffix,
            } => Box::new(
                (numbers.iter().cloned().flatten())
                    .map(move |number| (format!("{prefix}{number}{suffix}"), self.cores)),
            ),
            Nodes::Listed(nodes) => Box::new(
                (nodes.iter()).map(|(name, cores)| (name.clone(), cores.unwrap_or(self.cores))),
            ),
        }
    }
}

impl Platform {
    /// Reads our TOML, or SimGrid's XML.
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        match text.trim_start().starts_with('<') {
            true => simgrid::parse(text),
            false => written::parse(text),
        }
    }

    /// Fills the groups in order, a rank a core. Those without a number of nodes share evenly what
    /// the others have no room for.
    pub fn place(self, ranks: u32) -> Result<Cluster, String> {
        let rooms = self.groups.iter().map(Group::room);
        let fixed = rooms.clone().flatten().fold(0, u64::saturating_add);
        let mut open = rooms.filter(Option::is_none).count() as u64;
        let mut excess = u64::from(ranks).saturating_sub(fixed);
        if excess > 0 && open == 0 {
            return Err(format!(
                "the platform has {fixed} cores, which is too few for {ranks} ranks"
            ));
        }
        let (mut hosts, mut next) = (Vec::new(), 0_u32);
        for (index, group) in self.groups.iter().enumerate() {
            let share = group.room().unwrap_or_else(|| {
                let share = excess.div_ceil(open);
                (excess, open) = (excess - share, open - 1);
                share
            });
            let end = u64::from(ranks).min(share.saturating_add(next.into())) as u32;
            for (name, cores) in group.each_node() {
                let ranks = next..end.min(next.saturating_add(cores));
                if ranks.is_empty() {
                    break;
                }
                next = ranks.end;
                hosts.push(Host {
                    name,
                    group: index,
                    ranks,
                });
            }
        }
        Ok(Cluster {
            groups: self.groups,
            hosts,
            file_system: self.file_system,
        })
    }
}

impl Cluster {
    /// The group of each rank, in order.
    pub fn group_of_each_rank(&self) -> impl Iterator<Item = &Group> {
        (self.hosts.iter()).flat_map(|host| host.ranks.clone().map(|_| &self.groups[host.group]))
    }
}
