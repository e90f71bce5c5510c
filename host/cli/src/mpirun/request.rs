//! Reads the command line of Open MPI's `mpirun` or MPICH's `mpiexec`.

use std::{
    env,
    ffi::{OsStr, OsString},
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{
    hosts::{self, Host},
    placement::Mapping,
};
use crate::run::{self, values};

/// Options that bind ranks, tune Open MPI or show what it did, by their number of values.
#[rustfmt::skip]
const IGNORED: [&[&str]; 3] = [
    &["bind-to-core", "bind-to-socket", "bind-to-none", "bycore", "byslot", "bysocket", "report-bindings",
      "display-map", "display-allocation", "nooversubscribe"],
    &["bind-to", "binding", "membind", "rank-by", "cpu-set", "cpu-list", "display", "prefix", "tune", "am"],
    &["mca", "gmca", "omca", "prtemca", "pmixmca"],
];
/// Ignored options of one value, from which Open MPI would work out the number of ranks.
#[rustfmt::skip]
const IGNORED_COUNTS: &[&str] = &["npersocket", "cpus-per-proc", "cpus-per-rank", "rankfile", "rf"];

#[derive(Default)]
pub(super) struct Request {
    /// The words after `wasmpi` that answer `--help` or `--version`.
    pub(super) question: Option<&'static [&'static str]>,
    pub(super) hosts: Option<Vec<Host>>,
    pub(super) hostfile: Option<Vec<Host>>,
    pub(super) mapping: Mapping,
    pub(super) counts_hardware_threads: bool,
    /// It has `--listen`, `--join` or `--nodes`.
    pub(super) names_its_nodes: bool,
    pub(super) is_quiet: bool,
    /// Options as they were typed.
    pub(super) ignored: Vec<String>,
    /// An ignored option that decides the number of ranks, unless that is given.
    ignored_count: Option<String>,
    /// Options of `wasmpi run`.
    options: Vec<OsString>,
    programs: Vec<Program>,
}

struct Program {
    ranks: Option<u32>,
    /// With its arguments.
    words: Vec<OsString>,
}

impl Request {
    pub(super) fn parse(words: impl Iterator<Item = OsString>) -> Result<Self> {
        let (mut request, words) = (Self::default(), Vec::from_iter(words));
        for part in words.split(|word| word == ":") {
            let (mut words, mut ranks) = (part.iter().cloned().peekable(), None);
            while let Some(word) = words.next_if(|word| word.as_encoded_bytes().starts_with(b"-")) {
                match run::rank_flag(&word).or((word == "-c").then_some(None)) {
                    Some(attached) => {
                        let count = attached.map(OsString::from).or_else(|| words.next());
                        ranks = Some(count_of(&word, &count.unwrap_or_default())?);
                    }
                    None if word == "--" => break,
                    None if request.programs.is_empty() => request.read(&word, &mut words)?,
                    None => bail!(
                        "only `-n N` may follow `:`, not `{}`; other options go before the first program",
                        word.display()
                    ),
                }
                if request.question.is_some() {
                    return Ok(request);
                }
            }
            let words = words.collect();
            request.programs.push(Program { ranks, words });
        }
        Ok(request)
    }

