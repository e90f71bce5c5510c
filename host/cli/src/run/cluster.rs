//! The options that spread a job over several nodes, and how this node meets the others.

use std::{
    collections::BTreeMap,
    env,
    net::{Ipv4Addr, TcpListener},
    path::PathBuf,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use wasmpi_net::{Bootstrap, Introduction, Launcher, Lifeline, MAX_NODES, Token};
use wasmpi_runtime::{Application, Cluster, Escaped};

use super::values;
use crate::platform::host_name;

const TOKEN_VARIABLE: &str = "WASMPI_TOKEN";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Transport {
    /// wasmpi's own links, which need nothing installed
    Tcp,
    /// The site's MPI library, for its fast network
    Mpi,
}

#[derive(clap::Args)]
#[command(
    next_help_heading = "Several nodes (-n counts this node's ranks; under srun or mpiexec no option is needed)"
)]
pub(super) struct Nodes {
    /// Be node 0, and wait for the others at PORT or HOST:PORT
    #[arg(long, value_name = "ADDRESS", requires = "nodes", conflicts_with_all = ["join", "interface"])]
    listen: Option<String>,

    /// The number of nodes; 1 makes each of a launcher's processes a job of its own
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_NODES)))]
    nodes: Option<u32>,

    /// Join the node that listens at HOST:PORT, with the secret in WASMPI_TOKEN
    #[arg(long, value_name = "ADDRESS")]
    join: Option<String>,

    /// Make -n count the whole job, and give the launcher's nodes this many of its ranks each
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', value_parser = values::rank_count, conflicts_with_all = ["listen", "join", "nodes"])]
    node_ranks: Vec<u32>,

    /// What carries data between nodes
    #[arg(long, value_name = "KIND", default_value = "tcp", ignore_case = true)]
    transport: Transport,

    /// The library for --transport mpi, which must have the MPI 5 standard ABI [default: libmpi_abi.so.1 or .so.0]
    #[arg(long, value_name = "FILE", env = "WASMPI_MPI_LIBRARY")]
    mpi_library: Option<PathBuf>,

    /// Do not encrypt TCP links, on a network that you trust
    #[arg(long)]
    plaintext: bool,

    /// The network interface, by name or address, at which the other nodes reach this one
    #[arg(long, value_name = "NAME")]
    interface: Option<String>,

    /// What this node is called; nodes that join are numbered by name [default: the host's name]
    #[arg(long, value_name = "NAME", value_parser = node_name)]
    node_name: Option<String>,

    /// How long the other nodes may take to arrive
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = values::duration)]
    start_timeout: Duration,

    /// How long a node may be silent before the job ends
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = values::duration)]
    node_timeout: Duration,

    #[arg(skip)]
    pub(super) lifeline: Lifeline,
}

/// What this node brings to the job.
pub(super) struct Contribution {
    pub(super) programs: Vec<u32>,
    pub(super) statistics: bool,
    /// The options on which all nodes must agree.
    pub(super) settings: BTreeMap<String, String>,
    pub(super) time_limit: Option<Duration>,
}

