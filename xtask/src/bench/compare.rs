//! Turns samples into medians, ratios and means.

use super::{
    plan::{Figure, Measure, Row, Table},
    results::{Run, Series},
    systems::RELEASED,
};

/// Quartiles further apart than this make a median doubtful.
const NOISY: f64 = 1.5;

pub(super) struct Cell<'a> {
    pub(super) measure: &'a Measure,
    /// `None` if it was never measured.
    pub(super) series: Option<&'a Series>,
}

impl Cell<'_> {
    pub(super) fn median(&self) -> Option<f64> {
        Some(self.series?.quantile(0.5)? / self.measure.divisor as f64)
    }

    pub(super) fn is_noisy(&self) -> bool {
        let spread = || Some(self.series?.quantile(0.75)? / self.series?.quantile(0.25)?);
        spread().is_some_and(|spread| spread > NOISY)
    }
}

pub(super) struct ComparedRow<'a> {
    pub(super) row: &'a Row,
    pub(super) cells: Vec<Cell<'a>>,
    pub(super) figure: Option<f64>,
    /// Whether all of its samples come from one run.
    pub(super) interleaved: bool,
}

impl<'a> ComparedRow<'a> {
    pub(super) fn speedup_over_release(&self) -> Option<f64> {
        Some(self.cell(RELEASED)?.median()? / self.cells[0].median()?)
    }

    pub(super) fn cell(&self, system: &str) -> Option<&Cell<'a>> {
        self.cells
            .iter()
            .find(|it| it.measure.launch.name == system)
    }
}

pub(super) struct ComparedTable<'a> {
    pub(super) table: &'a Table,
    pub(super) rows: Vec<ComparedRow<'a>>,
}

impl<'a> ComparedTable<'a> {
    /// Later runs take precedence, and a run that has the whole row over any that has a part.
    pub(super) fn new(table: &'a Table, runs: &'a [Run]) -> Self {
        let rows = table.rows.iter().map(|row| {
            let has_row = |run: &&Run| row.measures.iter().all(|it| run.get(it).is_some());
            let whole = runs.iter().rfind(has_row);
            let cell = |measure| {
                let mut sources = whole.into_iter().chain(runs.iter().rev());
                let series = sources.find_map(|run| run.get(measure));
                Cell { measure, series }
            };
            let cells: Vec<_> = row.measures.iter().map(cell).collect();
            let figure = figure(table.figure, &cells);
            ComparedRow {
                row,
                cells,
                figure,
                interleaved: whole.is_some(),
            }
        });
        Self {
            table,
            rows: rows.collect(),
        }
    }

    /// The rows that have a figure.
    pub(super) fn figures(&self) -> impl Iterator<Item = (&ComparedRow<'a>, f64)> {
        self.rows.iter().filter_map(|row| Some((row, row.figure?)))
    }

    pub(super) fn geometric_mean(&self) -> Option<f64> {
        geometric_mean(self.figures().map(|(_, figure)| figure))
    }

    /// The geometric mean of the speedups over the best of some systems.
    pub(super) fn mean_speedup_over(&self, systems: &[&str]) -> Option<f64> {
        let speedup = |row: &ComparedRow<'_>| {
            let times = systems.iter().filter_map(|it| row.cell(it)?.median());
            Some(times.reduce(f64::min)? / row.cells[0].median()?)
        };
        geometric_mean(self.rows.iter().filter_map(speedup))
    }
}

fn geometric_mean(figures: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<_> = figures.map(f64::ln).collect();
    let mean = logarithms.iter().sum::<f64>() / logarithms.len() as f64;
    (!logarithms.is_empty()).then(|| mean.exp())
}

fn figure(kind: Figure, cells: &[Cell<'_>]) -> Option<f64> {
    let subject = cells[0].median()?;
    let baselines = cells[1..]
        .iter()
        .filter(|it| it.measure.launch.name != RELEASED);
    let best = || baselines.filter_map(Cell::median).reduce(f64::min);
    match kind {
        Figure::Speedup => Some(best()? / subject),
        Figure::Cost => Some(subject / best()?),
        Figure::Value => Some(subject),
    }
}
