//! Makes one connection for each pair of nodes, once every node knows where the others listen.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Deadline;
use super::handshake::{Channel, Credentials, Role};
use super::listener::{HANDSHAKE_TIMEOUT, Listener, Purpose};
use crate::{Refusal, StartError};

/// How long one address may stay silent before the next is tried.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// This node's connections, by node.
pub(super) struct Mesh {
    pub(super) node: u32,
    pub(super) channels: Vec<Option<Channel>>,
}

impl Mesh {
    pub(super) fn new(node: u32, nodes: u32) -> Self {
        let channels = (0..nodes).map(|_| None).collect();
        Self { node, channels }
    }

    fn missing(&self) -> impl Iterator<Item = u32> {
        (0..self.channels.len() as u32).filter(|&peer| self.lacks(peer))
    }

    fn lacks(&self, peer: u32) -> bool {
        peer != self.node && matches!(self.channels.get(peer as usize), Some(None))
    }

    /// Makes the connections that are missing. `directory` has each node's addresses.
    pub(super) async fn complete(
        mut self,
        mut listener: Listener,
        credentials: &Arc<Credentials>,
        directory: &[Vec<SocketAddr>],
        deadline: Deadline,
    ) -> Result<Self, StartError> {
        let node = self.node;
        // The later node calls, unless only the other can: nobody else can reach a loopback address.
        let eagerness = |node: u32| {
            let addresses = &directory[node as usize];
            let hidden = |address: &SocketAddr| address.ip().to_canonical().is_loopback();
            (addresses.iter().all(hidden), node)
        };
        let mut calls = JoinSet::new();
        for peer in self
            .missing()
            .filter(|&peer| eagerness(node) > eagerness(peer))
        {
            let addresses = directory[peer as usize].clone();
            calls.spawn(link(node, peer, addresses, credentials.clone(), deadline));
        }
        for _ in 0..self.missing().count() {
            let (peer, channel) = tokio::select! {
                biased;
                Some(Ok(called)) = calls.join_next() => called?,
                caller = self.answer(&mut listener) => caller,
                () = deadline.passed(), if calls.is_empty() => {
                    let missing: Vec<_> = self.missing().map(|peer| peer.to_string()).collect();
                    let missing = format!("node {} did not connect", missing.join(", "));
                    return Err(deadline.missed(missing));
                }
            };
            self.channels[peer as usize] = Some(channel);
        }
        Ok(self)
    }

    async fn answer(&self, listener: &mut Listener) -> (u32, Channel) {
        loop {
            if let (mut channel, Purpose::Link { from, to }) = listener.next().await
                && to == self.node
                && self.lacks(from)
                && channel.send(&to).await.is_ok()
            {
                return (from, channel);
            }
        }
    }
}

/// Calls node `to` at each of its addresses in turn, until one leads to it.
async fn link(
    from: u32,
    to: u32,
    addresses: Vec<SocketAddr>,
    credentials: Arc<Credentials>,
    deadline: Deadline,
) -> Result<(u32, Channel), StartError> {
    let credentials = &*credentials;
    let attempt = |address| async move {
        let mut channel = call(address, credentials).await?;
        channel.send(&Purpose::Link { from, to }).await?;
        let reached: u32 = channel.receive().await?;
        (reached == to)
            .then_some(channel)
            .ok_or(Refusal::Unexpected)
    };
    let listed: Vec<_> = addresses.iter().map(ToString::to_string).collect();
    let peer = format!("node {to} at {}", listed.join(" or "));
    let channel = persist(peer, &addresses, deadline, attempt).await?;
    Ok((to, channel))
}

/// Opens a channel to whoever listens at `address`.
pub(super) async fn call(
    address: SocketAddr,
    credentials: &Credentials,
) -> Result<Channel, Refusal> {
    let socket = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await;
    let socket = socket.map_err(|_| Refusal::Silent)??;
    // With nothing listening yet, a call to a local port can be answered by its own socket.
    if socket.local_addr()? == socket.peer_addr()? {
        return Err(Refusal::Silent);
    }
    let channel = timeout(HANDSHAKE_TIMEOUT, credentials.shake(socket, Role::Caller)).await;
    channel.map_err(|_| Refusal::Silent)?
}

/// Tries `addresses` round and round, until one works, all refuse for good, or time is up.
pub(super) async fn persist<Attempt: Future<Output = Result<Channel, Refusal>>>(
    peer: String,
    addresses: &[SocketAddr],
    deadline: Deadline,
    attempt: impl Fn(SocketAddr) -> Attempt,
) -> Result<Channel, StartError> {
    let mut latest = Refusal::Silent;
    let mut pause = Duration::from_millis(2);
    let rounds = async {
        loop {
            let mut hope = false;
            for &address in addresses {
                match attempt(address).await {
                    Ok(channel) => return Some(channel),
                    Err(refusal) => latest = refusal,
                }
                hope |= matches!(latest, Refusal::Io(_) | Refusal::Silent);
            }
            if !hope {
                return None;
            }
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(250));
        }
    };
    match deadline.limit(rounds).await {
        Some(Some(channel)) => Ok(channel),
        Some(None) => Err(StartError::Refused {
            peer,
            refusal: latest,
        }),
        None => Err(deadline.missed(format!("could not reach {peer} ({latest})"))),
    }
}
