//! Decides whether a program printed what the solution did, and shows how they differ.

use std::{
    cmp::Ordering,
    fmt,
    time::{Duration, Instant},
};

use similar::{
    ChangeTag,
    algorithms::{Capture, Replace, myers},
};

/// The pairs of lines that are tried, one by one, when sorting has not brought them together.
const MOST_PAIRS: usize = 1 << 22;
const CONTEXT_LINES: usize = 2;
/// After this the diff is only longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Rules {
    pub(super) relative: f64,
    pub(super) absolute: f64,
    /// In lower case. A line that has one of them does not count.
    pub(super) ignored: Vec<String>,
    /// Whether spacing, empty lines and the spelling of numbers count.
    pub(super) is_exact: bool,
}

/// A line of a diff.
pub(super) enum Change {
    Missing(String),
    Extra(String),
    Same(String),
    /// Lines that agree are left out here.
    Gap,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(line) => write!(f, "- {line}"),
            Self::Extra(line) => write!(f, "+ {line}"),
            Self::Same(line) => write!(f, "  {line}"),
            Self::Gap => f.write_str("  …"),
        }
    }
}

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    rules: &'a Rules,
}

impl Rules {
    pub(super) fn counts(&self, line: &str) -> bool {
        let has_ignored = || {
            let line = line.to_lowercase();
            self.ignored.iter().any(|part| line.contains(part))
        };
        (self.is_exact || !line.trim().is_empty()) && (self.ignored.is_empty() || !has_ignored())
    }

    /// Empty if `actual` is right.
    pub(super) fn diff(&self, expected: &str, actual: &str, is_ordered: bool) -> Vec<Change> {
        let [expected, actual] = [expected, actual].map(|text| {
            let lines = text.trim_end().lines().filter(|line| self.counts(line));
            Vec::from_iter(lines.map(|text| Line { text, rules: self }))
        });
        match is_ordered {
            _ if expected == actual => Vec::new(),
            true => ordered_diff(&expected, &actual),
            false => unordered_diff(expected, actual),
        }
    }

    /// Two whole numbers must be the same: they may be counts, ranks or strings of bits.
    fn agree(&self, first: Token<'_>, second: Token<'_>) -> bool {
        let is_close = |(one, other): (f64, f64)| {
            let allowed = (self.relative * one.abs().max(other.abs())).max(self.absolute);
            (one - other).abs() <= allowed
        };
        let is_real = |token: Token<'_>| token.0.contains(['.', 'e', 'E']);
        first.0 == second.0
            || (is_real(first) || is_real(second)) && first.1.zip(second.1).is_some_and(is_close)
    }
}

impl PartialEq for Line<'_> {
    fn eq(&self, other: &Self) -> bool {
        let is_same = self.text.trim_end() == other.text.trim_end();
        if is_same || self.rules.is_exact {
            return is_same;
        }
        let mut others = tokens(other.text);
        let agrees = |own| {
            others
                .next()
                .is_some_and(|other| self.rules.agree(own, other))
        };
        tokens(self.text).all(agrees) && others.next().is_none()
    }
}

/// A word, a sign of punctuation, or a number with its value.
#[derive(Clone, Copy)]
struct Token<'a>(&'a str, Option<f64>);

fn tokens(mut text: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let first = text.chars().next()?;
        let number = number_length(text.as_bytes());
        let word = || text.find(|letter: char| !letter.is_alphabetic());
        let length = match number {
            0 if first.is_alphabetic() => word().unwrap_or(text.len()),
            0 => first.len_utf8(),
            _ => number,
        };
        let token;
        (token, text) = text.split_at(length);
        let value = token.parse().ok();
        Some(Token(
            token,
            value.filter(|value: &f64| number > 0 && value.is_finite()),
        ))
    })
}

/// The length of the number at the start, as `printf` writes one, or 0.
fn number_length(text: &[u8]) -> usize {
    let digits_from = |start: usize| {
        let count = text
            .iter()
            .skip(start)
            .take_while(|byte| byte.is_ascii_digit());
        Some(start + count.count()).filter(|&end| end > start)
    };
    let Some(mut end) = digits_from(usize::from(text[0] == b'-')) else {
        return 0;
    };
    if text.get(end) == Some(&b'.') {
        end = digits_from(end + 1).unwrap_or(end);
    }
    // Without the sign, it may be a piece of a hexadecimal checksum.
    if let [b'e' | b'E', b'+' | b'-', ..] = text[end..] {
        end = digits_from(end + 2).unwrap_or(end);
    }
    end
}

