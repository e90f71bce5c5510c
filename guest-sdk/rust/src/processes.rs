//! Starting more ranks, and connecting groups that have no communicator in common.

use std::{cell::OnceCell, time::Duration};

use crate::{
    Communicator, Result,
    error::host,
    peer::{Encode, narrow},
    wit::{self, processes},
};

thread_local! {
    static PARENT: OnceCell<Option<Communicator>> = const { OnceCell::new() };
}

/// A program for [`Communicator::spawn`] to start: one of the command line, or a file that the
/// caller may read.
///
/// ```
/// # use wasmpi_sdk::*;
/// let workers = Command::new("worker.wasm", 4).argument("--fast").info("wdir", "results");
/// assert_ne!(workers, Command::new("worker.wasm", 4));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Command {
    program: String,
    ranks: usize,
    arguments: Vec<String>,
    info: Vec<(String, String)>,
}

impl Command {
    /// So many `ranks` of `program`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// let refusal = world()?.spawn(0, &[Command::new("absent.wasm", 2)]).unwrap_err();
    /// assert_eq!(refusal.kind(), ErrorKind::Spawn);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn new(program: impl Into<String>, ranks: usize) -> Self {
        Self {
            program: program.into(),
            ranks,
            arguments: Vec::new(),
            info: Vec::new(),
        }
    }

    /// Adds an argument.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// let worker = Command::new("worker.wasm", 1);
    /// assert_ne!(worker.clone().argument("--fast"), worker);
    /// ```
    pub fn argument(mut self, argument: impl Into<String>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Sets `host`, the nodes to run on; `path`, the folders to look in; `wdir`, the working
    /// folder; or `soft`, the smaller numbers of ranks that will do, such as `1:4,8`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// let far = Command::new("worker.wasm", 1).info("host", "nowhere");
    /// assert_eq!(world()?.spawn(0, &[far]).unwrap_err().kind(), ErrorKind::Spawn);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn info(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.info.push((key.into(), value.into()));
        self
    }
}

/// The intercommunicator to the ranks that spawned this one, if any did. Local.
///
/// ```
/// assert!(wasmpi_sdk::parent()?.is_none());
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[track_caller]
pub fn parent() -> Result<Option<Communicator>> {
    if let Some(parent) = PARENT.with(|parent| parent.get().cloned()) {
        return Ok(parent);
    }
    let world = crate::world()?;
    let parent = match host(processes::parent())? {
        wit::COMMUNICATOR_NULL => None,
        handle => Some(Communicator::adopt(handle, world.session())?),
    };
    Ok(PARENT.with(|cell| cell.get_or_init(|| parent).clone()))
}

/// Where one group [accepts](Communicator::accept) another. Dropping it closes it, and withdraws
/// its published names.
///
/// ```
/// # use wasmpi_sdk::*;
/// assert_ne!(Port::open()?.name(), Port::open()?.name());
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Debug)]
pub struct Port {
    name: String,
    services: Vec<String>,
}

impl Port {
    /// Opens a port.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert!(!Port::open()?.name().is_empty());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn open() -> Result<Self> {
        Ok(Self {
            name: host(processes::open_port())?,
            services: Vec::new(),
        })
    }

    /// What others need to connect to it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// let name = Port::open()?.name().to_owned();
    /// assert_eq!(world()?.connect_to(0, &name).unwrap_err().kind(), ErrorKind::Port);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Lets every rank of the job find it under the name `service`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// let (mut port, service) = (Port::open()?, format!("rank {}", world()?.rank()));
    /// port.publish(&service)?;
    /// assert_eq!(Port::lookup(&service)?, port.name());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn publish(&mut self, service: &str) -> Result<()> {
        host(processes::publish_name(service, &self.name))?;
        self.services.push(service.to_owned());
        Ok(())
    }

    /// The name of the port that is published as `service`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert_eq!(Port::lookup("unknown").unwrap_err().kind(), ErrorKind::Name);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn lookup(service: &str) -> Result<String> {
        host(processes::lookup_name(service))
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        // These fail only if another rank has done the same.
        for service in &self.services {
            let _ = processes::unpublish_name(service, &self.name);
        }
        let _ = processes::close_port(&self.name);
    }
}

impl Communicator {
    /// Starts the ranks of `root`'s `commands` as a world of their own, and gives an
    /// intercommunicator to them. They get theirs from [`parent`].
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// match world()?.spawn(0, &[Command::new("worker.wasm", 3)]) {
    ///    Ok(workers) => assert_eq!(workers.remote_size(), Some(3)),
    ///    Err(refusal) => assert_eq!(refusal.kind(), ErrorKind::Spawn),
    /// }
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn spawn(&self, root: usize, commands: &[Command]) -> Result<Self> {
        let root = root.encode()?;
        let mut described = Vec::new();
        for command in commands {
            described.push(processes::Command {
                program: command.program.clone(),
                arguments: command.arguments.clone(),
                ranks: narrow(command.ranks)?,
                info: command.info.clone(),
            });
        }
        self.make(|| processes::spawn(self.handle(), root, &described))
    }

    /// An intercommunicator to the next group that connects to `root`'s `port`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let (half, mut port) = (world.split(rank / 2)?, Port::open()?);
    /// if rank == 0 {
    ///    port.publish("sums")?;
    /// }
    /// world.barrier()?;
    /// let both = match rank / 2 {
    ///    0 => half.accept(0, port.name())?,
    ///    _ => half.connect_to(0, &Port::lookup("sums")?)?,
    /// };
    /// assert_eq!(both.all_reduce_value(rank, op::Sum)?, [2 + 3, 0 + 1][rank / 2]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn accept(&self, root: usize, port: &str) -> Result<Self> {
        let root = root.encode()?;
        self.make(|| processes::accept(self.handle(), root, port))
    }

    /// An intercommunicator to the group that [accepts](Self::accept) at `root`'s `port`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert_eq!(world()?.connect_to(0, "no port").unwrap_err().kind(), ErrorKind::Port);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn connect_to(&self, root: usize, port: &str) -> Result<Self> {
        let root = root.encode()?;
        self.make(|| processes::connect(self.handle(), root, port, None))
    }

    /// As [`connect_to`](Self::connect_to), but fails if no group accepts within `root`'s `timeout`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let (port, timeout) = (Port::open()?, std::time::Duration::from_millis(10));
    /// let refusal = world.connect_within(0, port.name(), timeout).unwrap_err();
    /// assert_eq!(refusal.kind(), ErrorKind::Port);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn connect_within(&self, root: usize, port: &str, timeout: Duration) -> Result<Self> {
        let (root, timeout) = (root.encode()?, timeout.as_nanos().try_into().ok());
        self.make(|| processes::connect(self.handle(), root, port, timeout))
    }
}
