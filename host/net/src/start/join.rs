//! Start-up without a launcher: node 0 listens, the others join it and learn of each other.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use super::handshake::{Channel, Credentials};
use super::listener::{Listener, Purpose};
use super::mesh::{self, Mesh};
use super::{Deadline, addresses};
use crate::{MAX_NODES, Options, Refusal, StartError, Token};

/// Node 0's answer to a node that joined.
#[derive(Deserialize, Serialize)]
enum Answer {
    /// Its number, and where every node listens.
    Welcome {
        node: u32,
        directory: Vec<Vec<SocketAddr>>,
    },
    /// Node 0 gave up waiting.
    Incomplete {
        missing: String,
        waited: std::time::Duration,
    },
}

struct Arrival {
    name: String,
    addresses: Vec<SocketAddr>,
    channel: Channel,
}

/// Waits until the job has `nodes` nodes, and numbers them.
pub(super) async fn listen(
    listener: std::net::TcpListener,
    nodes: u32,
    token: Token,
    own_name: &str,
    options: &Options,
    deadline: Deadline,
) -> Result<Mesh, StartError> {
    if !(1..=MAX_NODES).contains(&nodes) {
        return Err(StartError::NodeCount(nodes));
    }
    let credentials = Credentials::new(token, options.encrypt)?;
    let mut listener = Listener::with(vec![listener], credentials, options)?;
    let mut arrivals: Vec<Arrival> = Vec::new();
    while arrivals.len() + 1 < nodes as usize {
        match deadline.limit(listener.next()).await {
            Some((channel, Purpose::Join { name, addresses })) => {
                // A node that was stopped and started again takes one place, not two.
                arrivals.retain(Arrival::is_waiting);
                arrivals.push(Arrival {
                    name,
                    addresses,
                    channel,
                });
            }
            Some((_, Purpose::Link { .. })) => {}
            None => return Err(give_up(arrivals, nodes, own_name, deadline).await),
        }
    }
    drop(listener);

    // By name, so that ranks land on the same machines in every run.
    arrivals.sort_by(|a, b| a.name.cmp(&b.name));
    let mut directory = vec![Vec::new()];
    directory.extend(arrivals.iter().map(|arrival| arrival.addresses.clone()));
    let mut mesh = Mesh::new(0, nodes);
    for (node, mut arrival) in (1..).zip(arrivals) {
        let directory = directory.clone();
        let welcome = Answer::Welcome { node, directory };
        let sent = deadline.limit(arrival.channel.send(&welcome)).await;
        if let Err(refusal) = sent.unwrap_or(Err(Refusal::Silent)) {
            let peer = format!("node {node} ({})", arrival.name);
            return Err(StartError::Refused { peer, refusal });
        }
        mesh.channels[node as usize] = Some(arrival.channel);
    }
    Ok(mesh)
}

impl Arrival {
    /// A node sends nothing until it is welcomed, so anything to read is the end of its socket.
    fn is_waiting(&self) -> bool {
        let flags = rustix::net::RecvFlags::PEEK;
        let peeked = rustix::net::recv(self.channel.socket(), &mut [0; 1], flags);
        peeked == Err(rustix::io::Errno::AGAIN)
    }
}

async fn give_up(
    mut arrivals: Vec<Arrival>,
    nodes: u32,
    own_name: &str,
    deadline: Deadline,
) -> StartError {
    arrivals.retain(Arrival::is_waiting);
    let mut names = vec![own_name];
    names.extend(arrivals.iter().map(|arrival| arrival.name.as_str()));
    let (count, names) = (names.len(), names.join(", "));
    let missing = format!("only {count} of {nodes} nodes ({names}) arrived");
    let answer = Answer::Incomplete {
        missing: missing.clone(),
        waited: deadline.allowed,
    };
    for arrival in &mut arrivals {
        // One that cannot be told notices that the connection closes.
        let _ = arrival.channel.send(&answer).await;
    }
    deadline.missed(missing)
}

/// Joins the node that listens at `address`, which need not have started yet.
pub(super) async fn join(
    address: &str,
    token: Token,
    name: &str,
    options: &Options,
    deadline: Deadline,
) -> Result<Mesh, StartError> {
    let credentials = Credentials::new(token, options.encrypt)?;
    let chosen = options.interface.as_deref();
    let chosen = chosen
        .map(|interface| addresses::choose(Some(interface), false))
        .transpose()?;
    // Tokio would look it up on a thread of its own, and panic if there is none to be had.
    let found = std::net::ToSocketAddrs::to_socket_addrs(address);
    let found: Vec<_> = found
        .map_err(StartError::during(format!("look up {address}")))?
        .collect();
    let peer = format!("node 0 at {address}");
    let call = |address| mesh::call(address, &credentials);
    let mut channel = mesh::persist(peer.clone(), &found, deadline, call).await?;

    // Unless told otherwise, be reached on the network that leads to node 0.
    let local = channel.socket().local_addr();
    let local = local.map_err(StartError::during("find this node's address"))?;
    let own = chosen.unwrap_or(vec![local.ip()]);
    let listener = Listener::open(&own, credentials.clone(), options)?;
    let request = Purpose::Join {
        name: name.to_owned(),
        addresses: listener.addresses().to_vec(),
    };
    let ask = async {
        channel.send(&request).await?;
        channel.receive().await
    };
    let unanswered = || deadline.missed(format!("the other nodes did not all join {peer}"));
    let refusal = match deadline.limit(ask).await.ok_or_else(unanswered)? {
        Ok(Answer::Welcome { node, directory })
            if directory.len() <= MAX_NODES as usize
                && (1..directory.len()).contains(&(node as usize)) =>
        {
            let mut mesh = Mesh::new(node, directory.len() as u32);
            mesh.channels[0] = Some(channel);
            return mesh
                .complete(listener, &credentials, &directory, deadline)
                .await;
        }
        Ok(Answer::Incomplete { missing, waited }) => {
            return Err(StartError::Absent { missing, waited });
        }
        Ok(Answer::Welcome { .. }) => Refusal::Garbage,
        Err(refusal) => refusal,
    };
    Err(StartError::Refused { peer, refusal })
}
