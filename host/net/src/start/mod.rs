//! Start-up: how the nodes of a job find, check and link to each other.

mod addresses;
mod handshake;
mod introduction;
mod join;
mod launcher;
mod listener;
mod mesh;
mod pmi;
mod tls;

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use introduction::{Introduction, Member};
pub use launcher::{Launcher, PmiLaunch};

use crate::wire::{self, Wiring};
use crate::{Bootstrap, Network, Options, PROTOCOL_VERSION, Refusal, StartError};

/// Links this node to all the others, and returns the links and every node of the job, in order.
///
/// Blocks for at most [`Options::start_timeout`]. No port is open when it returns.
pub fn connect(
    bootstrap: Bootstrap,
    introduction: Introduction,
    options: &Options,
) -> Result<(Arc<Network>, Vec<Member>), StartError> {
    link(bootstrap, introduction, options).inspect_err(|error| {
        if matches!(error, StartError::Absent { .. }) {
            options.lifeline.note_stray();
        }
    })
}

fn link(
    bootstrap: Bootstrap,
    introduction: Introduction,
    options: &Options,
) -> Result<(Arc<Network>, Vec<Member>), StartError> {
    let deadline = Deadline::after(options.start_timeout);
    let own = Member::new(introduction)?;
    let name = &own.introduction.name;
    let wiring = match bootstrap {
        Bootstrap::Listen {
            listener,
            nodes,
            token,
        } => over_tcp(join::listen(
            listener, nodes, token, name, options, deadline,
        )),
        Bootstrap::Join { address, token } => {
            over_tcp(join::join(&address, token, name, options, deadline))
        }
        Bootstrap::Pmi(launch) => over_tcp(pmi::meet(launch, options, deadline)),
        Bootstrap::SiteMpi { library, nodes } => {
            wire::site_mpi(library, nodes, deadline.allowed, &options.lifeline)
        }
    }?;
    let network = Network::start(wiring, options)?;
    match introduction::exchange(&network, own, deadline) {
        Ok(members) => Ok((network, members)),
        Err(error) => {
            network.close();
            Err(error)
        }
    }
}

fn over_tcp(
    meet: impl Future<Output = Result<mesh::Mesh, StartError>>,
) -> Result<Wiring, StartError> {
    // A socket for each other node soon passes the usual soft limit. If it cannot be raised,
    // opening a socket says so.
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: maximum,
            maximum,
        },
    );

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let runtime = runtime.map_err(StartError::during("start networking"))?;
    runtime.block_on(async {
        let mesh = meet.await?;
        let parts = |channel: Option<handshake::Channel>| {
            channel.map(|channel| channel.into_parts()).transpose()
        };
        let connections: Result<_, _> = mesh.channels.into_iter().map(parts).collect();
        let wiring = connections.and_then(|connections| wire::sockets(mesh.node, connections));
        wiring.map_err(StartError::during("set up the links"))
    })
}

pub(crate) fn check_version(node: usize, version: u32) -> Result<(), StartError> {
    match version {
        PROTOCOL_VERSION => Ok(()),
        _ => Err(StartError::Refused {
            peer: format!("node {node}"),
            refusal: Refusal::Version(version),
        }),
    }
}

/// When start-up must be over.
#[derive(Clone, Copy)]
struct Deadline {
    at: Instant,
    allowed: Duration,
}

impl Deadline {
    fn after(allowed: Duration) -> Self {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        let at = Instant::now() + allowed.min(YEAR);
        Self { at, allowed }
    }

    async fn limit<T>(self, work: impl Future<Output = T>) -> Option<T> {
        tokio::time::timeout_at(self.at.into(), work).await.ok()
    }

    async fn passed(self) {
        tokio::time::sleep_until(self.at.into()).await;
    }

    fn missed(self, missing: String) -> StartError {
        let waited = self.allowed;
        StartError::Absent { missing, waited }
    }
}
