//! Findings and statistics as text for a terminal. All text is escaped here, on its way out.

use std::fmt::{self, Display, Formatter, Write};

use rustc_hash::FxHashMap;

use crate::finding::{Finding, Location, Severity};
use crate::report::{Statistics, Traffic};

/// The report file has the rest.
const MOST_ROWS: usize = 16;
const MOST_RANGES: usize = 8;
/// Longer text does not push the next column out.
const WIDEST_COLUMN: usize = 72;

/// Text that can neither move a terminal's cursor nor hide or reorder what is around it.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '\0'..='\x08'
            | '\n'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => write!(f, "{}", character.escape_default()),
            _ => f.write_char(character),
        })
    }
}

/// Ascending ranks in words: `rank 3`, `ranks 0 and 1`, `ranks 0-3, 8`.
pub struct Ranks<'a>(pub &'a [u32]);

impl Display for Ranks<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            [] => return f.write_str("no rank"),
            [rank] => return write!(f, "rank {rank}"),
            [first, second] => return write!(f, "ranks {first} and {second}"),
            _ => {}
        }
        let mut ranges = self
            .0
            .chunk_by(|rank, next| rank.checked_add(1) == Some(*next));
        for (index, range) in ranges.by_ref().take(MOST_RANGES).enumerate() {
            write!(f, "{} {}", if index == 0 { "ranks" } else { "," }, range[0])?;
            if let [_, .., last] = range {
                write!(f, "-{last}")?;
            }
        }
        match ranges.map(<[u32]>::len).sum::<usize>() {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

impl Location {
    /// What the rank was doing, and where.
    fn columns(&self) -> (String, String) {
        let site = &self.site;
        let action = match (&site.call, &self.detail, &site.function) {
            (Some(call), Some(detail), _) => {
                let starts_with_preposition = ["from ", "to ", "for ", "on "]
                    .iter()
                    .any(|word| detail.starts_with(word));
                format!(
                    "{call}{} {detail}",
                    if starts_with_preposition { "" } else { "," }
                )
            }
            (Some(text), None, _) | (None, Some(text), _) => text.clone(),
            (None, None, Some(function)) => format!("in {function}"),
            (None, None, None) => String::new(),
        };
        let place = match (&site.file, site.line, &site.function) {
            (Some(file), Some(line), _) => format!("{file}:{line}"),
            (Some(file), None, _) => file.clone(),
            (None, _, Some(function)) if site.call.is_some() || self.detail.is_some() => {
                format!("in {function}")
            }
            (None, ..) => String::new(),
        };
        (Escaped(&action).to_string(), Escaped(&place).to_string())
    }
}

/// One row for all ranks that say the same, in the order of `locations`.
fn merged(locations: &[Location]) -> Vec<(Vec<u32>, (String, String))> {
    let mut rows: Vec<(Vec<u32>, _)> = Vec::new();
    let mut row_of = FxHashMap::default();
    for location in locations {
        let row = *row_of
            .entry((&location.site, &location.detail))
            .or_insert_with(|| {
                rows.push((Vec::new(), location.columns()));
                rows.len() - 1
            });
        rows[row].0.push(location.rank);
    }
    rows.retain(|(_, (action, place))| !(action.is_empty() && place.is_empty()));
    for (ranks, _) in &mut rows {
        ranks.sort_unstable();
        ranks.dedup();
    }
    rows
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        };
        writeln!(f, "{severity}: {}", Escaped(&self.message))?;
        let rows = merged(&self.locations);
        let (shown, rest) = rows.split_at(rows.len().min(MOST_ROWS));
        let left = |(ranks, (action, _)): &(Vec<u32>, (String, String))| {
            format!("{}  {action}", Ranks(ranks))
        };
        let widths = shown.iter().map(|row| left(row).chars().count());
        let width = widths
            .filter(|&width| width <= WIDEST_COLUMN)
            .max()
            .unwrap_or(0);
        for row in shown {
            writeln!(
                f,
                "  {}",
                format!("{:width$}   {}", left(row), row.1.1).trim_end()
            )?;
        }
        if !rest.is_empty() {
            let ranks: usize = rest.iter().map(|(ranks, _)| ranks.len()).sum();
            writeln!(f, "  and {ranks} more, which --report lists")?;
        }
        for note in &self.notes {
            writeln!(f, "  {}", Escaped(note))?;
        }
        self.help
            .iter()
            .try_for_each(|help| writeln!(f, "help: {}", Escaped(help)))
    }
}

