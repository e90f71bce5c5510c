//! Makes one report of how a checked job ended and what its checkers found.

use wasmpi_inspect::check::{Conclusion, classify, drop_repeated_errors, lost_message, merge};
use wasmpi_inspect::{Finding, Kind, Outcome, Report, Severity};

use super::ending::Ending;
use super::{Cause, deadlock};

const POLLING_HELP: &str = "what these calls test for cannot happen until some rank acts; if ranks are meant to poll this long, raise --poll-limit";

/// `report` is that of a plain run. A finding of the checker's replaces an ending that it explains.
pub(super) fn amend(mut report: Report, ending: &mut Ending) -> Report {
    let Conclusion {
        mut findings,
        unreceived,
        schedule,
        is_suspected,
    } = std::mem::take(&mut ending.checked);
    let has = |findings: &[Finding], kind| findings.iter().any(|finding| finding.kind == kind);
    let mut last = report.findings.pop();
    let mut is_explained = report.outcome == Outcome::Ok;
    match (ending.cause(), &mut last) {
        (Cause::Fatal { class, call, cause }, Some(error)) => {
            if let Some((kind, help)) = classify(class, &call, &cause) {
                is_explained = true;
                let restated = Finding::of_kind(kind, &error.message)
                    .at(error.locations.clone())
                    .with_help(help);
                *error = Finding {
                    notes: error.notes.clone(),
                    ..restated
                };
            }
        }
        // A checked build tells of such a division, and then makes it.
        (Cause::Trap { what, .. }, _)
            if what.starts_with("integer ") && has(&findings, Kind::Arithmetic) =>
        {
            (is_explained, last) = (true, None);
        }
        (Cause::Deadlock, Some(stall)) => {
            let unheard = deadlock::unheard_sends(&ending.waiters);
            is_explained = !unheard.is_empty() || has(&findings, Kind::CollectiveMismatch);
            if !unheard.is_empty() {
                findings.push(lost_message(unheard));
            }
            stall.notes.extend(unreceived);
            if is_suspected {
                stall.message = format!(
                    "suspected {}; nothing has changed while ranks only polled",
                    stall.message
                );
                stall.help = Some(POLLING_HELP.to_owned());
            }
            if schedule
                .as_ref()
                .is_some_and(|schedule| !schedule.is_feasible)
            {
                stall.notes.push("a sender that --match names never sends, so this may be no fault of the program".to_owned());
            }
            last.take_if(|_| is_explained);
        }
        _ => {}
    }
    findings.extend(last);
    drop_repeated_errors(&mut findings);
    report.findings = merge(findings);
    report.schedule = schedule;
    if is_explained
        && report
            .findings
            .iter()
            .any(|finding| finding.severity == Severity::Error)
    {
        report.outcome = if has(&report.findings, Kind::Deadlock) {
            Outcome::Deadlock
        } else {
            Outcome::Findings
        };
        report.status = report.outcome.status(0);
    }
    report
}
