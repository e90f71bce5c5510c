//! Replaces the results at the end of `docs/performance.md`, their plot and the page of rows.

use std::{fs, path::Path};

use anyhow::{Context, Result};

use super::{compare::ComparedTable, plot, report, results::Run};

const MARKER: &str = "<!-- `cargo xtask bench --docs` writes everything below. -->";

pub(super) fn write(docs: &Path, tables: &[ComparedTable<'_>], runs: &[Run]) -> Result<()> {
    let page = docs.join("performance.md");
    let old =
        fs::read_to_string(&page).with_context(|| format!("cannot read {}", page.display()))?;
    let (method, _) = old
        .split_once(MARKER)
        .with_context(|| format!("{} lacks the line {MARKER}", page.display()))?;

    let mut settings: Vec<_> = runs.iter().map(|run| run.setting.as_str()).collect();
    settings.sort_unstable();
    settings.dedup();
    let mut text = format!("{method}{MARKER}\n\nMeasured {}.\n\n", settings.join("; "));
    if let Some(svg) = plot::svg(tables) {
        fs::write(docs.join("performance.svg"), svg)?;
        text += "![The speedup of each case over the best peer](performance.svg)\n\n";
    }
    text += &report::summary(tables);
    fs::write(page, text.trim_end().to_owned() + "\n")?;

    let mut rows = "# Every row of the benchmark\n\n\
        `cargo xtask bench --docs` writes this page. [Performance](performance.md) has the method.\n"
        .to_owned();
    for table in tables {
        rows += &format!("\n## {}\n\n{}", table.table.title, report::details(table));
    }
    Ok(fs::write(docs.join("performance-rows.md"), rows)?)
}
