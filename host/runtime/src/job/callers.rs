//! The callers of the places that a finding names, once for all the ranks that have the same.

use rustc_hash::FxHashMap;
use wasmpi_inspect::{Ranks, Site};

const MOST_STACKS: usize = 8;

/// Those in a stack that has the innermost function first.
pub(super) fn of(stack: &[Site]) -> &[Site] {
    stack.get(1..).unwrap_or_default()
}

/// The notes for the callers of each rank, in order of rank.
pub(super) fn notes<'a>(each: impl IntoIterator<Item = (u32, &'a [Site])>) -> Vec<String> {
    let (mut groups, mut group_of) = (Vec::new(), FxHashMap::default());
    for (rank, callers) in each {
        let group = *group_of.entry(callers).or_insert_with(|| {
            groups.push((Vec::new(), callers));
            groups.len() - 1
        });
        groups[group].0.push(rank);
    }
    let are_alike = groups.len() == 1;
    groups.retain(|(_, callers)| !callers.is_empty());
    let mut notes = Vec::new();
    for (ranks, callers) in groups.iter().take(MOST_STACKS) {
        notes.extend((!are_alike).then(|| format!("{}:", Ranks(ranks))));
        notes.extend(callers.chunk_by(PartialEq::eq).map(describe));
    }
    if let Some(more @ 1..) = groups.len().checked_sub(MOST_STACKS) {
        notes.push(format!("and {more} other stacks"));
    }
    notes
}

/// One caller, and its repetitions in a recursion. An unknown one ends a stack that was too deep.
fn describe(repeated: &[Site]) -> String {
    let site = &repeated[0];
    if *site == Site::default() {
        return "  and further callers, which are not kept".to_owned();
    }
    let mut text = format!(
        "  called from {}",
        site.function.as_deref().unwrap_or("a function")
    );
    if let (Some(file), Some(line)) = (&site.file, site.line) {
        text += &format!(", {file}:{line}");
    }
    if repeated.len() > 1 {
        text += &format!(", {} times", repeated.len());
    }
    text
}
