//! How a program's time changes with its number of ranks.

use std::fmt;

use wasmpi_runtime::{Escaped, Simulated};

pub(super) const HEADINGS: [&str; 5] = ["ranks", "time", "speed-up", "efficiency", "waiting"];

pub(super) struct Point {
    pub(super) ranks: u32,
    pub(super) times: Simulated,
}

pub(super) struct Scaling {
    pub(super) title: String,
    pub(super) is_weak: bool,
    /// From the fewest ranks up. The others are compared with the first, which counts as ideal.
    pub(super) points: Vec<Point>,
}

impl Scaling {
    /// Under weak scaling it is the scaled one: the work done in a given time.
    pub(super) fn speedup(&self, point: &Point) -> f64 {
        let first = &self.points[0];
        let ranks = if self.is_weak {
            point.ranks
        } else {
            first.ranks
        };
        f64::from(ranks) * first.times.simulated_seconds / point.times.simulated_seconds
    }

    pub(super) fn efficiency(&self, point: &Point) -> f64 {
        self.speedup(point) / f64::from(point.ranks)
    }

    /// A cell for each of [`HEADINGS`].
    pub(super) fn cells(&self, point: &Point) -> [String; 5] {
        [
            point.ranks.to_string(),
            Seconds(point.times.simulated_seconds).to_string(),
            format!("{:.2}", self.speedup(point)),
            format!("{:.0}%", 100.0 * self.efficiency(point)),
            format!("{:.0}%", 100.0 * point.times.waiting_share()),
        ]
    }

    pub(super) fn kind(&self) -> &'static str {
        if self.is_weak {
            "Weak scaling"
        } else {
            "Strong scaling"
        }
    }

    pub(super) fn csv(&self) -> String {
        let line = |point: &Point| {
            let Point { ranks, times } = point;
            let (speedup, efficiency) = (self.speedup(point), self.efficiency(point));
            let (seconds, waiting) = (times.simulated_seconds, times.waiting_share());
            format!("{ranks},{seconds},{speedup:.4},{efficiency:.4},{waiting:.4}\n")
        };
        let lines: String = self.points.iter().map(line).collect();
        format!("ranks,seconds,speedup,efficiency,waiting\n{lines}")
    }
}

impl fmt::Display for Scaling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} of {}", self.kind(), Escaped(&self.title))?;
        let rows = self.points.iter().map(|point| self.cells(point));
        for cells in [HEADINGS.map(str::to_owned)].into_iter().chain(rows) {
            cells.iter().try_for_each(|cell| write!(f, "{cell:>12}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}

/// A time with four digits, in the unit that reads best.
pub(super) struct Seconds(pub(super) f64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1.0, "s"), (1e-3, "ms")];
        let (scale, unit) = units
            .into_iter()
            .find(|unit| self.0 >= unit.0)
            .unwrap_or((1e-6, "µs"));
        let value = self.0 / scale;
        let decimals = [10.0, 100.0, 1000.0]
            .iter()
            .filter(|&&bound| value < bound)
            .count();
        write!(f, "{value:.decimals$} {unit}")
    }
}
