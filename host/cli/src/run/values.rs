//! Parses the values of options. Each error says what would have been right.

use std::{
    fmt,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    time::Duration,
};

use wasmpi_runtime::{Choice, Directory, Representation};

/// Ranks as they were typed, before the size of the job is known.
#[derive(Clone, Debug)]
pub(crate) struct RankList(Vec<RangeInclusive<u32>>);

impl RankList {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            match (first.trim().parse(), last.trim().parse()) {
                (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
                _ => Err(format!(
                    "`{item}` is not a rank or an ascending range; write ranks like 0-3,8"
                )),
            }
        };
        text.trim()
            .trim_end_matches(',')
            .split(',')
            .map(range)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// The ranks in the order in which they were first named. A job that `is_step` of a sweep may
    /// lack some.
    pub(crate) fn within(&self, world_size: u32, is_step: bool) -> Result<Vec<u32>, String> {
        if !is_step && let Some(range) = self.0.iter().find(|range| *range.end() >= world_size) {
            return Err(format!(
                "rank {} is not in this job, whose ranks are 0 to {}",
                range.end(),
                world_size - 1
            ));
        }
        let mut seen = std::collections::HashSet::new();
        let ranges = self.0.iter().cloned();
        let ranks = ranges.flat_map(|range| range.take_while(|&rank| rank < world_size));
        Ok(ranks.filter(|&rank| seen.insert(rank)).collect())
    }
}

impl fmt::Display for RankList {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |range: &RangeInclusive<u32>| match (range.start(), range.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        formatter.write_str(&self.0.iter().map(describe).collect::<Vec<_>>().join(","))
    }
}

pub(crate) fn rank_count(text: &str) -> Result<u32, String> {
    let count = text
        .trim()
        .parse()
        .ok()
        .filter(|count| (1..=1 << 24).contains(count));
    count.ok_or_else(|| format!("a number of ranks is a whole number from 1 to {}", 1 << 24))
}

/// `RANK:N=SOURCE`.
pub(super) fn choice(text: &str) -> Result<Choice, String> {
    let parse = || {
        let (rank, rest) = text.split_once(':')?;
        let (index, source) = rest.split_once('=')?;
        let [rank, index, source] = [rank, index, source].map(|number| number.trim().parse().ok());
        Some(Choice {
            rank: rank?,
            index: index.filter(|&index| index > 0)?,
            source: source?,
        })
    };
    parse().ok_or_else(|| "write RANK:N=SOURCE with N from 1, such as 0:1=2".to_owned())
}

/// `NAME=RANKS`.
pub(super) fn process_set(text: &str) -> Result<(String, RankList), String> {
    let (name, ranks) = text
        .rsplit_once('=')
        .ok_or("write NAME=RANKS, such as app://ocean=0-3,8")?;
    let name = name.trim();
    wasmpi_runtime::check_set_name(name).map_err(|error| error.to_string())?;
    Ok((name.to_owned(), RankList::parse(ranks)?))
}

/// `RANKS=NAME`.
pub(super) fn machine(text: &str) -> Result<(String, RankList), String> {
    let (ranks, name) = text
        .split_once('=')
        .ok_or("write RANKS=NAME, such as 0-3,8=s390x")?;
    Ok((Representation::machine_name(name)?, RankList::parse(ranks)?))
}

/// `HOST[::GUEST]`.
pub(super) fn directory<const WRITABLE: bool>(text: &str) -> Result<Directory, String> {
    let (host, guest) = text.split_once("::").unwrap_or((text, text));
    if host.is_empty() || guest.is_empty() {
        return Err("write HOST or HOST::GUEST, such as data::/input".to_owned());
    }
    Ok(Directory {
        host: PathBuf::from(host),
        guest: guest.to_owned(),
        writable: WRITABLE,
    })
}

/// `NAME=VALUE`, or `NAME` for this process's own value, if it has one.
pub(super) fn variable(text: &str) -> Result<(String, Option<String>), String> {
    let (name, value) = text
        .split_once('=')
        .map_or((text, None), |(name, value)| (name, Some(value.to_owned())));
    if name.is_empty() {
        return Err("write NAME or NAME=VALUE".to_owned());
    }
    let own = || std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
    Ok((name.to_owned(), value.or_else(own)))
}

/// `K`, `M` and `G` count in powers of 1024, however they are spelled.
pub(crate) fn size(text: &str) -> Result<u64, String> {
    let parsed = parse_size::Config::new()
        .with_binary()
        .parse_size(text.trim());
    parsed.map_err(|_| "write a number of bytes, such as 4096, 64K, 256M or 1.5G".to_owned())
}

/// A bare number counts seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let parsed = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text.trim().to_lowercase()).ok(),
    };
    parsed
        .filter(|time| !time.is_zero())
        .ok_or_else(|| "write a time above zero, such as 500ms, 10s, 5m or 2h".to_owned())
}

/// If the file's name is forgotten, the program's is next, and must not be overwritten.
pub(super) fn report_path(text: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    match crate::compile::is_source(&path) || has_extension(&path, "wasm") {
        true => Err("that is the name of a program; give one such as report.json".to_owned()),
        false => Ok(path),
    }
}

pub(super) fn timeline_path(text: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    match ["html", "htm", "json"]
        .iter()
        .any(|extension| has_extension(&path, extension))
    {
        true => Ok(path),
        false => Err("the name must end in .html for a page, or .json for Perfetto".to_owned()),
    }
}

pub(crate) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