impl Nodes {
    /// Links to the other nodes, if the job has any.
    pub(super) fn connect(
        &self,
        contribute: impl FnOnce() -> Result<Contribution>,
    ) -> Result<Option<&'static Cluster>> {
        let Some(bootstrap) = self.bootstrap()? else {
            return Ok(None);
        };
        let Contribution {
            programs,
            statistics,
            mut settings,
            time_limit,
        } = contribute()?;
        let ranks: u32 = programs.iter().copied().fold(0, u32::saturating_add);
        let has_one_core = thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
        let is_first_task = env::var("SLURM_PROCID").is_ok_and(|task| task == "0");
        if ranks > 1 && has_one_core && is_first_task {
            eprintln!(
                "warning: Slurm gave this node's {ranks} ranks one core\n\
                 help: ask for more with --cpus-per-task={ranks}"
            );
        }
        // Each node sends its heartbeats at the pace that it expects of the others.
        settings.insert(
            "--node-timeout".to_owned(),
            format!("{:?}", self.node_timeout),
        );
        let options = wasmpi_net::Options {
            encrypt: !self.plaintext,
            interface: self.interface.clone(),
            start_timeout: self.start_timeout.min(time_limit.unwrap_or(Duration::MAX)),
            node_timeout: self.node_timeout,
            lifeline: self.lifeline.clone(),
            on_refusal: |refusal| eprintln!("warning: {}", Escaped(refusal)),
        };
        let introduction = Introduction {
            name: self.name(),
            programs,
            statistics,
            settings,
        };
        Ok(Some(Cluster::join(bootstrap, introduction, &options)?))
    }

    /// Whether the options ask for other nodes.
    pub(super) fn are_several(&self) -> bool {
        self.nodes > Some(1) || self.join.is_some() || !self.node_ranks.is_empty()
    }

    /// Under `--node-ranks`, leaves each of the job's programs the ranks that are this node's.
    pub(super) fn take_own_ranks(&self, applications: &mut [Application]) -> Result<()> {
        if self.node_ranks.is_empty() {
            return Ok(());
        }
        let (node, nodes) = match Launcher::detect(|name| env::var(name).ok())? {
            Launcher::Pmi(launch) => (launch.node as usize, launch.nodes as usize),
            Launcher::Alone => (0, 1),
            Launcher::Other { .. } => bail!("--node-ranks needs a launcher that offers PMI-1"),
        };
        let sum = |counts: &[u32]| counts.iter().copied().map(u64::from).sum::<u64>();
        let asked: Vec<_> = applications.iter().map(|program| program.ranks).collect();
        let (counts, asked) = (&self.node_ranks, sum(&asked));
        ensure!(
            (counts.len(), sum(counts)) == (nodes, asked),
            "--node-ranks gives {} ranks to {} nodes, but the job has {asked} and {nodes}",
            sum(counts),
            counts.len()
        );
        let own = sum(&counts[..node])..sum(&counts[..=node]);
        let mut end = 0;
        for application in applications {
            let start = end;
            end += u64::from(application.ranks);
            application.ranks = end.min(own.end).saturating_sub(start.max(own.start)) as u32;
        }
        Ok(())
    }

    pub(super) fn name(&self) -> String {
        self.node_name.clone().unwrap_or_else(host_name)
    }

    fn bootstrap(&self) -> Result<Option<Bootstrap>> {
        let is_by_hand = self.listen.is_some() || self.join.is_some();
        let token = || Token::new(&env::var(TOKEN_VARIABLE).ok()?);
        if is_by_hand && self.transport == Transport::Mpi {
            bail!(
                "--transport mpi needs the site's launcher, so it does not go with --listen or --join"
            );
        } else if let Some(address) = &self.join {
            let token = token().with_context(|| format!("--join needs the job's secret in {TOKEN_VARIABLE}; node 0 prints it if it made one"))?;
            return Ok(Some(Bootstrap::Join {
                address: address.trim().to_owned(),
                token,
            }));
        } else if self.nodes == Some(1) {
            return Ok(None);
        } else if let (Some(address), Some(nodes)) = (&self.listen, self.nodes) {
            return listen(address.trim(), nodes, token()).map(Some);
        }
        let launcher = Launcher::detect(|name| env::var(name).ok())?;
        let nodes = launcher.nodes().or(self.nodes);
        if let Some(asked) = self
            .nodes
            .filter(|&asked| Some(asked) != nodes || launcher == Launcher::Alone)
        {
            bail!("--nodes {asked} needs --listen, or a launcher that starts {asked} processes");
        }
        match launcher {
            _ if self.transport == Transport::Mpi => Ok(Some(Bootstrap::SiteMpi {
                library: self.mpi_library.clone(),
                nodes,
            })),
            Launcher::Alone => Ok(None),
            Launcher::Pmi(launch) => Ok(Some(Bootstrap::Pmi(launch))),
            Launcher::Other { evidence, .. } => bail!(
                "a launcher started this process ({evidence} is set), but offers no PMI-1 to find the other nodes with\n\
                 use `srun --mpi=pmi2` or MPICH's `mpiexec`, or add `--transport mpi` to go through the site's MPI\n\
                 add `--nodes 1` if each process is meant to be a job of its own"
            ),
        }
    }
}

/// Opens node 0's port, and says how to join if the user cannot know.
fn listen(address: &str, nodes: u32, token: Option<Token>) -> Result<Bootstrap> {
    let listener = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)),
        Err(_) => TcpListener::bind(address),
    };
    let listener = listener.with_context(|| format!("cannot listen at {address}"))?;
    let bound = listener.local_addr()?;
    let (is_new, token) = (token.is_none(), token.map_or_else(Token::generate, Ok)?);
    if is_new || !address.ends_with(&bound.port().to_string()) {
        let secret = if is_new {
            format!("{TOKEN_VARIABLE}={} ", token.reveal())
        } else {
            String::new()
        };
        let reached = if bound.ip().is_unspecified() {
            format!("{}:{}", host_name(), bound.port())
        } else {
            bound.to_string()
        };
        let others = if nodes == 2 {
            "the other node".to_owned()
        } else {
            format!("each of the {} other nodes", nodes - 1)
        };
        eprintln!("waiting; on {others}, run\n  {secret}wasmpi run --join {reached} ...");
    }
    Ok(Bootstrap::Listen {
        listener,
        nodes,
        token,
    })
}

/// Fits `MPI_MAX_PROCESSOR_NAME`.
fn node_name(text: &str) -> Result<String, String> {
    let name = text.trim();
    let fits = (1..256).contains(&name.len()) && !name.contains(char::is_control);
    fits.then(|| name.to_owned())
        .ok_or_else(|| "a node's name has 1 to 255 bytes, and no control character".to_owned())
}
