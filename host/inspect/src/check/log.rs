//! Collects what ranks find, so that a mistake made a million times is one finding.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use wasmpi_engine::events::SiteId;
use wasmpi_marshal::PeerBuffer;

use super::Rule;
use crate::{Finding, Kind, Location, Severity, Site};

/// For errors and for warnings each, so that warnings cannot crowd out an error.
const MOST_FINDINGS: usize = 100;

/// One rank's part in a mistake.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) rank: u32,
    pub(super) site: SiteId,
    /// What follows the call's name, if anything.
    pub(super) detail: String,
}

impl Part {
    pub(super) fn new(rank: u32, site: SiteId, detail: impl Display) -> Self {
        let detail = detail.to_string();
        Self { rank, site, detail }
    }
}

/// A buffer's count and datatype in words.
pub(super) fn items(buffer: &PeerBuffer) -> String {
    let (count, datatype) = (buffer.count(), buffer.datatype());
    let of = if datatype.handle().is_some() {
        ""
    } else {
        "of "
    };
    format!("{count} {of}{}", datatype.name())
}

struct Draft {
    rule: Rule,
    message: String,
    /// By the place of the site in the first note, then by rank.
    details: BTreeMap<(usize, u32), String>,
    sites: Vec<SiteId>,
    noticed: Instant,
}

#[derive(Default)]
pub(super) struct Log(Mutex<Drafts>);

#[derive(Default)]
struct Drafts {
    drafts: Vec<Draft>,
    index: FxHashMap<(Rule, BTreeSet<SiteId>), usize>,
    errors: usize,
    warnings: usize,
}

impl Log {
    /// Notes that break one rule at the same sites become one finding, with the first's message.
    pub(super) fn note(
        &self,
        rule: Rule,
        message: impl Display,
        parts: impl IntoIterator<Item = Part>,
    ) {
        let parts: Vec<Part> = parts.into_iter().collect();
        let key = (rule, parts.iter().map(|part| part.site).collect());
        let mut guard = self.0.lock();
        let all = &mut *guard;
        let count = match rule.0.severity() {
            Severity::Error => &mut all.errors,
            Severity::Warning => &mut all.warnings,
        };
        if *count >= MOST_FINDINGS && rule.0 != Kind::Unchecked && !all.index.contains_key(&key) {
            drop(guard);
            return self.unchecked(
                "there are more findings than are listed",
                "fix these, and check again",
            );
        }
        let index = *all.index.entry(key).or_insert_with(|| {
            *count += 1;
            all.drafts.push(Draft {
                rule,
                message: message.to_string(),
                details: BTreeMap::new(),
                sites: Vec::new(),
                noticed: Instant::now(),
            });
            all.drafts.len() - 1
        });
        let Draft { details, sites, .. } = &mut all.drafts[index];
        for Part { rank, site, detail } in parts {
            let place = sites.iter().position(|&known| known == site);
            let place = place.unwrap_or_else(|| {
                sites.push(site);
                sites.len() - 1
            });
            details.entry((place, rank)).or_insert(detail);
        }
    }

    /// Says what the checker leaves out. Each `help` has one `message`.
    pub(super) fn unchecked(&self, message: &str, help: &'static str) {
        self.note(Rule(Kind::Unchecked, help), message, []);
    }

    pub(super) fn findings(&self, resolve: &dyn Fn(SiteId) -> Site) -> Vec<Finding> {
        let finding = |draft: &Draft| {
            let sites: Vec<Site> = draft.sites.iter().map(|&site| resolve(site)).collect();
            let locations = draft
                .details
                .iter()
                .map(|(&(place, rank), detail)| Location {
                    rank,
                    site: sites[place].clone(),
                    detail: Some(detail.clone()).filter(|detail| !detail.is_empty()),
                });
            let Rule(kind, help) = draft.rule;
            let finding = Finding::of_kind(kind, &draft.message);
            Finding {
                noticed: Some(draft.noticed),
                ..finding.at(locations).with_help(help)
            }
        };
        self.0.lock().drafts.iter().map(finding).collect()
    }
}

/// Joins the findings that break one rule on the same lines, which other nodes or other callers of
/// one function made, and puts errors first.
pub fn merge(findings: Vec<Finding>) -> Vec<Finding> {
    fn sites(finding: &Finding) -> FxHashSet<&Site> {
        finding
            .locations
            .iter()
            .map(|location| &location.site)
            .collect()
    }
    let mut merged: Vec<Finding> = Vec::new();
    for finding in findings {
        let own = sites(&finding);
        let same = merged.iter().position(|other| {
            (other.kind, &other.help) == (finding.kind, &finding.help) && sites(other) == own
        });
        let Some(same) = same else {
            merged.push(finding);
            continue;
        };
        let known: FxHashSet<_> = (merged[same].locations.iter())
            .map(|location| (location.rank, location.site.clone()))
            .collect();
        let new = (finding.locations.into_iter())
            .filter(|location| !known.contains(&(location.rank, location.site.clone())));
        let joined = merged.remove(same).at(new);
        merged.insert(same, joined);
    }
    merged.sort_by_key(|finding| finding.severity);
    merged
}
