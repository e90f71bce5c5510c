//! What only a simulated job's timeline has: its critical path, and the load of its links.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::lane::Lane;
use super::shown;

/// A page shows the busiest so many.
const MOST_LINKS: usize = 500;

/// What the simulator recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterRecording {
    /// The ranks and times at which the path turns, in order. Empty if none was kept.
    pub critical_path: Vec<(u32, u64)>,
    /// The nanoseconds that each figure of a link covers.
    pub span: u64,
    /// Each link's name, and the parts of its bandwidth that were used.
    pub links: Vec<(String, Vec<f64>)>,
}

/// The site of a call, or none for the end; and whether it is about the computing before that.
type Part = (Option<u32>, bool);

impl ClusterRecording {
    /// As `page/cluster.js` takes it. There is a lane for each rank.
    pub(super) fn to_json(&self, lanes: &[Lane]) -> Value {
        let mut links = Vec::from_iter(
            self.links
                .iter()
                .map(|link| (link.1.iter().sum::<f64>(), link)),
        );
        links.sort_by(|one, other| other.0.total_cmp(&one.0));
        let links = links.iter().take(MOST_LINKS).map(|(_, (name, shares))| {
            let percent = shares.iter().map(|share| (100.0 * share).round() as u8);
            (shown(name), Vec::from_iter(percent))
        });
        let parts = self.parts(lanes).into_iter();
        json!({
            "path": self.critical_path,
            "parts": Vec::from_iter(parts.map(|((site, is_computing), time)| (site, is_computing, time))),
            "span": self.span,
            "links": Vec::from_iter(links),
            "usedLinks": self.links.len(),
        })
    }

    /// The path's nanoseconds by source line. A message counts for the call that waits for it.
    fn parts(&self, lanes: &[Lane]) -> BTreeMap<Part, u64> {
        let mut parts = BTreeMap::new();
        for &[(from, start), (rank, end)] in self.critical_path.array_windows() {
            let calls = &lanes[rank as usize].calls;
            let from_time = |time| calls[calls.partition_point(|call| call.end < time)..].iter();
            let mut time = start;
            let mut spend = |part: Part, until: u64| {
                let until = until.min(end).max(time);
                *parts.entry(part).or_default() += until - std::mem::replace(&mut time, until);
                until < end
            };
            if from != rank {
                spend((from_time(end).next().map(|call| call.site), false), end);
            } else if from_time(start).all(|call| {
                spend((Some(call.site), true), call.start)
                    && spend((Some(call.site), false), call.end)
            }) {
                spend((None, true), end);
            }
        }
        parts.retain(|_, time| *time > 0);
        parts
    }
}
