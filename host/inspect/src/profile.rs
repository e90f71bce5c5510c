//! Where the ranks' processor time went: for a viewer of flame graphs, and as a short table.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::{Escaped, Site};

const MOST_ROWS: usize = 8;
const HOST: &str = "(MPI and the host)";

/// Stacks with the innermost function first, and how many samples had each. An empty one is a rank
/// in the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile(pub Vec<(Vec<Site>, u64)>);

fn function(site: &Site) -> String {
    let name = site.function.as_deref().or(site.call.as_deref());
    Escaped(name.unwrap_or("(a library)")).to_string()
}

fn line(site: &Site) -> String {
    match (&site.file, site.line) {
        (Some(file), Some(line)) => format!("{} {}:{line}", function(site), Escaped(file)),
        _ => function(site),
    }
}

impl Profile {
    fn summed(&self, name: impl Fn(&[Site]) -> String) -> BTreeMap<String, u64> {
        let mut sums = BTreeMap::<_, u64>::new();
        for (stack, count) in &self.0 {
            let sum = sums
                .entry(if stack.is_empty() {
                    HOST.to_owned()
                } else {
                    name(stack)
                })
                .or_default();
            *sum = sum.saturating_add(*count);
        }
        sums
    }

    /// Writes one line for each stack, in the folded format.
    pub fn write_folded(&self, out: &mut impl Write) -> io::Result<()> {
        let frame = |site: &Site| line(site).replace(';', ",");
        let stacks = self.summed(|stack| Vec::from_iter(stack.iter().rev().map(frame)).join(";"));
        stacks
            .iter()
            .try_for_each(|(stack, count)| writeln!(out, "{stack} {count}"))
    }
}

impl Display for Profile {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let total: f64 = self.0.iter().map(|(_, count)| *count as f64).sum();
        for (title, name) in [
            ("function", function as fn(&Site) -> String),
            ("line", line),
        ] {
            writeln!(f, "processor time by {title}, from {total:.0} samples")?;
            let mut rows = Vec::from_iter(self.summed(|stack| name(&stack[0])));
            rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            for (name, count) in rows.iter().take(MOST_ROWS) {
                writeln!(f, "  {:5.1}%  {name}", 100.0 * *count as f64 / total)?;
            }
        }
        Ok(())
    }
}
