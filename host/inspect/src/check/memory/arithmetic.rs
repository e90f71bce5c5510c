//! Reports the operations on integers that a checked build has found to have no result.

use wasmpi_engine::events::SiteId;

use crate::Kind;
use crate::check::Rule;
use crate::check::log::Part;
use crate::check::observer::RankChecker;

const OVERFLOW: Rule = Rule(
    Kind::Arithmetic,
    "convert an operand to a wider type first, or to an unsigned one if it is meant to wrap round",
);
const BY_ZERO: Rule = Rule(
    Kind::Arithmetic,
    "check the divisor; one that depends on the number of ranks may be 0 for only some",
);

impl RankChecker {
    pub(super) fn overflow(&self, operator: char, [left, right]: [i64; 2], bits: u8, site: SiteId) {
        let part = Part::new(self.rank, site, format_args!("{left} {operator} {right}"));
        let (rule, message) = match (operator, right) {
            ('/', 0) => (BY_ZERO, "an integer is divided by zero".to_owned()),
            _ => (
                OVERFLOW,
                format!("a signed integer of {bits} bits overflows"),
            ),
        };
        self.checker.log.note(rule, message, [part]);
    }
}
