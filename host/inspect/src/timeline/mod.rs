//! The timeline: each node records its ranks' calls and messages, and one puts them together.

mod cluster;
mod lane;
mod messages;
mod page;
mod perfetto;
mod recorder;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

pub use self::cluster::ClusterRecording;
use self::lane::{Call, Lane, Total};
use self::messages::Message;
pub use self::recorder::{Recorder, Recording};
use crate::{Escaped, Finding, Kind, Location, Report, Site};

/// The most rows and columns of the matrix. In a larger job, neighbouring ranks share one.
const MOST_CELLS_ACROSS: u32 = 256;
/// A guest may have chosen the text of a site, and the page shows it in small places.
const LONGEST_TEXT: usize = 300;

fn ranks_in_cell(world_size: u32) -> u32 {
    world_size.div_ceil(MOST_CELLS_ACROSS).max(1)
}

/// A place that calls MPI.
struct Line {
    site: Site,
    /// The source code there.
    text: Option<String>,
    time: Total,
}

impl Line {
    fn call(&self) -> String {
        shown(self.site.call.as_deref().unwrap_or("MPI"))
    }

    fn place(&self) -> String {
        match (&self.site.file, self.site.line, &self.site.function) {
            (Some(file), Some(line), _) => format!("{}:{line}", shown(file)),
            (_, _, Some(function)) => format!("in {}", shown(function)),
            _ => String::new(),
        }
    }
}

fn shown(text: &str) -> String {
    Escaped(&text[..text.floor_char_boundary(LONGEST_TEXT)]).to_string()
}

/// A job's run, ready to be written.
pub struct Timeline<'a> {
    report: &'a Report,
    /// Each node's first rank and name.
    nodes: Vec<(u32, String)>,
    /// One more than the highest rank that it shows.
    rows: u32,
    /// On all nodes.
    cores: u64,
    /// Time 0 on this node, which is the first.
    origin: Option<Instant>,
    lines: Vec<Line>,
    /// In order of rank. Their sites are indices of `lines`.
    lanes: Vec<Lane>,
    messages: Vec<Message>,
    cluster: Option<ClusterRecording>,
}

impl<'a> Timeline<'a> {
    /// Joins the recordings of a job's nodes, which are in order. Some or all may be missing.
    pub fn new(mut recordings: Vec<Recording>, report: &'a Report) -> Self {
        let (mut nodes, mut lines, mut lanes) = (Vec::new(), Vec::<Line>::new(), Vec::new());
        let cores = recordings.iter().map(|node| u64::from(node.cores)).sum();
        let origin = recordings.first().and_then(|node| node.origin);
        let cluster = recordings.first_mut().and_then(|node| node.cluster.take());
        let mut line_of = FxHashMap::default();
        for recording in recordings {
            let first = recording.lanes.first().map_or(0, |lane| lane.rank);
            nodes.push((first, shown(&recording.node)));
            let mut numbers = FxHashMap::default();
            let mut renumber = |number: u32, lines: &mut Vec<Line>| {
                *numbers.entry(number).or_insert_with(|| {
                    let site = recording.sites.get(&number).cloned().unwrap_or_default();
                    *line_of.entry(site.clone()).or_insert_with(|| {
                        lines.push(Line {
                            site,
                            text: None,
                            time: Total::default(),
                        });
                        lines.len() as u32 - 1
                    })
                })
            };
            for mut lane in recording.lanes {
                for call in &mut lane.calls {
                    call.site = renumber(call.site, &mut lines);
                }
                for (&site, total) in &lane.time {
                    let line = renumber(site, &mut lines) as usize;
                    lines[line].time.add(total.count, total.amount);
                }
                lanes.push(lane);
            }
        }
        lanes.sort_by_key(|lane| lane.rank);
        let peers = lanes
            .iter()
            .flat_map(|lane| &lane.sends)
            .map(|send| send.peer);
        let highest = peers.chain(lanes.last().map(|lane| lane.rank)).max();
        let rows = highest
            .map_or(0, |rank| rank.saturating_add(1))
            .max(report.ranks);
        let messages = messages::pair(&mut lanes);
        let delay = messages::align(&mut lanes, &messages, |rank| {
            node_of(&nodes, report.ranks, rank)
        });
        Self {
            report,
            nodes,
            rows,
            cores,
            origin: origin.and_then(|origin| origin.checked_sub(Duration::from_nanos(delay))),
            lines,
            lanes,
            messages,
            cluster,
        }
    }

    /// Quotes `source` at the sites whose file `is_source` accepts.
    pub fn quote(&mut self, source: &str, is_source: impl Fn(&str) -> bool) {
        let code: Vec<_> = source.lines().collect();
        let is_in_file = |line: &&mut Line| line.site.file.as_deref().is_some_and(&is_source);
        for line in self.lines.iter_mut().filter(is_in_file) {
            let index = line.site.line.and_then(|number| number.checked_sub(1));
            line.text = index.and_then(|index| Some(shown(code.get(index as usize)?.trim())));
        }
    }

    /// How many of the recorded columns make one of the matrix, which spawned ranks have widened.
    fn columns_in_cell(&self) -> u32 {
        ranks_in_cell(self.rows.div_ceil(ranks_in_cell(self.report.ranks)))
    }

    fn ranks_in_cell(&self) -> u32 {
        ranks_in_cell(self.report.ranks) * self.columns_in_cell()
    }

    /// The messages and bytes in each row and column of the matrix that has any.
    fn cells(&self) -> BTreeMap<(u32, u32), Total> {
        let mut cells = BTreeMap::<_, Total>::new();
        for lane in &self.lanes {
            let row = lane.rank / self.ranks_in_cell();
            for (&column, total) in &lane.traffic {
                cells
                    .entry((row, column / self.columns_in_cell()))
                    .or_default()
                    .add(total.count, total.amount);
            }
        }
        cells
    }

    /// The ranks and times at which `finding` happened.
    fn marks(&self, finding: &Finding) -> Vec<(u32, u64)> {
        let noticed = finding.noticed.zip(self.origin);
        let noticed = noticed.map_or(u64::MAX, |(at, origin)| (at - origin).as_nanos() as u64);
        let mark = |location: &Location| {
            let lane = self
                .lanes
                .binary_search_by_key(&location.rank, |lane| lane.rank);
            let lane = &self.lanes[lane.ok()?];
            let is_there = |call: &&Call| self.lines[call.site as usize].site == location.site;
            let (before, after) = lane
                .calls
                .split_at(lane.calls.partition_point(|call| call.start <= noticed));
            let call = match finding.kind {
                Kind::Exit | Kind::Abort | Kind::MpiError | Kind::Trap => None,
                Kind::Limit | Kind::NodeLost | Kind::Interrupted => None,
                Kind::Deadlock if finding.noticed.is_none() => None,
                _ => before
                    .iter()
                    .rfind(is_there)
                    .or(after.iter().find(is_there)),
            };
            Some((
                lane.rank,
                call.map_or(lane.end, |call| call.start.midpoint(call.end)),
            ))
        };
        finding.locations.iter().filter_map(mark).collect()
    }
}

/// The numbers of spawned ranks go round the nodes.
fn node_of(nodes: &[(u32, String)], world_size: u32, rank: u32) -> usize {
    if let Some(spawned) = rank.checked_sub(world_size) {
        return spawned as usize % nodes.len().max(1);
    }
    nodes
        .partition_point(|&(first, _)| first <= rank)
        .saturating_sub(1)
}
