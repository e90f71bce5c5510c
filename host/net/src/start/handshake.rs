//! Turns a TCP connection into a channel between two nodes that know the same token.
//!
//! 1. Each side sends a greeting: `wasmpi\r\n`, the protocol version, whether it encrypts, a nonce.
//!    The first two keep their layout in every version, so that any two can refuse each other.
//! 2. They start TLS, unless both chose plaintext.
//! 3. The caller proves that it knows the token, over both greetings and the TLS session. Only
//!    then does the callee, so a stranger who connects learns nothing to guess the token from.

use std::sync::Arc;

use rustls::pki_types::ServerName;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsStream;

use super::tls::Tls;
use crate::{PROTOCOL_VERSION, Refusal, StartError, Token, token};

const MAGIC: &[u8; 8] = b"wasmpi\r\n";
const GREETING_BYTES: usize = 29;

/// Holds the addresses of the largest job.
const MAX_MESSAGE: u32 = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Caller,
    Callee,
}

/// What a node needs to prove itself and to check others.
pub(super) struct Credentials {
    token: Token,
    tls: Option<Tls>,
}

impl Credentials {
    pub(super) fn new(token: Token, encrypt: bool) -> Result<Arc<Self>, StartError> {
        let tls = encrypt.then(Tls::new).transpose();
        let tls = tls.map_err(|error| StartError::Tls(error.to_string()))?;
        Ok(Arc::new(Self { token, tls }))
    }

    pub(super) async fn shake(
        &self,
        mut socket: TcpStream,
        role: Role,
    ) -> Result<Channel, Refusal> {
        socket.set_nodelay(true)?;
        let greetings = self.greet(&mut socket, role).await?;
        let (mut channel, session) = self.secure(socket, role).await?;
        let proof = |role: Role| self.token.sign(&[&[role as u8], &greetings, &session]);
        let stream = channel.stream();
        let mut theirs = [0; blake3::OUT_LEN];
        // Comparing with a `blake3::Hash` takes constant time.
        let genuine = if role == Role::Caller {
            write(stream, proof(Role::Caller).as_bytes()).await?;
            stream.read_exact(&mut theirs).await?;
            proof(Role::Callee) == theirs
        } else {
            stream.read_exact(&mut theirs).await?;
            let genuine = proof(Role::Caller) == theirs;
            let answer = genuine.then(|| proof(Role::Callee).into());
            write(stream, &answer.unwrap_or([0; blake3::OUT_LEN])).await?;
            genuine
        };
        genuine.then_some(channel).ok_or(Refusal::Token)
    }

    /// Swaps greetings, and returns the caller's followed by the callee's.
    async fn greet(&self, socket: &mut TcpStream, role: Role) -> Result<Vec<u8>, Refusal> {
        let encrypt = u8::from(self.tls.is_some());
        let nonce = token::random().map_err(std::io::Error::other)?;
        let ours = [
            &MAGIC[..],
            &PROTOCOL_VERSION.to_le_bytes(),
            &[encrypt],
            &nonce,
        ]
        .concat();
        socket.write_all(&ours).await?;
        let mut theirs = vec![0; GREETING_BYTES];
        socket.read_exact(&mut theirs[..12]).await?;
        if !theirs.starts_with(MAGIC) {
            return Err(Refusal::Garbage);
        }
        let version = u32::from_le_bytes([theirs[8], theirs[9], theirs[10], theirs[11]]);
        if version != PROTOCOL_VERSION {
            return Err(Refusal::Version(version));
        }
        socket.read_exact(&mut theirs[12..]).await?;
        match role {
            _ if theirs[12] != encrypt => Err(Refusal::Encryption),
            Role::Caller => Ok([ours, theirs].concat()),
            Role::Callee => Ok([theirs, ours].concat()),
        }
    }

    /// Starts TLS, and returns bytes that only the two ends of this session share.
    async fn secure(&self, socket: TcpStream, role: Role) -> Result<(Channel, [u8; 32]), Refusal> {
        const LABEL: &[u8] = b"EXPORTER-wasmpi-link";
        let Some(tls) = &self.tls else {
            return Ok((Channel::Plain(socket), [0; 32]));
        };
        let (session, stream) = if role == Role::Caller {
            let name = ServerName::from(socket.peer_addr()?.ip());
            let stream = tls.connector.connect(name, socket).await?;
            let session = stream
                .get_ref()
                .1
                .export_keying_material([0; 32], LABEL, None);
            (session, stream.into())
        } else {
            let stream = tls.acceptor.accept(socket).await?;
            let session = stream
                .get_ref()
                .1
                .export_keying_material([0; 32], LABEL, None);
            (session, stream.into())
        };
        let session = session.map_err(std::io::Error::other)?;
        Ok((Channel::Encrypted(Box::new(stream)), session))
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

async fn write(stream: &mut dyn Stream, bytes: &[u8]) -> std::io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}

/// A connection to a node that has proved itself.
pub(super) enum Channel {
    Plain(TcpStream),
    Encrypted(Box<TlsStream<TcpStream>>),
}

impl Channel {
    fn stream(&mut self) -> &mut dyn Stream {
        match self {
            Self::Plain(socket) => socket,
            Self::Encrypted(stream) => stream,
        }
    }

    pub(super) fn socket(&self) -> &TcpStream {
        match self {
            Self::Plain(socket) => socket,
            Self::Encrypted(stream) => stream.get_ref().0,
        }
    }

    pub(super) async fn send(&mut self, message: &impl Serialize) -> Result<(), Refusal> {
        let body = rmp_serde::to_vec(message).map_err(std::io::Error::other)?;
        let bytes = [&(body.len() as u32).to_le_bytes(), &body[..]].concat();
        Ok(write(self.stream(), &bytes).await?)
    }

    pub(super) async fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Refusal> {
        let length = self.stream().read_u32_le().await?;
        if length > MAX_MESSAGE {
            return Err(Refusal::Garbage);
        }
        let mut body = vec![0; length as usize];
        self.stream().read_exact(&mut body).await?;
        rmp_serde::from_slice(&body).map_err(|_| Refusal::Garbage)
    }

    /// Takes the connection away from tokio. The socket stays nonblocking.
    pub(super) fn into_parts(self) -> std::io::Result<crate::wire::Connection> {
        let (socket, session) = match self {
            Self::Plain(socket) => (socket, None),
            Self::Encrypted(stream) => match *stream {
                TlsStream::Client(stream) => {
                    let (socket, session) = stream.into_inner();
                    (socket, Some(session.into()))
                }
                TlsStream::Server(stream) => {
                    let (socket, session) = stream.into_inner();
                    (socket, Some(session.into()))
                }
            },
        };
        Ok((socket.into_std()?, session))
    }
}
