//! What to measure, as data. A table has rows, a row compares measures, and a measure names the
//! launch that yields it. Rows that name the same launch share it.

use std::fmt;

use super::systems::RELEASED;

/// One way to start a job.
#[derive(Clone, PartialEq)]
pub(super) struct Launch {
    /// The heading of this system's column.
    pub(super) name: &'static str,
    /// Words split at white space. Leading `NAME=VALUE` words go into the environment, and
    /// [`Artifacts`](super::artifacts::Artifacts) replaces each `{placeholder}` by a path.
    pub(super) command: String,
    /// A launch that is slow to start takes part in only one round of so many. It then goes through
    /// its cases as many times, so they lose no samples.
    pub(super) every: usize,
}

impl Launch {
    pub(super) fn new(name: &'static str, command: impl Into<String>) -> Self {
        Self {
            name,
            command: command.into(),
            every: 1,
        }
    }

    pub(super) fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub(super) fn every(self, every: usize) -> Self {
        Self { every, ..self }
    }

    /// The time of a case, which is added to the command.
    pub(super) fn case(&self, name: &str, size: Size) -> Measure {
        self.measure(Quantity::Case(size.request(name)))
    }

    /// The same launch with one case in its command, for measures of the whole process.
    pub(super) fn running(&self, name: &str, size: Size) -> Self {
        Self {
            command: format!("{} {}", self.command, size.request(name)),
            ..self.clone()
        }
    }

    pub(super) fn measure(&self, quantity: Quantity) -> Measure {
        Measure {
            launch: self.clone(),
            quantity,
            divisor: 1,
        }
    }

    pub(super) fn is_peer(&self) -> bool {
        !self.command.contains("{wasmpi}")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Quantity {
    /// Microseconds that the benchmark program reports for `NAME[:SIZE]`.
    Case(String),
    /// Microseconds from starting the process to its end.
    Elapsed,
    /// The process's peak resident bytes.
    Memory,
    /// The process's CPU time, as a percentage of its elapsed time.
    Load,
}

#[derive(Clone)]
pub(super) struct Measure {
    pub(super) launch: Launch,
    pub(super) quantity: Quantity,
    /// Shown divided by this, such as the number of ranks.
    pub(super) divisor: usize,
}

impl Measure {
    pub(super) fn per(self, divisor: usize) -> Self {
        Self { divisor, ..self }
    }

    pub(super) fn named(mut self, name: &'static str) -> Self {
        self.launch.name = name;
        self
    }

    /// The name under which its samples are saved.
    pub(super) fn key(&self) -> String {
        format!("{} # {:?}", self.launch.command, self.quantity)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Size {
    None,
    Bytes(usize),
    Count(usize),
}

impl Size {
    pub(super) fn number(self) -> Option<usize> {
        match self {
            Self::None => None,
            Self::Bytes(number) | Self::Count(number) => Some(number),
        }
    }

    fn request(self, name: &str) -> String {
        self.number()
            .map_or_else(|| name.to_owned(), |number| format!("{name}:{number}"))
    }
}

pub(super) const KIB: usize = 1 << 10;
pub(super) const MIB: usize = 1 << 20;

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::None => Ok(()),
            Self::Bytes(bytes) if bytes % MIB == 0 => write!(f, "{} MiB", bytes / MIB),
            Self::Bytes(bytes) if bytes % KIB == 0 => write!(f, "{} KiB", bytes / KIB),
            Self::Bytes(bytes) => write!(f, "{bytes} B"),
            Self::Count(count) => write!(f, "{count}"),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// A ratio that differs from 1 by at most this.
    Within(f64),
}

impl Target {
    pub(super) fn is_met_by(self, figure: f64) -> bool {
        match self {
            Self::AtLeast(least) => figure >= least,
            Self::AtMost(most) => figure <= most,
            Self::Within(error) => (figure - 1.0).abs() <= error,
        }
    }
}

pub(super) struct Row {
    pub(super) name: String,
    pub(super) ranks: usize,
    pub(super) size: Size,
    /// The subject, then its baselines.
    pub(super) measures: Vec<Measure>,
    pub(super) target: Option<Target>,
}

impl Row {
    pub(super) fn new(
        name: impl Into<String>,
        ranks: usize,
        size: Size,
        measures: impl IntoIterator<Item = Measure>,
    ) -> Self {
        Self {
            name: name.into(),
            ranks,
            size,
            measures: measures.into_iter().collect(),
            target: None,
        }
    }

    /// One case on each of `launches`, the subject first.
    pub(super) fn case(name: &str, ranks: usize, size: Size, launches: &[Launch]) -> Self {
        let measures = launches.iter().map(|launch| launch.case(name, size));
        Self::new(name, ranks, size, measures)
    }

    pub(super) fn at_least(self, least: f64) -> Self {
        let target = Some(Target::AtLeast(least));
        Self { target, ..self }
    }

    pub(super) fn within(self, error: f64) -> Self {
        let target = Some(Target::Within(error));
        Self { target, ..self }
    }

    pub(super) fn at_most(self, most: f64) -> Self {
        let target = Some(Target::AtMost(most));
        Self { target, ..self }
    }
}

/// The figure that a table gives for each row, and to which the row's target applies.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Figure {
    /// The best baseline over the subject.
    Speedup,
    /// The subject over the best baseline.
    Cost,
    /// The subject itself.
    Value,
}

pub(super) struct Table {
    pub(super) title: &'static str,
    pub(super) figure: Figure,
    pub(super) rows: Vec<Row>,
    /// A table with these is summarised and plotted.
    pub(super) headline: Option<Headline>,
}

/// The least speedups that a whole table should reach.
#[derive(Clone, Copy)]
pub(super) struct Headline {
    pub(super) geometric_mean: f64,
    pub(super) worst_row: Option<f64>,
}

impl Table {
    pub(super) fn new(
        title: &'static str,
        figure: Figure,
        rows: impl IntoIterator<Item = Row>,
    ) -> Self {
        Self {
            title,
            figure,
            rows: rows.into_iter().collect(),
            headline: None,
        }
    }

    /// Gives each row that is compared with a peer its subject once more, on the released binary.
    pub(super) fn add_released(&mut self) {
        let has_peer = |row: &&mut Row| row.measures.iter().any(|it| it.launch.is_peer());
        for row in self.rows.iter_mut().filter(has_peer) {
            let mut released = row.measures[0].clone().named(RELEASED);
            let command = &mut released.launch.command;
            *command = command
                .replace("{wasmpi}", "{released}")
                .replace(".wasm}", ".released}");
            row.measures.push(released);
        }
    }

    /// `worst_row` becomes the target of each row that has none.
    pub(super) fn headline(mut self, geometric_mean: f64, worst_row: Option<f64>) -> Self {
        for row in &mut self.rows {
            row.target = row.target.or(worst_row.map(Target::AtLeast));
        }
        let headline = Some(Headline {
            geometric_mean,
            worst_row,
        });
        Self { headline, ..self }
    }
}