fn ordered_diff(expected: &[Line<'_>], actual: &[Line<'_>]) -> Vec<Change> {
    let mut found = Replace::new(Capture::new());
    let (old, new) = (0..expected.len(), 0..actual.len());
    let deadline = Some(Instant::now() + DIFF_TIME);
    let Ok(()) = myers::diff_deadline(&mut found, expected, old, actual, new, deadline);
    let mut changes = Vec::new();
    for group in found.into_inner().into_grouped_ops(CONTEXT_LINES) {
        changes.extend((!changes.is_empty()).then_some(Change::Gap));
        let lines = group
            .iter()
            .flat_map(|op| op.iter_changes(expected, actual));
        changes.extend(lines.map(|line| {
            let text = line.value().text.to_owned();
            match line.tag() {
                ChangeTag::Delete => Change::Missing(text),
                ChangeTag::Insert => Change::Extra(text),
                ChangeTag::Equal => Change::Same(text),
            }
        }));
    }
    changes
}

fn unordered_diff(mut expected: Vec<Line<'_>>, mut actual: Vec<Line<'_>>) -> Vec<Change> {
    expected.sort_by(order);
    actual.sort_by(order);
    let (mut missing, mut extra) = (Vec::new(), Vec::new());
    let mut actual = actual.into_iter().peekable();
    for line in expected {
        while let Some(early) = actual.next_if(|own| *own != line && order(own, &line).is_lt()) {
            extra.push(early);
        }
        if actual.next_if_eq(&line).is_none() {
            missing.push(line);
        }
    }
    extra.extend(actual);
    // Numbers that are only close can sort two lines the other way round.
    if missing.len().saturating_mul(extra.len()) <= MOST_PAIRS {
        missing.retain(|line| {
            let partner = extra.iter().position(|own| own == line);
            partner.map(|index| extra.remove(index)).is_none()
        });
    }
    let missing = missing.iter().map(|line| Change::Missing(line.text.into()));
    let extra = extra.iter().map(|line| Change::Extra(line.text.into()));
    missing.chain(extra).collect()
}

/// By words and by the values of numbers, so that lines that agree are mostly neighbours.
fn order(first: &Line<'_>, second: &Line<'_>) -> Ordering {
    let key = |token: Token<'_>| (token.1, token.1.is_none().then(|| token.0.to_owned()));
    let by_tokens = (tokens(first.text).map(key)).partial_cmp(tokens(second.text).map(key));
    let by_tokens = by_tokens.expect("values are finite");
    by_tokens.then_with(|| first.text.cmp(second.text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_numbers_have_a_tolerance() {
        let rules = Rules {
            relative: 1e-3,
            ignored: vec!["time".into()],
            ..Rules::default()
        };
        for (expected, actual, agree) in [
            (
                "pi = 3.1416, n = 4.",
                "  pi=3.14159 , n = 4.\r\n\nTime: 2s",
                true,
            ),
            ("sum 3", "sum 2.9999", true),
            ("1.0e-09", "0.000000001", true),
            ("1.0e-09", "2.0e-09", false),
            ("count 100000", "count 100001", false),
            ("9007199254740993", "9007199254740992", false),
            ("0011", "11", false),
            ("0e12", "0e13", false),
            ("1 2", "12", false),
            ("-1.5", "1.5", false),
            ("1.5", "nan", false),
            ("1.5", "1.5 more", false),
            ("1.5 more", "1.5", false),
            ("a\na", "a", false),
        ] {
            for is_ordered in [true, false] {
                let diff = rules.diff(expected, actual, is_ordered);
                assert_eq!(diff.is_empty(), agree, "{expected:?} and {actual:?}");
            }
        }
        let (expected, actual) = ("1.0000 b\n1.0001 a\n", "1.0000 a\n1.0001 b\n");
        assert!(rules.diff(expected, actual, false).is_empty());
        assert!(!rules.diff(expected, actual, true).is_empty());
    }

    #[test]
    fn spacing_counts_in_an_exact_comparison() {
        let rules = Rules {
            is_exact: true,
            ..Rules::default()
        };
        assert!(rules.diff(" #\n", " # \r\n\n", true).is_empty());
        assert!(!rules.diff(" #\n", "#\n", true).is_empty());
    }
}
