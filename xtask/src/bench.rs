//! `cargo xtask bench`: wasmpi beside Open MPI and MPICH. `docs/performance.md` has the method.

mod artifacts;
mod compare;
mod docs;
mod plan;
mod plot;
mod process;
mod report;
mod results;
mod runner;
mod suites;
mod systems;
#[cfg(test)]
mod tests;

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use anyhow::{Result, ensure};
use clap::{Args, builder::PossibleValuesParser};

use self::{
    artifacts::Artifacts,
    compare::ComparedTable,
    plan::{Row, Table},
    results::Run,
    runner::Runner,
};
use crate::shell;

/// Which rows to measure, and where their samples come from and go.
#[derive(Args)]
pub(crate) struct Options {
    /// Only rows whose name contains NAME; with a size in bytes, only those of that size
    #[arg(value_name = "NAME[:SIZE]")]
    filters: Vec<String>,
    /// Only these suites
    #[arg(long, value_delimiter = ',',
          value_parser = PossibleValuesParser::new(suites::ALL.iter().map(|suite| suite.0)))]
    suite: Vec<String>,
    /// Only rows with so many ranks
    #[arg(long, value_delimiter = ',')]
    ranks: Vec<usize>,
    /// How many samples to take of each system
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// The binary to measure [default: build the release one]
    #[arg(long, value_name = "PATH")]
    wasmpi: Option<PathBuf>,
    /// An earlier wasmpi, to measure as a further column wherever there is a peer
    #[arg(long, value_name = "PATH")]
    released: Option<PathBuf>,
    /// A launch that prints nothing for so long has hung
    #[arg(long, default_value = "20s", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Where to keep the samples [default: a new file in target/bench]
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Take the peers' samples from this saved run: quick, but not interleaved
    #[arg(long, value_name = "FILE")]
    reuse_peers: Vec<PathBuf>,
    /// Measure nothing, and report on this saved run; repeat it to join runs, the newest last
    #[arg(long, value_name = "FILE", conflicts_with_all = ["reuse_peers", "save", "wasmpi"])]
    report: Vec<PathBuf>,
    /// Write the results into docs/performance.md and docs/performance-rows.md
    #[arg(long, conflicts_with_all = ["filters", "ranks"])]
    docs: bool,
}

impl Options {
    fn wants(&self, row: &Row) -> bool {
        let matches = |filter: &String| match filter.split_once(':') {
            Some((name, size)) => row.name.contains(name) && row.size.number() == size.parse().ok(),
            None => row.name.contains(filter),
        };
        (self.filters.is_empty() || self.filters.iter().any(matches))
            && (self.ranks.is_empty() || self.ranks.contains(&row.ranks))
    }

    fn tables(&self) -> Vec<Table> {
        let is_chosen = |name| self.suite.is_empty() || self.suite.iter().any(|it| it == name);
        let chosen = suites::ALL.iter().filter(|(name, _)| is_chosen(name));
        let mut tables: Vec<_> = chosen.flat_map(|(_, tables)| tables()).collect();
        tables.retain_mut(|table| {
            let all = table.rows.len();
            table.rows.retain(|row| self.wants(row));
            // The targets of a whole table say nothing of a part.
            table.headline = table.headline.filter(|_| table.rows.len() == all);
            if self.released.is_some() {
                table.add_released();
            }
            !table.rows.is_empty()
        });
        tables
    }
}

/// Measures and reports. It fails, after the report, if a row has no result.
pub(crate) fn run(options: Options) -> Result<()> {
    let tables = options.tables();
    ensure!(
        !tables.is_empty(),
        "no row matches; docs/performance.md lists the names and sizes"
    );
    let runs = match &options.report[..] {
        [] => measure(&options, &tables)?,
        files => files
            .iter()
            .map(|file| Run::load(file))
            .collect::<Result<_>>()?,
    };

    let tables: Vec<_> = tables
        .iter()
        .map(|it| ComparedTable::new(it, &runs))
        .collect();
    if options.docs {
        docs::write(&shell::root().join("docs"), &tables, &runs)?;
    }
    let details = tables
        .iter()
        .map(|it| report::section(it.table.title, &report::details(it)));
    let text = details.collect::<String>() + &report::summary(&tables);
    io::stdout().write_all(text.as_bytes())?;

    let rows = tables.iter().flat_map(|table| &table.rows);
    let empty = rows.filter(|row| row.figure.is_none()).count();
    ensure!(empty == 0, "{empty} rows have no result");
    Ok(())
}

/// The reused runs, and then a new one with all that they lack.
fn measure(options: &Options, tables: &[Table]) -> Result<Vec<Run>> {
    let reused = options
        .reuse_peers
        .iter()
        .map(|file| Run::load(file).map(Run::only_peers));
    let mut runs = reused.collect::<Result<Vec<_>>>()?;
    let rows = tables.iter().flat_map(|table| &table.rows);
    let mut measures: Vec<_> = rows.flat_map(|row| &row.measures).collect();
    measures.retain(|measure| runs.iter().all(|run| run.get(measure).is_none()));

    let directory = shell::target_directory().join("bench");
    fs::create_dir_all(&directory)?;
    let now = humantime::format_rfc3339_seconds(SystemTime::now());
    let file = options
        .save
        .clone()
        .unwrap_or(directory.join(format!("{now}.json")));
    let runner = Runner {
        artifacts: Artifacts::new(
            directory,
            options.wasmpi.as_deref(),
            options.released.as_deref(),
        )?,
        run: Run::new(),
        rounds: options.runs.into(),
        patience: options.timeout,
    };
    runs.push(runner.sample(&measures, &file)?);
    eprintln!("the samples are in {}", file.display());
    Ok(runs)
}
