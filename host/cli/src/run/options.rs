//! The command line of `wasmpi run` and `wasmpi check`, and the plan that it stands for.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsString,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use wasmpi_runtime::{
    Application, CheckSettings, Choice, Cluster, Directory, Limits, Plan, Ungranted,
};

use super::cluster::{Contribution, Nodes};
use super::values::{self, RankList};
use super::{Kind, rank_flag};
use crate::{progress::Spinner, store::Store};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The number of ranks, 1 by default; any number runs on any number of cores
    #[arg(short = 'n', long = "np", alias = "ranks", value_name = "N", value_parser = values::rank_count)]
    #[arg(action = clap::ArgAction::Set, value_delimiter = ',')]
    pub(crate) ranks: Vec<u32>,

    /// A .wasm file or a source file in C, C++, Fortran or Python, and its arguments; `: -n M OTHER ...` adds ranks of another
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    pub(crate) words: Vec<OsString>,

    /// Let a Python script import the pure Python packages in a folder
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    pub(super) python_path: Vec<PathBuf>,

    /// Put the rank before each line of output
    #[arg(long)]
    tag_output: bool,

    /// Name a process set; RANKS is like 0-3,8
    #[arg(long = "pset", value_name = "NAME=RANKS", value_parser = values::process_set)]
    process_sets: Vec<(String, RankList)>,

    /// Give ranks the data representation of wasm32, wasm64, x86_64, aarch64, s390x or mips
    #[arg(long = "machine", value_name = "RANKS=NAME", value_parser = values::machine)]
    machines: Vec<(String, RankList)>,

    /// Run one repeatable schedule, with virtual clocks and fixed random bytes
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,

    /// The number of threads that run ranks [default: the usable cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    workers: Option<u16>,

    /// Write the result as JSON
    #[arg(long, value_name = "FILE", value_parser = values::report_path)]
    pub(crate) report: Option<PathBuf>,

    /// Write what each rank did: a page for NAME.html, or a trace for Perfetto for NAME.json
    #[arg(long, value_name = "FILE", value_parser = values::timeline_path)]
    pub(crate) timeline: Option<PathBuf>,

    /// Print which functions and lines take the ranks' time, and write their stacks for a flame graph
    #[arg(long, value_name = "FILE", conflicts_with = "explore")]
    pub(crate) profile: Option<PathBuf>,

    /// Print the traffic of each communicator at the end
    #[arg(long)]
    pub(super) stats: bool,

    #[command(flatten)]
    pub(super) checks: Checks,

    #[command(flatten)]
    sandbox: Sandbox,

    #[command(flatten)]
    pub(super) nodes: Nodes,
}

const POLL_LIMIT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(next_help_heading = "For wasmpi check")]
pub(super) struct Checks {
    /// Try up to N schedules, other wildcard matches first, and say how to replay one that fails
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) explore: Option<u32>,

    /// Make the N-th receive of RANK from any source match SOURCE
    #[arg(long = "match", value_name = "RANK:N=SOURCE", value_delimiter = ',', value_parser = values::choice)]
    pub(super) choices: Vec<Choice>,

    /// Suspect a deadlock when ranks only poll for this long [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    poll_limit: Option<Duration>,
}

