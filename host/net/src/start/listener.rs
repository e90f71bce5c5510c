//! Listens during start-up, and lets in the connections that prove themselves.
//!
//! Anyone who can reach the port can connect, so handshakes run side by side, each for a short
//! time, and the oldest makes room for a new one. The ports close before any rank starts.

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use super::handshake::{Channel, Credentials, Role};
use crate::{Options, Refusal, StartError};

pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_HANDSHAKES: usize = 256;
const MAX_REFUSALS_TOLD: u32 = 10;
const BACKLOG: i32 = 4096;

/// What a caller says first, once it has proved itself.
#[derive(Deserialize, Serialize)]
pub(super) enum Purpose {
    /// It wants a place in the job, and other nodes can call it at `addresses`.
    Join {
        name: String,
        addresses: Vec<SocketAddr>,
    },
    /// It is node `from`, and believes that it has reached node `to`.
    Link { from: u32, to: u32 },
}

pub(super) struct Listener {
    addresses: Vec<SocketAddr>,
    admitted: mpsc::Receiver<(Channel, Purpose)>,
    _listeners: JoinSet<()>,
}

struct Acceptor {
    credentials: Arc<Credentials>,
    admitted: mpsc::Sender<(Channel, Purpose)>,
    on_refusal: fn(&str),
    refusals: AtomicU32,
}

impl Listener {
    /// Listens at a free port of each address that can be bound. A tentative IPv6 address cannot.
    pub(super) fn open(
        addresses: &[IpAddr],
        credentials: Arc<Credentials>,
        options: &Options,
    ) -> Result<Self, StartError> {
        let bind = |&address| {
            let listener = std::net::TcpListener::bind((address, 0));
            listener.map_err(StartError::during(format!("listen at {address}")))
        };
        let mut sockets: Vec<_> = addresses.iter().map(bind).collect();
        if sockets.iter().any(Result::is_ok) {
            sockets.retain(Result::is_ok);
        }
        let sockets = sockets.into_iter().collect::<Result<_, _>>()?;
        Self::with(sockets, credentials, options)
    }

    pub(super) fn with(
        sockets: Vec<std::net::TcpListener>,
        credentials: Arc<Credentials>,
        options: &Options,
    ) -> Result<Self, StartError> {
        let (sender, admitted) = mpsc::channel(1);
        let acceptor = Arc::new(Acceptor {
            credentials,
            admitted: sender,
            on_refusal: options.on_refusal,
            refusals: AtomicU32::new(0),
        });
        let (mut addresses, mut listeners) = (Vec::new(), JoinSet::new());
        let mut serve = |socket: std::net::TcpListener| -> std::io::Result<()> {
            rustix::net::listen(&socket, BACKLOG)?;
            socket.set_nonblocking(true)?;
            addresses.push(socket.local_addr()?);
            listeners.spawn(acceptor.clone().serve(TcpListener::from_std(socket)?));
            Ok(())
        };
        let served = sockets.into_iter().try_for_each(&mut serve);
        served.map_err(StartError::during("listen for other nodes"))?;
        Ok(Self {
            addresses,
            admitted,
            _listeners: listeners,
        })
    }

    pub(super) fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// The next caller that knows the token.
    pub(super) async fn next(&mut self) -> (Channel, Purpose) {
        match self.admitted.recv().await {
            Some(caller) => caller,
            None => std::future::pending().await,
        }
    }
}

impl Acceptor {
    async fn serve(self: Arc<Self>, listener: TcpListener) {
        let mut handshakes = JoinSet::new();
        let mut oldest_first = VecDeque::<AbortHandle>::new();
        loop {
            let Ok((socket, peer)) = listener.accept().await else {
                // Out of descriptors, or the caller gave up. Both pass.
                tokio::time::sleep(Duration::from_millis(10)).await;
                continue;
            };
            while handshakes.try_join_next().is_some() {}
            oldest_first.retain(|handshake| !handshake.is_finished());
            if oldest_first.len() == MAX_HANDSHAKES
                && let Some(oldest) = oldest_first.pop_front()
            {
                oldest.abort();
            }
            oldest_first.push_back(handshakes.spawn(self.clone().admit(socket, peer)));
            tokio::task::yield_now().await;
        }
    }

    async fn admit(self: Arc<Self>, socket: TcpStream, peer: SocketAddr) {
        let handshake = async {
            let mut channel = self.credentials.shake(socket, Role::Callee).await?;
            let purpose = channel.receive().await?;
            Ok((channel, purpose))
        };
        let result = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await;
        match result.unwrap_or(Err(Refusal::Silent)) {
            // This fails only once the listener has been dropped.
            Ok(caller) => drop(self.admitted.send(caller).await),
            Err(refusal) if self.refusals.load(Ordering::Relaxed) < MAX_REFUSALS_TOLD => {
                self.refusals.fetch_add(1, Ordering::Relaxed);
                (self.on_refusal)(&format!("turned away a connection from {peer}: {refusal}"));
            }
            Err(_) => {}
        }
    }
}
