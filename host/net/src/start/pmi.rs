//! Start-up under Slurm or `mpiexec`: nodes swap addresses through the launcher's PMI-1 service.
//!
//! PMI-1 is a line of `key=value` words for each request and each answer, over an inherited socket.

use std::io::{Read, Write};
use std::os::fd::BorrowedFd;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use super::handshake::Credentials;
use super::listener::Listener;
use super::{Deadline, addresses, mesh};
use crate::lifeline::Tie;
use crate::{Lifeline, Options, PROTOCOL_VERSION, PmiLaunch, StartError, Token};

const MAX_LINE: u64 = 4096;
const LAST_ANSWER: Duration = Duration::from_secs(5);
const NOWHERE: &str = "nowhere";

/// Links this node to all the others that the launcher started.
pub(super) async fn meet(
    launch: PmiLaunch,
    options: &Options,
    deadline: Deadline,
) -> Result<mesh::Mesh, StartError> {
    let PmiLaunch { node, nodes, .. } = launch;
    let swap = async {
        let mut pmi = Pmi::open(launch, &options.lifeline).await?;
        let place = wasmpi_platform::network_identity()
            .map_err(StartError::during("identify this network"))?;
        if node == 0 {
            pmi.put("token", Token::generate()?.reveal()).await?;
        }
        let places = pmi
            .all("place", &format!("{PROTOCOL_VERSION},{place}"))
            .await?;
        let mut one_host = true;
        for (peer, entry) in places.iter().enumerate() {
            let (version, their_place) = entry.split_once(',').ok_or_else(|| garbled(entry))?;
            let version = version.parse().map_err(|_| garbled(entry))?;
            super::check_version(peer, version)?;
            one_host &= their_place == place;
        }
        let token = pmi.get("token").await?;
        let token = Token::new(&token).ok_or_else(|| garbled(&token))?;
        let credentials = Credentials::new(token, options.encrypt)?;
        let own = addresses::choose(options.interface.as_deref(), one_host);
        let listener = own.and_then(|own| Listener::open(&own, credentials.clone(), options));
        let own: Vec<_> = listener
            .iter()
            .flat_map(Listener::addresses)
            .map(ToString::to_string)
            .collect();
        // A node that cannot listen says so, or the others would wait for it.
        let own = if listener.is_ok() {
            own.join(",")
        } else {
            NOWHERE.to_owned()
        };
        let lists = pmi.all("addresses", &own).await?;
        let listener = listener?;
        if let Some(peer) = lists.iter().position(|list| list == NOWHERE) {
            return Err(StartError::Unreachable(peer));
        }
        let parse = |list: &String| {
            let addresses: Result<_, _> = list.split(',').map(str::parse).collect();
            addresses.map_err(|_| garbled(list))
        };
        let directory = lists.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        Ok((listener, credentials, directory))
    };
    let missing = || format!("not all of the launcher's {nodes} processes started wasmpi");
    let (listener, credentials, directory) = deadline
        .limit(swap)
        .await
        .ok_or_else(|| deadline.missed(missing()))??;
    let mesh = mesh::Mesh::new(node, nodes);
    mesh.complete(listener, &credentials, &directory, deadline)
        .await
}

fn garbled(text: &str) -> StartError {
    StartError::Pmi(format!("answered {text:?}"))
}

struct Pmi {
    socket: BufReader<UnixStream>,
    launch: PmiLaunch,
    store: String,
}

impl Pmi {
    async fn open(launch: PmiLaunch, lifeline: &Lifeline) -> Result<Self, StartError> {
        #[allow(unsafe_code)]
        // SAFETY: the launcher opened this descriptor for us, and nothing in the process closes
        // it. It is only duplicated, which fails cleanly if the variable was stale.
        let inherited = unsafe { BorrowedFd::borrow_raw(launch.descriptor) };
        let adopt = || {
            let socket = std::os::unix::net::UnixStream::from(inherited.try_clone_to_owned()?);
            rustix::net::sockopt::socket_type(&socket)?;
            lifeline.tie(Farewell(socket.try_clone()?));
            socket.set_nonblocking(true)?;
            UnixStream::from_std(socket)
        };
        let action = format!("use the launcher's socket PMI_FD={}", launch.descriptor);
        let mut pmi = Self {
            socket: BufReader::new(adopt().map_err(StartError::during(action))?),
            launch,
            store: String::new(),
        };
        let init = "init pmi_version=1 pmi_subversion=1";
        pmi.ask(init, "response_to_init").await?;
        let answer = pmi.ask("get_my_kvsname", "my_kvsname").await?;
        pmi.store = required(&answer, "kvsname")?;
        Ok(pmi)
    }

    /// Publishes this node's `value` and returns every node's.
    async fn all(&mut self, name: &str, value: &str) -> Result<Vec<String>, StartError> {
        self.put(&format!("{name}-{}", self.launch.node), value)
            .await?;
        self.ask("barrier_in", "barrier_out").await?;
        let mut values = Vec::new();
        for node in 0..self.launch.nodes {
            values.push(self.get(&format!("{name}-{node}")).await?);
        }
        Ok(values)
    }

    async fn put(&mut self, key: &str, value: &str) -> Result<(), StartError> {
        let request = format!("put kvsname={} key=wasmpi-{key} value={value}", self.store);
        self.ask(&request, "put_result").await.map(drop)
    }

    async fn get(&mut self, key: &str) -> Result<String, StartError> {
        let request = format!("get kvsname={} key=wasmpi-{key}", self.store);
        required(&self.ask(&request, "get_result").await?, "value")
    }

    async fn ask(&mut self, request: &str, expected: &str) -> Result<String, StartError> {
        let mut answer = String::new();
        let exchange = async {
            let line = format!("cmd={request}\n");
            self.socket.write_all(line.as_bytes()).await?;
            (&mut self.socket)
                .take(MAX_LINE)
                .read_line(&mut answer)
                .await
        };
        match exchange
            .await
            .map_err(StartError::during("talk to the launcher"))?
        {
            0 => Err(StartError::Pmi("closed its socket".into())),
            _ if field(&answer, "cmd") == Some(expected)
                && matches!(field(&answer, "rc"), None | Some("0")) =>
            {
                Ok(answer)
            }
            _ => Err(garbled(answer.trim_end())),
        }
    }
}

/// The launcher's socket, once start-up is over.
struct Farewell(std::os::unix::net::UnixStream);

impl Farewell {
    fn say(&mut self, request: &str) -> std::io::Result<()> {
        self.0.set_nonblocking(false)?;
        self.0.write_all(format!("cmd={request}\n").as_bytes())
    }
}

/// A launcher that cannot be told is gone, and the node is about to exit.
impl Tie for Farewell {
    fn release(&mut self) {
        // `mpiexec` fails if the socket closes before it has answered.
        let _ = self.0.set_read_timeout(Some(LAST_ANSWER));
        let _ = self
            .say("finalize")
            .and_then(|()| self.0.read(&mut [0; MAX_LINE as usize]));
    }

    fn abort(&mut self, status: u8) {
        let _ = self.say(&format!("abort exitcode={status}"));
    }
}

fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let mut words = line.split_whitespace();
    words.find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
}

fn required(line: &str, key: &str) -> Result<String, StartError> {
    field(line, key)
        .map(Into::into)
        .ok_or_else(|| garbled(line))
}