impl Display for Statistics {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let label = |row: &crate::CommunicatorStatistics| {
            format!(
                "{}{}",
                Escaped(&row.name),
                if row.heterogeneous {
                    " (heterogeneous)"
                } else {
                    ""
                }
            )
        };
        let mut rows: Vec<(String, String, Traffic)> = (self.communicators.iter().take(MOST_ROWS))
            .map(|row| (label(row), row.size.to_string(), row.traffic))
            .collect();
        let total = match self.communicators.len() {
            count if count > MOST_ROWS => format!("total of {count}"),
            _ => "total".to_owned(),
        };
        rows.push((total, String::new(), self.total));
        let heading = "communicator";
        let width = rows
            .iter()
            .map(|row| row.0.chars().count())
            .fold(heading.len(), usize::max);
        writeln!(
            f,
            "{heading:width$} {:>6} {:>12} {:>16} {:>16}",
            "ranks", "messages", "bytes", "converted bytes"
        )?;
        rows.iter().try_for_each(
            |(
                name,
                size,
                Traffic {
                    messages,
                    bytes,
                    converted_bytes,
                },
            )| {
                writeln!(
                    f,
                    "{name:width$} {size:>6} {messages:>12} {bytes:>16} {converted_bytes:>16}"
                )
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Kind, Site};

    fn waiting(rank: u32, call: &str, detail: &str, line: u32) -> Location {
        let site = Site {
            call: Some(call.into()),
            function: None,
            file: Some("ring.c".into()),
            line: Some(line),
        };
        Location {
            rank,
            site,
            detail: Some(detail.into()),
        }
    }

    #[test]
    fn ranks_that_say_the_same_share_a_row() {
        let finding = Finding::error(
            Kind::Deadlock,
            "deadlock: ranks 0 and 1 wait for each other",
        )
        .at((0..2).map(|rank| {
            waiting(
                rank,
                "MPI_Recv",
                &format!("from {}, tag 7, MPI_COMM_WORLD", 1 - rank),
                21,
            )
        }))
        .at((2..64).map(|rank| waiting(rank, "MPI_Barrier", "MPI_COMM_WORLD", 30)))
        .with_help("let one send first");
        let expected = "\
error: deadlock: ranks 0 and 1 wait for each other
  rank 0  MPI_Recv from 1, tag 7, MPI_COMM_WORLD   ring.c:21
  rank 1  MPI_Recv from 0, tag 7, MPI_COMM_WORLD   ring.c:21
  ranks 2-63  MPI_Barrier, MPI_COMM_WORLD          ring.c:30
help: let one send first
";
        assert_eq!(finding.to_string(), expected);
    }

    #[test]
    fn long_lists_are_cut_short() {
        let rows = (0..1000).map(|rank| waiting(rank, "MPI_Recv", &format!("from {rank}"), 1));
        let text = Finding::error(Kind::Deadlock, "deadlock")
            .at(rows)
            .to_string();
        assert_eq!(
            text.lines().last(),
            Some("  and 984 more, which --report lists")
        );
        let even: Vec<u32> = (0..100).step_by(2).collect();
        assert_eq!(
            Ranks(&even).to_string(),
            "ranks 0, 2, 4, 6, 8, 10, 12, 14 and 42 more"
        );
        assert_eq!(Ranks(&[0, 1, 2, 3, 8]).to_string(), "ranks 0-3, 8");
    }

    #[test]
    fn control_characters_are_spelled_out() {
        let text = Escaped("é\x1b[2J\n\u{9b}\u{202e}").to_string();
        assert_eq!(text, r"é\u{1b}[2J\n\u{9b}\u{202e}");
    }
}
