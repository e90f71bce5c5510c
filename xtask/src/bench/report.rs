//! The results as Markdown, padded so that it also reads well in a terminal.

use std::collections::BTreeMap;

use super::{
    compare::{Cell, ComparedRow, ComparedTable},
    plan::{Figure, KIB, MIB, Quantity, Row, Target},
    systems::{RELEASED, TUNED},
};

/// The headline figures, what qualifies them, and the rows where the peers win.
pub(super) fn summary(tables: &[ComparedTable<'_>]) -> String {
    let rows = || tables.iter().flat_map(|table| &table.rows);
    let mut text = section("Summary", &headlines(tables));

    let aimed = rows().filter(|row| row.row.target.is_some());
    let met = aimed.clone().filter(|row| verdict(row) == "met").count();
    text += &format!("{met} of {} rows with a target meet it. ", aimed.count());
    let series = rows()
        .flat_map(|row| &row.cells)
        .filter_map(|cell| cell.series);
    let counts = series
        .filter(|it| it.failure.is_none())
        .map(|it| it.samples.len());
    let (fewest, most) = (counts.clone().min().unwrap_or(0), counts.max().unwrap_or(0));
    let samples = if fewest == most {
        most.to_string()
    } else {
        format!("{fewest} to {most}")
    };
    text += &format!("Samples in each median: {samples}; ≈ marks a median of noisy ones.\n\n");
    let apart = rows()
        .filter(|row| row.figure.is_some() && !row.interleaved)
        .count();
    if apart > 0 {
        text += &format!(
            "**Not interleaved:** the {apart} rows marked `*` compare samples from different runs. \
             Use them only for tuning.\n\n"
        );
    }

    let against_peers = |table: &ComparedTable<'_>, row: &ComparedRow<'_>| {
        let has_peer = row.row.measures.iter().any(|it| it.launch.is_peer());
        let is_speedup = has_peer && table.table.figure == Figure::Speedup;
        row.figure.filter(|&speedup| is_speedup && speedup < 1.0)
    };
    text += &section("Where wasmpi loses", &losses(tables, against_peers));
    let slower = losses(tables, |_, row| {
        row.speedup_over_release().filter(|&it| it < 1.0 / 1.05)
    });
    text += &section("Over 5% slower than the release", &slower);
    text + &failures(tables)
}

/// The rows for which `loss` gives a speedup: a line for each table, the worst first.
fn losses(
    tables: &[ComparedTable<'_>],
    loss: impl Fn(&ComparedTable<'_>, &ComparedRow<'_>) -> Option<f64>,
) -> String {
    let line = |table: &ComparedTable<'_>| {
        let rows = table
            .rows
            .iter()
            .filter_map(|row| Some((row.row, loss(table, row)?)));
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut cases: Vec<(&str, Vec<String>)> = Vec::new();
        for (row, speedup) in rows {
            let loss = format!("{} {}x", row.size, digits(speedup))
                .trim()
                .to_owned();
            match cases.iter_mut().find(|(name, _)| *name == row.name) {
                Some((_, sizes)) => sizes.push(loss),
                None => cases.push((&row.name, vec![loss])),
            }
        }
        let cases = Vec::from_iter(
            cases
                .iter()
                .map(|(name, sizes)| format!("`{name}` {}", sizes.join(", "))),
        );
        (!cases.is_empty()).then(|| format!("- {}: {}\n", table.table.title, cases.join("; ")))
    };
    tables.iter().filter_map(line).collect()
}

fn ratio_of(row: &ComparedRow<'_>) -> String {
    let mark = if row.interleaved { "" } else { "*" };
    (row.figure.map(|it| format!("{}x{mark}", digits(it)))).unwrap_or_default()
}

/// One table with all its rows.
pub(super) fn details(table: &ComparedTable<'_>) -> String {
    let mut text = grid(table.table.figure, &Vec::from_iter(&table.rows));
    if let (Figure::Speedup, Some(mean)) = (table.table.figure, table.geometric_mean()) {
        text += &format!("\nGeometric mean: {}x.\n", digits(mean));
    }
    text
}

pub(super) fn section(title: &str, body: &str) -> String {
    if body.is_empty() {
        String::new()
    } else {
        format!("### {title}\n\n{body}\n")
    }
}

fn headlines(tables: &[ComparedTable<'_>]) -> String {
    let mut lines = vec![["", "Speedup", "Target", ""].map(String::from).to_vec()];
    let mut add = |label, speedup: f64, target: Option<f64>| {
        let verdict = target.map_or("", |least| if speedup >= least { "met" } else { "MISSED" });
        let target = target
            .map(|least| format!("≥ {least}x"))
            .unwrap_or_default();
        lines.push(vec![
            label,
            format!("{}x", digits(speedup)),
            target,
            verdict.into(),
        ]);
    };
    for table in tables {
        let worst = table.figures().min_by(|a, b| a.1.total_cmp(&b.1));
        let (Some(headline), Some(mean), Some((worst, lowest))) =
            (table.table.headline, table.geometric_mean(), worst)
        else {
            continue;
        };
        let (title, have, all) = (table.table.title, table.figures().count(), table.rows.len());
        let label = format!("{title}: geometric mean of {have} of {all} rows");
        add(label, mean, Some(headline.geometric_mean));
        if let Some(mean) = table.mean_speedup_over(&[RELEASED]) {
            add(format!("{title}: the same against the release"), mean, None);
        }
        let mut peers = systems(&table.rows).split_off(1);
        peers.retain(|&peer| peer != RELEASED);
        let installed = Vec::from_iter(peers.iter().copied().filter(|peer| *peer != TUNED));
        if installed.len() < peers.len()
            && let Some(mean) = table.mean_speedup_over(&installed)
        {
            let label = format!("{title}: the same against the better peer as installed");
            add(label, mean, Some(headline.geometric_mean));
        }
        add(
            format!("{title}: worst row, {}", label_of(worst.row)),
            lowest,
            headline.worst_row,
        );
    }
    if lines.len() > 1 {
        padded(&lines)
    } else {
        String::new()
    }
}

fn label_of(row: &Row) -> String {
    match row.size.number() {
        Some(_) => format!("{} of {} on {} ranks", row.name, row.size, row.ranks),
        None => format!("{} on {} ranks", row.name, row.ranks),
    }
}

/// Each distinct failure once, with the first row that it hit.
fn failures(tables: &[ComparedTable<'_>]) -> String {
    let mut causes = BTreeMap::new();
    for row in tables.iter().flat_map(|table| &table.rows) {
        for cell in &row.cells {
            if let Some(cause) = cell.series.and_then(|series| series.failure.as_ref()) {
                let key = (cell.measure.launch.name, cause);
                causes.entry(key).or_insert((row.row, 0)).1 += 1;
            }
        }
    }
    let lines = causes.iter().map(|((system, cause), (row, count))| {
        let (first, cause) = (label_of(row), cause.replace(['`', '\n'], " "));
        format!("- {system}, in {count} rows starting with {first}: `{cause}`\n")
    });
    section("Failures", &lines.collect::<String>())
}

/// The names of the columns, the subject first.
fn systems<'a>(rows: impl IntoIterator<Item = &'a ComparedRow<'a>>) -> Vec<&'static str> {
    let mut systems = Vec::new();
    for cell in rows.into_iter().flat_map(|row| &row.cells) {
        if !systems.contains(&cell.measure.launch.name) {
            systems.push(cell.measure.launch.name);
        }
    }
    systems
}

fn grid(figure: Figure, rows: &[&ComparedRow<'_>]) -> String {
    let systems = systems(rows.iter().copied());
    let ratio = match figure {
        Figure::Speedup => Some("Speedup"),
        Figure::Cost => Some("Cost"),
        Figure::Value => None,
    };
    let headings = ["Case", "Ranks", "Size"].into_iter().chain(systems.clone());
    let headings = headings.chain(ratio).chain(["Target", ""]);
    let mut lines = vec![headings.map(String::from).collect()];
    for compared in rows {
        let row = compared.row;
        let mut line = vec![
            row.name.clone(),
            row.ranks.to_string(),
            row.size.to_string(),
        ];
        let cell = |system: &&str| compared.cell(system).map(value).unwrap_or_default();
        line.extend(systems.iter().map(cell));
        line.extend(ratio.map(|_| ratio_of(compared)));
        let bound = |bound: f64| match figure {
            Figure::Value => with_unit(bound, &row.measures[0].quantity),
            _ => format!("{bound}x"),
        };
        line.push(match row.target {
            Some(Target::AtLeast(least)) => format!("≥ {}", bound(least)),
            Some(Target::AtMost(most)) => format!("≤ {}", bound(most)),
            Some(Target::Within(error)) => format!("± {}%", 100.0 * error),
            None => String::new(),
        });
        line.push(verdict(compared).into());
        lines.push(line);
    }
    padded(&lines)
}

fn verdict(row: &ComparedRow<'_>) -> &'static str {
    match (row.figure, row.row.target) {
        (None, _) => "NO RESULT",
        (Some(_), None) => "",
        (Some(figure), Some(target)) if target.is_met_by(figure) => "met",
        (Some(_), Some(_)) => "MISSED",
    }
}

fn value(cell: &Cell<'_>) -> String {
    let Some(series) = cell.series else {
        return "not run".into();
    };
    match (cell.median(), series.failure.as_deref()) {
        (Some(median), _) => {
            let mark = if cell.is_noisy() { "≈" } else { "" };
            format!("{mark}{}", with_unit(median, &cell.measure.quantity))
        }
        (None, Some(word @ ("missing" | "wrong"))) => word.into(),
        (None, _) => "failed".into(),
    }
}

fn with_unit(value: f64, quantity: &Quantity) -> String {
    let (scale, unit) = match quantity {
        Quantity::Memory if value < MIB as f64 => (KIB as f64, " KiB"),
        Quantity::Memory => (MIB as f64, " MiB"),
        Quantity::Load => (1.0, "%"),
        _ if value < 1e4 => (1.0, " µs"),
        _ => (1e3, " ms"),
    };
    format!("{}{unit}", digits(value / scale))
}

/// About three significant digits.
pub(super) fn digits(value: f64) -> String {
    let decimals = [0.5, 10.0, 100.0].iter().filter(|it| value < **it).count();
    format!("{value:.decimals$}")
}

/// A table whose first line is its headings.
fn padded(lines: &[Vec<String>]) -> String {
    let width = |column: usize| {
        lines
            .iter()
            .map(|it| it[column].chars().count())
            .fold(3, usize::max)
    };
    let widths: Vec<_> = (0..lines[0].len()).map(width).collect();
    let line = |cell: &dyn Fn(usize, usize) -> String| {
        let cells: Vec<_> = widths
            .iter()
            .enumerate()
            .map(|(at, width)| cell(at, *width))
            .collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let mut text: Vec<_> = lines
        .iter()
        .map(|cells| {
            line(&|at, width| match at {
                0 => format!("{:<width$}", cells[at]),
                _ => format!("{:>width$}", cells[at]),
            })
        })
        .collect();
    text.insert(
        1,
        line(&|at, width| format!("{:->width$}", if at == 0 { "" } else { ":" })),
    );
    text.concat()
}
