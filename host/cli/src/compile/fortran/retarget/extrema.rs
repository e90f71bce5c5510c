//! `MAXVAL` and `MINVAL` of reals skip NaNs, for which flang tests each element three times, and
//! Cranelift branches on each test. One is enough: then the processor's own maximum can do the rest.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

use super::pattern;

static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)
        (?<tests>
            (?<beats>%\w+)\ =\ fcmp\ contract\ (?<order>o[gl]t)\ (?<real>\w+)\ (?<next>%\w+),\ (?<best>%\w+)(?<place>.*)\n
            \ +(?<is_nan>%\w+)\ =\ fcmp\ .*\n
            \ +(?<is_number>%\w+)\ =\ fcmp\ .*\n
            \ +(?<replaces>%\w+)\ =\ and\ .*\n
            \ +(?<either>%\w+)\ =\ or\ .*\n
        )
        \ +%(?<result>\w+)\ =\ select\ .*",
    )
});

/// What a candidate must be, since a pattern cannot say that two names are the same.
const BY_FLANG: &str = "$beats = fcmp contract $order $real $next, $best$place
  $is_nan = fcmp contract une $real $best, $best$place
  $is_number = fcmp contract oeq $real $next, $next$place
  $replaces = and i1 $is_nan, $is_number$place
  $either = or i1 $beats, $replaces$place
  %$result = select i1 $either, $real $next, $real $best$place";
/// The old tests stay for the optimiser to remove, since values are numbered in order.
const WITH_ONE_TEST: &str =
    "$tests  %best.$result = select i1 $is_nan, $real $next, $real $best$place
  %beats.$result = fcmp $order $real $next, %best.$result$place
  %$result = select i1 %beats.$result, $real $next, $real %best.$result$place";

pub(super) fn with_one_test(text: &str) -> Cow<'_, str> {
    CANDIDATE.replace_all(text, |candidate: &Captures<'_>| {
        let filled = |template| {
            let mut text = String::new();
            candidate.expand(template, &mut text);
            text
        };
        match filled(BY_FLANG) == candidate[0] {
            true => filled(WITH_ONE_TEST),
            false => candidate[0].to_owned(),
        }
    })
}
