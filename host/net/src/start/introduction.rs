//! What every node tells every other once they are linked.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Deadline;
use crate::options::MAX_RANKS;
use crate::{Event, Loss, Network, StartError};

/// One node's part of a job.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Introduction {
    /// What the node is called in messages and by `MPI_Get_processor_name`.
    pub name: String,
    /// How many ranks run each program of its command line.
    pub programs: Vec<u32>,
    /// Whether it was asked for the traffic of the job.
    pub statistics: bool,
    /// The options on which all nodes must agree, by name, as a user would type them.
    pub settings: BTreeMap<String, String>,
}

/// A node of the job.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Member {
    /// What it said of itself.
    pub introduction: Introduction,
    /// The running kernel that it is a process of.
    host: String,
    /// The cores that it may use there.
    cores: Vec<usize>,
}

impl Member {
    pub(super) fn new(introduction: Introduction) -> Result<Self, StartError> {
        let (host, cores) = (
            wasmpi_platform::host_identity(),
            wasmpi_platform::allowed_cores(),
        );
        Ok(Self {
            introduction,
            host: host.map_err(StartError::during("identify this host"))?,
            cores: cores.map_err(StartError::during("list this node's cores"))?,
        })
    }

    /// The cores that it may use on its host.
    pub fn cores(&self) -> &[usize] {
        &self.cores
    }

    /// Whether the two compete for a core. Nodes that a launcher bound to separate cores do not.
    pub fn shares_cores_with(&self, other: &Self) -> bool {
        let shared = |core| other.cores.binary_search(core).is_ok();
        self.host == other.host && self.cores.iter().any(shared)
    }
}

/// Introduces this node, and returns all of them in order.
pub(super) fn exchange(
    network: &Network,
    own: Member,
    deadline: Deadline,
) -> Result<Vec<Member>, StartError> {
    network.tell_all(&own);
    let mut members = vec![None; network.nodes() as usize];
    members[network.node() as usize] = Some(own);
    // A node that has heard everyone may already say more, which is for the caller.
    let mut later = Vec::new();
    let mut awaited = members.len() - 1;
    while awaited > 0 {
        match network.next_event(Some(deadline.at)) {
            Some(Event::Message(message)) if members[message.from as usize].is_none() => {
                members[message.from as usize] = Some(message.decode().map_err(StartError::Lost)?);
                awaited -= 1;
            }
            Some(Event::Lost(loss)) => return Err(StartError::Lost(loss)),
            Some(Event::Left(node)) if members[node as usize].is_none() => {
                let (reporter, cause) = (network.node(), "it could not start".to_owned());
                return Err(StartError::Lost(Loss {
                    node,
                    reporter,
                    cause,
                }));
            }
            Some(event) => later.push(event),
            None => {
                let node = members.iter().position(Option::is_none).unwrap_or_default();
                return Err(deadline.missed(format!("node {node} did not link to all the others")));
            }
        }
    }
    network.put_back(later);
    let members: Vec<_> = members.into_iter().flatten().collect();
    check_ranks(&members)?;
    check_agreement(&members)?;
    Ok(members)
}

fn check_ranks(members: &[Member]) -> Result<(), StartError> {
    let count = |member: &Member| {
        member
            .introduction
            .programs
            .iter()
            .copied()
            .map(u64::from)
            .sum::<u64>()
    };
    let ranks = members.iter().map(count).sum();
    let fits = ranks <= MAX_RANKS && members.iter().all(|member| count(member) > 0);
    fits.then_some(()).ok_or(StartError::RankCount(ranks))
}

fn check_agreement(members: &[Member]) -> Result<(), StartError> {
    let first = &members[0].introduction;
    for (node, member) in members.iter().enumerate() {
        let other = &member.introduction;
        let mut settings = first.settings.keys().chain(other.settings.keys());
        let differs =
            |setting: &&String| first.settings.get(*setting) != other.settings.get(*setting);
        if let Some(setting) = settings.find(differs) {
            let value = |node: &Introduction| {
                node.settings
                    .get(setting)
                    .map_or("none", |value| value)
                    .to_owned()
            };
            return Err(StartError::Disagreement {
                setting: setting.clone(),
                first: format!("node 0 ({})", first.name),
                first_value: value(first),
                second: format!("node {node} ({})", other.name),
                second_value: value(other),
            });
        }
    }
    Ok(())
}