impl Checks {
    /// None for a job that is not checked.
    fn settings(&self, check: bool) -> Result<Option<CheckSettings>> {
        ensure!(
            check || self.explore.is_none() && self.choices.is_empty() && self.poll_limit.is_none(),
            "--explore, --match and --poll-limit go with `wasmpi check`"
        );
        Ok(check.then(|| CheckSettings {
            patience: self.poll_limit.unwrap_or(POLL_LIMIT),
            choices: self.choices.clone(),
        }))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sandbox (by default no files, no environment and no network)")]
struct Sandbox {
    /// Let guests read and write under a directory
    #[arg(long = "dir", value_name = "HOST[::GUEST]", value_parser = values::directory::<true>)]
    writable: Vec<Directory>,

    /// Let guests read under a directory
    #[arg(long = "dir-ro", value_name = "HOST[::GUEST]", value_parser = values::directory::<false>)]
    readable: Vec<Directory>,

    /// Let an open of any other file just fail, where it might stop the job
    #[arg(long)]
    no_files: bool,

    /// Give guests all your files and variables, as a native program has them
    #[arg(long, conflicts_with = "no_files")]
    trust: bool,

    /// Give guests a variable, by default with its present value
    #[arg(long = "env", value_name = "NAME[=VALUE]", value_parser = values::variable)]
    environment: Vec<(String, Option<String>)>,

    /// The most memory for each rank, such as 256M
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    memory_limit: Option<u64>,

    /// The most memory for the whole process [default: what the machine can spare]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    job_memory_limit: Option<u64>,

    /// The most ranks at once, spawned ones included [default: 256 more on each node]
    #[arg(long, value_name = "N", value_parser = values::rank_count)]
    universe_size: Option<u32>,

    /// The most time for the job, compiling included, such as 10s
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    time_limit: Option<Duration>,

    /// The most that the job may print, such as 1M
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    output_limit: Option<u64>,

    /// The most that the job may write to files
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    write_limit: Option<u64>,
}

impl Sandbox {
    fn directories(&self) -> Vec<Directory> {
        let root = self.trust.then(|| Directory {
            host: "/".into(),
            guest: "/".into(),
            writable: true,
        });
        [root.as_slice(), &self.writable, &self.readable].concat()
    }

    fn ungranted(&self) -> Ungranted {
        match (self.trust, self.no_files) {
            (true, _) => Ungranted::Allow,
            (_, true) => Ungranted::Fail,
            _ => Ungranted::Stop,
        }
    }

    fn variables(&self) -> Vec<(String, String)> {
        let text = |word: OsString| word.to_string_lossy().into_owned();
        let own = self.trust.then(std::env::vars_os).into_iter().flatten();
        let own = own.map(|(name, value)| (text(name), text(value)));
        let given = self.environment.iter();
        let given = given.filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
        Vec::from_iter(own.chain(given).collect::<BTreeMap<_, _>>())
    }
}

impl Options {
    /// Links to the other nodes, if the job has any.
    pub(super) fn connect(&self, kind: Kind<'_>) -> Result<Option<&'static Cluster>> {
        if let Kind::Simulate(_) = kind {
            ensure!(
                !self.nodes.are_several(),
                "a simulated cluster runs in one process, so it does not go with several real nodes"
            );
            return Ok(None);
        }
        self.nodes.connect(|| {
            ensure!(
                self.seed.is_none(),
                "--seed fixes the schedule of one node, so it does not go with several"
            );
            ensure!(
                self.checks.explore.is_none(),
                "--explore tries the schedules of one node, so it does not go with several"
            );
            let list = |items: &[(String, RankList)]| {
                let items: Vec<_> = items
                    .iter()
                    .map(|(name, ranks)| format!("{name} for {ranks}"))
                    .collect();
                (!items.is_empty()).then(|| items.join(" and "))
            };
            let settings = [
                ("the command", Some(kind.name().to_owned())),
                (
                    "--timeline",
                    self.timeline.as_ref().map(|_| "a file".to_owned()),
                ),
                (
                    "--profile",
                    self.profile.as_ref().map(|_| "a file".to_owned()),
                ),
                (
                    "--universe-size",
                    self.sandbox.universe_size.map(|size| size.to_string()),
                ),
                ("--pset", list(&self.process_sets)),
                ("--machine", list(&self.machines)),
                (
                    "--memory-limit",
                    self.sandbox.memory_limit.map(|bytes| bytes.to_string()),
                ),
            ];
            Ok(Contribution {
                programs: self
                    .applications()?
                    .iter()
                    .map(|application| application.ranks)
                    .collect(),
                statistics: self.wants_statistics(),
                settings: settings
                    .into_iter()
                    .filter_map(|(name, value)| Some((name.to_owned(), value?)))
                    .collect(),
                time_limit: self.sandbox.time_limit,
            })
        })
    }

    /// Whether the only `-n` comes after the program, where it is the program's own argument.
    pub(super) fn has_misplaced_ranks(&self) -> bool {
        let mut first = self.words.iter().take_while(|word| *word != ":");
        self.ranks.is_empty() && first.any(|word| rank_flag(word).is_some())
    }

    fn wants_statistics(&self) -> bool {
        self.stats || self.report.is_some()
    }

    /// Source files are still among the plan's applications.
    pub(super) fn plan(
        &self,
        started: Instant,
        kind: Kind<'_>,
        cluster: Option<&'static Cluster>,
    ) -> Result<Plan> {
        let applications = self.applications()?;
        let world_size = applications.iter().try_fold(0, |size: u32, application| {
            size.checked_add(application.ranks)
        });
        let world_size = cluster
            .map(Cluster::world_size)
            .or(world_size)
            .context("the job has too many ranks")?;
        let sandbox = &self.sandbox;
        if let Some(size) = sandbox.universe_size.filter(|&size| size < world_size) {
            bail!("--universe-size is {size}, but the job starts with {world_size} ranks");
        }
        let is_step = matches!(kind, Kind::Simulate(model) if model.is_step);
        let mut plan = Plan {
            started,
            applications,
            directories: sandbox.directories(),
            ungranted: sandbox.ungranted(),
            environment: sandbox.variables(),
            limits: Limits {
                memory: sandbox.memory_limit,
                job_memory: sandbox.job_memory_limit,
                time: sandbox.time_limit,
                output: sandbox.output_limit,
                writes: sandbox.write_limit,
            },
            universe_size: sandbox.universe_size,
            tag_output: self.tag_output,
            process_sets: self.process_sets(world_size)?,
            machines: self.machines(world_size, is_step)?,
            seed: self.seed,
            simulation: None,
            workers: self.workers.map(usize::from),
            statistics: self.wants_statistics() || cluster.is_some_and(Cluster::wants_statistics),
            timeline: self.timeline.is_some(),
            profile: self.profile.is_some(),
            debugger: None,
            node_name: self.nodes.name(),
            cluster,
            check: self.checks.settings(matches!(kind, Kind::Check))?,
            // Without a cache, every run compiles.
            cache: Store::cache("compiled")
                .ok()
                .map(|store| store.folder().to_owned()),
            on_compiling: || Box::new(Spinner::new("Compiling for this processor, once".into())),
        };
        match kind {
            Kind::Simulate(model) => model.apply(&mut plan)?,
            Kind::Debug(attachment) => attachment.apply(&mut plan)?,
            Kind::Run | Kind::Check => {}
        }
        Ok(plan)
    }

    /// The plan of a job that is yet to be given its debugger.
    pub(crate) fn debugged_plan(&self, started: Instant) -> Result<Plan> {
        ensure!(
            !self.nodes.are_several() && self.timeline.is_none() && self.profile.is_none(),
            "a debugged job has one node, and no --timeline or --profile"
        );
        self.plan(started, Kind::Run, None)
    }

    pub(super) fn applications(&self) -> Result<Vec<Application>> {
        ensure!(
            self.ranks.len() <= 1,
            "-n takes one number of ranks; a list is for `wasmpi simulate`"
        );
        let application = |(index, words): (usize, &[OsString])| {
            let count = |count: &str| match count {
                // It only names a program that ranks may spawn.
                "0" => Ok(0),
                _ => values::rank_count(count).map_err(|error| anyhow!("`: -n {count}`: {error}")),
            };
            let (ranks, words) = match (words.first().and_then(|word| rank_flag(word)), words) {
                _ if index == 0 => (self.ranks.first().copied().unwrap_or(1), words),
                (Some(Some(attached)), [_, rest @ ..]) => (count(attached)?, rest),
                (Some(None), [_, next, rest @ ..]) => (count(&next.to_string_lossy())?, rest),
                _ => (1, words),
            };
            let program = words.first().context(
                "a program must stand on each side of `:`, as in `a.wasm : -n 2 b.wasm`",
            )?;
            ensure!(
                index == 0 || !program.as_encoded_bytes().starts_with(b"-"),
                "only `-n N` may follow `:`, not `{}`; other options go before the first program",
                program.display()
            );
            let text = |word: &OsString| {
                word.to_str().map(str::to_owned).with_context(|| {
                    format!("the argument {word:?} is not UTF-8, which WASI needs")
                })
            };
            let name = Ok(program.to_string_lossy().into_owned());
            let arguments = [name]
                .into_iter()
                .chain(words[1..].iter().map(text))
                .collect::<Result<_>>()?;
            Ok(Application {
                ranks,
                path: program.into(),
                arguments,
                resources: Vec::new(),
            })
        };
        let programs = self.words.split(|word| word == ":").enumerate();
        let mut applications = programs.map(application).collect::<Result<Vec<_>>>()?;
        self.nodes.take_own_ranks(&mut applications)?;
        Ok(applications)
    }

    fn process_sets(&self, world_size: u32) -> Result<Vec<(String, Vec<u32>)>> {
        let mut sets: Vec<(String, Vec<u32>)> = Vec::new();
        for (name, ranks) in &self.process_sets {
            ensure!(
                sets.iter().all(|(earlier, _)| earlier != name),
                "--pset names {name} twice"
            );
            sets.push((
                name.clone(),
                ranks
                    .within(world_size, false)
                    .map_err(|error| anyhow!("--pset {name}: {error}"))?,
            ));
        }
        Ok(sets)
    }

    fn machines(&self, world_size: u32, is_step: bool) -> Result<Vec<(String, Vec<u32>)>> {
        let mut machine_of = HashMap::new();
        let mut machines: BTreeMap<String, Vec<u32>> = BTreeMap::new();
        for (name, ranks) in &self.machines {
            for rank in ranks
                .within(world_size, is_step)
                .map_err(|error| anyhow!("--machine {name}: {error}"))?
            {
                match machine_of.insert(rank, name) {
                    None => machines.entry(name.clone()).or_default().push(rank),
                    Some(earlier) if earlier == name => {}
                    Some(earlier) => bail!("--machine makes rank {rank} both {earlier} and {name}"),
                }
            }
        }
        Ok(machines.into_iter().collect())
    }
}
