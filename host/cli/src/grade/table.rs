//! The grades as CSV.

use super::{Row, assignment::Assignment};

pub(super) fn csv(assignment: &Assignment, rows: &[Row<'_>]) -> String {
    let names = assignment.cases.iter().map(|case| cell(&case.name));
    let mut table = format!("student,passed,{},notes\n", Vec::from_iter(names).join(","));
    for row in rows {
        let (name, notes) = (cell(&row.student.to_string()), cell(&row.notes.join(". ")));
        table += &format!(
            "{name},{},{},{notes}\n",
            row.passed(),
            row.verdicts.join(",")
        );
    }
    table
}

/// `text` as a field in which no spreadsheet finds a formula, wherever it takes fields to end.
fn cell(text: &str) -> String {
    const SEPARATORS: [char; 3] = [',', ';', '\t'];
    let text = wasmpi_runtime::Escaped(text).to_string();
    let defuse = |piece: &str| {
        let start =
            piece.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '"');
        let guard = if start.starts_with(['=', '+', '-', '@']) {
            "'"
        } else {
            ""
        };
        format!("{guard}{piece}")
    };
    let text: String = text.split_inclusive(SEPARATORS).map(defuse).collect();
    match text.contains(SEPARATORS) || text.contains('"') {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    }
}