    /// Takes the option `word`, and its values from `words`.
    fn read(&mut self, word: &OsStr, words: &mut impl Iterator<Item = OsString>) -> Result<()> {
        let flag = word.to_string_lossy();
        let (name, mut attached) = match flag.split_once('=') {
            Some((name, value)) => (name, Some(OsString::from(value))),
            None => (&*flag, None),
        };
        let mut value = || {
            (attached.take().or_else(|| words.next()))
                .with_context(|| format!("{name} needs a value"))
        };
        // Both launchers take one dash or two.
        match name.trim_start_matches('-') {
            "x" => self.options.extend(["--env".into(), value()?]),
            "genv" | "env" if name != "--env" => {
                let mut setting = value()?;
                if !setting.as_encoded_bytes().contains(&b'=') {
                    setting.extend(["=".into(), value()?]);
                }
                self.options.extend(["--env".into(), setting]);
            }
            "genvlist" | "envlist" => {
                let names = value()?.to_string_lossy().into_owned();
                let options = names.split(',').map(|name| format!("--env={name}").into());
                self.options.extend(options);
            }
            "l" | "prepend-rank" | "tag-output" => self.options.push("--tag-output".into()),
            "usize" => self.options.extend(["--universe-size".into(), value()?]),
            "timeout" => self.options.extend(["--time-limit".into(), value()?]),
            "wd" | "wdir" => {
                let folder = value()?;
                env::set_current_dir(&folder)
                    .with_context(|| format!("{name} {}", folder.display()))?;
            }
            "H" | "host" | "hosts" => {
                let list = value()?.to_string_lossy().into_owned();
                let named = hosts::parse_list(&list).with_context(|| format!("{name} {list}"))?;
                self.hosts.get_or_insert_default().extend(named);
            }
            "hostfile" | "machinefile" | "f" | "default-hostfile" => {
                self.hostfile = Some(hosts::read_file(Path::new(&value()?))?);
            }
            "N" | "npernode" | "ppn" | "perhost" => {
                self.mapping = Mapping::PerNode(count_of(word, &value()?)?);
            }
            "pernode" => self.mapping = Mapping::PerNode(1),
            "bynode" => self.mapping = Mapping::ByNode,
            "map-by" => self.map_by(name, &value()?.to_string_lossy())?,
            "use-hwthread-cpus" => self.counts_hardware_threads = true,
            "q" | "quiet" => self.is_quiet = true,
            // Any number of ranks runs on any number of cores, for any user.
            "oversubscribe" | "allow-run-as-root" | "genvnone" => {}
            "V" | "version" => self.question = Some(&["--version"]),
            "h" | "help" => self.question = Some(&["run", "--help"]),
            bare if IGNORED_COUNTS.contains(&bare) => {
                self.ignore_count(format!("{name} {}", value()?.display()));
            }
            bare if let Some(values) = IGNORED.iter().position(|names| names.contains(&bare)) => {
                let mut typed = name.to_owned();
                for _ in 0..values {
                    typed = format!("{typed} {}", value()?.display());
                }
                // Ranks are never bound.
                if !typed.ends_with("none") {
                    self.ignored.push(typed);
                }
            }
            bare => {
                self.names_its_nodes |= ["listen", "join", "nodes"].contains(&bare);
                match run::takes_value(name) {
                    Some(true) => self.options.extend([name.into(), value()?]),
                    Some(false) => self.options.push(word.to_owned()),
                    None => bail!(
                        "wasmpi cannot honour {name}\nhelp: `wasmpi run --help` lists what it can do"
                    ),
                }
            }
        }
        Ok(())
    }

    fn map_by(&mut self, name: &str, policy: &str) -> Result<()> {
        let typed = format!("{name} {policy}");
        let policy = policy.to_lowercase();
        let parts: Vec<_> = policy.split([':', ',']).collect();
        let rest = match &parts[..] {
            ["ppr", count, "node", rest @ ..] => {
                self.mapping = Mapping::PerNode(count_of(typed.as_ref(), count.as_ref())?);
                rest
            }
            ["node", rest @ ..] => {
                self.mapping = Mapping::ByNode;
                rest
            }
            all => all,
        };
        self.counts_hardware_threads |= rest.contains(&"hwtcpus") || rest.contains(&"hwthread");
        let sets_count =
            |part: &&str| part.starts_with("pe=") || ["ppr", "rankfile"].contains(part);
        let asks_nothing = |part: &&str| ["", "slot", "oversubscribe", "hwtcpus"].contains(part);
        if rest.iter().any(sets_count) && !matches!(self.mapping, Mapping::PerNode(_)) {
            self.ignore_count(typed);
        } else if !rest.iter().all(asks_nothing) {
            self.ignored.push(typed);
        }
        Ok(())
    }

    fn ignore_count(&mut self, typed: String) {
        self.ignored.push(typed.clone());
        self.ignored_count = Some(typed);
    }

    /// The ranks of all programs, unless the hosts decide.
    pub(super) fn ranks(&self) -> Result<Option<u32>> {
        if let [Program { ranks: None, .. }] = &self.programs[..] {
            if let Some(typed) = &self.ignored_count {
                bail!("wasmpi cannot tell how many ranks {typed} stands for\nhelp: add -np N");
            }
            return Ok(None);
        }
        if self.programs.iter().any(|program| program.ranks.is_none()) {
            eprintln!("note: among several programs, one without -np gets one rank");
        }
        let counts = self
            .programs
            .iter()
            .map(|program| program.ranks.unwrap_or(1));
        let total = counts.fold(0, u32::saturating_add);
        ensure!(total < u32::MAX, "the job has too many ranks");
        Ok(Some(total))
    }

    /// The words after `wasmpi` for a job of `total` ranks, with `more` options.
    pub(super) fn into_run(
        self,
        total: u32,
        more: impl IntoIterator<Item = OsString>,
    ) -> Vec<OsString> {
        let mut words = vec![OsString::from("run")];
        words.extend(self.options.into_iter().chain(more));
        let unnamed = if self.programs.len() == 1 { total } else { 1 };
        for (index, program) in self.programs.into_iter().enumerate() {
            words.extend((index > 0).then(|| ":".into()));
            words.push(format!("-n={}", program.ranks.unwrap_or(unnamed)).into());
            words.extend((index == 0).then(|| "--".into()));
            words.extend(program.words);
        }
        words
    }
}

fn count_of(flag: &OsStr, text: &OsStr) -> Result<u32> {
    values::rank_count(&text.to_string_lossy())
        .map_err(|error| anyhow!("{}: {error}, not {text:?}", flag.display()))
}
