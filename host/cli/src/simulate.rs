//! `wasmpi simulate`: a job on a cluster that is only described.

mod page;
mod scaling;
mod sweep;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use wasmpi_runtime::{Compute, Plan, Report, Simulation};
use wasmpi_simulation::{Nodes, PRESETS, Platform, units};

use crate::{
    mpirun::hosts::{self, Host},
    run::{self, values::RankList},
    text,
};

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    model: Model,

    #[command(flatten)]
    sweep: sweep::Options,

    #[command(flatten, next_help_heading = "The job")]
    job: run::Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The cluster")]
pub(crate) struct Model {
    /// ethernet, infiniband, wan, a TOML file, or a SimGrid file with one <cluster>
    #[arg(long, value_name = "NAME|FILE", default_value = PRESETS[0].0)]
    platform: PathBuf,

    /// Name the nodes and their slots, for a platform of one group
    #[arg(long, value_name = "FILE")]
    hostfile: Option<PathBuf>,

    /// The time of an empty message between two nodes, such as 50us
    #[arg(long, value_name = "TIME", value_parser = units::latency)]
    latency: Option<u64>,

    /// What each node can send, and receive, such as 1Gbps or 125MB/s
    #[arg(long, value_name = "RATE", value_parser = units::bandwidth)]
    bandwidth: Option<f64>,

    /// Put so many ranks on each node
    #[arg(long, value_name = "N", value_parser = run::values::rank_count, conflicts_with = "hostfile")]
    cores: Option<u32>,

    /// Make all ranks or some faster or slower, as in 32-63=0.33
    #[arg(long = "speed", value_name = "[RANKS=]FACTOR", value_parser = speed)]
    speeds: Vec<(Option<RankList>, f64)>,

    /// Take computing time from counted operations, or from this machine's processor
    #[arg(long, default_value = "counted", ignore_case = true, value_parser = ["counted", "measured"])]
    compute: String,

    /// Whether this is one job of a sweep, which ranks that it lacks do not concern.
    #[arg(skip)]
    pub(crate) is_step: bool,
}

fn speed(text: &str) -> Result<(Option<RankList>, f64), String> {
    match text.split_once('=') {
        Some((ranks, factor)) => Ok((Some(RankList::parse(ranks)?), units::speed(factor)?)),
        None => Ok((None, units::speed(text)?)),
    }
}

pub(crate) fn main(
    Options {
        mut model,
        sweep,
        mut job,
    }: Options,
) -> ExitCode {
    if let Some(ranks) = sweep.step {
        (job.ranks, model.is_step) = (vec![ranks], true);
    } else if job.ranks.len() > 1 || sweep.wants_table() {
        let status = (model.check_speeds(job.ranks.iter().copied().max().unwrap_or(1)))
            .and_then(|()| model.describe())
            .and_then(|platform| sweep.run(&job, &platform));
        return status.unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            ExitCode::from(crate::LAUNCH_FAILURE)
        });
    }
    let ranks = job.ranks.first().unwrap_or(&1).to_string();
    for word in &mut job.words {
        if let Some(text) = word.to_str() {
            *word = text.replace("{n}", &ranks).into();
        }
    }
    run::main(job, run::Kind::Simulate(&model))
}

impl Model {
    fn platform(&self) -> Result<Platform> {
        let name = self.platform.to_string_lossy();
        let preset = PRESETS
            .iter()
            .find(|(preset, _)| name.eq_ignore_ascii_case(preset));
        let text = match preset {
            Some((_, text)) => (*text).to_owned(),
            None => text::read(&self.platform).with_context(|| {
                let presets = Vec::from_iter(PRESETS.iter().map(|preset| preset.0));
                format!("--platform takes {} or a file", presets.join(", "))
            })?,
        };
        let mut platform = Platform::parse(&text).map_err(|mistake| {
            anyhow!(
                "{}: {mistake}",
                text::place(&self.platform, &text, mistake.offset)
            )
        })?;
        if let Some(path) = &self.hostfile {
            take_hosts(&mut platform, path)?;
        }
        for group in &mut platform.groups {
            group.link.latency = self.latency.unwrap_or(group.link.latency);
            group.link.bandwidth = self.bandwidth.unwrap_or(group.link.bandwidth);
            group.cores = self.cores.unwrap_or(group.cores);
        }
        Ok(platform)
    }

    /// Each job of a sweep takes the speeds of the ranks that it has, and some job must have one.
    fn check_speeds(&self, most_ranks: u32) -> Result<()> {
        for list in self.speeds.iter().filter_map(|(list, _)| list.as_ref()) {
            let chosen = list
                .within(most_ranks, true)
                .map_err(|error| anyhow!("--speed: {error}"))?;
            ensure!(
                !chosen.is_empty(),
                "--speed: no job of the sweep has the ranks that it names"
            );
        }
        Ok(())
    }

    /// The platform in a few words.
    fn describe(&self) -> Result<String> {
        let link = match &self.platform()?.groups[..] {
            [group] => group.link,
            groups => {
                return Ok(format!(
                    "{} ({} groups of nodes)",
                    self.platform.display(),
                    groups.len()
                ));
            }
        };
        let (latency, bandwidth) = (link.latency as f64 / 1e3, link.bandwidth * 8.0 / 1e9);
        Ok(format!(
            "{} ({latency} µs, {bandwidth} Gbit/s)",
            self.platform.display()
        ))
    }

    /// Moves the plan's ranks onto the cluster.
    pub(crate) fn apply(&self, plan: &mut Plan) -> Result<()> {
        let ranks = plan.world_size();
        let cluster = self
            .platform()?
            .place(ranks)
            .map_err(|error| anyhow!(error))?;
        let mut speeds = Vec::from_iter(cluster.group_of_each_rank().map(|group| group.speed));
        for (chosen, factor) in &self.speeds {
            let chosen = match chosen {
                None => (0..ranks).collect(),
                Some(list) => list
                    .within(ranks, self.is_step)
                    .map_err(|error| anyhow!("--speed: {error}"))?,
            };
            chosen
                .into_iter()
                .for_each(|rank| speeds[rank as usize] *= factor);
        }
        // The later entries, those of `--machine`, take precedence.
        let machines = cluster.hosts.iter().filter_map(|host| {
            Some((
                cluster.groups[host.group].machine.clone()?,
                host.ranks.clone().collect(),
            ))
        });
        plan.machines.splice(..0, machines);
        plan.seed.get_or_insert(0);
        plan.simulation = Some(Simulation {
            cluster,
            speeds,
            compute: match self.compute.eq_ignore_ascii_case("measured") {
                true => Compute::Measured,
                false => Compute::Counted,
            },
        });
        Ok(())
    }

    /// The line that ends a simulated job's output.
    pub(crate) fn summary(&self, report: &Report) -> Option<String> {
        let times = report.simulated.filter(|_| !self.is_step)?;
        Some(format!(
            "simulated {} on {}; ranks waited for {:.0}% of it\n",
            scaling::Seconds(times.simulated_seconds),
            self.describe().ok()?,
            100.0 * times.waiting_share(),
        ))
    }
}

/// Replaces the nodes of the platform's one group.
fn take_hosts(platform: &mut Platform, path: &Path) -> Result<()> {
    let [group] = &mut platform.groups[..] else {
        bail!("--hostfile goes with a platform of one group of nodes");
    };
    let mut hosts = hosts::merge(hosts::read_file(path)?);
    hosts.retain(|host| host.slots != Some(0));
    ensure!(!hosts.is_empty(), "{} has no slot", path.display());
    let nodes = hosts.into_iter().map(|Host { name, slots }| (name, slots));
    group.nodes = Nodes::Listed(nodes.collect());
    Ok(())
}
